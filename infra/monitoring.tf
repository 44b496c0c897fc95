locals {
  own_metric = {
    namespace  = "Dayfly"
    dimensions = { Deployment = var.name }
    statistic  = "Maximum"
    comparison = "GreaterThanOrEqualToThreshold"
    threshold  = 1
    minutes    = 1
    missing    = "notBreaching"
  }

  alarms = {
    job-waiting = merge(local.own_metric, {
      description = "A job has waited too long for an agent. Run: dayfly status"
      metric      = "OldestWaitSeconds"
      threshold   = var.alarm_wait_seconds
    })
    tfe-unread = merge(local.own_metric, {
      description = "Dayfly has not read its runs for 5 minutes. Run: dayfly doctor"
      metric      = "ReadTFE"
      statistic   = "Sum"
      comparison  = "LessThanThreshold"
      minutes     = 5
      missing     = "breaching"
    })
    breaker-open = merge(local.own_metric, {
      description = "A pool's tasks keep failing to start. Run: dayfly status"
      metric      = "OpenBreakers"
    })
    died-with-job = merge(local.own_metric, {
      description = "A task died holding a job. Check the workspace for a state lock and a partial apply."
      metric      = "DiedWithJob"
      statistic   = "Sum"
    })
    dead-letters = merge(local.own_metric, {
      description = "The dispatcher failed on a message five times. Read its log."
      namespace   = "AWS/SQS"
      dimensions  = { QueueName = aws_sqs_queue.dead_letters.name }
      metric      = "ApproximateNumberOfMessagesVisible"
    })
  }
}

resource "aws_cloudwatch_metric_alarm" "this" {
  for_each = { for name, alarm in local.alarms : name => alarm if var.alarms }

  alarm_name          = "${local.prefix}-${each.key}"
  alarm_description   = each.value.description
  namespace           = each.value.namespace
  metric_name         = each.value.metric
  dimensions          = each.value.dimensions
  statistic           = each.value.statistic
  comparison_operator = each.value.comparison
  threshold           = each.value.threshold
  period              = 60
  evaluation_periods  = each.value.minutes
  treat_missing_data  = each.value.missing
  alarm_actions       = compact([var.alarm_topic])
  tags                = local.tags
}

resource "aws_cloudwatch_dashboard" "this" {
  count = var.dashboard ? 1 : 0

  # Dashboards are not regional.
  dashboard_name = "${local.prefix}-${local.region}"

  dashboard_body = templatefile("${path.module}/dashboard.json.tftpl", { Name = var.name, Region = local.region })
}
