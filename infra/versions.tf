terraform {
  required_version = ">= 1.9"

  required_providers {
    aws = {
      source = "hashicorp/aws"
      # Older ones cannot grant the second permission that a Function URL needs.
      version = ">= 6.28"
    }
  }
}
