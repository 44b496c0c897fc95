package health

import (
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
)

// TFE's limit on plans and applies at once shows only in jobs that stay queued beside idle agents. A subscription
// states one too, but nobody knows whether that holds for agents. So either is believed until our jobs disprove it.

// A few agents in any burst lose several races in a row.
const fewestHeldBack = 3

// InferConcurrency is for an agent that waited in vain while a job of its lane stayed queued. It reports whether so
// many others do the same that TFE must be holding jobs back.
func (k Keeper) InferConcurrency(idled *ledger.Launch, askedTwice time.Duration) bool {
	running := k.running()
	idle := k.Launches.Count(func(l *ledger.Launch) bool {
		jobless := l.Lane == idled.Lane && l.BusyAt.IsZero() && !l.RegisteredAt.IsZero()
		return jobless && (l.Stage == ledger.StageReleased || l.Outcome == fleet.EndIdle) &&
			k.since(l.RegisteredAt) >= askedTwice
	})
	if running == 0 || idle < max(fewestHeldBack, running/2) {
		return false
	}
	*k.Concurrency = ledger.Concurrency{Limit: running, Peak: running}
	return true
}

// CountRunning notes how many plans and applies TFE lets run now.
func (k Keeper) CountRunning() { k.Concurrency.Peak = max(k.Concurrency.Peak, k.running()) }

func (k Keeper) running() int {
	return k.Launches.Count(func(l *ledger.Launch) bool {
		return l.Lane.OfRun() && l.Stage == ledger.StageBusy && l.Job.OverAt.IsZero()
	})
}

// RunsAtOnce is how many plans and applies TFE seems to run together, or 0 if it shows no limit. News of a job's end
// comes late, so it takes more than twice a limit to disprove it.
func RunsAtOnce(learnt ledger.Concurrency, stated int) int {
	for _, limit := range []int{learnt.Limit, stated} {
		if limit > 0 && learnt.Peak <= 2*limit+1 {
			return limit
		}
	}
	return 0
}
