package decide

import (
	"testing"
	"time"

	"github.com/dayfly/dayfly/internal/decide/allocate"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
	"github.com/dayfly/dayfly/internal/ticket"
)

func TestTheLastPlaceUnderEachLimit(t *testing.T) {
	for want, limit := range map[fleet.WaitReason]func(*rig){
		fleet.WaitCap:           func(r *rig) { r.pool().Max = 3 },
		fleet.WaitVCPULimit:     func(r *rig) { r.settings.MaxVCPU = 3 },
		fleet.WaitLicence:       func(r *rig) { r.settings.MaxAgents = 3 },
		fleet.EndQuota.AsWait(): func(r *rig) { r.state.Quota.Stated = 3 * 1024 },
		fleet.WaitLedgerFull: func(r *rig) {
			r.state.Shrunk = ledger.Shrunk{Runs: 20, Launches: 3, Until: now.Add(1)}
		},
	} {
		r := rigAtNow(t)
		limit(r)
		r.has(ledger.StageBusy)
		r.expect(times(2, "start queued"), queued(3))
		same(r, "why the third waits", r.waiting(2), want)
	}
	newImage := func(r *rig) {
		r.after().pool().TaskDefinition = "runner:2"
	}
	casesAtNow(t, map[string]func(*rig){
		"shadow launches keep to the ledger's size": func(r *rig) {
			r.pool().Shadow, r.state.Shrunk = true, ledger.Shrunk{Runs: 20, Launches: 3, Until: now.Add(1)}
			r.has(ledger.StageBusy)
			same(r, "launches", len(r.after(queued(5)).state.Launches), 3)
		},
		"Spot needs no quota, even one that is overdrawn and spoken for": func(r *rig) {
			r.pool().Spot, r.state.Quota.Stated = true, 1024
			r.hasMany(2, ledger.StageBusy)
			r.expect("start queued", run(0, fleet.PhaseApplyQueued), run(1, fleet.PhasePlanQueued))
		},
		"a task may use the whole quota": func(r *rig) {
			r.state.Quota.Stated = 1024
			r.expect("start queued", queued(2))
		},
		"a fill needs no seat": func(r *rig) {
			r.settings.MaxAgents = 1
			r.has(ledger.StageBusy)
			r.expect("start fill", asked(false, provider(0)), store(0, 0))
		},
		"a new image gets eight tasks that only park, and no fill": func(r *rig) {
			newImage(r)
			r.expect("", asked(false, provider(0)), store(0, 0))
			r.watchesMany(9, fleet.PhasePlanNear)
			r.expect(times(8, "start near"))
		},
		"its last agent is awaited before another": func(r *rig) {
			newImage(r)
			r.after().editKnown().Proof.Failed = 9
			r.expect("start queued", queued(3))
			r.expect("release queued")
			r.expect("")
		},
		"tasks that only park do not keep a new image's first agent out": func(r *rig) {
			newImage(r)
			r.hasMany(10, ledger.StageParked, func(l *ledger.Launch) { l.Reason = fleet.StartNear })
			r.expect("start queued", run(0, fleet.PhaseApplyQueued))
		},
		"five tasks are kept for the next seats": func(r *rig) {
			r.settings.MaxAgents = 1
			r.has(ledger.StageBusy)
			r.hasMany(7, ledger.StageParked, func(l *ledger.Launch) { l.RequestedAt = ago(2 * time.Minute) })
			r.expect(times(2, "dismiss unneeded"), queued(7))
		},
		"agents grow to eight times their peak": func(r *rig) {
			r.state.Seats.Peak, r.pool().Max = 2, 100
			r.hasMany(14, ledger.StageReleased, func(l *ledger.Launch) { l.Lane = fleet.LaneApply })
			r.hasMany(5, ledger.StageParked)
			r.expect(times(2, "release queued"), queued(5))
		},
	})
}

func TestWhoGetsRoom(t *testing.T) {
	forApplies := func(l *ledger.Launch) { l.Spec.Role = "write" }
	edges(t, timeEdges{"a plan that has long waited goes first": {10 * time.Minute, func(r *rig, d time.Duration) bool {
		r.pool().Max = 1
		r.watches(fleet.PhaseApplyQueued, 0)
		r.watches(fleet.PhasePlanQueued, d)
		return r.after().launch(0).Lane == fleet.LanePlan
	}}})
	casesAtNow(t, map[string]func(*rig){
		"pools take equal shares": func(r *rig) {
			r.addPool("staging")
			r.settings.MaxVCPU = 2
			r.look(queued(2), run(2, fleet.PhasePlanQueued, inOtherPool))
			same(r, "the second task's pool", r.launch(1).Pool, "staging")
		},
		"a task that is leaving makes room for one job": func(r *rig) {
			r.pool().Max = 4
			r.has(ledger.StageLeaving)
			r.has(ledger.StageStopping)
			r.hasMany(3, ledger.StageParked, forApplies)
			r.expect("dismiss make_room", queued(2))
		},
		"no task of another pool is dismissed for a pool's cap": func(r *rig) {
			r.addPool("staging")
			r.pool().Max = 1
			r.has(ledger.StageBusy)
			r.has(ledger.StageParked).Pool = "staging"
			r.expect("", queued(1))
		},
		"nor is a Spot task for the quota": func(r *rig) {
			r.state.Quota.Stated = 1024
			r.has(ledger.StageBusy)
			r.has(ledger.StageParked).Spec.Spot = true
			r.expect("", run(0, fleet.PhaseApplyQueued))
		},
		"a spare gives way to a scout": func(r *rig) {
			r.pool().Max, r.pool().Warm = 1, true
			r.editKnown().Forecast = ledger.Forecast{ArrivedAt: now, Rate: 0.1}
			r.has(ledger.StageParked)
			r.watches(fleet.PhaseUnknown, time.Minute).Planned = true
			r.expect("dismiss make_room")
		},
		"a job at its pool's cap leaves its seat to another pool, unless a place is coming": func(r *rig) {
			// Either way one of the three seats is the first pool's: its agent's, or that of the job which comes next.
			for _, stage := range []ledger.Stage{ledger.StageBusy, ledger.StageLeaving} {
				r := rigAtNow(r.T)
				r.addPool("staging")
				r.pool().Max, r.settings.MaxAgents = 1, 3
				r.has(stage)
				r.watchesMany(2, fleet.PhaseApplyQueued)
				r.watchesMany(3, fleet.PhasePlanQueued)
				for i := 2; i < 5; i++ {
					r.state.Runs[i].Pool = "staging"
				}
				same(r, "starts beside a task that is "+string(stage), r.count("start"), 2)
			}
		},
		"a scout that has long waited goes first": func(r *rig) {
			r.pool().Max, r.pool().Background, r.pool().BackgroundListed = 1, []fleet.JobType{fleet.JobTest}, true
			r.after(mode(ledger.ModePaused)).pass(11 * time.Minute)
			r.expect("start scout", mode(ledger.ModeServing), queued(1))
		},
		"a job at its pool's cap holds up no other pool's scout": func(r *rig) {
			staging := r.addPool("staging")
			staging.Background, staging.BackgroundListed = []fleet.JobType{fleet.JobTest}, true
			r.pool().Max = 1
			r.has(ledger.StageBusy)
			r.expect("start scout", queued(1))
		},
	})
}

func TestWhichTaskAPlanGetsOnSpot(t *testing.T) {
	onSpot := func(l *ledger.Launch) { l.Spec.Spot = true }
	edges(t, timeEdges{
		"a long plan stays off it": {2*time.Minute + over, func(r *rig, d time.Duration) bool {
			r.pool().Spot, r.watches(fleet.PhasePlanQueued, 0).PlanDuration = true, d
			return !r.after().launch(0).Spec.Spot
		}},
		"if it can be told from a short one": {time.Second, func(r *rig, d time.Duration) bool {
			r.pool().Spot, r.watches(fleet.PhasePlanQueued, d).PlanDuration = true, time.Hour
			r.watches(fleet.PhasePlanQueued, 0)
			return !r.after().launch(0).Spec.Spot
		}},
	})
	casesAtNow(t, map[string]func(*rig){
		"a Spot agent waits for an older, long plan's task": func(r *rig) {
			r.pool().Spot, r.watches(fleet.PhasePlanQueued, time.Minute).PlanDuration = true, time.Hour
			r.watches(fleet.PhasePlanQueued, 0)
			onSpot(r.has(ledger.StageParked))
			r.expect("start queued")
			same(r, "why the short plan waits", r.state.Runs[1].Waiting, fleet.WaitAgentStarting)
		},
		"of the booted tasks, the one on Spot": func(r *rig) {
			r.pool().Spot = true
			r.has(ledger.StageParked)
			r.hasMany(2, ledger.StageParked, onSpot)
			same(r, "stage", r.after(queued(1)).launch(1).Stage, ledger.StageReleased)
		},
		"a booted on-demand task before one that boots": func(r *rig) {
			r.pool().Spot = true
			onSpot(r.has(ledger.StageStarting))
			r.has(ledger.StageParked)
			same(r, "stage", r.after(queued(1)).launch(1).Stage, ledger.StageReleased)
		},
		"not the on-demand task that a long plan is about to need": func(r *rig) {
			r.pool().Spot, r.watches(fleet.PhasePlanNear, 0).PlanDuration = true, time.Hour
			r.watches(fleet.PhasePlanQueued, 0)
			r.has(ledger.StageParked)
			r.expect("start queued")
		},
		"but one that is only kept for a forecast": func(r *rig) {
			r.pool().Spot, r.pool().ApplyRole = true, "read"
			r.watches(fleet.PhasePlanNear, 0)
			r.watches(fleet.PhasePerson, 0)
			r.has(ledger.StageParked)
			r.expect("start ahead")
		},
	})
}

func TestWhenAnAgentGetsItsTurn(t *testing.T) {
	released := func(r *rig, stage ledger.Stage, lastTurnIn time.Duration) bool {
		r.editKnown().Turns.LastAt = now.Add(lastTurnIn)
		r.has(stage)
		return r.does("release", queued(1))
	}
	edges(t, timeEdges{
		"none is given beyond the horizon": {9 * time.Second, func(r *rig, d time.Duration) bool {
			r.state.Schedule.Latency = time.Second
			return !released(r, ledger.StageParked, d)
		}},
		"nor beyond what a runner waits": {ticket.MaxStartDelay / 2, func(r *rig, d time.Duration) bool {
			r.state.Schedule.Latency = time.Minute
			return !released(r, ledger.StageParked, d)
		}},
		"a lone task boots first while turns are due": {2*time.Second + over, func(r *rig, d time.Duration) bool {
			return !released(r, ledger.StageStarting, d)
		}},
		"an earlier burst is no crowd": {8 * time.Second, func(r *rig, d time.Duration) bool {
			r.hasMany(3, ledger.StageBusy, func(l *ledger.Launch) { l.RequestedAt = ago(d) })
			return released(r, ledger.StageStarting, 0)
		}},
		"a job at the second request is no win": {25 * time.Second, func(r *rig, d time.Duration) bool {
			r.has(ledger.StageReleased).Turn = ledger.Turn{At: ago(d), Gap: 350 * time.Millisecond}
			return r.after(agent(0, fleet.AgentBusy)).known().Turns.Won == 0
		}},
		"an idle agent has lost once it has asked": {5 * time.Second, func(r *rig, d time.Duration) bool {
			r.has(ledger.StageReleased).Turn = ledger.Turn{At: r.now.Add(-d), Gap: 350 * time.Millisecond}
			r.state.EditLane("prod", fleet.LanePlan).JobStartedAt = now
			r.watches(fleet.PhasePlanQueued, time.Minute)
			return r.after(agent(0, fleet.AgentIdle)).known().Turns.Lost == 1
		}},
	})
	edges(t, countEdges{"tasks in a crowd boot first": {4, func(r *rig, n int) bool {
		r.hasMany(n-1, ledger.StageBusy)
		return !released(r, ledger.StageStarting, 0)
	}}})
	casesAtNow(t, map[string]func(*rig){
		"the first turn allows for minting a token": func(r *rig) {
			r.state.Schedule.Latency = time.Second
			released(r, ledger.StageParked, 0)
			same(r, "the last turn", r.known().Turns.LastAt, now.Add(1900*time.Millisecond))
		},
	})
}

func TestHowAPoolLearnsItsGap(t *testing.T) {
	const shortest, usual, wide, widest = 50 * time.Millisecond, 350 * time.Millisecond, 600 * time.Millisecond,
		1100 * time.Millisecond
	type turns = ledger.Turns
	inAnHour, inAWeek := now.Add(time.Hour), now.Add(7*24*time.Hour)
	for name, c := range map[string]struct {
		before turns
		given  time.Duration
		won    bool
		want   turns
	}{
		"a win":                 {turns{Won: 6}, usual, true, turns{Won: 7}},
		"the end of a sample":   {turns{Won: 5, Lost: 2}, usual, true, turns{}},
		"the third loss":        {turns{Lost: 2}, usual, false, turns{Gap: wide, ProbeAt: inAnHour}},
		"at the widest gap":     {turns{Gap: widest, Lost: 2}, widest, false, turns{Gap: widest, Lost: 3}},
		"at the shortest":       {turns{Gap: shortest}, shortest, false, turns{Gap: shortest, Lost: 1}},
		"at an earlier gap":     {turns{}, widest, false, turns{}},
		"a probe's second win":  {turns{ProbeWins: 1}, shortest, true, turns{ProbeWins: 2}},
		"its third":             {turns{ProbeWins: 2}, shortest, true, turns{Gap: shortest}},
		"a probe's loss":        {turns{ProbeWins: 2}, shortest, false, turns{ProbeAt: inAWeek}},
		"a win after that loss": {turns{ProbeAt: inAWeek}, shortest, true, turns{ProbeAt: inAWeek}},
	} {
		record := allocate.RecordLoss
		if c.won {
			record = allocate.RecordJob
		}
		record(&c.before, &ledger.Launch{Turn: ledger.Turn{At: now, Gap: c.given}}, now)
		same(newRig(t), name, c.before, c.want)
	}
	// Each win allows two more probes at once, and no two are neighbours.
	for _, c := range []struct {
		before turns
		want   string
	}{{turns{}, "p......."}, {turns{ProbeWins: 1}, "p.p.p..."}, {turns{Gap: shortest}, "........"}} {
		r := rigAtNow(t)
		c.before.LastAt = now.Add(1500 * time.Millisecond)
		r.editKnown().Turns = c.before
		r.hasMany(8, ledger.StageParked)
		got := ""
		for _, l := range r.after(queued(8)).state.Launches {
			mark := "."
			if l.Turn.Gap == shortest && c.before.Gap != shortest {
				mark = "p"
			}
			got += mark
		}
		same(r, "probes", got, c.want)
	}
}
