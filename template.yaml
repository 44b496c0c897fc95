AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Dayfly, pay-per-run Fargate agents for HCP Terraform and Terraform Enterprise

# infra/ is the same stack for Terraform, and `make check` compares the two.

Parameters:
  Organization:
    Description: The organization to serve
    Type: String
    AllowedPattern: '[\w.-]+'
    ConstraintDescription: must be the organization's name, as it appears in its URLs
  Pools:
    Description: 'Settings by agent pool name, as JSON: {"my-pool":{}}'
    Type: String
    AllowedPattern: '\s*\{\s*"[\s\S]*\}\s*'
    ConstraintDescription: must be a JSON object that names a pool; check that its double quotes survived the shell
  Image:
    Description: The runner image in private ECR, as `make image` prints it
    Type: String
    AllowedPattern: '\d{12}\.dkr\.ecr\.[a-z0-9-]+\.amazonaws\.com(\.cn)?/[a-z0-9._/-]+(:[\w.-]+|(:[\w.-]+)?@sha256:[0-9a-f]{64})'
    ConstraintDescription: must be an image in private ECR, with its digest or tag
  VpcId:
    Description: The VPC that tasks run in
    Type: AWS::EC2::VPC::Id
  Subnets:
    Description: The subnets that tasks run in
    Type: List<AWS::EC2::Subnet::Id>
  PublicIp:
    Description: true for public subnets, where each task needs an address; false for private ones, which need NAT or endpoints
    Type: String
    AllowedValues: ["true", "false"]

  Name:
    Description: The deployment's name, unique in the account and Region
    Type: String
    Default: dayfly
    AllowedPattern: '[a-z0-9][a-z0-9-]{0,23}'
    ConstraintDescription: must be up to 24 lower-case letters, digits and dashes, starting with no dash
  TfeAddress:
    Description: The address of HCP Terraform or Terraform Enterprise
    Type: String
    Default: https://app.terraform.io
    AllowedPattern: '(?i)(https://)?[a-z0-9.-]+(:\d+)?/?'
    ConstraintDescription: must be only https:// and a host
  MaxAgents:
    Description: The most agents at one time, over all pools; 0 is no limit
    Type: String
    Default: "0"
    AllowedPattern: '\d{1,6}'
  MaxVcpu:
    Description: The most vCPUs at one time, over all pools; 0 is no limit
    Type: String
    Default: "0"
    AllowedPattern: '\d{1,6}'
  HistoryDays:
    Description: How long `dayfly cost` and `dayfly why` remember a task
    Type: Number
    Default: 90
    MinValue: 1
    MaxValue: 3660
  LogDays:
    Description: How long logs are kept
    Type: Number
    Default: 30
    AllowedValues: [1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653]

  # CloudFormation cannot read these out of Pools.
  PoolRoles:
    Description: The ARNs of every plan_role and apply_role in Pools; a name may end in *
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: '(arn:[\w-]+:iam::\d{12}:role/[\w+=,.@/-]+\*?)?'
  PoolSecrets:
    Description: The ARNs of every secret that Pools names; a name may end in *
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: '(arn:[\w-]+:secretsmanager:[\w-]+:\d{12}:secret:[\w/+=.@?-]+\*?)?'
  PoolTaskDefinitions:
    Description: The ARNs of every task_definition in Pools; the revision may be *
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: '(arn:[\w-]+:ecs:[\w-]+:\d{12}:task-definition/[\w-]+:(\d+|\*))?'

  SecurityGroups:
    Description: Up to 4 security groups to use beside the stack's own
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: '(sg-[0-9a-f]+)?'
  Webhook:
    Description: How webhooks arrive; private needs WebhookVpcEndpoint, and none leaves only the sweep
    Type: String
    Default: public
    AllowedValues: [public, private, none]
  WebhookSourceCidrs:
    Description: The only addresses that may call a public webhook; setting it replaces the Function URL with a REST API
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: '([0-9a-fA-F.:]+/\d{1,3})?'
  WebhookVpcEndpoint:
    Description: The execute-api interface endpoint that a private webhook is called through
    Type: String
    Default: ""
    AllowedPattern: '(vpce-[0-9a-f]+)?'
  DispatcherSubnets:
    Description: Private subnets for the dispatcher, if the server cannot be reached from the internet
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: '(subnet-[0-9a-f]+)?'
  CaParameter:
    Description: The name of an SSM parameter that holds, as PEM, a private CA for the dispatcher to trust
    Type: String
    Default: ""
    AllowedPattern: '(/[\w.-]+)*'
    ConstraintDescription: must be a parameter's name with its leading slash
  HttpsProxy:
    Description: A proxy for the dispatcher and the tasks
    Type: String
    Default: ""
    AllowedPattern: '(https?://[A-Za-z0-9.-]+(:\d+)?/?)?'
    ConstraintDescription: must be a URL such as http://proxy.example.com:3128, with no password
  NoProxy:
    Description: Hosts, .domains and CIDRs that bypass the proxy, beside loopback and the addresses of AWS credentials
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: '[\w.:/*-]*'

  Alarms:
    Description: Whether to create the five alarms
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
  AlarmTopic:
    Description: The ARN of the SNS topic that alarms notify
    Type: String
    Default: ""
    AllowedPattern: '(arn:[\w-]+:sns:[\w-]+:\d{12}:[\w-]+)?'
  AlarmWaitSeconds:
    Description: How long a job may wait for an agent before the alarm fires
    Type: Number
    Default: 600
    MinValue: 60
  Dashboard:
    Description: Whether to create a CloudWatch dashboard
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
  PermissionsBoundary:
    Description: The ARN of a policy that bounds every role the stack creates
    Type: String
    Default: ""
    AllowedPattern: '(arn:[\w-]+:iam::\w+:policy/\S+)?'

Rules:
  PrivateWebhookHasEndpoint:
    RuleCondition: !Equals [!Ref Webhook, private]
    Assertions:
      - Assert: !Not [!Equals [!Ref WebhookVpcEndpoint, ""]]
        AssertDescription: A private webhook needs WebhookVpcEndpoint
  EndpointHasPrivateWebhook:
    RuleCondition: !Not [!Equals [!Ref WebhookVpcEndpoint, ""]]
    Assertions:
      - Assert: !Equals [!Ref Webhook, private]
        AssertDescription: WebhookVpcEndpoint needs Webhook=private

Mappings:
  Proxy:
    Exempt:
      Always: localhost,127.0.0.1,169.254.169.254,169.254.170.2 # the last serves a task's credentials and metadata

Conditions:
  HasPoolRoles: !Not [!Equals [!Join ["", !Ref PoolRoles], ""]]
  HasPoolSecrets: !Not [!Equals [!Join ["", !Ref PoolSecrets], ""]]
  HasPoolTaskDefinitions: !Not [!Equals [!Join ["", !Ref PoolTaskDefinitions], ""]]
  HasSecurityGroups: !Not [!Equals [!Join ["", !Ref SecurityGroups], ""]]
  InVpc: !Not [!Equals [!Join ["", !Ref DispatcherSubnets], ""]]
  HasCa: !Not [!Equals [!Ref CaParameter, ""]]
  HasProxy: !Not [!Equals [!Ref HttpsProxy, ""]]
  HasNoProxy: !Not [!Equals [!Join ["", !Ref NoProxy], ""]]
  HasBoundary: !Not [!Equals [!Ref PermissionsBoundary, ""]]
  HasAlarms: !Equals [!Ref Alarms, "true"]
  HasTopic: !Not [!Equals [!Ref AlarmTopic, ""]]
  HasDashboard: !Equals [!Ref Dashboard, "true"]

  # A Function URL can be neither private nor, through Lambda's permissions, limited by address.
  HasWebhook: !Not [!Equals [!Ref Webhook, none]]
  IsPrivate: !Equals [!Ref Webhook, private]
  HasUrl: !And [!Equals [!Ref Webhook, public], !Equals [!Join ["", !Ref WebhookSourceCidrs], ""]]
  HasApi: !And [!Condition HasWebhook, !Not [!Condition HasUrl]]

Globals:
  Function:
    Runtime: provided.al2023
    Architectures: [arm64]
    Handler: bootstrap
    MemorySize: 128

Resources:
  # Functions

  DispatcherFunction:
    Type: AWS::Serverless::Function
    DependsOn: TicketsPolicy
    Metadata:
      BuildMethod: makefile
    Properties:
      FunctionName: !Sub dayfly-${Name}-dispatcher
      CodeUri: .
      Role: !GetAtt DispatcherRole.Arn
      Timeout: 120
      VpcConfig: !If
        - InVpc
        - SubnetIds: !Ref DispatcherSubnets
          SecurityGroupIds: !If
            - HasSecurityGroups
            - !Split [",", !Sub ["${Egress.GroupId},${More}", {More: !Join [",", !Ref SecurityGroups]}]]
            - [!GetAtt Egress.GroupId]
        - !Ref AWS::NoValue
      Environment:
        Variables: # Manifest repeats these
          DAYFLY_NAME: !Ref Name
          TFE_ADDRESS: !Ref TfeAddress
          TFE_ORGANIZATION: !Ref Organization
          DAYFLY_MAX_AGENTS: !Ref MaxAgents
          DAYFLY_MAX_VCPU: !Ref MaxVcpu
          DAYFLY_HISTORY_DAYS: !Ref HistoryDays
          DAYFLY_POOLS_PARAMETER: !Ref PoolsParameter
          DAYFLY_TOKEN_SECRET: !Ref Token
          DAYFLY_QUEUE_URL: !Ref Hints
          DAYFLY_TABLE: !Ref Ledger
          DAYFLY_BUCKET: !Ref Tickets
          DAYFLY_CLUSTER: !GetAtt Cluster.Arn
          DAYFLY_TASK_DEFINITION_AMD64: !Ref RunnerAmd64
          DAYFLY_TASK_DEFINITION_ARM64: !Ref RunnerArm64
          DAYFLY_SUBNETS: !Join [",", !Ref Subnets]
          DAYFLY_SECURITY_GROUPS: !Join [",", [!GetAtt Egress.GroupId, !If [HasSecurityGroups, !Join [",", !Ref SecurityGroups], !Ref AWS::NoValue]]]
          DAYFLY_PUBLIC_IP: !Ref PublicIp
          DAYFLY_CA_PARAMETER: !If [HasCa, !Ref CaParameter, !Ref AWS::NoValue]
          HTTPS_PROXY: !If [HasProxy, !Ref HttpsProxy, !Ref AWS::NoValue]
          NO_PROXY: !If
            - HasProxy
            - !Join [",", [!FindInMap [Proxy, Exempt, Always], !If [HasNoProxy, !Join [",", !Ref NoProxy], !Ref AWS::NoValue]]]
            - !Ref AWS::NoValue

  DispatcherLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/dayfly-${Name}-dispatcher
      RetentionInDays: !Ref LogDays

  HintsMapping:
    Type: AWS::Lambda::EventSourceMapping
    Properties:
      FunctionName: !Ref DispatcherFunction
      EventSourceArn: !GetAtt Hints.Arn
      BatchSize: 10
      FunctionResponseTypes: [ReportBatchItemFailures]
      ScalingConfig:
        MaximumConcurrency: 5 # unlike reserved concurrency, this works within a new account's limit

  WebhookFunction:
    Type: AWS::Serverless::Function
    Condition: HasWebhook
    Metadata:
      BuildMethod: makefile
    Properties:
      FunctionName: !Sub dayfly-${Name}-webhook
      CodeUri: .
      Role: !GetAtt WebhookRole.Arn
      Timeout: 10
      Environment:
        Variables:
          DAYFLY_QUEUE_URL: !Ref Hints
          DAYFLY_WEBHOOK_KEY_SECRET: !Ref WebhookKey

  WebhookLogs:
    Type: AWS::Logs::LogGroup
    Condition: HasWebhook
    Properties:
      LogGroupName: !Sub /aws/lambda/dayfly-${Name}-webhook
      RetentionInDays: !Ref LogDays

  # The way in

  Url:
    Type: AWS::Lambda::Url
    Condition: HasUrl
    Properties:
      TargetFunctionArn: !GetAtt WebhookFunction.Arn
      AuthType: NONE # the function checks each request's signature

  # A public URL answers 403 unless it has both permissions. Lambda refuses two changes to a function at once.
  UrlPermission:
    Type: AWS::Lambda::Permission
    Condition: HasUrl
    DependsOn: Url
    Properties:
      FunctionName: !Ref WebhookFunction
      Action: lambda:InvokeFunctionUrl
      Principal: "*"
      FunctionUrlAuthType: NONE

  ThroughUrlPermission:
    Type: AWS::Lambda::Permission
    Condition: HasUrl
    DependsOn: UrlPermission
    Properties:
      FunctionName: !Ref WebhookFunction
      Action: lambda:InvokeFunction
      Principal: "*"
      InvokedViaFunctionUrl: true

  Api:
    Type: AWS::Serverless::Api
    Condition: HasApi
    Properties:
      StageName: webhook
      OpenApiVersion: 3.0.1
      AlwaysDeploy: true # a changed policy has no effect until the API is deployed again
      EndpointConfiguration:
        Type: !If [IsPrivate, PRIVATE, REGIONAL]
        VPCEndpointIds: !If [IsPrivate, [!Ref WebhookVpcEndpoint], !Ref AWS::NoValue]
      DefinitionBody:
        openapi: 3.0.1
        info: {title: !Sub "dayfly-${Name}", version: "1"}
        paths:
          /:
            post:
              responses: {}
              x-amazon-apigateway-integration:
                type: aws_proxy
                httpMethod: POST
                uri: !Sub arn:${AWS::Partition}:apigateway:${AWS::Region}:lambda:path/2015-03-31/functions/${WebhookFunction.Arn}/invocations
        x-amazon-apigateway-policy:
          Version: "2012-10-17"
          Statement:
            - {Effect: Allow, Principal: "*", Action: execute-api:Invoke, Resource: execute-api:/*}
            - Effect: Deny
              Principal: "*"
              Action: execute-api:Invoke
              Resource: execute-api:/*
              Condition: !If
                - IsPrivate
                - StringNotEquals: {aws:SourceVpce: !Ref WebhookVpcEndpoint}
                - NotIpAddress: {aws:SourceIp: !Ref WebhookSourceCidrs}

  ApiPermission:
    Type: AWS::Lambda::Permission
    Condition: HasApi
    Properties:
      FunctionName: !Ref WebhookFunction
      Action: lambda:InvokeFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Api}/*

  # Hints

  Hints:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub dayfly-${Name}-hints
      SqsManagedSseEnabled: true
      VisibilityTimeout: 150
      MessageRetentionPeriod: 3600
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeadLetters.Arn, maxReceiveCount: 5}

  DeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub dayfly-${Name}-dead-letters
      SqsManagedSseEnabled: true
      VisibilityTimeout: 30
      MessageRetentionPeriod: 345600

  HintsPolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref Hints]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt Hints.Arn
            Condition:
              ArnEquals: {aws:SourceArn: [!GetAtt Tick.Arn, !GetAtt TaskEvents.Arn]}

  Tick:
    Type: AWS::Events::Rule
    Properties:
      Name: !Sub dayfly-${Name}-tick
      ScheduleExpression: rate(1 minute)
      Targets:
        - Id: hints
          Arn: !GetAtt Hints.Arn
          Input: '{"v":1,"kind":"tick"}'

  TaskEvents:
    Type: AWS::Events::Rule
    Properties:
      Name: !Sub dayfly-${Name}-tasks
      EventPattern:
        source: [aws.ecs]
        detail-type: [ECS Task State Change]
        detail:
          clusterArn: [!GetAtt Cluster.Arn]
          lastStatus: [RUNNING, STOPPED]
      Targets:
        - Id: hints
          Arn: !GetAtt Hints.Arn
          InputTransformer:
            InputPathsMap: {task: $.detail.taskArn}
            InputTemplate: '{"v":1,"kind":"task","task":<task>}'

  # Storage

  Ledger:
    Type: AWS::DynamoDB::Table
    Properties:
      TableName: !Sub dayfly-${Name}
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - {AttributeName: pk, AttributeType: S}
        - {AttributeName: sk, AttributeType: S}
      KeySchema:
        - {AttributeName: pk, KeyType: HASH}
        - {AttributeName: sk, KeyType: RANGE}
      TimeToLiveSpecification: {AttributeName: expires, Enabled: true}

  # `dayfly connect` gives both secrets their values.
  Token:
    Type: AWS::SecretsManager::Secret
    Properties:
      Description: Dayfly's API token

  WebhookKey:
    Type: AWS::SecretsManager::Secret
    Properties:
      Description: The keys that sign Dayfly's webhooks, one a line

  Tickets:
    Type: AWS::S3::Bucket
    Properties:
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      LifecycleConfiguration:
        Rules:
          - {Id: leftovers, Status: Enabled, ExpirationInDays: 1}

  # Tickets hold agent tokens, and a plan role commonly may read every bucket in the account.
  TicketsPolicy:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket: !Ref Tickets
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Principal: "*"
            Action: [s3:GetObject, s3:GetObjectVersion]
            Resource: !Sub ${Tickets.Arn}/*
            Condition:
              ArnNotEquals: {aws:PrincipalArn: [!GetAtt DispatcherRole.Arn, !GetAtt ExecutionRole.Arn]}
          - Effect: Deny
            Principal: "*"
            Action: [s3:GetObject, s3:GetObjectVersion]
            NotResource: !Sub ${Tickets.Arn}/env/*
            Condition:
              ArnNotEquals: {aws:PrincipalArn: !GetAtt DispatcherRole.Arn}
          - Effect: Deny
            Principal: "*"
            Action: s3:PutObject
            Resource: !Sub ${Tickets.Arn}/*
            Condition:
              ArnNotEquals: {aws:PrincipalArn: !GetAtt DispatcherRole.Arn}
          - Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt Tickets.Arn, !Sub "${Tickets.Arn}/*"]
            Condition:
              Bool: {aws:SecureTransport: "false"}

  PoolsParameter:
    Type: AWS::SSM::Parameter
    Properties:
      Name: !Sub /dayfly/${Name}/pools
      Type: String
      Tier: Intelligent-Tiering
      Value: !Ref Pools

  # Tells the dayfly command where this deployment's parts are.
  Manifest:
    Type: AWS::SSM::Parameter
    Properties:
      Name: !Sub /dayfly/${Name}/manifest
      Type: String
      Tier: Intelligent-Tiering
      Value: !Sub
        - >-
          {"v":1,"webhook_url":"${WebhookUrl}","webhook_key_secret":"${WebhookKey}",
          "task_log_group":"${TaskLogs}","alarm_topic":"${Topic}",
          "images":{"${RunnerAmd64}":"${Image}","${RunnerArm64}":"${Image}"},
          "environment":{"DAYFLY_NAME":"${Name}","TFE_ADDRESS":"${TfeAddress}","TFE_ORGANIZATION":"${Organization}",
          "DAYFLY_MAX_AGENTS":"${MaxAgents}","DAYFLY_MAX_VCPU":"${MaxVcpu}","DAYFLY_HISTORY_DAYS":"${HistoryDays}",
          "DAYFLY_POOLS_PARAMETER":"${PoolsParameter}","DAYFLY_TOKEN_SECRET":"${Token}","DAYFLY_QUEUE_URL":"${Hints}",
          "DAYFLY_TABLE":"${Ledger}","DAYFLY_BUCKET":"${Tickets}","DAYFLY_CLUSTER":"${Cluster.Arn}",
          "DAYFLY_TASK_DEFINITION_AMD64":"${RunnerAmd64}","DAYFLY_TASK_DEFINITION_ARM64":"${RunnerArm64}",
          "DAYFLY_SUBNETS":"${SubnetIds}","DAYFLY_SECURITY_GROUPS":"${GroupIds}","DAYFLY_PUBLIC_IP":"${PublicIp}"${Ca}${Proxy}}}
        - WebhookUrl: !If
            - HasApi
            - !Sub
              - https://${Api}${Through}.execute-api.${AWS::Region}.${AWS::URLSuffix}/webhook/
              - Through: !If [IsPrivate, !Sub "-${WebhookVpcEndpoint}", ""]
            - !If [HasUrl, !GetAtt Url.FunctionUrl, ""]
          Topic: !If [HasAlarms, !Ref AlarmTopic, ""]
          SubnetIds: !Join [",", !Ref Subnets]
          GroupIds: !Join [",", [!GetAtt Egress.GroupId, !If [HasSecurityGroups, !Join [",", !Ref SecurityGroups], !Ref AWS::NoValue]]]
          Ca: !If [HasCa, !Sub ',"DAYFLY_CA_PARAMETER":"${CaParameter}"', ""]
          Proxy: !If
            - HasProxy
            - !Sub
              - ',"HTTPS_PROXY":"${HttpsProxy}","NO_PROXY":"${Exempt}"'
              - Exempt: !Join [",", [!FindInMap [Proxy, Exempt, Always], !If [HasNoProxy, !Join [",", !Ref NoProxy], !Ref AWS::NoValue]]]
            - ""

  # Tasks

  Cluster:
    Type: AWS::ECS::Cluster
    Properties:
      ClusterName: !Sub dayfly-${Name}

  Egress:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: "Dayfly: nothing in, everything out"
      VpcId: !Ref VpcId
      SecurityGroupEgress:
        - {IpProtocol: "-1", CidrIp: 0.0.0.0/0, Description: Jobs reach whatever their Terraform code manages}

  TaskLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /dayfly/${Name}/tasks
      RetentionInDays: !Ref LogDays

  # Size, disk, role and network are given at each launch. The two differ only in architecture.
  RunnerAmd64:
    Type: AWS::ECS::TaskDefinition
    Properties:
      Family: !Sub dayfly-${Name}_amd64
      RuntimePlatform: {OperatingSystemFamily: LINUX, CpuArchitecture: X86_64}
      RequiresCompatibilities: [FARGATE]
      NetworkMode: awsvpc
      Cpu: "1024"
      Memory: "2048"
      ExecutionRoleArn: !GetAtt ExecutionRole.Arn
      TaskRoleArn: !GetAtt TaskRole.Arn
      Volumes: [{Name: agent}, {Name: tmp}]
      ContainerDefinitions:
        - Name: runner
          Image: !Ref Image
          Essential: true
          ReadonlyRootFilesystem: true
          StopTimeout: 120
          MountPoints:
            - {SourceVolume: agent, ContainerPath: /home/tfc-agent/.tfc-agent}
            - {SourceVolume: tmp, ContainerPath: /tmp}
          Environment: !If
            - HasProxy
            - - {Name: HTTPS_PROXY, Value: !Ref HttpsProxy}
              - {Name: https_proxy, Value: !Ref HttpsProxy}
              - Name: NO_PROXY
                Value: !Join [",", [!FindInMap [Proxy, Exempt, Always], !If [HasNoProxy, !Join [",", !Ref NoProxy], !Ref AWS::NoValue]]]
              - Name: no_proxy
                Value: !Join [",", [!FindInMap [Proxy, Exempt, Always], !If [HasNoProxy, !Join [",", !Ref NoProxy], !Ref AWS::NoValue]]]
            - !Ref AWS::NoValue
          LogConfiguration:
            LogDriver: awslogs
            Options: {awslogs-group: !Ref TaskLogs, awslogs-region: !Ref AWS::Region, awslogs-stream-prefix: runner}

  RunnerArm64:
    Type: AWS::ECS::TaskDefinition
    Properties:
      Family: !Sub dayfly-${Name}_arm64
      RuntimePlatform: {OperatingSystemFamily: LINUX, CpuArchitecture: ARM64}
      RequiresCompatibilities: [FARGATE]
      NetworkMode: awsvpc
      Cpu: "1024"
      Memory: "2048"
      ExecutionRoleArn: !GetAtt ExecutionRole.Arn
      TaskRoleArn: !GetAtt TaskRole.Arn
      Volumes: [{Name: agent}, {Name: tmp}]
      ContainerDefinitions:
        - Name: runner
          Image: !Ref Image
          Essential: true
          ReadonlyRootFilesystem: true
          StopTimeout: 120
          MountPoints:
            - {SourceVolume: agent, ContainerPath: /home/tfc-agent/.tfc-agent}
            - {SourceVolume: tmp, ContainerPath: /tmp}
          Environment: !If
            - HasProxy
            - - {Name: HTTPS_PROXY, Value: !Ref HttpsProxy}
              - {Name: https_proxy, Value: !Ref HttpsProxy}
              - Name: NO_PROXY
                Value: !Join [",", [!FindInMap [Proxy, Exempt, Always], !If [HasNoProxy, !Join [",", !Ref NoProxy], !Ref AWS::NoValue]]]
              - Name: no_proxy
                Value: !Join [",", [!FindInMap [Proxy, Exempt, Always], !If [HasNoProxy, !Join [",", !Ref NoProxy], !Ref AWS::NoValue]]]
            - !Ref AWS::NoValue
          LogConfiguration:
            LogDriver: awslogs
            Options: {awslogs-group: !Ref TaskLogs, awslogs-region: !Ref AWS::Region, awslogs-stream-prefix: runner}

  # Roles: docs/security.md explains every action.

  DispatcherRole:
    Type: AWS::IAM::Role
    Properties:
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundary, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sts:AssumeRole
            Principal: {Service: lambda.amazonaws.com}
      Policies:
        - PolicyName: dayfly
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ecs:RunTask
                Resource:
                  - !Sub arn:${AWS::Partition}:ecs:${AWS::Region}:${AWS::AccountId}:task-definition/dayfly-${Name}_amd64:*
                  - !Sub arn:${AWS::Partition}:ecs:${AWS::Region}:${AWS::AccountId}:task-definition/dayfly-${Name}_arm64:*
                Condition:
                  ArnEquals: {ecs:cluster: !GetAtt Cluster.Arn}
              - !If
                - HasPoolTaskDefinitions
                - Effect: Allow
                  Action: ecs:RunTask
                  Resource: !Ref PoolTaskDefinitions
                  Condition:
                    ArnEquals: {ecs:cluster: !GetAtt Cluster.Arn}
                - !Ref AWS::NoValue
              - Effect: Allow
                Action: ecs:TagResource
                Resource: !Sub arn:${AWS::Partition}:ecs:${AWS::Region}:${AWS::AccountId}:task/${Cluster}/*
                Condition:
                  StringEquals: {ecs:CreateAction: RunTask}
              - Effect: Allow
                Action: iam:PassRole
                Resource: [!GetAtt ExecutionRole.Arn, !GetAtt TaskRole.Arn]
                Condition:
                  StringEquals: {iam:PassedToService: ecs-tasks.amazonaws.com}
              - !If
                - HasPoolRoles
                - Effect: Allow
                  Action: iam:PassRole
                  Resource: !Ref PoolRoles
                  Condition:
                    StringEquals: {iam:PassedToService: ecs-tasks.amazonaws.com}
                - !Ref AWS::NoValue
              - Effect: Allow
                Action: ecs:ListTasks
                Resource: "*"
                Condition:
                  ArnEquals: {ecs:cluster: !GetAtt Cluster.Arn}
              - Effect: Allow
                Action: [ecs:DescribeTasks, ecs:StopTask]
                Resource: !Sub arn:${AWS::Partition}:ecs:${AWS::Region}:${AWS::AccountId}:task/${Cluster}/*
              - Effect: Allow
                Action: [sqs:SendMessage, sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
                Resource: !GetAtt Hints.Arn
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:PutItem, dynamodb:UpdateItem, dynamodb:BatchWriteItem]
                Resource: !GetAtt Ledger.Arn
              - Effect: Allow
                Action: [s3:GetObject, s3:PutObject, s3:DeleteObject]
                Resource: [!Sub "${Tickets.Arn}/tickets/*", !Sub "${Tickets.Arn}/env/*"]
              - Effect: Allow
                Action: s3:ListBucket
                Resource: !GetAtt Tickets.Arn
              - Effect: Allow
                Action: ssm:GetParameter
                Resource:
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter${PoolsParameter}
                  - !If [HasCa, !Sub "arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter${CaParameter}", !Ref AWS::NoValue]
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !Ref Token
              - !If
                - HasPoolSecrets
                - Effect: Allow
                  Action: secretsmanager:GetSecretValue
                  Resource: !Ref PoolSecrets
                - !Ref AWS::NoValue
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt DispatcherLogs.Arn
              - !If
                - InVpc
                - Effect: Allow
                  Action:
                    - ec2:CreateNetworkInterface
                    - ec2:DeleteNetworkInterface
                    - ec2:DescribeNetworkInterfaces
                    - ec2:DescribeSubnets
                    - ec2:AssignPrivateIpAddresses
                    - ec2:UnassignPrivateIpAddresses
                  Resource: "*"
                - !Ref AWS::NoValue

  WebhookRole:
    Type: AWS::IAM::Role
    Condition: HasWebhook
    Properties:
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundary, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sts:AssumeRole
            Principal: {Service: lambda.amazonaws.com}
      Policies:
        - PolicyName: dayfly
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: !GetAtt Hints.Arn
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !Ref WebhookKey
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt WebhookLogs.Arn

  ExecutionRole:
    Type: AWS::IAM::Role
    Properties:
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundary, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sts:AssumeRole
            Principal: {Service: ecs-tasks.amazonaws.com}
            Condition:
              StringEquals: {aws:SourceAccount: !Ref AWS::AccountId}
              ArnLike: {aws:SourceArn: !Sub "arn:${AWS::Partition}:ecs:${AWS::Region}:${AWS::AccountId}:*"}
      Policies:
        - PolicyName: dayfly
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ecr:GetAuthorizationToken
                Resource: "*"
              - Effect: Allow
                Action: [ecr:BatchCheckLayerAvailability, ecr:BatchGetImage, ecr:GetDownloadUrlForLayer]
                Resource: !Sub
                  - arn:${AWS::Partition}:ecr:${Region}:${Account}:repository/${Repository}
                  - Account: !Select [0, !Split [".", !Ref Image]]
                    Region: !Select [3, !Split [".", !Ref Image]]
                    # What lies between the host, with or without .cn, and the tag or digest.
                    Repository: !Select
                      - 1
                      - !Split
                        - .amazonaws.com/
                        - !Join
                          - .amazonaws.com/
                          - !Split
                            - .amazonaws.com.cn/
                            - !Select [0, !Split [":", !Select [0, !Split ["@", !Ref Image]]]]
              - Effect: Allow
                Action: s3:GetObject
                Resource: !Sub ${Tickets.Arn}/env/*
              - Effect: Allow
                Action: s3:GetBucketLocation
                Resource: !GetAtt Tickets.Arn
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt TaskLogs.Arn

  # It has no policy: whatever it may do, every job of a pool without roles of its own may do.
  TaskRole:
    Type: AWS::IAM::Role
    Properties:
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundary, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sts:AssumeRole
            Principal: {Service: ecs-tasks.amazonaws.com}
            Condition:
              StringEquals: {aws:SourceAccount: !Ref AWS::AccountId}
              ArnLike: {aws:SourceArn: !Sub "arn:${AWS::Partition}:ecs:${AWS::Region}:${AWS::AccountId}:*"}

  # Monitoring

  JobWaitingAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasAlarms
    Properties:
      AlarmName: !Sub dayfly-${Name}-job-waiting
      AlarmDescription: "A job has waited too long for an agent. Run: dayfly status"
      Namespace: Dayfly
      MetricName: OldestWaitSeconds
      Dimensions: [{Name: Deployment, Value: !Ref Name}]
      Statistic: Maximum
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: !Ref AlarmWaitSeconds
      Period: 60
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: !If [HasTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]

  TfeUnreadAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasAlarms
    Properties:
      AlarmName: !Sub dayfly-${Name}-tfe-unread
      AlarmDescription: "Dayfly has not read its runs for 5 minutes. Run: dayfly doctor"
      Namespace: Dayfly
      MetricName: ReadTFE
      Dimensions: [{Name: Deployment, Value: !Ref Name}]
      Statistic: Sum
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      Period: 60
      EvaluationPeriods: 5
      TreatMissingData: breaching
      AlarmActions: !If [HasTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]

  BreakerOpenAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasAlarms
    Properties:
      AlarmName: !Sub dayfly-${Name}-breaker-open
      AlarmDescription: "A pool's tasks keep failing to start. Run: dayfly status"
      Namespace: Dayfly
      MetricName: OpenBreakers
      Dimensions: [{Name: Deployment, Value: !Ref Name}]
      Statistic: Maximum
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      Period: 60
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: !If [HasTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]

  DiedWithJobAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasAlarms
    Properties:
      AlarmName: !Sub dayfly-${Name}-died-with-job
      AlarmDescription: "A task died holding a job. Check the workspace for a state lock and a partial apply."
      Namespace: Dayfly
      MetricName: DiedWithJob
      Dimensions: [{Name: Deployment, Value: !Ref Name}]
      Statistic: Sum
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      Period: 60
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: !If [HasTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]

  DeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasAlarms
    Properties:
      AlarmName: !Sub dayfly-${Name}-dead-letters
      AlarmDescription: "The dispatcher failed on a message five times. Read its log."
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt DeadLetters.QueueName}]
      Statistic: Maximum
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      Period: 60
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: !If [HasTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]

  Overview:
    Type: AWS::CloudWatch::Dashboard
    Condition: HasDashboard
    Properties:
      DashboardName: !Sub dayfly-${Name}-${AWS::Region}
      DashboardBody: !Sub |
        {"widgets": [
          {"type": "metric", "width": 8, "properties": {"title": "Oldest waiting job, seconds", "region": "${AWS::Region}", "stat": "Maximum", "period": 60,
            "metrics": [["Dayfly", "OldestWaitSeconds", "Deployment", "${Name}"]]}},
          {"type": "metric", "width": 8, "properties": {"title": "Reads of TFE", "region": "${AWS::Region}", "stat": "Sum", "period": 60,
            "metrics": [["Dayfly", "ReadTFE", "Deployment", "${Name}"]]}},
          {"type": "metric", "width": 8, "properties": {"title": "Jobs that no webhook announced", "region": "${AWS::Region}", "stat": "Sum", "period": 60,
            "metrics": [["Dayfly", "FoundBySweep", "Deployment", "${Name}"]]}},
          {"type": "metric", "width": 8, "properties": {"title": "Open breakers, and tasks that died with a job", "region": "${AWS::Region}", "stat": "Maximum", "period": 60,
            "metrics": [["Dayfly", "OpenBreakers", "Deployment", "${Name}"], ["Dayfly", "DiedWithJob", "Deployment", "${Name}"]]}},
          {"type": "metric", "width": 8, "properties": {"title": "Function errors", "region": "${AWS::Region}", "stat": "Sum", "period": 60,
            "metrics": [["AWS/Lambda", "Errors", "FunctionName", "dayfly-${Name}-dispatcher"], ["AWS/Lambda", "Errors", "FunctionName", "dayfly-${Name}-webhook"]]}},
          {"type": "metric", "width": 8, "properties": {"title": "Dead letters", "region": "${AWS::Region}", "stat": "Maximum", "period": 60,
            "metrics": [["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "dayfly-${Name}-dead-letters"]]}}
        ]}

Outputs:
  Name:
    Description: The deployment's name, by which the dayfly command finds it
    Value: !Ref Name
  WebhookUrl:
    Description: Where run tasks and notifications go
    Condition: HasWebhook
    Value: !If
      - HasApi
      - !Sub
        - https://${Api}${Through}.execute-api.${AWS::Region}.${AWS::URLSuffix}/webhook/
        - Through: !If [IsPrivate, !Sub "-${WebhookVpcEndpoint}", ""]
      - !GetAtt Url.FunctionUrl
  SecurityGroup:
    Description: The tasks' security group, to admit to what your jobs manage
    Value: !GetAtt Egress.GroupId
  TaskRole:
    Description: The name of the empty role that jobs have in pools without roles of their own
    Value: !Ref TaskRole
  ExecutionRoleArn:
    Description: The execution role that a task definition of your own must use
    Value: !GetAtt ExecutionRole.Arn
  DispatcherRoleArn:
    Description: The role that reads pools' secrets, to name in the policy of a KMS key
    Value: !GetAtt DispatcherRole.Arn
  TaskLogGroup:
    Description: The log group of all tasks
    Value: !Ref TaskLogs
  TicketBucket:
    Description: The bucket that tasks must be able to reach
    Value: !Ref Tickets
