package allocate

import (
	"slices"

	"github.com/dayfly/dayfly/internal/decide/health"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
)

// limit can keep a claim waiting. Each decision makes its limits afresh, from the state.
type limit interface {
	// refuses says why the claim cannot go on now. It changes nothing.
	refuses(c *claim) (fleet.WaitReason, bool)
	// take is told of each claim that goes on. What this decision starts is not yet among the launches.
	take(c *claim)
}

// uncounted is part of a limit that has nothing to count.
type uncounted struct{}

func (uncounted) take(*claim) {}

// gate is the limits on one step, in the order in which they are asked. The first that refuses is why a job waits.
type gate []limit

// limits holds the gates that a claim passes.
type limits struct {
	toServe   gate // before it gets any task
	toStart   gate // before a new task is requested for it
	toRelease gate // before its task starts an agent
	toFill    gate // in place of toServe, for a task with no agent

	rooms rooms // those of toStart that tasks use up
}

func (a *allocation) newLimits() limits {
	rooms, seats := a.newRooms(), a.newSeatLimit()
	toStart := gate{
		breakerLimit{a.Fleet, map[*Pool]bool{}}, capacityLimit{Fleet: a.Fleet},
		untriedLimit{}, oversizeLimit{Fleet: a.Fleet},
	}
	for _, room := range rooms {
		toStart = append(toStart, room)
	}
	return limits{
		toServe:   gate{pauseLimit{}, yieldLimit{allocation: a}, seats},
		toStart:   append(toStart, a.newDriftLimit(rooms, seats)),
		toRelease: gate{longPlanLimit{}, a.newSeatSteps(), turnLimit{a.Fleet}},
		toFill:    gate{pauseLimit{}, yieldLimit{allocation: a}},
		rooms:     rooms,
	}
}

func (g gate) firstRefusal(c *claim) (fleet.WaitReason, limit) {
	for _, limit := range g {
		if wait, refused := limit.refuses(c); refused {
			return wait, limit
		}
	}
	return "", nil
}

func (g gate) take(c *claim) {
	for _, limit := range g {
		limit.take(c)
	}
}

// pauseLimit keeps a paused pool from starting or releasing anything.
type pauseLimit struct{ uncounted }

func (pauseLimit) refuses(c *claim) (fleet.WaitReason, bool) {
	return fleet.WaitPaused, c.pool.Mode != ledger.ModeServing
}

// yieldLimit keeps an optional claim from using room that a queued job lacks.
type yieldLimit struct {
	uncounted
	*allocation
}

func (l yieldLimit) refuses(c *claim) (fleet.WaitReason, bool) {
	competes := func(job *claim) bool { return job.pool == c.pool || l.rooms.anySpokenFor() }
	return fleet.WaitCap, c.Optional && slices.ContainsFunc(l.blocked, competes)
}

// breakerLimit stops a pool whose launches keep failing, and lets one through now and then to see if they still do.
type breakerLimit struct {
	*Fleet
	retried map[*Pool]bool // in this decision
}

func (l breakerLimit) refuses(c *claim) (fleet.WaitReason, bool) {
	breaker := &c.pool.Health.Breaker
	// Only an agent can show that the pool works again.
	mayRetry := c.WantsAgent() && !l.Now.Before(breaker.RetryAt) && !l.retried[c.pool]
	return breaker.Reason.AsWait(), breaker.Open() && !mayRetry
}

func (l breakerLimit) take(c *claim) { l.retried[c.pool] = true }

// capacityLimit pauses a pool after each of Fargate's refusals for lack of capacity, once it has tried every subnet.
type capacityLimit struct {
	uncounted
	*Fleet
}

func (l capacityLimit) refuses(c *claim) (fleet.WaitReason, bool) {
	triedAll := *c.spec == c.spec.OnDemand() && c.pool.Health.CapacityRefusals > len(c.pool.Subnets)
	return fleet.EndNoCapacity.AsWait(), triedAll && l.since(c.pool.Health.RefusedAt) < health.CapacityPause
}
