package world

import (
	"context"
	"slices"
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/sim/tfesim"
)

type pageOf struct {
	what string
	kind int
	page int
}

type runRead struct {
	run       fleet.Run
	workspace fleet.Workspace
}

// tfePort is TFE behind the world's faults.
type tfePort struct {
	*process
	api    tfesim.Direct
	runs   replica[pageOf, fleet.Page[fleet.Run]]
	run    replica[string, runRead]
	agents replica[pageOf, fleet.Page[fleet.Agent]]
	tokens replica[pageOf, fleet.Page[fleet.AgentToken]]
}

func readPage[T any](t *tfePort, name string, from *replica[pageOf, fleet.Page[T]], key pageOf, fresh func() (fleet.Page[T], error)) (fleet.Page[T], error) {
	return call(t.process, TFE, name, func() (fleet.Page[T], error) {
		page, err := from.read(t.world, key, fresh)
		page.Items = slices.Clone(page.Items)
		return page, err
	})
}

func (t *tfePort) ListRuns(ctx context.Context, query fleet.RunQuery) (fleet.Page[fleet.Run], error) {
	return readPage(t, "ListRuns", &t.runs, pageOf{"", int(query.Scope), query.Page}, func() (fleet.Page[fleet.Run], error) { return t.api.ListRuns(ctx, query) })
}

func (t *tfePort) ListCurrentRuns(ctx context.Context, page int) (fleet.Page[fleet.Run], error) {
	return readPage(t, "ListCurrentRuns", &t.runs, pageOf{"current", 0, page}, func() (fleet.Page[fleet.Run], error) { return t.api.ListCurrentRuns(ctx, page) })
}

func (t *tfePort) ListAgents(ctx context.Context, poolID string, since time.Time, page int) (fleet.Page[fleet.Agent], error) {
	return readPage(t, "ListAgents", &t.agents, pageOf{poolID, int(since.Unix()), page}, func() (fleet.Page[fleet.Agent], error) {
		return t.api.ListAgents(ctx, poolID, since, page)
	})
}

func (t *tfePort) ListTokens(ctx context.Context, poolID string, page int) (fleet.Page[fleet.AgentToken], error) {
	return readPage(t, "ListTokens", &t.tokens, pageOf{poolID, 0, page}, func() (fleet.Page[fleet.AgentToken], error) { return t.api.ListTokens(ctx, poolID, page) })
}

func (t *tfePort) ReadRun(ctx context.Context, id string) (fleet.Run, fleet.Workspace, error) {
	read, err := call(t.process, TFE, "ReadRun", func() (runRead, error) {
		return t.run.read(t.world, id, func() (read runRead, err error) {
			read.run, read.workspace, err = t.api.ReadRun(ctx, id)
			return read, err
		})
	})
	return read.run, read.workspace, err
}

func (t *tfePort) ListSpeculativeRuns(ctx context.Context, workspaceID string) ([]fleet.Run, error) {
	return call(t.process, TFE, "ListSpeculativeRuns", func() ([]fleet.Run, error) { return t.api.ListSpeculativeRuns(ctx, workspaceID) })
}

func (t *tfePort) ListWorkspaces(ctx context.Context, page int) (fleet.Page[fleet.Workspace], error) {
	return call(t.process, TFE, "ListWorkspaces", func() (fleet.Page[fleet.Workspace], error) { return t.api.ListWorkspaces(ctx, page) })
}

func (t *tfePort) ListPools(ctx context.Context, page int) (fleet.Page[fleet.AgentPool], error) {
	return call(t.process, TFE, "ListPools", func() (fleet.Page[fleet.AgentPool], error) { return t.api.ListPools(ctx, page) })
}

func (t *tfePort) DefaultPool(ctx context.Context, projectID string) (string, error) {
	return call(t.process, TFE, "DefaultPool", func() (string, error) { return t.api.DefaultPool(ctx, projectID) })
}

func (t *tfePort) MintToken(ctx context.Context, poolID, description string) (fleet.AgentToken, error) {
	return call(t.process, TFE, "MintToken", func() (fleet.AgentToken, error) { return t.api.MintToken(ctx, poolID, description) })
}

func (t *tfePort) DeleteAgent(ctx context.Context, id string) error {
	return t.do(TFE, "DeleteAgent", func() error { return t.api.DeleteAgent(ctx, id) })
}

func (t *tfePort) DeleteToken(ctx context.Context, id string) error {
	return t.do(TFE, "DeleteToken", func() error { return t.api.DeleteToken(ctx, id) })
}

func (t *tfePort) Pass(ctx context.Context, callback fleet.Callback) error {
	return t.do(TFE, "Pass", func() error { return t.api.Pass(ctx, callback) })
}
