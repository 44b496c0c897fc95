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
  description = "Public subnets of the VPC."
  type        = list(string)
}

variable "pool" {
  description = "The name of the agent pool to serve."
  type        = string
}
