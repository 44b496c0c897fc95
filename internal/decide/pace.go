package decide

import (
	"time"

	"github.com/dayfly/dayfly/internal/decide/demand"
	"github.com/dayfly/dayfly/internal/decide/launch"
	"github.com/dayfly/dayfly/internal/decide/runs"
	"github.com/dayfly/dayfly/internal/decide/subjects"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
)

const (
	// A job that no webhook announces is noticed within 15 seconds.
	idleSweep = 14 * time.Second
	// While runs are live, their next jobs are noticed sooner.
	denseSweep = 5 * time.Second
	// A sweep can see a speculative plan seconds before its run task comes. Idle sweeps are worth their price for
	// that from the first of these rates, in plans an hour, and dense ones from the second.
	idleSweepRate, denseSweepRate = 10, 18
	// After a job that no run task announced, the sweeps go on for this long.
	unannouncedMemory = 7 * 24 * time.Hour
	// For this long after one webhook, the next run can be expected to send one too.
	webhookMemory = 30 * time.Minute
)

// Sweeps gives the delayed hints that a tick sends. At rest the tick looks by itself, and sends at most one.
func Sweeps(state *ledger.State, now time.Time) []time.Duration {
	live := Live(state, now) || busyHour(state, now)
	atRest := !live && len(state.Launches) == 0 && !subjects.Active(&state.Subjects, now)
	switch delays := SweepDelays(now, live); {
	case !atRest || !allAnnounced(state, now) || plansAnHour(state, now) >= idleSweepRate:
		return delays
	case len(state.Subjects.Watched) > 0:
		return delays[:1] // nothing announces their jobs, and ticks come less evenly
	default:
		return nil
	}
}

func busyHour(state *ledger.State, now time.Time) bool {
	return allAnnounced(state, now) && plansAnHour(state, now) >= denseSweepRate
}

func plansAnHour(state *ledger.State, now time.Time) (rate float64) {
	for i := range state.Pools {
		rate += demand.ArrivalRate(state.Pools[i].Forecast, now) * time.Hour.Minutes()
	}
	return rate
}

// SweepDelays gives the idle sweeps of the next minute and, if anything is live, dense ones from now on.
func SweepDelays(now time.Time, live bool) (delays []time.Duration) {
	// A fixed grid leaves no gap, wherever in its minute a tick falls.
	minute := now.Truncate(time.Minute).Add(time.Minute)
	for at := minute.Truncate(idleSweep); at.Before(minute.Add(time.Minute)); at = at.Add(idleSweep) {
		if !at.Before(minute) {
			delays = append(delays, at.Sub(now).Round(time.Second))
		}
	}
	// The dense ones fill the gaps in that grid.
	for idle := now.Truncate(idleSweep); live && idle.Sub(now) < time.Minute; idle = idle.Add(idleSweep) {
		for after := denseSweep; after < idleSweep; after += denseSweep {
			if delay := idle.Add(after).Sub(now); delay > 0 && delay <= time.Minute {
				delays = append(delays, delay.Round(time.Second))
			}
		}
	}
	return delays
}

// allAnnounced reports whether a run task can be expected before every plan and apply.
func allAnnounced(state *ledger.State, now time.Time) bool {
	connected := now.Sub(state.Health.WebhookAt) < unannouncedMemory
	return connected && now.Sub(state.Schedule.UnannouncedAt) >= unannouncedMemory
}

// SweepMissed reports whether the runs have gone unlisted for longer than even idle sweeps allow.
func SweepMissed(state *ledger.State, now time.Time) bool {
	return now.Sub(state.Schedule.CycleAt) > idleSweep+time.Second
}

// StaysDense reports whether dense sweeps are scheduled from now until the next idle one.
func StaysDense(state *ledger.State, now time.Time) bool {
	return now.Add(idleSweep).Before(state.Schedule.DenseUntil) || busyHour(state, now)
}

// UntilList is how long it is until TFE's allowance permits the next list of runs.
func UntilList(state *ledger.State, now time.Time) time.Duration {
	return runs.UntilList(&state.Schedule.ListSchedule, now)
}

// Live reports whether anything is under way that deserves frequent looks. A parked task does only if no webhook can
// be expected to announce its job. Where all jobs are announced, a running one does only if another is to follow it.
func Live(state *ledger.State, now time.Time) bool {
	announced := allAnnounced(state, now)
	for l := range state.Launches.All() {
		awaitsWebhook := l.Stage == ledger.StageParked && webhooksArrive(state, now)
		hasItsJob := announced && (l.Stage == ledger.StageBusy || l.Over()) && !l.Lane.Background()
		if !awaitsWebhook && !hasItsJob {
			return true
		}
	}
	return subjects.Busy(&state.Subjects, now) || state.Runs.Any(func(run *ledger.WatchedRun) bool {
		if announced && run.Phase.Running() {
			return runs.HasSequel(state.Runs, run)
		}
		return run.Phase.In(fleet.ScopeActive) || runs.ApplyMayFollow(run, now) && !announced
	})
}

// mustKeepPolling reports whether this invocation has to go on looking, because runs are live and no tick has made
// the sweeps dense yet. Webhooks make that needless, except for a job that is held up, a confirmation, a policy
// check or a subject's job.
func mustKeepPolling(state *ledger.State, now time.Time) bool {
	if !now.After(state.Schedule.DenseUntil) || !Live(state, now) {
		return false
	}
	sendsNone := func(run *ledger.WatchedRun) bool {
		heldUp := run.Phase.Queued() && !run.Waiting.TaskOnItsWay()
		return heldUp || run.HasPolicies || runs.ApplyMayFollow(run, now) && !allAnnounced(state, now)
	}
	return !webhooksArrive(state, now) || state.Runs.Any(sendsNone) || subjects.Busy(&state.Subjects, now)
}

func webhooksArrive(state *ledger.State, now time.Time) bool {
	return now.Sub(state.Health.WebhookAt) < webhookMemory
}

// NextLook says how soon to look again without a hint, or false if the next sweep will do.
func NextLook(state *ledger.State, now time.Time) (time.Duration, bool) {
	const never = time.Hour
	if len(state.Audit.Pools) > 0 || subjects.Behind(&state.Subjects, now) {
		return 0, true
	}
	wait := never
	if launch.CrowdBoots(state.Launches, now) {
		wait = launch.BootPoll
	}
	for run := range state.Runs.All() {
		policyUnasked := run.HasPolicies && run.MayAwaitPolicy && run.PolicyAt.IsZero() && run.Pool != ""
		if run.Due && !now.Before(run.RetryAt) || policyUnasked {
			return 0, true
		}
		awaitsRunTask := allAnnounced(state, now) && !run.Announced && !run.HasPolicies
		if interval := runs.ClosePoll(run, now); interval > 0 && !awaitsRunTask {
			wait = min(wait, interval)
		}
	}
	for l := range state.Launches.All() {
		if launch.AwaitsPoll(l) {
			wait = min(wait, launch.BootPoll)
		}
		unsettled, retryIn := !l.Over() && l.Ticket == "", l.RetryAt.Sub(now)
		if unsettled && retryIn > 0 && retryIn < denseSweep {
			wait = min(wait, retryIn)
		}
	}
	if state.Schedule.Page > 0 || mustKeepPolling(state, now) {
		wait = min(wait, UntilList(state, now))
	}
	return wait, wait < never
}
