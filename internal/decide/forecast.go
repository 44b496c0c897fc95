package decide

import (
	"math"
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
)

// A task takes about half a minute to boot, so one started this long before its job is ready in time.
const (
	applyLead = 21 * time.Second
	planLead  = 21 * time.Second
	// overrun is how long a task waits for a job that is later than forecast.
	overrun      = 90 * time.Second
	approvalWait = 75 * time.Second

	spareMemory  = 10 * time.Minute
	rateHalfLife = 5 * time.Minute
)

// jobAhead forecasts whether the run will queue a job within a boot's time, and in which lane.
func jobAhead(watch *fleet.Watch, runs []fleet.Watch, now time.Time) (fleet.Lane, bool) {
	age := now.Sub(watch.PhaseAt)
	switch {
	case watch.PlanOnly:
		return "", false
	case watch.Phase == fleet.PhasePlanning:
		return fleet.LaneApply, watch.AutoApply && endsSoon(age, watch.PlanDuration, applyLead)
	case watch.Phase == fleet.PhaseChecks:
		return fleet.LaneApply, watch.HasChanges && age < overrun
	case watch.Phase == fleet.PhasePerson:
		return fleet.LaneApply, age < approvalWait
	case watch.Phase == fleet.PhaseApplying:
		return fleet.LanePlan, endsSoon(age, watch.ApplyDuration, planLead) && nextInLine(runs, watch.WorkspaceID) != nil
	default:
		return "", false
	}
}

func endsSoon(age, usual, lead time.Duration) bool {
	return usual > 0 && age >= usual-lead && age < usual+overrun
}

// noteArrival counts a plan as it first comes near its queue.
func noteArrival(forecast *fleet.Forecast, from fleet.Phase, watch *fleet.Watch, now time.Time) {
	if laneOf(watch.Phase) == fleet.LanePlan && laneOf(from) != fleet.LanePlan {
		forecast.Rate = decayedRate(*forecast, now) + math.Ln2/rateHalfLife.Minutes()
		forecast.ArrivedAt = now
	}
}

func decayedRate(forecast fleet.Forecast, now time.Time) float64 {
	return forecast.Rate * math.Exp2(-now.Sub(forecast.ArrivedAt).Minutes()/rateHalfLife.Minutes())
}

// spares is how many parked tasks a warm pool keeps for plans that nothing has announced.
func spares(forecast fleet.Forecast, now time.Time) int {
	if now.Sub(forecast.ArrivedAt) > spareMemory {
		return 0
	}
	return 1 + int(decayedRate(forecast, now)/2)
}
