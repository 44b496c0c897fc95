package allocate

import (
	"slices"
	"time"

	"github.com/dayfly/dayfly/internal/decide/demand"
	"github.com/dayfly/dayfly/internal/decide/launch"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
)

// This is Spot's notice, so a plan that usually takes longer could be lost.
const spotPlanLimit = 2 * time.Minute

// specs holds a pool's task specs, as a decision asks for the same few many times.
type specs map[specKey]*fleet.TaskSpec

type specKey struct {
	lane fleet.Lane
	spot bool
}

// chooseSpec says what task to start for the claim. It keeps off Spot what could lose too much to an interruption.
func (f *Fleet) chooseSpec(c *claim, known specs) {
	p := c.pool
	c.onDemand = !p.Spot || c.Lane != fleet.LanePlan || c.Run != nil && p.needsOnDemand(c.Run)
	key := specKey{c.Lane, !c.onDemand && !f.Now.Before(p.Health.SpotRestsUntil)}
	if known[key] == nil {
		spec := p.Spec(c.Lane)
		spec.Spot = key.spot
		known[key] = &spec
	}
	c.spec = known[key]
}

// needsOnDemand reports whether the run has a long plan that we can steer to a task. TFE hands out the oldest job, and
// shows its times in whole seconds, so among plans that were queued together nobody can tell which agent gets which.
func (p *Pool) needsOnDemand(run *ledger.WatchedRun) bool {
	if !longPlan(run) {
		return false
	}
	return !run.Phase.Queued() || !slices.ContainsFunc(p.Runs, func(other *ledger.WatchedRun) bool {
		together := other.Phase == run.Phase && other.PhaseAt.Sub(run.PhaseAt).Abs() < time.Second
		return together && !longPlan(other)
	})
}

func longPlan(run *ledger.WatchedRun) bool {
	return run.Phase.Lane() == fleet.LanePlan && run.PlanDuration > spotPlanLimit
}

// suits reports whether a task can serve the claim. An on-demand task can stand in for a Spot one or a VM.
func (c *claim) suits(l *ledger.Launch) bool {
	if l.Pool != c.pool.Name || l.Spec.Spot && c.onDemand || l.Spec.MicroVM && !c.mayUseMicroVM() {
		return false
	}
	if c.Rank == demand.Drift && l.Lane != c.Lane { // that would get round driftLimit
		return false
	}
	return l.Spec.OnDemand() == c.spec.OnDemand()
}

// longPlanLimit keeps a Spot agent from starting while it would get an older, long plan in place of the claim's. TFE
// hands out the oldest job, so the agent waits until that plan's own task has booted.
type longPlanLimit struct{ uncounted }

func (longPlanLimit) refuses(c *claim) (fleet.WaitReason, bool) {
	isAhead := func(run *ledger.WatchedRun) bool {
		first := run.Phase.Queued() && run.Waiting == fleet.WaitBooting && !run.PhaseAt.After(c.Since)
		return first && c.pool.needsOnDemand(run)
	}
	return launch.Progress(c.task), c.task.Spec.Spot && slices.ContainsFunc(c.pool.Runs, isAhead)
}
