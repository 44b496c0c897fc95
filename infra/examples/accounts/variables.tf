variable "organization" {
  description = "The organization to serve."
  type        = string
}

variable "image" {
  description = "The image that `make image` printed."
  type        = string
}

variable "vpc_id" {
  description = "The VPC that tasks run in."
  type        = string
}

variable "subnets" {
  description = "Private subnets with NAT."
  type        = list(string)
}

variable "accounts" {
  description = "AWS account ids, by the name of the agent pool that manages each."
  type        = map(string)
}

variable "alarm_topic" {
  description = "The SNS topic that alarms notify."
  type        = string
}
