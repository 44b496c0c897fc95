package allocate

import (
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
)

// fill starts a task that stores a provider in the cache. It runs no agent, so it needs no seat and no rights, and
// cannot show that a new image or network works.
func (a *allocation) fill(c *claim) {
	_, limit := a.toFill.firstRefusal(c)
	if limit == nil && c.pool.Health.Proof.Trying == (fleet.Setup{}) {
		spec := *c.spec // other claims share it
		spec.Role = ""
		c.spec = &spec
		a.start(c)
	}
}

// fillsUnderWay lists the tasks that are storing providers. They give way to a queued job.
func (f *Fleet) fillsUnderWay() (fills []*ledger.Launch) {
	for l := range f.Launches.All() {
		if l.Stage == ledger.StageFilling {
			fills = append(fills, l)
		}
	}
	return fills
}
