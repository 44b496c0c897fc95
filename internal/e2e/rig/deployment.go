//go:build check

package rig

import (
	"maps"
	"slices"
	"strings"
)

// Deployment is what the module and the template make of the same inputs.
type Deployment struct {
	Parameters map[string]string
	Module     map[string]Node // attributes, by address
	Template   map[string]Node // Type and Properties, by logical id
}

var twins = map[string]string{
	"DispatcherFunction":   "aws_lambda_function.dispatcher",
	"DispatcherLogs":       "aws_cloudwatch_log_group.dispatcher",
	"HintsMapping":         "aws_lambda_event_source_mapping.hints",
	"WebhookFunction":      "aws_lambda_function.webhook[0]",
	"WebhookLogs":          "aws_cloudwatch_log_group.webhook[0]",
	"Url":                  "aws_lambda_function_url.webhook[0]",
	"UrlPermission":        "aws_lambda_permission.url[0]",
	"ThroughUrlPermission": "aws_lambda_permission.through_url[0]",
	"Api":                  "aws_api_gateway_rest_api.webhook[0]",
	"ApiwebhookStage":      "aws_api_gateway_stage.webhook[0]",
	"ApiPermission":        "aws_lambda_permission.api[0]",
	"Hints":                "aws_sqs_queue.hints",
	"DeadLetters":          "aws_sqs_queue.dead_letters",
	"HintsPolicy":          "aws_sqs_queue_policy.hints",
	"Tick":                 "aws_cloudwatch_event_rule.tick",
	"TaskEvents":           "aws_cloudwatch_event_rule.tasks",
	"Ledger":               "aws_dynamodb_table.ledger",
	"Token":                "aws_secretsmanager_secret.token",
	"WebhookKey":           "aws_secretsmanager_secret.webhook_key",
	"Tickets":              "aws_s3_bucket.tickets",
	"TicketsPolicy":        "aws_s3_bucket_policy.tickets",
	"PoolsParameter":       "aws_ssm_parameter.pools",
	"Manifest":             "aws_ssm_parameter.manifest",
	"Cluster":              "aws_ecs_cluster.this",
	"Egress":               "aws_security_group.egress",
	"TaskLogs":             "aws_cloudwatch_log_group.tasks",
	"RunnerAmd64":          `aws_ecs_task_definition.runner["amd64"]`,
	"RunnerArm64":          `aws_ecs_task_definition.runner["arm64"]`,
	"DispatcherRole":       "aws_iam_role.dispatcher",
	"WebhookRole":          "aws_iam_role.webhook[0]",
	"ExecutionRole":        "aws_iam_role.execution",
	"TaskRole":             "aws_iam_role.task",
	"JobWaitingAlarm":      `aws_cloudwatch_metric_alarm.this["job-waiting"]`,
	"TfeUnreadAlarm":       `aws_cloudwatch_metric_alarm.this["tfe-unread"]`,
	"BreakerOpenAlarm":     `aws_cloudwatch_metric_alarm.this["breaker-open"]`,
	"DiedWithJobAlarm":     `aws_cloudwatch_metric_alarm.this["died-with-job"]`,
	"DeadLettersAlarm":     `aws_cloudwatch_metric_alarm.this["dead-letters"]`,
	"Overview":             "aws_cloudwatch_dashboard.this[0]",
}

// Twin gives the module's address for one of the template's resources.
func Twin(id string) string {
	if strings.HasPrefix(id, "ApiDeployment") { // SAM ends it with a hash
		return "aws_api_gateway_deployment.webhook[0]"
	}
	return twins[id]
}

// Role is one of a deployment's roles, and the function that has it.
type Role string

// The roles. Admin is the test itself.
const (
	Dispatcher Role = "Dispatcher"
	Webhook    Role = "Webhook"
	Execution  Role = "Execution"
	Task       Role = "Task"
	Admin      Role = "Admin"
)

// ARN is the role's, in both kinds of deployment.
func (d Deployment) ARN(role Role) string {
	return d.Module[Twin(string(role)+"Role")].At("arn").Text()
}

// View is what one kind of deployment gives to its functions and roles.
type View struct {
	Kind         string
	Environments map[Role][]string
	Policies     map[Role]Policy
	Bucket       Policy
}

// Views gives the module's view, then the template's.
func (d Deployment) Views() [2]View {
	module := View{"module", map[Role][]string{}, map[Role]Policy{}, ParsePolicy(d.Module[Twin("TicketsPolicy")].At("policy"))}
	template := View{"template", map[Role][]string{}, map[Role]Policy{}, ParsePolicy(d.Template["TicketsPolicy"].At("Properties.PolicyDocument"))}
	for _, role := range []Role{Dispatcher, Webhook, Execution, Task} {
		if id := string(role) + "Function"; d.Template[id].Value != nil {
			module.Environments[role] = environment(d.Module[Twin(id)].At("environment.0.variables"))
			template.Environments[role] = environment(d.Template[id].At("Properties.Environment.Variables"))
		}
		id := string(role) + "Role"
		for address, resource := range d.Module {
			if strings.HasPrefix(address, "aws_iam_role_policy.") && resource.At("role") == d.Module[Twin(id)].At("name") {
				module.Policies[role] = append(module.Policies[role], ParsePolicy(resource.At("policy"))...)
			}
		}
		for _, policy := range d.Template[id].At("Properties.Policies").List() {
			template.Policies[role] = append(template.Policies[role], ParsePolicy(policy.At("PolicyDocument"))...)
		}
	}
	return [2]View{module, template}
}

func environment(variables Node) (entries []string) {
	members := variables.Members()
	for _, name := range slices.Sorted(maps.Keys(members)) {
		entries = append(entries, name+"="+members[name].Text())
	}
	return entries
}
