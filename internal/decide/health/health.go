// Package health owns what launches have shown of their pools and of the limits around them: the breaker, untried
// set-ups, trials, Fargate's capacity, the fallback from MicroVMs, and the quota, seats and concurrency that were
// learnt.
package health

import (
	"cmp"
	"time"

	"github.com/dayfly/dayfly/internal/decide/launch"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
)

// Keeper makes every change to that.
type Keeper struct {
	Seats       *ledger.Seats
	Quota       *ledger.Quota
	Concurrency *ledger.Concurrency
	Launches    *ledger.Launches // only read
	Now         time.Time
}

// Record draws the consequences of an event, for the launch's pool and for the deployment.
func (k Keeper) Record(pool *ledger.PoolHealth, event launch.Event) {
	switch event.Kind {
	case launch.Refused:
		event.Kind = k.recordRefusal(pool, event)
	case launch.Unseated:
		event.Kind = k.recordUnseated(event)
	case launch.Interrupted:
		pool.SpotRestsUntil = k.Now.Add(spotRest)
	case launch.Reported:
		if event.Launch.Outcome == fleet.EndUnregistered && k.Seats.Limit > 0 {
			k.Seats.LastLines = cmp.Or(event.Message, k.Seats.LastLines)
		}
	default:
	}
	// A fill has no agent, so it shows little of its pool. Its failures are held against its provider.
	if event.Launch.Fills() {
		return
	}
	// A MicroVM that cannot be had, or fails, only sends the pool's jobs to Fargate.
	if event.Launch.Spec.MicroVM {
		if pool.Fallback = fallbackAfter(pool.Fallback, event, k.Now); event.Kind == launch.Failed {
			return
		}
	}
	recordTrial(pool, event)
	if event.Kind != launch.Failed || !hasEarlierSetup(pool.Proof, event.Launch) {
		recordProof(&pool.Proof, event)
		pool.Breaker = breakerAfter(pool.Breaker, event, k.Now)
	}
	if event.Kind == launch.Unexplained && pool.Breaker.Unexplained%unexplainedPerFailure == 0 {
		k.Record(pool, unexplainedFailure(pool.Breaker, event.Launch))
	}
}

// Review is called for each served pool at each decision, with its present set-up and its latest request for a trial.
// It reports whether its breaker has just opened, and whether a trial should begin.
func (k Keeper) Review(pool *ledger.PoolHealth, setup fleet.Setup, trialAt time.Time) (opened, beginTrial bool) {
	changed := noteSetup(&pool.Proof, setup)
	pool.Breaker, opened = breakerNow(pool.Breaker, changed, k.Now)
	return opened, k.noteTrial(pool, trialAt)
}

func (k Keeper) since(t time.Time) time.Duration { return k.Now.Sub(t) }
