package tfe

import (
	"context"
	"time"

	gotfe "github.com/hashicorp/go-tfe"

	"github.com/dayfly/dayfly/internal/fleet"
)

// ListWorkspaces reads one page of the organization's workspaces.
func (c *Client) ListWorkspaces(ctx context.Context, page int) (fleet.Page[fleet.Workspace], error) {
	list, err := c.api.Workspaces.List(ctx, c.organization, &gotfe.WorkspaceListOptions{ListOptions: pageOptions(page)})
	if err != nil {
		return fleet.Page[fleet.Workspace]{}, brief(err)
	}
	return toPage(list.Items, list.Pagination, toWorkspace), nil
}

func toWorkspace(from *gotfe.Workspace) fleet.Workspace {
	workspace := fleet.Workspace{
		ID: from.ID, Name: from.Name, AgentMode: from.ExecutionMode == "agent", Assessments: from.AssessmentsEnabled,
		// go-tfe scales these from milliseconds only when it reads a workspace by itself.
		PlanDuration: from.PlanDurationAverage * time.Millisecond, ApplyDuration: from.ApplyDurationAverage * time.Millisecond,
	}
	if from.Project != nil {
		workspace.ProjectID = from.Project.ID
	}
	workspace.PoolID = poolID(from.AgentPool)
	return workspace
}

func poolID(pool *gotfe.AgentPool) string {
	if pool == nil {
		return ""
	}
	return pool.ID
}

// ListPools reads one page of the organization's agent pools.
func (c *Client) ListPools(ctx context.Context, page int) (fleet.Page[fleet.AgentPool], error) {
	list, err := c.api.AgentPools.List(ctx, c.organization, &gotfe.AgentPoolListOptions{ListOptions: pageOptions(page)})
	if err != nil {
		return fleet.Page[fleet.AgentPool]{}, brief(err)
	}
	return toPage(list.Items, list.Pagination, func(from *gotfe.AgentPool) fleet.AgentPool {
		pool := fleet.AgentPool{ID: from.ID, Name: from.Name}
		for _, workspace := range from.Workspaces {
			pool.Workspaces = append(pool.Workspaces, workspace.ID)
		}
		return pool
	}), nil
}

// DefaultPool reads a project's default pool, or the organization's if projectID is empty.
func (c *Client) DefaultPool(ctx context.Context, projectID string) (string, error) {
	if projectID == "" {
		organization, err := c.api.Organizations.Read(ctx, c.organization)
		if err != nil {
			return "", brief(err)
		}
		return poolID(organization.DefaultAgentPool), nil
	}
	project, err := c.api.Projects.Read(ctx, projectID)
	if err != nil {
		return "", brief(err)
	}
	return poolID(project.DefaultAgentPool), nil
}
