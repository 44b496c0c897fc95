package decide

import (
	"strings"
	"testing"
	"time"

	"github.com/dayfly/dayfly/internal/decide/launch"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
	"github.com/dayfly/dayfly/internal/ticket"
)

func TestAParkedTaskServesOnlyItsOwnSpec(t *testing.T) {
	for name, change := range map[string]func(*fleet.Pool){
		"role":           func(p *fleet.Pool) { p.PlanRole = "other" },
		"architecture":   func(p *fleet.Pool) { p.Arch = fleet.ARM64 },
		"CPU":            func(p *fleet.Pool) { p.CPU = 2048 },
		"memory":         func(p *fleet.Pool) { p.Memory = 4096 },
		"disk":           func(p *fleet.Pool) { p.Disk = 50 },
		"image":          func(p *fleet.Pool) { p.TaskDefinition = "runner:2" },
		"subnets":        func(p *fleet.Pool) { p.Subnets = []string{"subnet-c"} },
		"security group": func(p *fleet.Pool) { p.SecurityGroups = []string{"sg-2"} },
		"public address": func(p *fleet.Pool) { p.PublicIP = true },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.expect("start near", run(0, fleet.PhasePlanNear))
			change(r.pool())
			r.pass(70 * time.Second)
			r.expect("start queued, dismiss unneeded", booted(0), queued(1))
		})
	}
}

func TestLimits(t *testing.T) {
	refused := func(reason fleet.EndReason) error { return &fleet.Refusal{Reason: reason, Message: "no"} }
	cases(t, map[string]func(*rig){
		"nothing starts before ECS has been searched": func(r *rig) {
			r.state.Schedule.Adopted = false
			r.expect("", queued(1), audit(func(a *launch.AuditRead) { a.TasksRead = false }))
			r.expect("start queued", audit())
		},
		"a parked task gives way to an apply at the cap": func(r *rig) {
			r.pool().Max = 1
			r.expect("start near", run(0, fleet.PhasePlanNear))
			r.expect("dismiss make_room", run(1, fleet.PhaseApplyQueued))
			same(r, "why it waits", r.waiting(1), fleet.WaitCap)
		},
		"a place is free at the runner's exit, and vCPUs at the task's stop": func(r *rig) {
			r.pool().Max, r.settings.MaxVCPU = 1, 1
			r.busy()
			r.look(run(1, fleet.PhasePlanQueued), task(0, fleet.TaskExited, withCode(0)))
			same(r, "why it waits", r.waiting(1), fleet.WaitVCPULimit)
			r.expect("start queued", stopped(0, 0), planBy(0, 0, true))
		},
		"a parked task of another pool gives way under the vCPU limit": func(r *rig) {
			r.addPool("staging")
			r.settings.MaxVCPU = 1
			r.expect("start near", run(0, fleet.PhasePlanNear, func(s *Sighting) { s.PoolID = "apool-2" }))
			r.expect("dismiss make_room", run(1, fleet.PhasePlanQueued))
		},
		"an apply goes first, until plans have waited ten minutes": func(r *rig) {
			r.pool().Max = 1
			old := func(s *Sighting) { s.Run.Plan.QueuedAt = r.now.Add(-11 * time.Minute) }
			r.expect("start queued", run(0, fleet.PhaseApplyQueued), run(1, fleet.PhasePlanQueued, old))
			same(r, "lane", r.launch(0).Lane, fleet.LanePlan)
		},
		"the subscription's ceiling limits agents": func(r *rig) {
			oneSeat := func(_ *rig, seen *Observation) { seen.Ceilings = &fleet.Ceilings{Agents: 1} }
			r.expect("start queued", queued(3), oneSeat)
			same(r, "why it waits", r.waiting(2), fleet.WaitLicence)
		},
		"a refusal for capacity moves on through the subnets, then pauses": func(r *rig) {
			r.fail[launch.Start] = refused(fleet.EndNoCapacity)
			r.pool().Subnets = []string{"subnet-a", "subnet-b", "subnet-c"}
			for i, subnet := range []string{"", "subnet-a", "subnet-b", "subnet-c"} {
				r.look(queued(1))
				same(r, "subnet", r.launch(i).Subnet, subnet)
			}
			r.look(queued(1))
			same(r, "why it waits", r.waiting(0), fleet.EndNoCapacity.AsWait())
			same(r, "failures", r.known().Breaker.Failures, 0)
		},
		"a refusal for the quota holds starts for a while": func(r *rig) {
			r.fail[launch.Start] = refused(fleet.EndQuota)
			r.expect("start queued", queued(1))
			r.expect("delete ticket ended")
			same(r, "why it waits", r.waiting(0), fleet.EndQuota.AsWait())
			r.pass(21 * time.Second)
			r.expect("start queued, archive vcpu_quota")
		},
		"the breaker opens, retries ever more seldom, and forgets": func(r *rig) {
			r.fail[launch.Start] = refused(fleet.EndLaunchRejected)
			r.expect(times(3, "start queued"), queued(3))
			for _, step := range []struct {
				after    time.Duration
				launches int
			}{{0, 3}, {61 * time.Second, 4}, {61 * time.Second, 4}, {61 * time.Second, 5}} {
				r.pass(step.after)
				r.look(queued(3))
				same(r, "launches", r.ids, step.launches)
			}
			r.pass(time.Hour)
			r.look()
			same(r, "open", r.known().Breaker.Open(), false)
		},
		"a refusal for lack of room does not use up an open breaker's retry": func(r *rig) {
			r.state.Pools[0].Breaker = ledger.Breaker{Failures: 3, RetryAt: r.now}
			r.pool().Spot, r.fail[launch.Start] = true, refused(fleet.EndNoCapacity)
			r.expect("start queued", queued(1))
			r.fail[launch.Start] = nil
			r.expect("start queued, delete ticket ended")
		},
		"after a failure no scout goes ahead of a job": func(r *rig) {
			r.pool().Max, r.pool().Background, r.pool().BackgroundListed = 1, []fleet.JobType{fleet.JobTest}, true
			r.look(mode(ledger.ModePaused))
			r.pass(11 * time.Minute)
			r.state.Pools[0].Breaker.Failures = 1
			r.expect("start queued", mode(ledger.ModeServing), queued(1))
		},
		"a new image gets ten tasks until an agent registers": func(r *rig) {
			r.look()
			r.pool().TaskDefinition = "runner:2"
			r.expect(times(10, "start queued"), queued(15))
			r.look(booted(0))
			same(r, "why it waits", r.waiting(14), fleet.WaitUnproven)
			r.look(agent(0, fleet.AgentIdle))
			same(r, "launches", r.ids, 15)
		},
		"a new image that was missing is tried again, with no new deployment": func(r *rig) {
			r.look()
			r.pool().TaskDefinition = "runner:2"
			r.look(queued(15))
			for n := range 10 {
				r.look(task(n, fleet.TaskStopped, withFailure(fleet.EndImagePull)))
			}
			r.pass(61 * time.Second)
			r.look(queued(15))
			same(r, "launches", r.ids, 11)
			r.look(booted(10))
			r.look(planBy(0, 10, false))
			same(r, "launches", r.ids, 25)
		},
		"a stated quota is kept to": func(r *rig) {
			r.expect(times(2, "start queued"), queued(3), func(_ *rig, seen *Observation) { seen.VCPUQuota = new(2.0) })
			same(r, "why it waits", r.waiting(2), fleet.EndQuota.AsWait())
		},
		"a rollback is trusted at once": func(r *rig) {
			r.look()
			r.pool().TaskDefinition, r.fail[launch.Start] = "runner:2", refused(fleet.EndLaunchRejected)
			r.look(queued(15))
			r.look()
			same(r, "launches", r.ids, 10)
			r.pool().TaskDefinition, r.fail[launch.Start] = "runner:1", nil
			r.look()
			same(r, "launches", r.ids, 25)
		},
	})
}

func TestHeadroom(t *testing.T) {
	headroom := func(r *rig, want int) {
		r.Helper()
		same(r, "headroom", Headroom(r.settings, r.state, "prod", r.now), want)
	}
	cases(t, map[string]func(*rig){
		"a queued job and its agent take one place, and a parked task none": func(r *rig) {
			r.released()
			headroom(r, 19)
			r.look(run(1, fleet.PhasePlanNear), run(2, fleet.PhasePlanQueued))
			headroom(r, 18)
		},
		"max_agents outranks the subscription, as for the dispatcher": func(r *rig) {
			r.busy()
			r.state.Organization.AgentCeiling = 1
			headroom(r, 0)
			r.settings.MaxAgents = 10
			headroom(r, 9)
		},
		"an inferred limit on seats counts": func(r *rig) {
			r.busy()
			r.state.Seats.Limit, r.state.Seats.At = 3, r.now
			headroom(r, 2)
		},
		"so do vCPUs": func(r *rig) {
			r.pool().CPU, r.state.Quota.Stated = 2048, 7*1024
			headroom(r, 3)
		},
		"an open breaker has one place when its retry is due, as for the dispatcher": func(r *rig) {
			r.state.EditPool("prod").Breaker = ledger.Breaker{Failures: 3, RetryAt: r.now.Add(time.Second)}
			headroom(r, 0)
			r.pass(time.Second)
			headroom(r, 1)
			r.expect(times(1, "start queued"), queued(10))
		},
		"there is none while TFE holds a job back": func(r *rig) {
			r.state.Organization.RunCeiling = 1
			r.expect(times(2, "start queued"), queued(3))
			headroom(r, 0)
		},
	})
}

func TestASeatLimitThatTFEDoesNotShow(t *testing.T) {
	r := newRig(t)
	r.state.Seats = ledger.Seats{}
	r.expect(times(5, "start queued"), queued(5))
	r.pass(30 * time.Second)
	r.expect(times(2, "release queued"), booted(0, 1, 2, 3, 4))
	r.look(planBy(0, 0, false), stopped(1, ticket.ExitUnregistered))
	r.look(agent(0, fleet.AgentBusy))
	same(r, "the limit", r.state.Seats.Limit, 1)

	stillQueued := []fact{run(1, fleet.PhasePlanQueued), run(2, fleet.PhasePlanQueued), run(3, fleet.PhasePlanQueued)}
	r.pass(time.Minute)
	r.expect("", stillQueued...)
	same(r, "why it waits", r.waiting(1), fleet.WaitLicence)
	r.pass(61 * time.Second)
	r.expect("release queued", stillQueued...)
	r.look(planBy(1, 2, false))
	r.pass(45 * time.Second)
	r.expect(times(2, "release queued"), stillQueued[1:]...)
	r.look(planBy(2, 3, false), planBy(3, 4, false))
	same(r, "the limit", r.state.Seats.Limit, 0)
}

func TestARefusalFromBeforeAnOutageSetsNoSeatLimit(t *testing.T) {
	r := newRig(t)
	r.state.Seats = ledger.Seats{}
	r.expect(times(2, "start queued"), queued(2))
	r.pass(30 * time.Second)
	r.look(booted(0, 1))
	r.look(planBy(0, 0, false), stopped(1, ticket.ExitUnregistered))
	r.pass(10 * time.Minute)
	r.look(agent(0, fleet.AgentBusy))
	same(r, "how it ended", r.launch(1).Outcome, fleet.EndUnregistered)
	same(r, "the limit", r.state.Seats.Limit, 0)
}

func TestAnAgentThatHungSetsNoSeatLimit(t *testing.T) {
	r := newRig(t)
	r.state.Seats = ledger.Seats{}
	r.expect(times(2, "start queued"), queued(2))
	r.pass(30 * time.Second)
	r.look(booted(0, 1))
	r.look(planBy(0, 0, false))
	r.pass(ticket.RegistrationTimeout)
	r.look(stopped(1, ticket.ExitUnregistered))
	r.look(agent(0, fleet.AgentBusy))
	same(r, "in doubt", r.launch(1).Unjudged, false)
	same(r, "the limit", r.state.Seats.Limit, 0)
}

func TestARunThatHasNotBeenSeenForLongGivesItsTaskToOneThatHas(t *testing.T) {
	r := newRig(t)
	r.pool().Max = 1
	r.expect("start queued", queued(1))
	r.pass(2 * time.Minute)
	r.expect("", booted(0))
	r.expect("release queued", run(1, fleet.PhasePlanQueued))
}

func TestAPausedPoolKeepsNoTaskForAScout(t *testing.T) {
	r := newRig(t)
	r.pool().Background, r.pool().BackgroundListed = []fleet.JobType{fleet.JobTest}, true
	r.expect("start scout")
	r.pass(30 * time.Second)
	r.expect("", mode(ledger.ModePaused), booted(0))
	r.pass(time.Minute)
	r.expect("dismiss unneeded")
}

func TestInLocalModeEvenTwoAgentsTakeTurns(t *testing.T) {
	r := newRig(t)
	r.compute = fleet.Processes()
	r.expect(times(2, "start queued"), queued(2))
	r.expect("")
	r.expect(times(2, "release queued"), booted(0, 1))
	same(r, "the first has a turn", !r.launch(0).Turn.At.IsZero(), false)
	same(r, "the second has a turn", r.launch(1).Turn.At.After(r.now.Add(time.Second)), true)
}

func TestADismissedTaskHoldsItsSeatWhileItsTicketMaySayGo(t *testing.T) {
	r := newRig(t)
	r.look(run(0, fleet.PhasePlanNear), run(1, fleet.PhasePlanNear))
	r.pass(30 * time.Second)
	r.look(booted(0, 1))
	r.settings.MaxAgents = 1
	r.fail[launch.Release] = errTimeout
	r.expect("release queued", queued(2))
	delete(r.fail, launch.Release)
	r.pass(121 * time.Second)
	r.expect("dismiss release_failed", queued(2))
	r.expect("release queued", queued(2))
}

func TestAReleaseIsNotRepeatedInAnOldNetwork(t *testing.T) {
	r := newRig(t)
	r.pool().SecurityGroups = []string{"sg-old"}
	r.look(run(0, fleet.PhasePlanNear))
	r.pass(30 * time.Second)
	r.fail[launch.Release] = fleet.ErrThrottled
	r.expect("release queued", booted(0), queued(1))
	r.pool().SecurityGroups = []string{"sg-new"}
	r.pass(40 * time.Second)
	r.expect("dismiss unneeded, start queued", queued(1))
}

func TestOnlyAPoolThatRanBeforeAnUpgradeMustProveItsSetup(t *testing.T) {
	for ranBefore, want := range map[bool]int{true: 10, false: 15} {
		r := newRig(t)
		r.state.Format1Version, r.state.Pools[0].Proof = 7, ledger.Proof{Unrecorded: ranBefore}
		r.expect(times(want, "start queued"), queued(15))
	}
}

func TestSpot(t *testing.T) {
	long := func(s *Sighting) { s.Workspace.PlanDuration = 10 * time.Minute }
	for name, c := range map[string]struct {
		seen fact
		spot bool
	}{
		"a plan":      {run(0, fleet.PhasePlanQueued), true},
		"a long plan": {run(0, fleet.PhasePlanQueued, long), false},
		"an apply":    {run(0, fleet.PhaseApplyQueued), false},
	} {
		r := newRig(t)
		r.pool().Spot = true
		r.look(c.seen)
		same(r, name+" is on Spot", r.launch(0).Spec.Spot, c.spot)
	}
	interrupted := withFailure(fleet.EndInterrupted)
	cases(t, map[string]func(*rig){
		"an apply never takes a parked Spot task": func(r *rig) {
			r.pool().Spot, r.pool().ApplyRole = true, "read"
			r.expect("start near", run(0, fleet.PhasePlanNear))
			r.expect("start queued", booted(0), run(1, fleet.PhaseApplyQueued))
		},
		"a refusal falls back to on-demand, and is no failure": func(r *rig) {
			r.pool().Spot, r.fail[launch.Start] = true, &fleet.Refusal{Reason: fleet.EndNoCapacity}
			r.look(queued(1))
			result := r.take(launch.Action{Verb: launch.Start, Launch: r.launch(0)})
			same(r, "refused", launch.FallsBack([]launch.Result{result}), true)
			r.fail[launch.Start] = nil
			r.look()
			same(r, "on Spot", r.launch(1).Spec.Spot, false)
			same(r, "refusals", r.known().CapacityRefusals+r.known().Breaker.Failures, 0)
		},
		"an interrupted parked task is replaced": func(r *rig) {
			r.pool().Spot = true
			r.expect("start near", run(0, fleet.PhasePlanNear))
			r.expect("dismiss spot_interrupted, start near", task(0, fleet.TaskRunning, interrupted))
			same(r, "on Spot", r.launch(1).Spec.Spot, false)
		},
		"a plan that is lost is said to be": func(r *rig) {
			r.pool().Spot = true
			r.busy()
			r.look(task(0, fleet.TaskStopped, interrupted, withCode(137)))
			r.look(planBy(0, 0, false))
			same(r, "outcome", r.launch(0).Outcome, fleet.EndInterrupted)
			same(r, "deaths", r.metrics.DiedWithJob, 1)
		},
	})
}

func TestTurns(t *testing.T) {
	// burst boots ten tasks for ten plans, and releases them.
	burst := func(r *rig) {
		r.expect(times(10, "start queued"), queued(10))
		r.expect("")
		r.pass(30 * time.Second)
		same(r, "releases", strings.Count(r.look(booted(0, 1, 2, 3, 4, 5, 6, 7, 8, 9), queued(10)), "release"), 10)
	}
	gapAfter := func(r *rig, n int) time.Duration { return r.launch(n + 1).Turn.At.Sub(r.launch(n).Turn.At) }
	cases(t, map[string]func(*rig){
		"a lone job has none": func(r *rig) {
			r.expect("start near", run(0, fleet.PhasePlanNear))
			r.expect("release queued", booted(0), queued(1))
			same(r, "turn", r.launch(0).Turn, ledger.Turn{})
		},
		"a burst's agents start one after another": func(r *rig) {
			r.state.Pools[0].Turns.ProbeAt = r.now.Add(time.Hour)
			burst(r)
			for n := 1; n < 9; n++ {
				same(r, "gap", gapAfter(r, n), 350*time.Millisecond)
			}
		},
		"the gap widens when agents lose": func(r *rig) {
			r.state.Pools[0].Turns.ProbeAt = r.now.Add(time.Hour)
			burst(r)
			r.pass(10 * time.Second)
			const idle = fleet.AgentIdle
			r.look(agent(0, fleet.AgentBusy), agent(5, idle), agent(7, idle), agent(9, idle))
			same(r, "gap", r.known().Turns.Gap, 600*time.Millisecond)
		},
		"the gap narrows when probes win": func(r *rig) {
			r.state.Pools[0].Turns.ProbeWins = 2
			burst(r)
			r.pass(5 * time.Second)
			for n := range 10 {
				r.look(agent(n, fleet.AgentBusy))
			}
			same(r, "gap", r.known().Turns.Gap, 50*time.Millisecond)
		},
	})
}
