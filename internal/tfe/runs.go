package tfe

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	gotfe "github.com/hashicorp/go-tfe"

	"github.com/dayfly/dayfly/internal/fleet"
)

// ListRuns reads one page of the organization's runs.
func (c *Client) ListRuns(ctx context.Context, query fleet.RunQuery) (fleet.Page[fleet.Run], error) {
	options := &gotfe.RunListForOrganizationOptions{
		ListOptions:    pageOptions(query.Page),
		Status:         strings.Join(StatusFilter(query.Scope), ","),
		AgentPoolNames: strings.Join(query.Pools, ","),
	}
	if query.Scope == fleet.ScopeNonFinal {
		options.StatusGroup = "non_final"
	}
	list, err := c.api.Runs.ListForOrganization(ctx, c.organization, options)
	if err != nil {
		return fleet.Page[fleet.Run]{}, brief(err)
	}
	page := toPage(list.Items, nil, toRun)
	if list.PaginationNextPrev != nil {
		page.Next = list.NextPage
	}
	return page, nil
}

// ListCurrentRuns reads one page of the workspaces whose current run is queued or running.
func (c *Client) ListCurrentRuns(ctx context.Context, page int) (fleet.Page[fleet.Run], error) {
	list, err := c.api.Workspaces.List(ctx, c.organization, &gotfe.WorkspaceListOptions{
		ListOptions:      pageOptions(page),
		CurrentRunStatus: strings.Join(CurrentRunFilter(), ","),
		Include:          []gotfe.WSIncludeOpt{gotfe.WSCurrentRun},
	})
	if err != nil {
		return fleet.Page[fleet.Run]{}, brief(err)
	}
	runs := toPage([]*gotfe.Run{}, list.Pagination, toRun)
	for _, workspace := range list.Items {
		if workspace.CurrentRun != nil {
			run := toRun(workspace.CurrentRun)
			run.WorkspaceID = workspace.ID
			runs.Items = append(runs.Items, run)
		}
	}
	return runs, nil
}

// ListSpeculativeRuns reads a workspace's newest plan-only runs.
func (c *Client) ListSpeculativeRuns(ctx context.Context, workspaceID string) ([]fleet.Run, error) {
	list, err := c.api.Runs.List(ctx, workspaceID, &gotfe.RunListOptions{ListOptions: pageOptions(1), Operation: "plan_only"})
	if err != nil {
		return nil, brief(err)
	}
	return toPage(list.Items, nil, toRun).Items, nil
}

// runWithJobs is a run with what go-tfe's own type leaves out: the agent that took each job.
type runWithJobs struct {
	ID               string                     `jsonapi:"primary,runs"`
	Status           gotfe.RunStatus            `jsonapi:"attr,status"`
	PlanOnly         bool                       `jsonapi:"attr,plan-only"`
	AutoApply        bool                       `jsonapi:"attr,auto-apply"`
	HasChanges       bool                       `jsonapi:"attr,has-changes"`
	CreatedAt        time.Time                  `jsonapi:"attr,created-at,iso8601"`
	Actions          *gotfe.RunActions          `jsonapi:"attr,actions"`
	StatusTimestamps *gotfe.RunStatusTimestamps `jsonapi:"attr,status-timestamps"`
	Workspace        *gotfe.Workspace           `jsonapi:"relation,workspace"`
	Plan             *planJob                   `jsonapi:"relation,plan"`
	Apply            *applyJob                  `jsonapi:"relation,apply"`
}

type planJob struct {
	ID        string     `jsonapi:"primary,plans"`
	Status    string     `jsonapi:"attr,status"`
	Execution *execution `jsonapi:"attr,execution-details"`
}

type applyJob struct {
	ID        string     `jsonapi:"primary,applies"`
	Status    string     `jsonapi:"attr,status"`
	Execution *execution `jsonapi:"attr,execution-details"`
}

type execution struct {
	AgentName string `jsonapi:"attr,agent-name"`
}

// ReadRun reads a run with its plan, apply and workspace.
func (c *Client) ReadRun(ctx context.Context, id string) (fleet.Run, fleet.Workspace, error) {
	include := &gotfe.RunReadOptions{Include: []gotfe.RunIncludeOpt{gotfe.RunWorkspace, gotfe.RunPlan, gotfe.RunApply}}
	request, err := c.api.NewRequest(http.MethodGet, "runs/"+url.PathEscape(id), include)
	if err != nil {
		return fleet.Run{}, fleet.Workspace{}, err
	}
	var read runWithJobs
	if err := request.Do(ctx, &read); err != nil {
		return fleet.Run{}, fleet.Workspace{}, brief(err)
	}
	run := toRun(&gotfe.Run{
		ID: read.ID, Status: read.Status, PlanOnly: read.PlanOnly, AutoApply: read.AutoApply, HasChanges: read.HasChanges,
		CreatedAt: read.CreatedAt, Actions: read.Actions, StatusTimestamps: read.StatusTimestamps, Workspace: read.Workspace,
	})
	if read.Plan != nil {
		fillJob(&run.Plan, read.Plan.Status, read.Plan.Execution)
	}
	if read.Apply != nil {
		fillJob(&run.Apply, read.Apply.Status, read.Apply.Execution)
	}
	if read.Workspace == nil {
		return run, fleet.Workspace{}, nil
	}
	return run, toWorkspace(read.Workspace), nil
}

func fillJob(job *fleet.Job, status string, details *execution) {
	job.Queued, job.Over = ClassifyJob(status)
	if details != nil {
		job.Agent = details.AgentName
	}
}

func toRun(from *gotfe.Run) fleet.Run {
	run := fleet.Run{
		ID: from.ID, Status: string(from.Status), Phase: Classify(string(from.Status), from.Actions != nil && from.Actions.IsConfirmable),
		PlanOnly: from.PlanOnly, AutoApply: from.AutoApply, HasChanges: from.HasChanges, CreatedAt: from.CreatedAt,
	}
	if from.Workspace != nil {
		run.WorkspaceID = from.Workspace.ID
	}
	if at := from.StatusTimestamps; at != nil {
		run.Plan = fleet.Job{QueuedAt: at.PlanQueuedAt.UTC(), StartedAt: at.PlanningAt.UTC()}
		run.Apply = fleet.Job{QueuedAt: at.ApplyQueuedAt.UTC(), StartedAt: at.ApplyingAt.UTC()}
	}
	return run
}
