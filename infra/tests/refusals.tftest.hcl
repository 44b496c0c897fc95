mock_provider "aws" {
  source = "./tests/aws"
}

variables {
  organization  = "acme"
  image         = "111122223333.dkr.ecr.us-gov-west-1.amazonaws.com/dayfly:v1"
  vpc_id        = "vpc-01"
  subnets       = ["subnet-01"]
  public_ip     = true
  pools         = { prod = {} }
  functions_dir = "tests/functions"
}

run "mistyped_inputs" {
  command = plan

  variables {
    name                 = "Prod"
    organization         = "acme corp"
    image                = "hashicorp/tfc-agent:latest"
    tfe_address          = "http://tfe.example.com"
    subnets              = []
    max_agents           = -1
    log_days             = 10
    https_proxy          = "http://me:secret@proxy.example.com"
    webhook_source_cidrs = ["192.0.2.1"]
  }

  expect_failures = [
    var.name, var.organization, var.image, var.tfe_address, var.subnets,
    var.max_agents, var.log_days, var.https_proxy, var.webhook_source_cidrs,
  ]
}

run "no_pool" {
  command = plan

  variables {
    pools = { "*" = { max = 3 } }
  }

  expect_failures = [var.pools]
}

run "shared_cpu_too_large_for_the_memory" {
  command = plan

  variables {
    pools = { "*" = { cpu = 4096 }, prod = { memory = 4096 } }
  }

  expect_failures = [var.pools]
}

run "a_wildcard_for_a_role" {
  command = plan

  variables {
    pools = { prod = { plan_role = "arn:aws:iam::111122223333:role/*" } }
  }

  expect_failures = [var.pools]
}

run "private_webhook_without_an_endpoint" {
  command = plan

  variables {
    webhook = "private"
  }

  expect_failures = [var.webhook_vpc_endpoint]
}

run "pools_past_the_limit" {
  command = plan

  variables {
    pools = { for n in range(1000) : "pool-${n}" => {} }
  }

  expect_failures = [aws_ssm_parameter.pools]
}

run "no_zips" {
  command = plan

  variables {
    functions_dir = "tests"
  }

  expect_failures = [aws_lambda_function.dispatcher, aws_lambda_function.webhook]
}
