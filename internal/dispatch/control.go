package dispatch

import (
	"context"
	"errors"
	"fmt"

	"github.com/dayfly/dayfly/internal/fleet"
)

const updateAttempts = 20

// Update applies a change to the stored state, again if another writer came first, and returns the result.
func Update(ctx context.Context, ledger Ledger, change func(*fleet.State)) (fleet.State, error) {
	for range updateAttempts {
		state, err := ledger.Load(ctx)
		if err != nil {
			return fleet.State{}, err
		}
		change(&state)
		if err := ledger.Save(ctx, state); !errors.Is(err, fleet.ErrConflict) {
			state.Version++
			return state, err
		}
	}
	return fleet.State{}, fmt.Errorf("the ledger kept changing: %w", fleet.ErrConflict)
}
