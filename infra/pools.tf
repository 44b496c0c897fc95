variable "pools" {
  description = "Settings by agent pool name. The key \"*\" holds what all pools share."
  nullable    = false

  type = map(object({
    arch               = optional(string)
    cpu                = optional(number)
    memory             = optional(number)
    disk               = optional(number)
    max                = optional(number)
    image              = optional(string)
    task_definition    = optional(string)
    subnets            = optional(list(string))
    security_groups    = optional(list(string))
    public_ip          = optional(bool)
    plan_role          = optional(string)
    apply_role         = optional(string)
    env                = optional(map(string))
    secrets            = optional(map(string))
    agent_token_secret = optional(string)
    idle_timeout       = optional(string)
    scout_interval     = optional(string)
    background         = optional(list(string))
    warm               = optional(bool)
    shadow             = optional(bool)
    network_mirror     = optional(string)
    air_gapped         = optional(bool)
  }))

  validation {
    condition     = length(setsubtract(keys(var.pools), ["*"])) > 0
    error_message = "Name at least one agent pool, as in { my-pool = {} }."
  }

  validation {
    condition     = alltrue([for pool in var.pools : contains(keys(local.architectures), lower(coalesce(pool.arch, "amd64")))])
    error_message = "A pool's arch is amd64 or arm64."
  }

  validation {
    condition = alltrue([for pool in var.pools : contains(
      lookup(local.fargate_memory, coalesce(pool.cpu, try(var.pools["*"].cpu, null), 1024), []),
      coalesce(pool.memory, try(var.pools["*"].memory, null), 2048),
    )])
    error_message = "A pool's cpu and memory must be a size that Fargate offers, such as 1024 with 2048 to 8192, 2048 with 4096 to 16384, or 4096 with 8192 to 30720."
  }

  validation {
    condition     = alltrue([for pool in var.pools : contains(range(20, 201), coalesce(pool.disk, 20))])
    error_message = "A pool's disk is from 20 to 200 GiB."
  }

  validation {
    condition     = alltrue([for pool in var.pools : can(regex("^[1-9]\\d*$", coalesce(pool.max, 1))) && coalesce(pool.max, 1) <= 1500])
    error_message = "A pool's max is from 1 to 1500."
  }

  validation {
    condition = alltrue(flatten([for pool in var.pools : [
      for role in compact([pool.plan_role, pool.apply_role]) : can(regex("^arn:[\\w-]+:iam::\\d{12}:role/[\\w+=,.@/-]+$", role))
    ]]))
    error_message = "A pool's plan_role and apply_role are ARNs of IAM roles."
  }

  validation {
    condition     = alltrue([for name, pool in var.pools : pool.image == null || (name != "*" && pool.task_definition == null && can(regex(local.image_pattern, pool.image)))])
    error_message = "A pool's image is in private ECR, with its digest or tag. It cannot go with task_definition, or under \"*\": use the module's image for that."
  }

  validation {
    condition     = alltrue([for pool in var.pools : pool.task_definition == null || can(regex("^arn:[\\w-]+:ecs:[\\w-]+:\\d{12}:task-definition/[\\w-]+:\\d+$", pool.task_definition))])
    error_message = "A pool's task_definition is an ARN with a revision."
  }
}

locals {
  architectures = { amd64 = "X86_64", x86_64 = "X86_64", arm64 = "ARM64", aarch64 = "ARM64" }

  fargate_memory = {
    256   = [512, 1024, 2048]
    512   = range(1024, 4097, 1024)
    1024  = range(2048, 8193, 1024)
    2048  = range(4096, 16385, 1024)
    4096  = range(8192, 30721, 1024)
    8192  = range(16384, 61441, 4096)
    16384 = range(32768, 122881, 8192)
    32768 = [61440, 122880, 249856]
  }

  # The dispatcher knows task definitions, not images.
  pools_json = jsonencode({ for name, pool in var.pools : name => merge(
    { for key, value in pool : key => value if value != null && key != "image" },
    { for key, definition in aws_ecs_task_definition.runner : "task_definition" => definition.arn if key == "pool:${name}" },
  ) })

  pool_roles       = distinct(compact(flatten([for pool in var.pools : [pool.plan_role, pool.apply_role]])))
  pool_definitions = distinct(compact([for pool in var.pools : pool.task_definition]))

  # Secrets Manager ends an ARN with six characters of its own.
  pool_secrets = [
    for secret in distinct(compact(flatten([for pool in var.pools : [pool.agent_token_secret, values(coalesce(pool.secrets, {}))]]))) :
    startswith(secret, "arn:") ? secret : "arn:${local.partition}:secretsmanager:${local.region}:${local.account}:secret:${secret}-??????"
  ]
}

resource "aws_ssm_parameter" "pools" {
  name           = "/dayfly/${var.name}/pools"
  type           = "String"
  tier           = "Intelligent-Tiering"
  insecure_value = local.pools_json
  tags           = local.tags

  lifecycle {
    precondition {
      condition     = length(local.pools_json) <= 8192
      error_message = "The pools' settings exceed a parameter's 8,192 bytes. Move shared values under \"*\", or split the pools between two deployments."
    }
  }
}
