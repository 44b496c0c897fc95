// Package logs reads tasks' logs from CloudWatch.
package logs

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs/types"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ticket"
)

// mostEmptyPages bounds the search for a log's end.
const mostEmptyPages = 5

// Group is the log group of a deployment's tasks. Its reads give fleet.ErrNotFound for a task that has no log, and
// fleet.ErrThrottled at CloudWatch's rate limit.
type Group struct {
	Client *cloudwatchlogs.Client
	Name   string
}

// Read gives a task's lines after the cursor, which is empty at first, and the cursor to go on from.
func (g Group) Read(ctx context.Context, task, cursor string) (lines []string, next string, err error) {
	input := g.input(task)
	input.StartFromHead = new(true)
	for {
		if cursor != "" {
			input.NextToken = &cursor
		}
		page, err := g.Client.GetLogEvents(ctx, input)
		if err != nil {
			return nil, "", classify(err)
		}
		lines = append(lines, messages(page)...)
		// A page may be empty before the end, which only a repeated token marks.
		if next = aws.ToString(page.NextForwardToken); next == cursor || next == "" {
			return lines, cursor, nil
		}
		cursor = next
	}
}

// LastLines gives a task's last few lines, oldest first, usually with one request. CloudWatch may answer with none
// while the lines are on their way.
func (g Group) LastLines(ctx context.Context, task string) ([]string, error) {
	input := g.input(task)
	input.StartFromHead, input.Limit = new(false), new(int32(ticket.ReportLines))
	// An empty page before the end is rarer if both times are given. These leave no line out.
	input.StartTime, input.EndTime = new(int64(1)), new(time.Now().Add(time.Hour).UnixMilli())
	for range mostEmptyPages {
		page, err := g.Client.GetLogEvents(ctx, input, func(o *cloudwatchlogs.Options) { o.RetryMaxAttempts = 1 })
		if err != nil {
			return nil, classify(err)
		}
		next := aws.ToString(page.NextBackwardToken)
		if len(page.Events) > 0 || next == "" || next == aws.ToString(input.NextToken) {
			return messages(page), nil
		}
		input.NextToken = &next
	}
	return nil, fmt.Errorf("CloudWatch gave %d empty pages without reaching the log's end", mostEmptyPages)
}

func (g Group) input(task string) *cloudwatchlogs.GetLogEventsInput {
	group := g.Name
	if fleet.MicroVMOf(task) != "" {
		group += ticket.MicroVMLogSuffix
	}
	return &cloudwatchlogs.GetLogEventsInput{LogGroupName: &group, LogStreamName: new(ticket.LogStream(task))}
}

func messages(page *cloudwatchlogs.GetLogEventsOutput) (lines []string) {
	for _, event := range page.Events {
		lines = append(lines, aws.ToString(event.Message))
	}
	return lines
}

func classify(err error) error {
	if _, missing := errors.AsType[*types.ResourceNotFoundException](err); missing {
		return fleet.ErrNotFound
	}
	if retry.IsErrorThrottles(retry.DefaultThrottles).IsErrorThrottle(err).Bool() {
		return fmt.Errorf("%w: %w", fleet.ErrThrottled, err)
	}
	return err
}
