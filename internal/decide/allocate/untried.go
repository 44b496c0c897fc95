package allocate

import (
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
)

const (
	// A bad image or network costs at most this many tasks at once.
	untriedTasks = 10
	// Tasks that only park prove nothing, so they leave places for agents.
	untriedParked = 8
)

// untriedLimit holds a pool to a few tasks after a change of its image or network, until an agent has registered.
// It counts the tasks that this decision starts.
type untriedLimit map[*Pool]tries

// tries counts the tasks that a pool has spent on its new set-up.
type tries struct {
	tasks  int
	agents int // of those, the ones that may yet register an agent
}

func (l untriedLimit) refuses(c *claim) (fleet.WaitReason, bool) {
	if c.pool.Health.Proof.Trying == (fleet.Setup{}) {
		return "", false
	}
	spent := l.spentBy(c.pool)
	if !c.WantsAgent() {
		return fleet.WaitUnproven, spent.tasks >= untriedParked
	}
	// Once all have failed, the breaker lets one through at a time, so that a repair is noticed.
	return fleet.WaitUnproven, spent.tasks >= untriedTasks && spent.agents > 0
}

func (l untriedLimit) take(c *claim) {
	started := l[c.pool]
	if started.tasks++; c.WantsAgent() {
		started.agents++
	}
	l[c.pool] = started
}

func (l untriedLimit) spentBy(p *Pool) tries {
	spent := l[p]
	spent.tasks += p.Health.Proof.Failed
	for _, launch := range p.Launches {
		pending := launch.Unreleased() || launch.Stage == ledger.StageReleased || launch.Unjudged
		if !pending || launch.Overdue != "" || launch.Spec.Setup != p.Health.Proof.Trying {
			continue
		}
		spent.tasks++
		if !launch.Unreleased() || launch.Reason == fleet.StartQueued || launch.Reason == fleet.StartScout {
			spent.agents++
		}
	}
	return spent
}
