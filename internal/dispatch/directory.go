package dispatch

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
)

// placementLife is how long a workspace's pool is believed without asking again.
const placementLife = time.Minute

// directory caches which pool each workspace uses, and each project's and the organization's default.
type directory struct {
	mu         sync.Mutex
	placements map[string]placement // by workspace id, project id, or "" for the organization
	pools      []fleet.AgentPool
	listedAt   time.Time
}

type placement struct {
	poolID string
	at     time.Time
}

func (d *directory) lookUp(id string, now time.Time) (poolID string, known bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	found, ok := d.placements[id]
	return found.poolID, ok && now.Sub(found.at) < placementLife
}

func (d *directory) place(id, poolID string, now time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.placements == nil {
		d.placements = map[string]placement{}
	}
	d.placements[id] = placement{poolID, now}
}

// reset replaces all placements with what the pools say, which also keeps the cache from growing.
func (d *directory) reset(pools []fleet.AgentPool, now time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.pools, d.listedAt, d.placements = pools, now, map[string]placement{}
	for _, pool := range pools {
		for _, workspace := range pool.Workspaces {
			d.placements[workspace] = placement{pool.ID, now}
		}
	}
}

// listed gives the pools as last listed, and whether that was recently.
func (d *directory) listed(now time.Time) (pools []fleet.AgentPool, fresh bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.pools, now.Sub(d.listedAt) < placementLife
}

// PoolOf gives the id of the pool that runs a workspace's jobs, or "" if it needs no agent. defaultPool
// is Workspaces.DefaultPool, perhaps behind a cache.
func PoolOf(ctx context.Context, workspace fleet.Workspace, defaultPool func(context.Context, string) (string, error)) (string, error) {
	if !workspace.AgentMode {
		return "", nil
	}
	poolID, err := workspace.PoolID, error(nil)
	if poolID == "" && workspace.ProjectID != "" {
		poolID, err = defaultPool(ctx, workspace.ProjectID)
	}
	if poolID == "" && err == nil {
		poolID, err = defaultPool(ctx, "")
	}
	if err != nil {
		// Not wrapped: a 404 here says nothing about the workspace or its runs.
		return "", fmt.Errorf("workspace %q inherits its agent pool, which cannot be read: %s", workspace.Name, err.Error())
	}
	return poolID, nil
}

func (s *shift) poolOf(ctx context.Context, workspace fleet.Workspace) (string, error) {
	poolID, err := PoolOf(ctx, workspace, s.defaultPool)
	if err == nil {
		s.directory.place(workspace.ID, poolID, s.Clock.Now())
	}
	return poolID, err
}

func (s *shift) defaultPool(ctx context.Context, projectID string) (string, error) {
	if poolID, known := s.directory.lookUp(projectID, s.Clock.Now()); known {
		return poolID, nil
	}
	if err := s.paceTFE(ctx); err != nil {
		return "", err
	}
	poolID, err := s.TFE.DefaultPool(ctx, projectID)
	if err == nil {
		s.directory.place(projectID, poolID, s.Clock.Now())
	}
	return poolID, err
}

func (s *shift) listPools(ctx context.Context) ([]fleet.AgentPool, error) {
	pools, err := allPages(ctx, s.paceTFE, func(page int) (fleet.Page[fleet.AgentPool], error) { return s.TFE.ListPools(ctx, page) })
	if err == nil {
		s.directory.reset(pools, s.Clock.Now())
	}
	return pools, err
}

// recentPools lists the pools unless that was just done.
func (s *shift) recentPools(ctx context.Context) ([]fleet.AgentPool, error) {
	if pools, fresh := s.directory.listed(s.Clock.Now()); fresh {
		return pools, nil
	}
	return s.listPools(ctx)
}
