package tfe

import (
	"context"
	"net/http"
	"net/url"
	"time"

	gotfe "github.com/hashicorp/go-tfe"

	"github.com/dayfly/dayfly/internal/fleet"
)

// ListAgents reads one page of a pool's agents.
func (c *Client) ListAgents(ctx context.Context, poolID string, since time.Time, page int) (fleet.Page[fleet.Agent], error) {
	list, err := c.api.Agents.List(ctx, poolID, &gotfe.AgentListOptions{ListOptions: pageOptions(page), LastPingSince: since})
	if err != nil {
		return fleet.Page[fleet.Agent]{}, brief(err)
	}
	return toPage(list.Items, list.Pagination, func(agent *gotfe.Agent) fleet.Agent {
		return fleet.Agent{ID: agent.ID, Name: agent.Name, Status: fleet.AgentStatus(agent.Status)}
	}), nil
}

// DeleteAgent deletes a dead agent's record.
func (c *Client) DeleteAgent(ctx context.Context, id string) error {
	request, err := c.api.NewRequest(http.MethodDelete, "agents/"+url.PathEscape(id), nil)
	if err != nil {
		return err
	}
	return brief(request.Do(ctx, nil))
}

// MintToken creates an agent token.
func (c *Client) MintToken(ctx context.Context, poolID, description string) (fleet.AgentToken, error) {
	token, err := c.api.AgentTokens.Create(ctx, poolID, gotfe.AgentTokenCreateOptions{Description: &description})
	if err != nil {
		return fleet.AgentToken{}, brief(err)
	}
	return toToken(token), nil
}

// ListTokens reads one page of a pool's tokens.
func (c *Client) ListTokens(ctx context.Context, poolID string, page int) (fleet.Page[fleet.AgentToken], error) {
	list, err := c.api.AgentTokens.ListWithOptions(ctx, poolID, &gotfe.AgentTokenListOptions{ListOptions: pageOptions(page)})
	if err != nil {
		return fleet.Page[fleet.AgentToken]{}, brief(err)
	}
	return toPage(list.Items, list.Pagination, toToken), nil
}

// DeleteToken deletes an agent token, which kills any agent that uses it.
func (c *Client) DeleteToken(ctx context.Context, id string) error {
	return brief(c.api.AgentTokens.Delete(ctx, id))
}

func toToken(token *gotfe.AgentToken) fleet.AgentToken {
	return fleet.AgentToken{ID: token.ID, Description: token.Description, Value: fleet.Secret(token.Token)}
}
