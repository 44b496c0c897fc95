package allocate

import (
	"slices"
	"time"

	"github.com/dayfly/dayfly/internal/decide/demand"
	"github.com/dayfly/dayfly/internal/decide/launch"
	"github.com/dayfly/dayfly/internal/ledger"
)

// A spare this close to its park limit gets a successor. Near the cap they boot one after another.
const spareRenewal = 4 * time.Minute

func unreleased(pools []*Pool) (free []*ledger.Launch) {
	for _, stage := range []ledger.Stage{ledger.StageParked, ledger.StageStarting} {
		for _, p := range pools {
			for _, l := range p.Launches {
				if l.Stage == stage {
					free = append(free, l)
				}
			}
		}
	}
	return free
}

// dismissible reports whether the launch has a task that has been told neither to go nor to leave.
func dismissible(l *ledger.Launch) bool { return l.Intent() == "" && l.Task != "" }

// takeFree removes from the free tasks the best that suits the claim: the readiest, and of the booted ones, one with
// exactly its spec.
func (a *allocation) takeFree(c *claim) *ledger.Launch {
	best := -1
	leavesOnDemand := c.spec.Spot && len(a.free) > 0 && !a.hasOnDemandLeft(c)
	for i, l := range a.free {
		if best >= 0 && (l.Stage != ledger.StageParked || a.free[best].Spec == *c.spec) {
			break
		}
		usable := c.suits(l) && (c.Rank != demand.Spare || !a.expiring(l)) && (!leavesOnDemand || !onDemandTask(l))
		if usable && !a.slowerThanNew(c, l) && (best < 0 || l.Spec == *c.spec) {
			best = i
		}
	}
	return a.takeAt(best)
}

func (a *allocation) takeAt(i int) *ledger.Launch {
	if i < 0 {
		return nil
	}
	l := a.free[i]
	a.free = slices.Delete(a.free, i, i+1)
	return l
}

// onDemandTask reports whether the launch is neither on Spot nor a VM.
func onDemandTask(l *ledger.Launch) bool { return l.Spec == l.Spec.OnDemand() }

// hasOnDemandLeft reports whether a claim that Spot would suit may take one of the pool's on-demand tasks. Those
// that later claims need are left to them, or each would wait for another boot.
func (a *allocation) hasOnDemandLeft(c *claim) bool {
	spare := 0
	for _, l := range a.free {
		if l.Pool == c.pool.Name && onDemandTask(l) {
			spare++
		}
	}
	for _, later := range a.behind {
		// A job that is at hand goes before one that is only forecast.
		if later.pool == c.pool && later.onDemand && (later.Rank <= demand.Near || c.Rank > demand.Near) {
			spare--
		}
	}
	return spare > 0
}

// hold notes what the claim's task, if it has one, gives way to. It keeps an old spare until its successor has booted.
func (a *allocation) hold(c *claim, givesWay bool) {
	if c.task != nil && c.task.Unreleased() && givesWay {
		a.reserved = append(a.reserved, c.task)
	}
	if c.Rank != demand.Spare {
		return
	}
	if c.task != nil {
		a.spares = append(a.spares, c.task)
	}
	if c.task == nil || c.task.BootedAt.IsZero() {
		isOld := func(l *ledger.Launch) bool { return a.expiring(l) && c.suits(l) }
		if old := a.takeAt(slices.IndexFunc(a.free, isOld)); old != nil {
			a.reserved = append(a.reserved, old)
		}
	}
}

// expiring reports whether a parked task is due a successor.
func (a *allocation) expiring(l *ledger.Launch) bool {
	return a.since(l.BootBegan()) > launch.ParkLimit-spareRenewal
}
