package decide

import (
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
)

// Verdict is why a run is where it is.
type Verdict struct {
	Reason fleet.Reason
	Pool   string
	Lane   fleet.Lane // of its queued job, if it has one
	Detail string     // ECS's or TFE's own words, where launches fail
}

// Why makes the dispatcher's decision with this sighting of a run added, and gives the verdict on that run.
func Why(settings fleet.Settings, state fleet.State, sighting Sighting, now time.Time) Verdict {
	decision := Decide(Snapshot{
		Settings: settings,
		State:    state,
		Seen:     Observation{At: now, Runs: []Sighting{sighting}},
		NewID:    func() fleet.LaunchID { return "" },
	}, now)
	r := round{Decision: decision, settings: settings}
	verdict := Verdict{Pool: r.servedPool(sighting.PoolID), Reason: reasonOfPhase(sighting.Run.Phase)}
	if verdict.Pool == "" {
		return Verdict{Reason: fleet.ReasonNotOurs}
	}
	watch := r.State.Run(sighting.Run.ID)
	if watch == nil {
		return verdict
	}
	lane, queued := watch.QueuedLane()
	if !queued {
		return verdict
	}
	verdict.Lane, verdict.Reason = lane, watch.Waiting
	// A launch that has yet to prove itself is no news while those before it keep failing.
	pool := state.Pool(verdict.Pool)
	if verdict.Reason == fleet.ReasonBooting || verdict.Reason == fleet.ReasonAgentStarting {
		untried := decision.starting(sighting.Run.ID)
		switch {
		case pool.Breaker.Open() || pool.Breaker.Failures > 0 && untried:
			verdict.Reason = pool.Breaker.Reason
		case untried && now.Sub(pool.RefusedAt) < 2*capacityPause:
			verdict.Reason = fleet.ReasonNoCapacity
		case untried && now.Sub(state.Quota.Until) < quotaPause:
			verdict.Reason = fleet.ReasonQuota
		}
	}
	if verdict.Reason == pool.Breaker.Reason {
		verdict.Detail = pool.Breaker.Message
	}
	return verdict
}

// starting reports whether the decision asks for a new task on account of the run.
func (d *Decision) starting(run string) bool {
	for i := range d.Actions {
		if d.Actions[i].Verb == Start && d.Actions[i].Run == run {
			return true
		}
	}
	return false
}

func reasonOfPhase(phase fleet.Phase) fleet.Reason {
	switch phase {
	case fleet.PhasePending:
		return fleet.ReasonBehindRun
	case fleet.PhasePerson:
		return fleet.ReasonPerson
	case fleet.PhasePlanning, fleet.PhaseApplying:
		return fleet.ReasonRunning
	case fleet.PhaseOver:
		return fleet.ReasonFinished
	case fleet.PhaseUnknown:
		return fleet.ReasonUnknownStatus
	case fleet.PhasePlanQueued, fleet.PhaseApplyQueued:
		return fleet.ReasonCap // only when there was no room left to watch it
	default:
		return fleet.ReasonInTFE
	}
}
