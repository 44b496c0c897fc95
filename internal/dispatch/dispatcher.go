// Package dispatch levels the supply of agents with the demand for them. It observes TFE and ECS, has
// package decide choose what to do, and does it.
package dispatch

import (
	"context"
	"log/slog"

	"github.com/dayfly/dayfly/internal/fleet"
)

// Connection is the part of the wiring that can change, or break, while a dispatcher lives.
type Connection struct {
	Settings fleet.Settings
	TFE      TFE
}

// Dispatcher is one process's dispatcher. Fill in every field. Handle may be called concurrently.
type Dispatcher struct {
	// Connect is called before each look, so it should cache. It gives fleet.ErrNotConnected until there
	// is an API token.
	Connect   func(context.Context) (Connection, error)
	Callbacks Callbacks
	Ledger    Ledger
	Inbox     Inbox
	History   History
	Tasks     Tasks
	Tickets   Tickets
	Secrets   Secrets
	Sweeps    Sweeps
	Clock     fleet.Clock
	NewID     func() fleet.LaunchID
	Log       *slog.Logger
	// Measure receives what an invocation counted, once, as it ends.
	Measure func(fleet.Metrics)
}

// Handle serves one batch of hints. It answers their run tasks, then looks for as long as there is
// reason to, unless another invocation is looking. It returns the indexes of the hints to deliver again.
func (d *Dispatcher) Handle(ctx context.Context, hints []fleet.Hint) (retry []int) {
	return nil
}
