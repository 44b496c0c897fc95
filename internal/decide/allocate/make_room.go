package allocate

import (
	"slices"

	"github.com/dayfly/dayfly/internal/decide/demand"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
)

// block remembers a queued job or a scout that lacks room, and keeps a seat for a job that will need one of its own.
func (a *allocation) block(c *claim, full *room) {
	full.spokenFor = !full.perPool
	if c.Rank == demand.Scout {
		a.scoutsBlocked = append(a.scoutsBlocked, c)
	}
	if !c.Urgent() {
		return
	}
	if !full.perPool || a.placeIsComing(c.pool) {
		a.toServe.take(c)
	}
	a.blocked = append(a.blocked, c)
}

// placeIsComing reports whether the pool has more tasks without agents than blocked jobs. If so, this job will get
// one's place and needs a seat of its own. If not, it will get the place and the seat of an agent that finishes.
func (a *allocation) placeIsComing(p *Pool) bool {
	places := p.count(func(l *ledger.Launch) bool { return !l.Over() && !l.HoldsSeat() })
	for i := 0; i < len(a.blocked) && places > 0; i++ {
		if a.blocked[i].pool == p {
			places--
		}
	}
	return places > 0
}

// makeRoom dismisses the least wanted tasks with no agent, until those that are leaving free enough room.
func (a *allocation) makeRoom() {
	if len(a.blocked) == 0 && len(a.scoutsBlocked) == 0 {
		return
	}
	for l := range a.Launches.All() {
		if l.Stage == ledger.StageLeaving || l.Stage == ledger.StageStopping {
			a.rooms.giveBack(l)
		}
	}
	slices.Reverse(a.reserved)
	a.dismissFor(a.blocked, slices.Concat(a.free, a.fillsUnderWay(), a.reserved))
	a.dismissFor(a.scoutsBlocked, slices.Concat(a.free, a.spares))
}

func (a *allocation) dismissFor(blocked []*claim, candidates []*ledger.Launch) {
	if len(candidates) == 0 {
		return
	}
	for _, job := range blocked {
		for _, l := range candidates {
			lacking := a.rooms.firstLacking(job)
			if lacking == nil {
				break
			}
			if dismissible(l) && lacking.gains(job, l) {
				a.launches.Dismiss(l, fleet.EndMakeRoom)
				a.rooms.giveBack(l)
			}
		}
		// No shared room is kept for a job that its pool's cap blocks anyway.
		if lacking := a.rooms.firstLacking(job); lacking == nil || !lacking.perPool {
			a.rooms.take(job)
		}
	}
}
