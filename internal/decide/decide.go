package decide

import (
	"slices"
	"time"

	"github.com/dayfly/dayfly/internal/decide/allocate"
	"github.com/dayfly/dayfly/internal/decide/cachefill"
	"github.com/dayfly/dayfly/internal/decide/demand"
	"github.com/dayfly/dayfly/internal/decide/health"
	"github.com/dayfly/dayfly/internal/decide/launch"
	"github.com/dayfly/dayfly/internal/decide/runs"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
)

// Snapshot is everything a decision rests on.
type Snapshot struct {
	Settings fleet.Settings
	Compute  fleet.Compute
	State    ledger.State
	Seen     Observation
	NewID    func() fleet.LaunchID
}

// Decision is the next state and the actions it calls for. The state must be stored before any is taken.
type Decision struct {
	State    ledger.State
	Actions  []launch.Action
	Removals []cachefill.Removal
	Log      []fleet.LogLine
	Metrics  fleet.Metrics
}

// Decide folds what was seen into a copy of the state, and levels each lane's supply with its demand.
func Decide(snapshot Snapshot, now time.Time) Decision {
	d := newDecider(snapshot.Settings, snapshot.Compute, snapshot.State.Clone(), now)
	d.launches.NewID = snapshot.NewID

	d.foldFacts(&snapshot.Seen)
	d.launches.Judge(launch.Witness{Runs: d.State.Runs, Lists: &d.State.Schedule.ListSchedule, Lane: d.State.Lane})
	d.launches.KeepDeadlines(d.modeOf, d.State.Schedule.Outage)
	d.reviewHealth()

	pools := d.demand()
	allocate.Allocate(pools, d.launches, noteWait)
	d.measure(pools.Pools)

	d.launches.CleanUp(d.State.Runs)
	if spotless := d.launches.RemoveStrays(snapshot.Seen.Audit); spotless {
		d.forgetRemovedPools()
	}
	d.Actions = d.launches.Close()
	d.forget()
	return d.Decision
}

// decider holds the whole state, and gives each owner its part.
type decider struct {
	Decision
	settings fleet.Settings
	compute  fleet.Compute
	now      time.Time

	runs     runs.Keeper
	launches *launch.Keeper
	health   health.Keeper
	cache    cachefill.Keeper
}

// newDecider's owners change the state in place, so they need a copy of whatever they are to change.
func newDecider(settings fleet.Settings, compute fleet.Compute, from ledger.State, now time.Time) *decider {
	d := &decider{Decision: Decision{State: from}, settings: settings, compute: compute, now: now}
	state, holds := &d.State, capacityOf(&from, now)
	d.runs = runs.Keeper{
		Runs: &state.Runs, Schedule: &state.Schedule.ListSchedule, Room: holds.Runs, Now: now, Tell: d.onRun,
	}
	d.launches = &launch.Keeper{
		Launches: &state.Launches, Audit: &state.Audit, Strays: &state.Strays, Schedule: &state.Schedule.TaskSchedule,
		Settings: &d.settings, Compute: compute, Room: holds.Launches, Scale: scaleOf(state.Schedule.Latency),
		Now: now, Tell: d.onLaunch,
	}
	d.health = health.Keeper{
		Seats: &state.Seats, Quota: &state.Quota, Concurrency: &state.Concurrency, Launches: &state.Launches, Now: now,
	}
	d.cache = cachefill.Keeper{Stores: &state.Stores, Settings: &d.settings, Now: now}
	return d
}

func (d *decider) reviewHealth() {
	queued := 0
	for run := range d.State.Runs.All() {
		// A job that a pause or another limit holds back has no use for a seat.
		if run.Waiting == fleet.WaitLicence || run.Waiting.TaskOnItsWay() {
			queued++
		}
	}
	d.health.CountSeats(queued)
	d.health.CountRunning()
	for l := range d.State.Launches.All() {
		d.State.EditPool(l.Pool).ActiveAt = d.now
	}
	for i := range d.settings.Pools {
		pool := d.State.EditPool(d.settings.Pools[i].Name)
		trialAt := d.State.Controls.Pool(pool.Name).TrialAt
		opened, beginTrial := d.health.Review(&pool.PoolHealth, d.settings.Pools[i].Setup(), trialAt)
		if opened {
			d.log(fleet.LogLine{
				Message: "breaker open: launches keep failing", Warning: true,
				Pool: pool.Name, Reason: string(pool.Breaker.Reason), Detail: pool.Breaker.Message,
			})
		}
		if beginTrial {
			demand.WantScouts(d.State.EditLane(pool.Name, fleet.LaneTrial), 1, d.now)
		}
		if pool.Breaker.Open() {
			d.Metrics.OpenBreakers++
		}
	}
}

// forget drops the runs and lanes that no decision needs any more.
func (d *decider) forget() {
	d.runs.Forget()
	d.shedRuns()
	d.State.Lanes = slices.DeleteFunc(d.State.Lanes, func(lane ledger.LaneState) bool {
		return !d.settings.Serves(lane.Pool) || demand.AtRest(&lane, d.now)
	})
}

func (d *decider) log(line fleet.LogLine) { d.Log = append(d.Log, line) }
