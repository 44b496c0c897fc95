package logs

import (
	"errors"
	"slices"
	"strconv"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"

	"github.com/dayfly/dayfly/internal/aws/awstest"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ticket"
)

type event struct {
	Message string `json:"message"`
}

type page struct {
	Events []event `json:"events"`
	Next   string  `json:"nextForwardToken"`
	Back   string  `json:"nextBackwardToken"`
}

func TestReadGoesPastEmptyPagesAndResumes(t *testing.T) {
	pages := [][]event{{{"one"}}, {}, {{"two"}}}
	service := awstest.JSON(func(in struct{ LogStreamName, NextToken string }) (page, awstest.Exception) {
		if in.LogStreamName != "runner/runner/abc" {
			return page{}, "ResourceNotFoundException"
		}
		i, _ := strconv.Atoi(in.NextToken)
		if i == len(pages) {
			return page{Next: in.NextToken}, ""
		}
		return page{Events: pages[i], Next: strconv.Itoa(i + 1)}, ""
	})
	group := Group{cloudwatchlogs.NewFromConfig(awstest.Config(service)), "/dayfly/dayfly/tasks"}
	const task = "arn:aws:ecs:us-east-1:123456789012:task/dayfly/abc"

	lines, cursor, err := group.Read(t.Context(), task, "")
	if !slices.Equal(lines, []string{"one", "two"}) {
		t.Errorf("got %q, %v", lines, err)
	}
	pages = append(pages, []event{{"three"}})
	if lines, _, err = group.Read(t.Context(), task, cursor); !slices.Equal(lines, []string{"three"}) {
		t.Errorf("then got %q, %v", lines, err)
	}
	if _, _, err = group.Read(t.Context(), "never-started", ""); !errors.Is(err, fleet.ErrNotFound) {
		t.Errorf("a task with no log: got %v", err)
	}
}

func TestLastLinesAsksOnceForTheEndOfTheLog(t *testing.T) {
	type request struct {
		LogStreamName string
		StartFromHead bool
		Limit         int
	}
	var requests []request
	service := awstest.JSON(func(in request) (page, awstest.Exception) {
		requests = append(requests, in)
		switch in.LogStreamName {
		case "runner/runner/abc":
			return page{Events: []event{{"one"}, {"two"}}, Next: "more"}, ""
		case "runner/runner/busy":
			return page{}, "ThrottlingException"
		default:
			return page{}, "ResourceNotFoundException"
		}
	})
	retrying := func(o *cloudwatchlogs.Options) { o.Retryer, o.RetryMaxAttempts = retry.NewStandard(), 3 }
	group := Group{cloudwatchlogs.NewFromConfig(awstest.Config(service), retrying), "/dayfly/dayfly/tasks"}

	if lines, err := group.LastLines(t.Context(), "task/dayfly/abc"); !slices.Equal(lines, []string{"one", "two"}) {
		t.Errorf("got %q, %v", lines, err)
	}
	for task, want := range map[string]error{"busy": fleet.ErrThrottled, "never-started": fleet.ErrNotFound} {
		if _, err := group.LastLines(t.Context(), task); !errors.Is(err, want) {
			t.Errorf("task %s: got %v, want %v", task, err, want)
		}
	}
	if len(requests) != 3 || requests[0] != (request{"runner/runner/abc", false, ticket.ReportLines}) {
		t.Errorf("want one request each, for the last lines; got %+v", requests)
	}
}

func TestLastLinesGoesPastEmptyPages(t *testing.T) {
	type request struct {
		LogStreamName, NextToken string
		StartTime, EndTime       int64
	}
	service := awstest.JSON(func(in request) (page, awstest.Exception) {
		switch {
		case in.StartTime == 0 || in.EndTime == 0:
			return page{}, "InvalidParameterException"
		case in.LogStreamName == "runner/runner/empty":
			return page{Back: "start"}, ""
		case in.LogStreamName == "runner/runner/late" && in.NextToken == "bb":
			return page{Events: []event{{"report"}}, Back: "bbb"}, ""
		default:
			return page{Back: in.NextToken + "b"}, ""
		}
	})
	group := Group{cloudwatchlogs.NewFromConfig(awstest.Config(service)), "/dayfly/dayfly/tasks"}
	if lines, err := group.LastLines(t.Context(), "late"); !slices.Equal(lines, []string{"report"}) {
		t.Errorf("got %q, %v", lines, err)
	}
	if lines, err := group.LastLines(t.Context(), "empty"); len(lines) > 0 || err != nil {
		t.Errorf("an empty log: got %q, %v", lines, err)
	}
	if _, err := group.LastLines(t.Context(), "endless"); err == nil {
		t.Error("endless empty pages were taken for an empty log")
	}
}
