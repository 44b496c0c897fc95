//go:build check

package deploy

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dayfly/dayfly/internal/e2e/rig"
)

func TestCheckTemplateLints(t *testing.T) {
	t.Parallel()
	// Only the translation shows the policies and API that SAM generates.
	translation := filepath.Join(t.TempDir(), "translated.json")
	rig.Must(t, os.WriteFile(translation, rig.Translate(t), 0o644))
	// conda-forge's cfn-lint script names a module that the package lacks, so this calls its real entry point.
	rig.Output(t, rig.Command(t.TempDir(), rig.Tool(t, "bin/python"), "-c", "from cfnlint.runner import main; main()", "--template", rig.Checkout(t, "template.yaml"), translation))
}

// sameProperties pairs, for each type, the template's properties with the module's attributes. An attribute
// written as type/attribute is in a separate resource with the same name.
var sameProperties = map[string]string{
	"Lambda::Function": `FunctionName=function_name Role=role Runtime=runtime Architectures=architectures Handler=handler
		MemorySize=memory_size Timeout=timeout Environment.Variables=environment.0.variables
		VpcConfig.SubnetIds=vpc_config.0.subnet_ids VpcConfig.SecurityGroupIds=vpc_config.0.security_group_ids`,
	"Lambda::EventSourceMapping": `EventSourceArn=event_source_arn BatchSize=batch_size FunctionResponseTypes=function_response_types
		ScalingConfig.MaximumConcurrency=scaling_config.0.maximum_concurrency`,
	"Lambda::Url": `TargetFunctionArn=function_arn AuthType=authorization_type`,
	"Lambda::Permission": `FunctionName=function_name Action=action Principal=principal SourceArn=source_arn
		FunctionUrlAuthType=function_url_auth_type InvokedViaFunctionUrl=invoked_via_function_url`,
	"ApiGateway::RestApi": `Body.info.title=name EndpointConfiguration.Types=endpoint_configuration.0.types
		EndpointConfiguration.VpcEndpointIds=endpoint_configuration.0.vpc_endpoint_ids
		Body.x-amazon-apigateway-policy.Statement.1.Effect=aws_api_gateway_rest_api_policy/policy.Statement.1.Effect
		Body.x-amazon-apigateway-policy.Statement.1.Condition=aws_api_gateway_rest_api_policy/policy.Statement.1.Condition
		Body.paths./.post.x-amazon-apigateway-integration.uri=aws_api_gateway_integration/uri`,
	"ApiGateway::Deployment": `RestApiId=rest_api_id`,
	"ApiGateway::Stage":      `RestApiId=rest_api_id StageName=stage_name DeploymentId=deployment_id`,
	"Logs::LogGroup":         `LogGroupName=name RetentionInDays=retention_in_days`,
	"SQS::Queue": `QueueName=name SqsManagedSseEnabled=sqs_managed_sse_enabled VisibilityTimeout=visibility_timeout_seconds
		MessageRetentionPeriod=message_retention_seconds RedrivePolicy=aws_sqs_queue_redrive_policy/redrive_policy`,
	"SQS::QueuePolicy": `Queues=queue_url PolicyDocument=policy`,
	"Events::Rule": `Name=name ScheduleExpression=schedule_expression EventPattern=event_pattern
		Targets.0.Arn=aws_cloudwatch_event_target/arn Targets.0.Input=aws_cloudwatch_event_target/input
		Targets.0.InputTransformer.InputPathsMap=aws_cloudwatch_event_target/input_transformer.0.input_paths
		Targets.0.InputTransformer.InputTemplate=aws_cloudwatch_event_target/input_transformer.0.input_template`,
	"DynamoDB::Table": `TableName=name BillingMode=billing_mode KeySchema.0.AttributeName=hash_key KeySchema.1.AttributeName=range_key
		TimeToLiveSpecification.AttributeName=ttl.0.attribute_name TimeToLiveSpecification.Enabled=ttl.0.enabled`,
	"SecretsManager::Secret": `Description=description`,
	"S3::Bucket": `LifecycleConfiguration.Rules.0.ExpirationInDays=aws_s3_bucket_lifecycle_configuration/rule.0.expiration.0.days
		PublicAccessBlockConfiguration.BlockPublicPolicy=aws_s3_bucket_public_access_block/block_public_policy
		PublicAccessBlockConfiguration.BlockPublicAcls=aws_s3_bucket_public_access_block/block_public_acls`,
	"S3::BucketPolicy": `Bucket=bucket PolicyDocument=policy`,
	"SSM::Parameter":   `Name=name Type=type Value=insecure_value`,
	"ECS::Cluster":     `ClusterName=name`,
	"EC2::SecurityGroup": `GroupDescription=description VpcId=vpc_id SecurityGroupIngress=ingress
		SecurityGroupEgress.0.IpProtocol=egress.0.protocol SecurityGroupEgress.0.CidrIp=egress.0.cidr_blocks`,
	"ECS::TaskDefinition": `Family=family RuntimePlatform.CpuArchitecture=runtime_platform.0.cpu_architecture NetworkMode=network_mode
		RequiresCompatibilities=requires_compatibilities Cpu=cpu Memory=memory ExecutionRoleArn=execution_role_arn
		TaskRoleArn=task_role_arn ContainerDefinitions=container_definitions Volumes.0.Name=volume.0.name Volumes.1.Name=volume.1.name`,
	"IAM::Role": `AssumeRolePolicyDocument=assume_role_policy PermissionsBoundary=permissions_boundary ManagedPolicyArns=managed_policy_arns`,
	"CloudWatch::Alarm": `AlarmName=alarm_name AlarmDescription=alarm_description Namespace=namespace MetricName=metric_name
		Statistic=statistic ComparisonOperator=comparison_operator Threshold=threshold Period=period
		EvaluationPeriods=evaluation_periods TreatMissingData=treat_missing_data AlarmActions=alarm_actions OKActions=ok_actions`,
	"CloudWatch::Dashboard": `DashboardName=dashboard_name DashboardBody=dashboard_body`,
}

func expectSameResources(t *testing.T, d rig.Deployment) {
	unmatched := maps.Clone(d.Module)
	for id, resource := range d.Template {
		twin, pairs := rig.Twin(id), sameProperties[strings.TrimPrefix(resource.At("Type").Text(), "AWS::")]
		if _, found := d.Module[twin]; !found || pairs == "" {
			t.Errorf("the template's %s has nothing to be compared with", id)
		}
		delete(unmatched, twin)
		for pair := range strings.FieldsSeq(pairs) {
			property, attribute, _ := strings.Cut(pair, "=")
			address := twin
			if kind, rest, separate := strings.Cut(attribute, "/"); separate {
				_, name, _ := strings.Cut(twin, ".")
				address, attribute = kind+"."+name, rest
				delete(unmatched, address)
			}
			if template, module := resource.At("Properties."+property).Meaning(), d.Module[address].At(attribute).Meaning(); template != module {
				t.Errorf("%s.%s differs:\ntemplate: %s\nmodule:   %s", id, property, template, module)
			}
		}
		for _, dimension := range resource.At("Properties.Dimensions").List() {
			if module := d.Module[twin].At("dimensions." + dimension.At("Name").Text()); module != dimension.At("Value") {
				t.Errorf("%s watches %v in the template and %v in the module", id, dimension, module)
			}
		}
	}
	for address, resource := range d.Module {
		_, takesTags := resource.Members()["tags"]
		switch tagged, inherited := resource.At("tags.dayfly:deployment").Text() != "", strings.HasPrefix(address, "aws_ecs_task_definition."); {
		case inherited && tagged:
			t.Errorf("%s passes on a tag that RunTask also sets", address)
		case takesTags && !inherited && !tagged:
			t.Errorf("%s is not tagged", address)
		}
	}
	for address := range unmatched {
		// The template has these inside their roles and its API.
		if !strings.HasPrefix(address, "aws_iam_role_policy.") && !strings.HasPrefix(address, "aws_api_gateway_method.") {
			t.Errorf("the template lacks the module's %s", address)
		}
	}
}

func expectSamePermissions(t *testing.T, d rig.Deployment) {
	views := d.Views()
	for _, role := range []rig.Role{rig.Dispatcher, rig.Webhook, rig.Execution, rig.Task} {
		if diff := cmp.Diff(views[0].Policies[role].Lines(), views[1].Policies[role].Lines()); diff != "" {
			t.Errorf("the %s role differs (-module +template):\n%s", role, diff)
		}
	}
	if len(views[0].Policies[rig.Task]) > 0 {
		t.Error("the task role must be empty")
	}
	const inlineLimit = 10240
	if size := len(d.Module["aws_iam_role_policy.dispatcher"].At("policy").Text()); size == 0 || size > inlineLimit {
		t.Errorf("IAM would refuse a policy of %d characters", size)
	}

	manual, err := os.ReadFile(rig.Checkout(t, "docs/security.md"))
	rig.Must(t, err)
	for _, policy := range views[0].Policies {
		for _, rule := range policy {
			if !strings.Contains(string(manual), "`"+rule.Action+"`") {
				t.Errorf("docs/security.md does not explain %s", rule.Action)
			}
		}
	}
}
