package health

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/dayfly/dayfly/internal/decide/launch"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
)

const (
	// An open breaker lets one launch through after this.
	firstRetry = time.Minute
	// Each later one follows the last by one step more.
	retryStep = 2 * time.Minute
	// After a repair, this leaves a job time for two boots and a few lost races within its 6 minutes.
	slowestRetry = 210 * time.Second
	// A breaker that no job puts to the test closes, so that its alarm does not outlive its cause.
	breakerMemory = 30 * time.Minute
	// A launch that TFE cannot vouch for is usually fine, but not this many in a row.
	unexplainedPerFailure = 5
)

// breakerAfter gives a pool's breaker after an event.
func breakerAfter(b ledger.Breaker, event launch.Event, now time.Time) ledger.Breaker {
	l := event.Launch
	ofBoot := b.Reason == fleet.EndLaunchRejected || b.Reason == fleet.EndImagePull || b.Reason == fleet.EndStartFailed
	switch event.Kind {
	case launch.Worked, launch.IdledOut:
		return ledger.Breaker{}
	case launch.Failed:
		return withFailure(b, event)
	case launch.Unexplained:
		b.Unexplained++
	case launch.Parked:
		// Otherwise a pool that only renews its standby tasks would add up rare failures until its breaker opened.
		if !b.Open() && ofBoot {
			return ledger.Breaker{Unexplained: b.Unexplained}
		}
	case launch.Requested:
		if b.Open() {
			b.Retries++
			b.RetryAt = now.Add(min(time.Duration(b.Retries)*retryStep, slowestRetry))
		}
	case launch.Refused:
		// AWS had no room for it. That did not test the pool, so the next launch need not wait.
		if b.Open() {
			b.RetryAt = now
		}
	case launch.Ended:
		// Even if TFE cannot vouch for its job, this task has booted, and has left a seat to the next one.
		if b.Open() && (ofBoot || b.Reason == fleet.EndUnregistered) && l.Outcome == fleet.EndDidJob {
			b.RetryAt = now
		}
	case launch.Reported:
		if b.Failures > 0 && b.Reason == l.Outcome {
			b.Message = cmp.Or(event.Message, b.Message)
		}
	default:
	}
	return b
}

func withFailure(b ledger.Breaker, event launch.Event) ledger.Breaker {
	// The agent's own words, once a report has given them, say more than the same failure's next plain message.
	if b.Reason != event.Reason || !strings.HasPrefix(b.Message, launch.LastLinesPrefix) {
		b.Message = ledger.Brief(event.Message)
	}
	b.Failures++
	b.Reason, b.Launch = event.Reason, event.Launch.ID
	return b
}

// breakerNow schedules the first retry of a breaker that has just opened, and reports that. It closes one that nothing
// has tested for long, or whose failures were those of another set-up.
func breakerNow(b ledger.Breaker, setupChanged bool, now time.Time) (next ledger.Breaker, opened bool) {
	switch {
	case setupChanged:
		return ledger.Breaker{}, false
	case !b.Open():
		return b, false
	case b.RetryAt.IsZero():
		b.RetryAt = now.Add(firstRetry)
		return b, true
	case now.Sub(b.RetryAt) > breakerMemory:
		return ledger.Breaker{}, false
	default:
		return b, false
	}
}

// unexplainedFailure is what enough unexplained launches in a row count as, so that nothing can repeat unseen.
func unexplainedFailure(b ledger.Breaker, last *ledger.Launch) launch.Event {
	message := fmt.Sprintf("%d tasks in a row have ended, and TFE shows no job that they took", b.Unexplained)
	return launch.Event{Kind: launch.Failed, Launch: last, Reason: fleet.EndNoJob, Message: message}
}
