package ecssim

import (
	"context"
	"fmt"
	"path"
	"reflect"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go"
	"golang.org/x/time/rate"
)

const (
	containerName = "runner"
	pageSize      = 100
)

type replay struct {
	input   *ecs.RunTaskInput
	task    *task
	failure string
}

func exception(code, message string) error {
	return &smithy.GenericAPIError{Code: code, Message: message}
}

func invalid(message string) error { return exception("InvalidParameterException", message) }

func (c *Cluster) admit(cluster *string, buckets ...*rate.Limiter) error {
	for _, bucket := range buckets {
		if !bucket.AllowN(c.clock.Now(), 1) {
			return exception("ThrottlingException", "Rate exceeded")
		}
	}
	if path.Base(aws.ToString(cluster)) != path.Base(c.options.Name) {
		return exception("ClusterNotFoundException", "Cluster not found.")
	}
	return nil
}

// RunTask starts one task, or repeats the answer that its client token got before.
func (c *Cluster) RunTask(_ context.Context, input *ecs.RunTaskInput, _ ...func(*ecs.Options)) (*ecs.RunTaskOutput, error) {
	c.mu.Lock()
	defer c.unlock()
	if err := c.admit(input.Cluster, c.launches, c.writes); err != nil {
		return nil, err
	}
	if _, registered := c.options.Definitions[aws.ToString(input.TaskDefinition)]; !registered {
		return nil, exception("ClientException", "TaskDefinition not found.")
	}
	if rule := brokenRule(input); rule != "" {
		return nil, invalid(rule)
	}
	token := aws.ToString(input.ClientToken)
	result, replayed := c.replays[token]
	switch {
	case !replayed || token == "":
		result = c.place(input)
		c.replays[token] = result
	case !reflect.DeepEqual(input, result.input):
		conflict := &types.ConflictException{Message: new("The RunTask request could not be processed due to conflicts.")}
		if result.task != nil {
			conflict.ResourceIds = []string{result.task.ARN}
		}
		return nil, conflict
	}
	if result.task == nil {
		return &ecs.RunTaskOutput{Failures: []types.Failure{{Reason: &result.failure}}}, nil
	}
	return &ecs.RunTaskOutput{Tasks: []types.Task{{TaskArn: new(result.task.ARN), LastStatus: new(result.task.Status)}}}, nil
}

func (c *Cluster) place(input *ecs.RunTaskInput) replay {
	result, cpu := replay{input: input}, number(input.Overrides.Cpu)
	used := cpu
	for _, t := range c.live {
		used += t.CPU
	}
	switch {
	case c.options.QuotaVCPU > 0 && used > c.options.QuotaVCPU*1024:
		result.failure = "You’ve reached the limit on the number of vCPUs you can run concurrently"
	case slices.Contains(c.options.FullSubnets, input.NetworkConfiguration.AwsvpcConfiguration.Subnets[0]):
		result.failure = "Capacity is unavailable at this time. Please try again later or in a different availability zone"
	default:
		c.ids++
		arn := fmt.Sprintf("arn:aws:ecs:us-east-1:123456789012:task/%s/%032x", path.Base(c.options.Name), c.ids)
		result.task = &task{Task: Task{ARN: arn, Status: Pending, Request: input, CPU: cpu, CreatedAt: c.clock.Now()}}
		c.tasks[arn], c.live = result.task, append(c.live, result.task)
		c.changed(result.task)
		c.boot(result.task)
		return result
	}
	c.after(remembered, func() { delete(c.replays, aws.ToString(input.ClientToken)) })
	return result
}

func (c *Cluster) visible(t *task) bool {
	return t != nil && c.clock.Now().Sub(t.CreatedAt) >= c.options.ReadLag
}

// DescribeTasks reports as missing the tasks that are too new or too old.
func (c *Cluster) DescribeTasks(_ context.Context, input *ecs.DescribeTasksInput, _ ...func(*ecs.Options)) (*ecs.DescribeTasksOutput, error) {
	c.mu.Lock()
	defer c.unlock()
	if err := c.admit(input.Cluster, c.reads); err != nil {
		return nil, err
	}
	if len(input.Tasks) == 0 || len(input.Tasks) > pageSize {
		return nil, invalid("tasks must have 1 to 100 items")
	}
	output := &ecs.DescribeTasksOutput{Tasks: make([]types.Task, 0, len(input.Tasks))}
	for _, arn := range input.Tasks {
		if t := c.tasks[arn]; c.visible(t) {
			output.Tasks = append(output.Tasks, describe(t.Task))
		} else {
			output.Failures = append(output.Failures, types.Failure{Arn: &arn, Reason: new("MISSING")})
		}
	}
	return output, nil
}

func describe(t Task) types.Task {
	known := func(at *time.Time) *time.Time {
		if at.IsZero() {
			return nil
		}
		return at
	}
	return types.Task{
		TaskArn: &t.ARN, LastStatus: &t.Status, Group: t.Request.Group, Cpu: t.Request.Overrides.Cpu, Memory: t.Request.Overrides.Memory,
		CreatedAt: &t.CreatedAt, PullStartedAt: known(&t.PullAt), PullStoppedAt: known(&t.StartedAt), StartedAt: known(&t.StartedAt), StoppedAt: known(&t.StoppedAt),
		StopCode: types.TaskStopCode(t.StopCode), StoppedReason: &t.StoppedReason,
		Containers: []types.Container{{Name: new(containerName), ExitCode: t.ExitCode, Reason: &t.ContainerReason}},
	}
}

// ListTasks lists the tasks that nothing has begun to stop.
func (c *Cluster) ListTasks(_ context.Context, input *ecs.ListTasksInput, _ ...func(*ecs.Options)) (*ecs.ListTasksOutput, error) {
	c.mu.Lock()
	defer c.unlock()
	if err := c.admit(input.Cluster, c.reads); err != nil {
		return nil, err
	}
	if input.StartedBy != nil && (input.Family != nil || input.LaunchType != "" || input.ServiceName != nil || input.ContainerInstance != nil) {
		return nil, invalid("cannot specify startedBy with other arguments")
	}
	output := &ecs.ListTasksOutput{}
	// No task is ever desired to be pending, and nothing promises that stopped ones are listed.
	if input.DesiredStatus != "" && input.DesiredStatus != types.DesiredStatusRunning {
		return output, nil
	}
	for _, t := range c.live {
		matches := input.StartedBy == nil || *input.StartedBy == aws.ToString(t.Request.StartedBy)
		if !matches || !c.visible(t) || t.StopCode != "" || t.ARN <= aws.ToString(input.NextToken) {
			continue
		}
		if len(output.TaskArns) == pageSize {
			output.NextToken = &output.TaskArns[pageSize-1]
			break
		}
		output.TaskArns = append(output.TaskArns, t.ARN)
	}
	return output, nil
}

// StopTask signals the task's process, and kills it two minutes later.
func (c *Cluster) StopTask(_ context.Context, input *ecs.StopTaskInput, _ ...func(*ecs.Options)) (*ecs.StopTaskOutput, error) {
	c.mu.Lock()
	defer c.unlock()
	if err := c.admit(input.Cluster, c.writes); err != nil {
		return nil, err
	}
	t := c.tasks[aws.ToString(input.Task)]
	if t == nil {
		return nil, invalid("The referenced task was not found.")
	}
	c.stop(t, aws.ToString(input.Reason))
	return &ecs.StopTaskOutput{}, nil
}
