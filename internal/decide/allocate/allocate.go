// Package allocate hands the parked tasks, and the room for new ones, to the claims. It holds every limit, and owns
// each pool's turns.
package allocate

import (
	"time"

	"github.com/dayfly/dayfly/internal/decide/demand"
	"github.com/dayfly/dayfly/internal/decide/health"
	"github.com/dayfly/dayfly/internal/decide/launch"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
)

// A few booted tasks are worth keeping for the next free seats.
const parkedForSeats = 5

// Pool is one served pool. Only its turns are changed.
type Pool struct {
	*fleet.Pool
	Mode     ledger.Mode
	Health   *ledger.PoolHealth
	Turns    *ledger.Turns
	Runs     []*ledger.WatchedRun
	Launches []*ledger.Launch // ended ones too
	Claims   []demand.Claim
}

func (p *Pool) count(match func(*ledger.Launch) bool) (n int) {
	for _, l := range p.Launches {
		if match(l) {
			n++
		}
	}
	return n
}

// Fleet is what an allocation rests on. It is only read.
type Fleet struct {
	Pools    []*Pool
	Launches ledger.Launches // of pools that have left the settings too
	Settings *fleet.Settings
	Compute  fleet.Compute
	// AgentCeiling is how many agents the subscription allows, or 0.
	AgentCeiling int
	Seats        ledger.Seats
	Quota        ledger.Quota
	LedgerRoom   int           // how many launches the ledger holds
	Latency      time.Duration // of a call to TFE
	Now          time.Time
}

func (f *Fleet) since(t time.Time) time.Duration { return f.Now.Sub(t) }

// allocation is what is left to hand out, as the claims are served one by one.
type allocation struct {
	*Fleet
	limits
	launches *launch.Keeper
	tell     func(*demand.Claim, fleet.WaitReason)

	behind       []*claim         // yet to be served
	free         []*ledger.Launch // unreleased and unclaimed: booted first, then oldest first
	reserved     []*ledger.Launch // held for a job that may come, and so dismissible for one that has
	spares       []*ledger.Launch // those of them that are dismissible for a scout too
	keptForSeats int
	microVMs     int // that run, or that this decision starts

	blocked       []*claim // queued jobs with no room for a task
	scoutsBlocked []*claim // likewise
}

// Allocate serves the claims in order of priority, and tells why each queued job waits. It then dismisses the tasks
// that stand in a job's way, or that nothing wants.
func Allocate(f *Fleet, launches *launch.Keeper, waits func(*demand.Claim, fleet.WaitReason)) {
	a := &allocation{Fleet: f, launches: launches, tell: waits, free: unreleased(f.Pools)}
	a.limits, a.microVMs = a.newLimits(), f.Launches.Count(liveMicroVM)
	line := f.line()
	for i, c := range line {
		a.behind = line[i+1:]
		if c.Rank == demand.Fill {
			a.fill(c)
		} else {
			a.serve(c)
		}
	}
	a.makeRoom()
	for _, l := range a.free {
		if dismissible(l) && a.since(l.BootBegan()) >= a.Compute.Of(&l.Spec).Prepaid {
			a.launches.Dismiss(l, fleet.EndUnneeded)
		}
	}
}

func (a *allocation) serve(c *claim) {
	if wait, limit := a.toServe.firstRefusal(c); limit != nil {
		a.tell(c.Claim, wait)
		a.keepMeanwhile(c, wait)
		return
	}
	a.preferMicroVM(c)
	switch c.task = a.takeFree(c); {
	case c.task != nil:
		a.toServe.take(c)
		a.tell(c.Claim, launch.Progress(c.task))
		a.release(c)
	case c.Rank != demand.MaybeTaken && a.start(c):
		a.toServe.take(c)
	}
	a.hold(c, !c.Urgent())
}

// keepMeanwhile holds a task that we already have for a claim that a pause or the licence keeps waiting.
func (a *allocation) keepMeanwhile(c *claim, wait fleet.WaitReason) {
	switch {
	case wait == fleet.WaitPaused && !c.Optional:
		c.task = a.takeFree(c)
		a.hold(c, true)
	case wait == fleet.WaitLicence && c.Urgent() && a.keptForSeats < parkedForSeats:
		if c.task = a.takeFree(c); c.task != nil {
			a.keptForSeats++
			a.hold(c, true)
		}
	}
}

func (a *allocation) release(c *claim) {
	if !c.WantsAgent() || c.task.Task == "" || !a.launches.MayRelease() {
		return
	}
	if wait, limit := a.toRelease.firstRefusal(c); limit != nil {
		a.tell(c.Claim, wait)
		return
	}
	a.toRelease.take(c)
	a.launches.Release(c.task, launch.Agent{Lane: c.Lane, Reason: c.Reason, Idle: c.Idle, Turn: c.turn, Run: c.RunID()})
}

// start requests a task, unless this look has requested enough. It reports whether the limits allow one.
func (a *allocation) start(c *claim) (allowed bool) {
	if wait, limit := a.toStart.firstRefusal(c); limit != nil {
		a.tell(c.Claim, wait)
		if full, isRoom := limit.(*room); isRoom {
			a.block(c, full)
		}
		return false
	}
	a.tell(c.Claim, fleet.WaitBooting)
	if !a.launches.MayStart(c.spec) {
		return true
	}
	a.toStart.take(c)
	order := launch.Order{
		Pool: c.pool.Name, Lane: c.Lane, Reason: c.Reason, Spec: *c.spec, Fill: c.Fill, Run: c.RunID(),
	}
	if order.Fallback = c.fallback; c.spec.MicroVM {
		a.microVMs++
	}
	if a.Compute.Of(c.spec).Zoned {
		order.Subnet = health.Subnet(c.pool.Health, c.pool.Subnets, a.Now)
	}
	a.launches.Start(order)
	return true
}
