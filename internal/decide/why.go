package decide

import (
	"cmp"
	"slices"
	"time"

	"github.com/dayfly/dayfly/internal/decide/allocate"
	"github.com/dayfly/dayfly/internal/decide/health"
	"github.com/dayfly/dayfly/internal/decide/launch"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
)

// Verdict is why a run is where it is.
type Verdict struct {
	Reason fleet.WaitReason
	Pool   string
	Lane   fleet.Lane // of its queued job, if it has one
	Detail string     // ECS's or TFE's own words, where launches fail
}

// slowestCompute is what commands assume, wherever the tasks run, so that they call no task late before its time.
func slowestCompute() fleet.Compute { return fleet.Fargate() }

// Why makes the dispatcher's decision with this sighting of a run added, and gives the verdict on that run.
func Why(settings fleet.Settings, state ledger.State, sighting Sighting, now time.Time) Verdict {
	r := rehearse(settings, state, Observation{At: now, Runs: []Sighting{sighting}})
	pool := newDecider(settings, slowestCompute(), r.State, now).poolWithID(sighting.PoolID)
	if pool == "" {
		return Verdict{Reason: fleet.WaitNotOurs}
	}
	if run := r.State.Run(sighting.Run.ID); run != nil && run.Phase.Queued() {
		return r.verdict(run)
	}
	return Verdict{Pool: pool, Reason: reasonOfPhase(sighting.Run.Phase)}
}

// Waiting gives the same verdict as Why, on a run that the ledger holds.
func Waiting(settings fleet.Settings, state ledger.State, run ledger.WatchedRun, now time.Time) Verdict {
	if !run.Phase.Queued() {
		return Verdict{Pool: run.Pool, Reason: reasonOfPhase(run.Phase)}
	}
	return AllWaiting(settings, state, now)[run.ID]
}

// AllWaiting gives the verdict on every queued run that the ledger holds, by its id.
func AllWaiting(settings fleet.Settings, state ledger.State, now time.Time) map[string]Verdict {
	state = stillQueued(state, now)
	r, verdicts := rehearse(settings, state, Observation{At: now}), map[string]Verdict{}
	for run := range state.Runs.All() {
		if run.Phase.Queued() {
			verdicts[run.ID] = r.verdict(cmp.Or(r.State.Run(run.ID), run))
		}
	}
	return verdicts
}

// Headroom is how many more plans a pool could run now, by the limits that the dispatcher keeps to. It is 0 while TFE
// holds one of the pool's jobs back.
func Headroom(settings fleet.Settings, state ledger.State, pool string, now time.Time) int {
	d := newDecider(settings, slowestCompute(), stillQueued(state, now), now)
	d.launches.NewID = noID
	all := d.demand()
	heldBack := func(run *ledger.WatchedRun) bool { return run.Waiting == fleet.WaitConcurrency }
	for _, p := range all.Pools {
		if p.Name == pool && !slices.ContainsFunc(p.Runs, heldBack) {
			return allocate.Headroom(all, p)
		}
	}
	return 0
}

// stillQueued copies the state as if each queued run had just been read, as Why reads its run.
func stillQueued(state ledger.State, now time.Time) ledger.State {
	state = state.Clone()
	for run := range state.Runs.All() {
		if run.Phase.Queued() {
			run.SeenAt, run.PolicyAt = now, now
		}
	}
	return state
}

// rehearsal is a decision that nobody will act on.
type rehearsal struct {
	Decision
	before ledger.State
	now    time.Time
}

func noID() fleet.LaunchID { return "" }

func rehearse(settings fleet.Settings, state ledger.State, seen Observation) *rehearsal {
	snapshot := Snapshot{Settings: settings, Compute: slowestCompute(), State: state, Seen: seen, NewID: noID}
	return &rehearsal{Decide(snapshot, seen.At), state, seen.At}
}

func (r *rehearsal) verdict(run *ledger.WatchedRun) Verdict {
	verdict := Verdict{Reason: run.Waiting, Pool: run.Pool, Lane: run.Phase.Lane()}
	if verdict.Reason.TaskOnItsWay() {
		needsTask := slices.ContainsFunc(r.Actions, func(action launch.Action) bool {
			return action.Verb == launch.Start && action.Run == run.ID
		})
		verdict = r.likelyFailure(verdict, needsTask)
	}
	switch breaker := r.before.Pool(run.Pool).Breaker; {
	case verdict.Reason == breaker.Reason.AsWait():
		verdict.Detail = cmp.Or(verdict.Detail, breaker.Message)
	case verdict.Reason == fleet.WaitLicence:
		verdict.Detail = r.before.Seats.LastLines
	}
	return verdict
}

// likelyFailure replaces "a task is coming" with the failure that the task is likely to repeat.
func (r *rehearsal) likelyFailure(verdict Verdict, needsTask bool) Verdict {
	state, pool := &r.before, r.before.Pool(verdict.Pool)
	sound, failing := tasksComing(state, verdict.Pool)
	switch needsTask = needsTask || !sound; {
	case needsTask && !state.Schedule.Adopted && state.Health.Problem != "":
		verdict.Reason, verdict.Detail = fleet.EndStartFailed.AsWait(), state.Health.Problem
	case needsTask && failing != nil && failing.Task == "":
		verdict.Reason, verdict.Detail = fleet.EndStartFailed.AsWait(), failing.Message
	case needsTask && failing != nil:
		verdict.Reason, verdict.Detail = fleet.EndReleaseFailed.AsWait(), failing.Message
	case pool.Breaker.Open() || needsTask && pool.Breaker.Failures > 0:
		verdict.Reason = pool.Breaker.Reason.AsWait()
	case needsTask && r.now.Sub(pool.RefusedAt) < 2*health.CapacityPause:
		verdict.Reason = fleet.EndNoCapacity.AsWait()
	case needsTask && r.now.Sub(state.Quota.Until) < health.QuotaPause:
		verdict.Reason = fleet.EndQuota.AsWait()
	case pool.Breaker.Failures > 0:
		verdict.Detail = "the task before it failed (" + string(pool.Breaker.Reason) + "): " + pool.Breaker.Message
	}
	return verdict
}

// tasksComing looks at the pool's launches that have yet to take a job: whether one has a task and no trouble,
// and which one's last action failed.
func tasksComing(state *ledger.State, pool string) (sound bool, failing *ledger.Launch) {
	for l := range state.Launches.All() {
		coming := l.Unreleased() || l.Stage == ledger.StageReleased
		switch {
		case l.Pool != pool || !coming || l.Overdue != "":
		case l.Message != "":
			failing = l
		case l.Task != "":
			sound = true
		}
	}
	return sound, failing
}

func reasonOfPhase(phase fleet.Phase) fleet.WaitReason {
	switch {
	case phase == fleet.PhasePending:
		return fleet.WaitBehindRun
	case phase == fleet.PhasePerson:
		return fleet.WaitPerson
	case phase.Running():
		return fleet.WaitRunning
	case phase == fleet.PhaseOver:
		return fleet.WaitFinished
	case phase == fleet.PhaseUnknown:
		return fleet.WaitUnknownStatus
	case phase.Queued():
		return fleet.WaitLedgerFull // only when there was no room left to watch it
	default:
		return fleet.WaitInTFE
	}
}
