package tfesim

import (
	"context"
	"path"
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/tfe"
)

// Direct is the dispatcher's TFE and Callbacks with no HTTP between it and the model.
type Direct struct {
	Server  *Server
	Address string
	Token   string
}

func full(page int) paging { return paging{page, fleet.PageSize} }

func (v runView) listed() fleet.Run {
	v.Phase = tfe.Classify(v.Status, v.confirmable)
	return v.Run
}

func listedRuns(page fleet.Page[runView], err error) (fleet.Page[fleet.Run], error) {
	runs := paginate(page.Items, full(1), runView.listed)
	runs.Next = page.Next
	return runs, err
}

// ListRuns reads a page of the organization's runs.
func (d Direct) ListRuns(_ context.Context, query fleet.RunQuery) (fleet.Page[fleet.Run], error) {
	filter := runFilter{statuses: tfe.StatusFilter(query.Scope), pools: query.Pools, nonFinal: query.Scope == fleet.ScopeNonFinal}
	return listedRuns(call(d.Server, d.Token, CallListRuns, func() (fleet.Page[runView], error) { return d.Server.listRuns(filter, full(query.Page)) }))
}

// ListCurrentRuns reads a page of the workspaces' current runs.
func (d Direct) ListCurrentRuns(_ context.Context, page int) (fleet.Page[fleet.Run], error) {
	return listedRuns(call(d.Server, d.Token, CallWorkspaces, func() (fleet.Page[runView], error) {
		return d.Server.listCurrentRuns(tfe.CurrentRunFilter(), full(page))
	}))
}

// ListSpeculativeRuns reads a workspace's plan-only runs.
func (d Direct) ListSpeculativeRuns(_ context.Context, workspaceID string) ([]fleet.Run, error) {
	page, err := listedRuns(call(d.Server, d.Token, CallListRuns, func() (fleet.Page[runView], error) {
		return d.Server.listWorkspaceRuns(workspaceID, true, full(1))
	}))
	return page.Items, err
}

// ReadRun reads a run with its jobs and workspace.
func (d Direct) ReadRun(_ context.Context, id string) (fleet.Run, fleet.Workspace, error) {
	view, err := call(d.Server, d.Token, CallReadRun, func() (runView, error) { return d.Server.readRun(id) })
	if err != nil {
		return fleet.Run{}, fleet.Workspace{}, err
	}
	run := view.listed()
	run.Plan.Queued, run.Plan.Over = tfe.ClassifyJob(view.planStatus)
	run.Apply.Queued, run.Apply.Over = tfe.ClassifyJob(view.applyStatus)
	run.Plan.Agent, run.Apply.Agent = view.planAgent, view.applyAgent
	return run, view.workspace, nil
}

// ListWorkspaces reads a page of workspaces.
func (d Direct) ListWorkspaces(_ context.Context, page int) (fleet.Page[fleet.Workspace], error) {
	return call(d.Server, d.Token, CallWorkspaces, func() (fleet.Page[fleet.Workspace], error) { return d.Server.listWorkspaces(full(page)) })
}

// ListPools reads a page of pools.
func (d Direct) ListPools(_ context.Context, page int) (fleet.Page[fleet.AgentPool], error) {
	return call(d.Server, d.Token, CallPools, func() (fleet.Page[fleet.AgentPool], error) { return d.Server.listPools(full(page)) })
}

// DefaultPool reads a project's or the organization's default pool.
func (d Direct) DefaultPool(_ context.Context, projectID string) (string, error) {
	return call(d.Server, d.Token, CallWorkspaces, func() (string, error) { return d.Server.defaultPool(projectID) })
}

// ListAgents reads a page of a pool's agents.
func (d Direct) ListAgents(_ context.Context, poolID string, since time.Time, page int) (fleet.Page[fleet.Agent], error) {
	return call(d.Server, d.Token, CallAgents, func() (fleet.Page[fleet.Agent], error) { return d.Server.listAgents(poolID, since, full(page)) })
}

// DeleteAgent deletes a dead agent.
func (d Direct) DeleteAgent(_ context.Context, id string) error {
	_, err := call(d.Server, d.Token, CallAgents, func() (struct{}, error) { return d.Server.deleteAgent(id) })
	return err
}

// MintToken creates an agent token.
func (d Direct) MintToken(_ context.Context, poolID, description string) (fleet.AgentToken, error) {
	return call(d.Server, d.Token, CallTokens, func() (fleet.AgentToken, error) { return d.Server.mintToken(poolID, description) })
}

// ListTokens reads a page of a pool's tokens.
func (d Direct) ListTokens(_ context.Context, poolID string, page int) (fleet.Page[fleet.AgentToken], error) {
	return call(d.Server, d.Token, CallTokens, func() (fleet.Page[fleet.AgentToken], error) { return d.Server.listTokens(poolID, full(page)) })
}

// DeleteToken deletes an agent token.
func (d Direct) DeleteToken(_ context.Context, id string) error {
	_, err := call(d.Server, d.Token, CallTokens, func() (struct{}, error) { return d.Server.deleteToken(id) })
	return err
}

// Pass answers a run task.
func (d Direct) Pass(ctx context.Context, callback fleet.Callback) error {
	return d.Answer(ctx, callback, "passed")
}

// Answer gives a run task any verdict.
func (d Direct) Answer(_ context.Context, callback fleet.Callback, verdict string) error {
	if err := tfe.CheckCallbackURL(d.Address, callback.URL); err != nil {
		return err
	}
	return tfe.CallbackError(d.Server.callback(path.Base(path.Dir(callback.URL)), string(callback.Token), verdict))
}
