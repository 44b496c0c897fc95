package connect

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dayfly/dayfly/internal/dispatch"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/tfe"
)

// Layout is an organization's pools and workspaces.
type Layout struct {
	Pools        []fleet.AgentPool
	MissingPools []string // served, but not in TFE
	Workspaces   []Workspace
	// Hidden lists the ids of served pools' workspaces that the token cannot see.
	Hidden []string
}

// Workspace is a workspace, and the pool through which the deployment serves it, if it does.
type Workspace struct {
	tfe.Workspace
	Pool string
	// Unresolved means that it is in agent mode, but TFE shows no pool for it and no pool lists it.
	Unresolved bool
}

func (w Workspace) owner() tfe.Owner { return tfe.Owner{ID: w.ID, Name: w.Name} }

// Served lists the workspaces of the deployment's pools.
func (l Layout) Served() []Workspace {
	return slices.DeleteFunc(slices.Clone(l.Workspaces), func(w Workspace) bool { return w.Pool == "" })
}

// Unresolved lists the names of the workspaces whose pool cannot be told.
func (l Layout) Unresolved() (names []string) {
	for _, w := range l.Workspaces {
		if w.Unresolved {
			names = append(names, w.Name)
		}
	}
	return names
}

// NameOf gives a workspace's name, or its id if it is not among those listed.
func NameOf(workspaces []Workspace, id string) string {
	if i := slices.IndexFunc(workspaces, func(w Workspace) bool { return w.ID == id }); i >= 0 {
		return workspaces[i].Name
	}
	return id
}

// FindPool finds a pool of the settings in TFE's list, as the dispatcher does.
func (d Deployment) FindPool(listed []fleet.AgentPool, name string) (fleet.AgentPool, bool) {
	known := d.State.Pool(name)
	return known.Among(listed, &d.Settings)
}

// ReadLayout finds the workspaces that the deployment serves, those that inherit their pool included.
func ReadLayout(ctx context.Context, admin *tfe.Admin, d Deployment) (layout Layout, err error) {
	if layout.Pools, err = admin.Pools(ctx); err != nil {
		return layout, fmt.Errorf("cannot list agent pools: %w", err)
	}
	workspaces, err := admin.Workspaces(ctx)
	if err != nil {
		return layout, fmt.Errorf("cannot list workspaces: %w", err)
	}
	served := map[string]string{} // pool id → name
	for _, pool := range d.Settings.Pools {
		if found, ok := d.FindPool(layout.Pools, pool.Name); ok {
			served[found.ID], layout.Hidden = pool.Name, append(layout.Hidden, found.Workspaces...)
		} else {
			layout.MissingPools = append(layout.MissingPools, pool.Name)
		}
	}
	poolOf, visible := PoolFinder(admin, layout.Pools), map[string]bool{}
	for _, workspace := range workspaces {
		if visible[workspace.ID] { // pages can overlap while workspaces are being made
			continue
		}
		poolID, err := poolOf(ctx, workspace.Workspace)
		unresolved := errors.Is(err, dispatch.ErrUnplaced)
		if err != nil && !unresolved {
			return layout, err
		}
		visible[workspace.ID] = true
		layout.Workspaces = append(layout.Workspaces, Workspace{
			Workspace:  workspace,
			Pool:       served[poolID],
			Unresolved: unresolved,
		})
	}
	layout.Hidden = slices.DeleteFunc(layout.Hidden, func(id string) bool { return visible[id] })
	return layout, nil
}

// PoolFinder gives a function that finds the id of a workspace's pool as the dispatcher does. It reads each
// default only once.
func PoolFinder(admin *tfe.Admin, pools []fleet.AgentPool) func(context.Context, fleet.Workspace) (string, error) {
	defaults := map[string]string{}
	defaultPool := func(ctx context.Context, project string) (string, error) {
		if poolID, known := defaults[project]; known {
			return poolID, nil
		}
		poolID, err := admin.DefaultPool(ctx, project)
		if err == nil {
			defaults[project] = poolID
		}
		return poolID, err
	}
	return func(ctx context.Context, workspace fleet.Workspace) (string, error) {
		return dispatch.Place(ctx, workspace, defaultPool, func(context.Context) ([]fleet.AgentPool, error) {
			return pools, nil
		})
	}
}
