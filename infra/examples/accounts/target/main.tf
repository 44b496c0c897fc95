# Apply this in each managed account. A workspace then picks its role by phase:
#
#   provider "aws" {
#     assume_role {
#       role_arn = "arn:aws:iam::ACCOUNT:role/terraform-${terraform.applying ? "apply" : "plan"}"
#     }
#   }
#
# terraform.applying needs Terraform 1.10.

variable "task_roles" {
  description = "The ARNs of the task roles of the pool that manages this account."
  type        = object({ plan = string, apply = string })
}

variable "apply_policy" {
  description = "The ARN of the policy that says what applies may do here."
  type        = string
}

data "aws_partition" "this" {}

resource "aws_iam_role" "terraform" {
  for_each = var.task_roles

  name = "terraform-${each.key}"

  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { AWS = each.value } }]
  })
}

resource "aws_iam_role_policy_attachment" "plan" {
  role       = aws_iam_role.terraform["plan"].name
  policy_arn = "arn:${data.aws_partition.this.partition}:iam::aws:policy/ReadOnlyAccess"
}

resource "aws_iam_role_policy_attachment" "apply" {
  role       = aws_iam_role.terraform["apply"].name
  policy_arn = var.apply_policy
}
