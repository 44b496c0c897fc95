# One pool in public subnets, served for HCP Terraform.

module "dayfly" {
  source = "../.."

  organization = var.organization
  image        = var.image
  vpc_id       = var.vpc_id
  subnets      = var.subnets
  public_ip    = true
  pools        = { (var.pool) = {} }
}

output "webhook_url" {
  description = "Where run tasks and notifications go."
  value       = module.dayfly.webhook_url
}
