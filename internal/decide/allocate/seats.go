package allocate

import (
	"cmp"

	"github.com/dayfly/dayfly/internal/decide/health"
	"github.com/dayfly/dayfly/internal/decide/launch"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
)

const (
	// Until TFE has allowed this many agents together, no more are started at once.
	firstSeats = 2
	// After that, they outnumber the most that it has yet allowed by this factor at most.
	seatGrowth = 8
)

// seatLimit keeps to the max_agents setting, or else to the ceiling of the organization's subscription, and to any
// lower limit that TFE has shown.
type seatLimit struct{ left int }

func (f *Fleet) newSeatLimit() *seatLimit {
	seats := cmp.Or(f.Settings.MaxAgents, f.AgentCeiling, unlimited)
	if inferred, known := health.SeatsInferred(f.Seats, f.Now); known {
		seats = min(seats, inferred)
	}
	return &seatLimit{left: seats - f.Launches.Count((*ledger.Launch).HoldsSeat)}
}

func (l *seatLimit) refuses(*claim) (fleet.WaitReason, bool) {
	return fleet.WaitLicence, l.left <= 0
}

func (l *seatLimit) take(*claim) { l.left-- }

// seatSteps bounds the booted tasks that start their agents. TFE may have a limit that it has not told us of, and
// each agent that it refuses costs a task. So a deployment that has never had many agents gets to them in steps.
type seatSteps struct{ left int }

func (f *Fleet) newSeatSteps() *seatSteps {
	allowed := firstSeats
	if f.Seats.Peak >= firstSeats {
		allowed = f.Seats.Peak * seatGrowth
	}
	return &seatSteps{left: allowed - f.Launches.Count(func(l *ledger.Launch) bool {
		known := l.Overdue == "" && l.Reason != fleet.StartAdopted
		return l.HasAgent() && known && !l.BootedAt.IsZero() || launch.MayHaveTakenJob(l)
	})}
}

func (l *seatSteps) refuses(c *claim) (fleet.WaitReason, bool) {
	return fleet.WaitAgentStarting, !c.task.BootedAt.IsZero() && l.left <= 0
}

func (l *seatSteps) take(c *claim) {
	if !c.task.BootedAt.IsZero() {
		l.left--
	}
}
