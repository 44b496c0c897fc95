# Terraform Enterprise with no way in from the internet, a private CA, and a proxy as the only way out.
# Build the image with the same CA.

data "aws_region" "this" {}

module "dayfly" {
  source = "../.."

  tfe_address  = "https://${var.tfe_host}"
  organization = var.organization
  image        = var.image
  vpc_id       = var.vpc_id
  subnets      = var.subnets
  public_ip    = false
  pools        = { (var.pool) = {} }

  dispatcher_subnets   = var.subnets
  webhook              = "private"
  webhook_vpc_endpoint = aws_vpc_endpoint.webhook.id
  ca_parameter         = aws_ssm_parameter.ca.name
  https_proxy          = var.https_proxy
  no_proxy             = [var.tfe_host]
}

resource "aws_ssm_parameter" "ca" {
  name           = "/dayfly/dayfly/ca"
  type           = "String"
  tier           = "Intelligent-Tiering"
  insecure_value = file(var.ca_file)
}

resource "aws_security_group" "webhook" {
  name_prefix = "dayfly-webhook-"
  description = "Webhooks from Terraform Enterprise"
  vpc_id      = var.vpc_id

  ingress {
    protocol    = "tcp"
    from_port   = 443
    to_port     = 443
    cidr_blocks = [var.tfe_cidr]
  }
}

# Fargate pulls the image and sends logs without the proxy, so the VPC also needs the endpoints that
# docs/deploy.md lists.
resource "aws_vpc_endpoint" "webhook" {
  vpc_id             = var.vpc_id
  service_name       = "com.amazonaws.${data.aws_region.this.region}.execute-api"
  vpc_endpoint_type  = "Interface"
  subnet_ids         = var.subnets
  security_group_ids = [aws_security_group.webhook.id]
}

output "webhook_url" {
  description = "Where run tasks and notifications go."
  value       = module.dayfly.webhook_url
}
