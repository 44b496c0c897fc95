package tfe

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	gotfe "github.com/hashicorp/go-tfe"

	"github.com/dayfly/dayfly/internal/fleet"
)

// PastRun is a run with the times at which it moved on. Those that never came are zero.
type PastRun struct {
	fleet.Run
	BeganAt     time.Time // it left pending
	PlanEndedAt time.Time
	CheckedAt   time.Time
	DecidedAt   time.Time // it was confirmed or discarded
	EndedAt     time.Time
}

// ListPastRuns reads one page of all the runs of the pools, or of the organization, newest first.
func (c *Client) ListPastRuns(ctx context.Context, pools []string, page int) (fleet.Page[PastRun], error) {
	list, err := c.api.Runs.ListForOrganization(ctx, c.organization, &gotfe.RunListForOrganizationOptions{
		ListOptions: pageOptions(page), AgentPoolNames: strings.Join(pools, ","),
	})
	if err != nil {
		return fleet.Page[PastRun]{}, brief(err)
	}
	runs := toPage(list.Items, nil, toPastRun)
	if list.PaginationNextPrev != nil {
		runs.Next = list.NextPage
	}
	return runs, nil
}

func toPastRun(from *gotfe.Run) PastRun {
	run, at := PastRun{Run: toRun(from)}, cmp.Or(from.StatusTimestamps, &gotfe.RunStatusTimestamps{})
	run.BeganAt = cmp.Or(at.FetchingAt, at.PlanQueueableAt, at.PlanQueuedAt)
	run.EndedAt = cmp.Or(at.AppliedAt, at.PlannedAndFinishedAt, at.PolicySoftFailedAt, at.DiscardedAt, at.ErroredAt, at.CanceledAt, at.ForceCanceledAt)
	afterPlan := slices.DeleteFunc([]time.Time{
		at.PlannedAt, at.PlannedAndSavedAt, at.PlannedAndFinishedAt, at.PostPlanRunningAt, at.PostPlanCompletedAt,
		at.CostEstimatingAt, at.CostEstimatedAt, at.PolicyCheckedAt, at.PolicySoftFailedAt,
	}, time.Time.IsZero)
	run.DecidedAt = cmp.Or(at.ConfirmedAt, at.DiscardedAt, at.ApplyQueuedAt, run.EndedAt)
	run.PlanEndedAt, run.CheckedAt = run.DecidedAt, run.DecidedAt
	if len(afterPlan) > 0 {
		run.PlanEndedAt, run.CheckedAt = slices.MinFunc(afterPlan, time.Time.Compare), slices.MaxFunc(afterPlan, time.Time.Compare)
	}
	return run
}
