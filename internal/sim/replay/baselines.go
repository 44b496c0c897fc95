package replay

import (
	"math/rand/v2"
	"time"

	"github.com/dayfly/dayfly/internal/cost"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/sim/clock"
	"github.com/dayfly/dayfly/internal/sim/tfesim"
	"github.com/dayfly/dayfly/internal/sim/world"
	"github.com/dayfly/dayfly/internal/trace"
)

// baseline is a fleet of reused agents: a fixed number, or one for each live run as HashiCorp's operator keeps.
type baseline struct {
	fixed int
	// The operator looks at an interval, and lets a delay pass after each change before it scales up or down.
	interval, upDelay, downDelay time.Duration
}

func baselines() map[string]baseline {
	const cooldown = 300 * time.Second
	return map[string]baseline{
		"operator-default": {interval: 30 * time.Second, upDelay: cooldown, downDelay: cooldown},
		"operator-tuned":   {interval: 10 * time.Second, downDelay: cooldown},
		"operator-lean":    {interval: 10 * time.Second},
		"always-on-2":      {fixed: 2},
		"always-on-8":      {fixed: 8},
	}
}

type standingFleet struct {
	baseline
	options Options
	clock   *clock.Virtual
	random  *rand.Rand
	tfe     *tfesim.Server
	token   fleet.Secret

	live      map[string]bool // the runs that the operator counts
	agents    []*agent        // oldest first, without those that are leaving
	changedAt time.Time
	jobs      []tfesim.Job
	billed    time.Duration
}

type agent struct {
	id            string
	requestedAt   time.Time
	busy, leaving bool
}

func (b baseline) replay(runs []trace.Run, options Options) ([]tfesim.Job, time.Duration) {
	f := &standingFleet{
		baseline: b, options: options, clock: clock.NewVirtual(world.Start), random: rand.New(rand.NewPCG(options.Seed, 0)), live: map[string]bool{},
	}
	f.tfe = tfesim.New(f.clock, tfesim.Options{OnEvent: f.onEvent})
	pool := f.tfe.AddPool("pool")
	f.token = f.tfe.AddToken(pool, "fleet").Value
	f.scaleTo(b.fixed)
	f.clock.Advance(2*options.Boot + world.RegistrationTime)
	if b.fixed == 0 {
		f.clock.After(time.Duration(f.random.Int64N(int64(b.interval))), f.look)
	}
	schedule(f.clock, f.tfe, runs, tfesim.WorkspaceSpec{PoolID: pool})
	f.clock.Advance(trace.Span(runs))
	for f.tfe.Inventory().LiveRuns > 0 || len(f.agents) > b.fixed {
		f.clock.Advance(time.Minute)
	}
	return f.jobs, f.billed + time.Duration(b.fixed)*trace.Span(runs)
}

func (f *standingFleet) onEvent(event tfesim.Event) {
	switch event.Kind {
	case tfesim.JobTaken:
		f.jobs = append(f.jobs, event.Job)
	case tfesim.RunChanged:
		switch event.Detail {
		case "pending", "cost_estimated", "applied", "planned_and_finished", "errored", "discarded":
			delete(f.live, event.Run)
		default:
			f.live[event.Run] = true
		}
	default:
	}
}

func (f *standingFleet) look() {
	f.clock.After(f.interval, f.look)
	wanted, since := min(len(f.live), f.options.Max), f.clock.Now().Sub(f.changedAt)
	if wanted > len(f.agents) && since >= f.upDelay || wanted < len(f.agents) && since >= f.downDelay {
		f.changedAt = f.clock.Now()
		f.scaleTo(wanted)
	}
}

// scaleTo takes the newest agents away, busy or not. A busy one finishes first.
func (f *standingFleet) scaleTo(wanted int) {
	for len(f.agents) < wanted {
		a := &agent{requestedAt: f.clock.Now()}
		f.agents = append(f.agents, a)
		f.clock.After(world.CallLatency+world.BootTime(f.random, f.options.Boot)+world.RegistrationTime, func() {
			if !a.leaving {
				a.id, _, _ = f.tfe.Register(f.token, "agent", "amd64") // nothing here refuses an agent
				f.askForWork(a)
			}
		})
	}
	for _, a := range f.agents[wanted:] {
		if a.leaving = true; !a.busy {
			f.stop(a)
		}
	}
	f.agents = f.agents[:wanted]
}

func (f *standingFleet) askForWork(a *agent) {
	if a.leaving {
		return
	}
	job, _ := f.tfe.Poll(a.id, []fleet.JobType{fleet.JobPlan, fleet.JobApply})
	if a.busy = job != nil; !a.busy {
		f.clock.After(f.options.AgentPoll, func() { f.askForWork(a) })
		return
	}
	f.clock.After(job.Duration, func() {
		f.tfe.Finish(a.id, tfesim.Report{})
		if a.leaving {
			f.stop(a)
		}
		f.askForWork(a)
	})
}

func (f *standingFleet) stop(a *agent) {
	f.tfe.Deregister(a.id)
	if pullAt := a.requestedAt.Add(world.PullAfter); a.id != "" || !f.clock.Now().Before(pullAt) {
		f.billed += cost.Billed(pullAt, f.clock.Now().Add(world.StopAfter))
	}
}
