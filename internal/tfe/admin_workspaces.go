package tfe

import (
	"context"
	"time"

	gotfe "github.com/hashicorp/go-tfe"

	"github.com/dayfly/dayfly/internal/fleet"
)

// Pools lists the agent pools.
func (a *Admin) Pools(ctx context.Context) ([]fleet.AgentPool, error) {
	return fleet.AllPages(func(page int) (fleet.Page[fleet.AgentPool], error) { return a.ListPools(ctx, page) })
}

// CreatePool makes a pool that no workspace may use yet, since a pool's users get its AWS roles.
func (a *Admin) CreatePool(ctx context.Context, name string) error {
	_, err := safely(func() (*gotfe.AgentPool, error) {
		options := gotfe.AgentPoolCreateOptions{Name: &name, OrganizationScoped: new(false)}
		return a.api.AgentPools.Create(ctx, a.organization, options)
	})
	return err
}

// Workspaces lists those that the token can see.
func (a *Admin) Workspaces(ctx context.Context) ([]Workspace, error) { return a.Placements(ctx, "") }

// Projects lists those that the token can see.
func (a *Admin) Projects(ctx context.Context) ([]Owner, error) {
	return readAll(ctx, a, a.organizationPath("/projects"), nil, func(from *projectResource) Owner {
		return Owner{ID: from.ID, Name: from.Name, Project: true}
	})
}

// TryRuns reads a page of the organization's runs, as the dispatcher does.
func (a *Admin) TryRuns(ctx context.Context) error {
	_, err := a.ListRuns(ctx, fleet.RunQuery{Page: 1})
	return err
}

// TryPool reads a page of a pool's agents and of its tokens.
func (a *Admin) TryPool(ctx context.Context, poolID string) error {
	if _, err := a.ListAgents(ctx, poolID, time.Time{}, 1); err != nil {
		return err
	}
	_, err := a.ListTokens(ctx, poolID, 1)
	return err
}
