package dispatch

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
	"github.com/dayfly/dayfly/internal/ticket"
)

// doctorsVisit is how long `dayfly doctor --run` may go on after it has asked for its trial.
const doctorsVisit = 20 * time.Minute

// firstTicket is what a task reads as it boots: to wait, or to store a provider and leave.
func (s *invocation) firstTicket(ctx context.Context, launch ledger.Launch) (first ticket.Ticket, err error) {
	pool, _ := s.Settings.Pool(launch.Pool)
	first = ticket.Ticket{Order: ticket.Wait, Pool: launch.Pool, Launch: launch.ID}
	if !launch.Fills() {
		first.Cache = s.offer(ctx, pool)
		return first, nil
	}
	first.Order = ticket.Leave
	if first.Env, err = s.environment(ctx, pool); err == nil {
		first.Fill, err = s.Providers.Grant(ctx, ticket.SectionOf(pool), launch.Fill)
	}
	return first, err
}

// goTicket gathers what an agent needs, but for a token that has to be minted.
func (s *invocation) goTicket(
	ctx context.Context, pool fleet.Pool, launch ledger.Launch,
) (issued ticket.Ticket, err error) {
	issued = ticket.Ticket{
		Order: ticket.Go, Pool: pool.Name, Launch: launch.ID,
		Address: s.Settings.Address, Name: fleet.AgentName(s.Settings.Name, launch.ID),
		Accept:      s.state.Subjects.Serving(pool).Accept(launch.Lane),
		IdleSeconds: launch.IdleSeconds, StartAt: launch.Turn.At,
		Providers: pool.Providers, Cache: s.offer(ctx, pool),
	}
	if len(issued.Accept) == 0 {
		return issued, fmt.Errorf("pool %q has stopped serving the %s lane", pool.Name, launch.Lane)
	}
	issued.TimeWork = pool.MicroVM && s.Clock.Now().Sub(s.state.Pool(pool.Name).Trial.AskedAt) < doctorsVisit
	if launch.Lane == fleet.LaneTrial {
		issued.TryURLs = s.Settings.RequiredURLs(pool)
	}
	if issued.Env, err = s.environment(ctx, pool); err != nil || pool.AgentTokenSecret == "" {
		return issued, err
	}
	token, err := s.Secrets.Secret(ctx, pool.AgentTokenSecret)
	if err != nil {
		return issued, fmt.Errorf("pool %q: agent token: %w", pool.Name, err)
	}
	issued.Token = fleet.Secret(strings.TrimSpace(string(token)))
	return issued, nil
}

func (s *invocation) environment(ctx context.Context, pool fleet.Pool) (env map[string]fleet.Secret, err error) {
	env = map[string]fleet.Secret{}
	for name, value := range pool.Env {
		env[name] = fleet.Secret(value)
	}
	for _, name := range slices.Sorted(maps.Keys(pool.Secrets)) {
		if env[name], err = s.Secrets.Secret(ctx, pool.Secrets[name]); err != nil {
			return nil, fmt.Errorf("pool %q: secret for %s: %w", pool.Name, name, err)
		}
	}
	return env, nil
}
