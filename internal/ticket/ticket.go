// Package ticket holds all that the dispatcher and the runner agree on: the ticket, the exit codes and the report.
package ticket

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
)

// Format is the version of a stored ticket.
const Format = 1

// URLVariable carries the ticket's URL to the runner.
const URLVariable = "DAYFLY_TICKET_URL"

// HookAddressVariable tells the runner that it is in a MicroVM, and where to serve the hooks that bring that URL.
const HookAddressVariable = "DAYFLY_HOOK_ADDRESS"

// Timing that the dispatcher and the runner agree on.
const (
	Poll = 500 * time.Millisecond
	// Patience is how long a runner bears an unreadable ticket.
	Patience = 2 * time.Minute
	// URLLifetime outlasts a slow boot and the longest park.
	URLLifetime = time.Hour
	MaxPark     = 30 * time.Minute
	// RegistrationTimeout is how long a runner waits for its agent to register.
	RegistrationTimeout = 2 * time.Minute
	// MaxStartDelay bounds the wait for an agent's turn, in case a clock is wrong.
	MaxStartDelay = 3 * time.Minute
	// ShortestJob is less than an agent needs to register, fetch Terraform and run it.
	ShortestJob = 5 * time.Second
	// FillTimeout is how long a runner tries to store one provider version.
	FillTimeout = 8 * time.Minute
)

// Order is what a ticket tells its runner.
type Order string

// A ticket leaves Wait once, for one of the others.
const (
	Wait  Order = "wait"
	Go    Order = "go"
	Leave Order = "leave"
)

// Ticket is the private object that a runner polls. Wait may carry Pool, Launch and Cache. Leave may carry Fill,
// with Pool, Launch and Env. Go may carry everything but Fill.
type Ticket struct {
	Order       Order                   `json:"order"`
	Address     string                  `json:"address,omitempty"`
	Token       fleet.Secret            `json:"token,omitempty"`
	Name        string                  `json:"name,omitempty"`
	Accept      []fleet.JobType         `json:"accept,omitempty"`
	IdleSeconds int                     `json:"idle_seconds,omitempty"` // counted from registration
	Env         map[string]fleet.Secret `json:"env,omitempty"`          // the pool's environment and secrets
	Providers   fleet.ProviderSources   `json:"providers,omitzero"`
	TryURLs     []string                `json:"try_urls,omitempty"` // a trial reports whether these answer
	Pool        string                  `json:"pool,omitempty"`     // for the runner's log lines
	Launch      fleet.LaunchID          `json:"launch,omitempty"`

	// Cache is nil where the pool's provider cache is off. The offer that comes with Go replaces the earlier one.
	Cache *Offer `json:"cache,omitempty"`
	// Fill has the runner store one provider version before it leaves.
	Fill *Fill `json:"fill,omitempty"`

	// TimeWork has the runner time some fixed work after its job, for `dayfly doctor` to compare.
	TimeWork bool `json:"time_work,omitempty"`

	// StartAt makes the agents of a burst take turns.
	StartAt time.Time `json:"start_at,omitzero"`
}

// AgentStart is when a runner that is ready at now starts its agent: at StartAt, but within MaxStartDelay.
func (t Ticket) AgentStart(now time.Time) time.Time {
	return now.Add(min(max(t.StartAt.Sub(now), 0), MaxStartDelay))
}

// AgentVariables is what the runner sets for the agent, over the pool's variables.
func (t Ticket) AgentVariables(dataDir string) map[string]string {
	accept := make([]string, len(t.Accept))
	for i, job := range t.Accept {
		accept[i] = string(job)
	}
	return map[string]string{
		"TFC_ADDRESS":           t.Address,
		"TFC_AGENT_TOKEN":       string(t.Token),
		"TFC_AGENT_NAME":        t.Name,
		"TFC_AGENT_ACCEPT":      strings.Join(accept, ","),
		"TFC_AGENT_SINGLE":      "true",
		"TFC_AGENT_AUTO_UPDATE": "disabled",
		"TFC_AGENT_DATA_DIR":    dataDir,
	}
}

type storedTicket struct {
	Format int `json:"v"`
	Ticket
}

// Encode gives the ticket's stored form.
func (t Ticket) Encode() ([]byte, error) {
	return json.Marshal(storedTicket{Format, t})
}

// Parse reads a stored ticket. Its errors never quote the body, which may hold a token.
func Parse(body []byte) (Ticket, error) {
	var stored storedTicket
	if json.Unmarshal(body, &stored) != nil {
		return Ticket{}, errors.New("the ticket is not valid JSON")
	}
	if stored.Format != Format {
		return Ticket{}, fmt.Errorf("the ticket has format %d, and this runner reads %d: rebuild the image",
			stored.Format, Format)
	}
	switch stored.Order {
	case Wait, Leave:
	case Go:
		canRegister := stored.Token != "" && stored.Name != "" && stored.Address != ""
		if !canRegister || len(stored.Accept) == 0 || stored.IdleSeconds <= 0 {
			return Ticket{}, errors.New("the go ticket lacks a token, name, address, job types or idle timeout")
		}
	default:
		return Ticket{}, errors.New("the ticket's order is not wait, go or leave")
	}
	return stored.Ticket, nil
}

// Key is where a launch's ticket lies in the bucket.
func Key(launch fleet.LaunchID) string { return "tickets/" + string(launch) + ".json" }

// EnvironmentKey is where the file lies that tells a launch's task the URL of its ticket.
func EnvironmentKey(launch fleet.LaunchID) string { return "env/" + string(launch) + ".env" }
