package decide

import (
	"strings"
	"testing"
	"time"

	"github.com/dayfly/dayfly/internal/decide/health"
	"github.com/dayfly/dayfly/internal/decide/launch"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
	"github.com/dayfly/dayfly/internal/ticket"
)

func TestTheBreaker(t *testing.T) {
	edges(t, timeEdges{"an untested one closes": {30*time.Minute + over, func(r *rig, d time.Duration) bool {
		r.editKnown().Breaker = ledger.Breaker{Failures: 3, RetryAt: ago(d)}
		return r.after().metrics.OpenBreakers == 0
	}}})
	casesAtNow(t, map[string]func(*rig){
		"its opening is logged and counted once": func(r *rig) {
			r.editKnown().Breaker.Failures = 3
			r.after().look()
			same(r, "lines", r.logged("breaker open"), 1)
			same(r, "open breakers", r.metrics.OpenBreakers, 1)
		},
		"a retry is its lane's share": func(r *rig) {
			r.editKnown().Breaker = ledger.Breaker{Failures: 3, RetryAt: now}
			r.expect("start queued", queued(2))
			same(r, "served", r.state.Lane("prod", fleet.LanePlan).ServedAt, now)
		},
		"a task that parked clears failures to boot": func(r *rig) {
			r.editKnown().Breaker = ledger.Breaker{Failures: 2, Reason: fleet.EndImagePull}
			r.has(ledger.StageLeaving)
			same(r, "failures", r.after(stopped(0, ticket.ExitDismissed)).known().Breaker.Failures, 0)
		},
		"but not those of its agents, as it ran none": func(r *rig) {
			r.editKnown().Breaker = ledger.Breaker{Failures: 2, Reason: fleet.EndNoJob}
			r.has(ledger.StageLeaving)
			same(r, "failures", r.after(stopped(0, ticket.ExitDismissed)).known().Breaker.Failures, 2)
		},
		"a seat that comes free is tried at once": func(r *rig) {
			later := now.Add(time.Hour)
			r.editKnown().Breaker = ledger.Breaker{Failures: 3, Reason: fleet.EndUnregistered, RetryAt: later}
			r.has(ledger.StageBusy)
			same(r, "started", r.does("start", stopped(0, 0), queued(1)), true)
		},
		"so is an image that has run a job that TFE cannot vouch for": func(r *rig) {
			r.editKnown().Breaker = ledger.Breaker{Failures: 3, Reason: fleet.EndImagePull, RetryAt: now.Add(time.Hour)}
			l := r.hasUnjudged(0, fleet.EndDidJob)
			l.Lane, l.RegisteredAt, l.EndedAt = fleet.LaneBackground, ago(3*time.Minute), ago(2*time.Minute)
			same(r, "still open", r.after().known().Breaker.Failures, 3)
			same(r, "started", r.does("start", queued(1)), true)
		},
		"an agent's own words outlast the same failure, and no other": func(r *rig) {
			words := launch.LastLinesPrefix + "bad flag"
			r.editKnown().Breaker = ledger.Breaker{Failures: 1, Reason: fleet.EndNoJob, Message: words}
			r.hasUnjudged(ticket.ExitAgentFailed, fleet.EndNoJob)
			same(r, "message", r.after().known().Breaker.Message, words)
			r.hasUnjudged(ticket.ExitTicketUnreadable, fleet.EndTicketUnreadable)
			same(r, "replaced", strings.Contains(r.after().known().Breaker.Message, "S3"), true)
		},
		"a failure of the image before a rollback does not count": func(r *rig) {
			r.look()
			r.hasUnjudged(137, fleet.EndDied).Spec.Definition = "runner:2"
			same(r, "failures", r.after().known().Breaker.Failures, 0)
			same(r, "in the metrics", r.metrics.EditPool("prod").Failures, 1)
		},
		"a job that only the runner tells of is counted, and TFE's silence too": func(r *rig) {
			l := r.hasUnjudged(0, fleet.EndDidJob)
			l.RegisteredAt, l.ExitedAt, r.state.Schedule.ListedAt = now, now.Add(time.Minute), now
			same(r, "unexplained", r.after().known().Breaker.Unexplained, 1)
			same(r, "jobs", r.metrics.EditPool("prod").Jobs, 1)
		},
		"a scout that failed is sent again": func(r *rig) {
			r.pool().Background = []fleet.JobType{fleet.JobAssessment}
			l := r.hasUnjudged(137, fleet.EndDied)
			l.Lane, l.ReleasedFor = fleet.LaneDrift, fleet.StartScout
			same(r, "scouts", r.count("start scout"), 1)
		},
	})
}

func TestRefusalsForCapacity(t *testing.T) {
	refused := func(r *rig, times int, d time.Duration) {
		r.editKnown().CapacityRefusals, r.editKnown().RefusedAt = times, ago(d)
	}
	noCapacity := &fleet.Refusal{Reason: fleet.EndNoCapacity}
	edges(t, timeEdges{
		"the pause ends": {15 * time.Second, func(r *rig, d time.Duration) bool {
			refused(r, 3, d)
			return r.does("start", queued(1))
		}},
		"all subnets are offered again": {10*time.Minute + over, func(r *rig, d time.Duration) bool {
			refused(r, 1, d)
			return r.after(queued(1)).launch(0).Subnet == ""
		}},
		"the count begins again": {10*time.Minute + over, func(r *rig, d time.Duration) bool {
			refused(r, 1, d)
			r.fail[launch.Start] = noCapacity
			return r.after(queued(1)).known().CapacityRefusals == 1
		}},
		"why no longer expects another": {30 * time.Second, func(r *rig, d time.Duration) bool {
			refused(r, 1, d)
			return Waiting(r.settings, r.state, *r.watches(fleet.PhasePlanQueued, 0), now).Reason == fleet.WaitBooting
		}},
	})
	edges(t, countEdges{"a trial fails once every subnet has refused": {2, func(r *rig, n int) bool {
		refused(r, n, time.Second)
		r.fail[launch.Start] = noCapacity
		return r.after(controls(func(_ *rig, c *ledger.Controls) { c.AskForTrial("prod", now) })).known().Trial.Over()
	}}})
}

func TestWhatRefusedAgentsShowOfSeats(t *testing.T) {
	refusedAgent := func(r *rig) *ledger.Launch { return r.hasUnjudged(ticket.ExitUnregistered, fleet.EndUnregistered) }
	edges(t, timeEdges{
		"a late refusal shows nothing": {2*time.Minute + over, func(r *rig, d time.Duration) bool {
			r.state.Seats.Peak = 1
			r.has(ledger.StageBusy)
			refusedAgent(r).ExitedAt = ago(d)
			return r.after().state.Seats.Limit == 0
		}},
		"nor does a lone one, below the peak": {4*time.Minute + over, func(r *rig, d time.Duration) bool {
			r.state.Seats.RefusedAt = ago(d)
			r.has(ledger.StageBusy)
			refusedAgent(r)
			return r.after().state.Seats.Limit == 0
		}},
	})
	edges(t, countEdges{
		"one at a known limit is no failure, even as its pool's first": {2, func(r *rig, n int) bool {
			r.state.Seats.Limit = 2
			r.hasMany(n, ledger.StageBusy, func(l *ledger.Launch) { l.Pool = "staging" })
			refusedAgent(r)
			return r.after().known().Breaker.Failures == 0
		}},
		"enough agents disprove a limit": {8, func(r *rig, n int) bool {
			r.state.Seats.Limit = 5
			r.hasMany(n, ledger.StageBusy)
			return r.after().state.Seats.Limit == 0
		}},
		"a limit is probed only while more are wanted": {3, func(r *rig, n int) bool {
			r.state.Seats.Limit, r.state.Seats.At = 3, now
			r.has(ledger.StageBusy)
			return !r.after(queued(n)).after().state.Seats.ShortSince.IsZero()
		}},
		"a limit that has stood many probes rests longer": {20, func(_ *rig, n int) bool {
			allowed, _ := health.SeatsInferred(ledger.Seats{Limit: 3, At: ago(9 * time.Minute), Probes: n}, now)
			return allowed == 3
		}},
	})
	casesAtNow(t, map[string]func(*rig){
		"with no limit known, a pool's first is a failure": func(r *rig) {
			r.has(ledger.StageBusy).Pool = "staging"
			refusedAgent(r)
			same(r, "failures", r.after().known().Breaker.Failures, 1)
		},
		"agents that seem seated prove nothing while a refusal awaits its verdict": func(r *rig) {
			r.state.Seats.Limit = 1
			r.hasMany(4, ledger.StageBusy)
			refusedAgent(r).AgentGone = false
			same(r, "the limit", r.after().state.Seats.Limit, 1)
		},
		"those that were refused together are one probe, and why quotes them": func(r *rig) {
			r.state.Seats.Peak = 2
			r.hasMany(2, ledger.StageBusy)
			for range 2 {
				l := refusedAgent(r)
				l.ReleasedAt, l.ReportRead = ago(time.Second), false
			}
			same(r, "probes", r.after().state.Seats.Probes, 1)
			r.look(report(2, &ticket.Report{Agent: &ticket.AgentEnd{LastLines: []string{"no seat"}}}), queued(1))
			verdict := Waiting(r.settings, r.state, r.state.Runs[0], r.now)
			same(r, "why", verdict.Reason, fleet.WaitLicence)
			same(r, "quoted", strings.HasSuffix(verdict.Detail, "no seat"), true)
		},
	})
}

func TestWhatIdleAgentsShowOfConcurrency(t *testing.T) {
	// inferred has one agent idle out beside a queued job, while the others have waited so long.
	inferred := func(r *rig, running, idle int, waited time.Duration) bool {
		r.hasMany(running, ledger.StageBusy)
		for range idle - 1 {
			r.hasIdle(waited)
		}
		r.hasIdle(time.Minute)
		r.watches(fleet.PhasePlanQueued, time.Hour)
		return r.after(stopped(r.ids-1, ticket.ExitIdle)).state.Concurrency.Limit > 0
	}
	edges(t, timeEdges{"they have asked twice": {35 * time.Second, func(r *rig, d time.Duration) bool {
		return inferred(r, 2, 3, d)
	}}})
	edges(t, countEdges{
		"a few wait":          {3, func(r *rig, n int) bool { return inferred(r, 2, n, time.Minute) }},
		"half as many as run": {5, func(r *rig, n int) bool { return inferred(r, 10, n, time.Minute) }},
		"a job runs":          {1, func(r *rig, n int) bool { return inferred(r, n, 3, time.Minute) }},
		"enough running applies disprove a limit": {8, func(r *rig, n int) bool {
			r.state.Concurrency.Limit = 3
			r.hasMany(n, ledger.StageBusy, func(l *ledger.Launch) { l.Lane = fleet.LaneApply })
			r.has(ledger.StageBusy).Lane = fleet.LaneBackground
			return r.count("start", queued(6)) == 6
		}},
		"a burst beyond a known limit gets a window": {4, func(r *rig, n int) bool {
			r.state.Organization.RunCeiling = 3
			r.watches(fleet.PhasePlanNear, 0)
			r.watchesMany(n-1, fleet.PhasePlanQueued)
			return r.after().state.Lane("prod", fleet.LanePlan).Window == 4
		}},
	})
	casesAtNow(t, map[string]func(*rig){
		"a limit takes no task from a burst that is under way": func(r *rig) {
			r.state.Organization.RunCeiling = 1
			r.hasMany(3, ledger.StageStarting)
			r.hasMany(2, ledger.StageReleased)
			r.has(ledger.StageBusy)
			same(r, "window", r.after(queued(9)).state.Lane("prod", fleet.LanePlan).Window, 5)
		},
		"runs that are no longer seen take no place in the window": func(r *rig) {
			r.state.Organization.RunCeiling = 1
			for range 2 {
				r.watches(fleet.PhasePlanQueued, time.Hour).SeenAt = ago(2 * time.Minute)
			}
			r.watchesMany(3, fleet.PhasePlanQueued)
			r.expect(times(2, "start queued"))
		},
		"agents that lost to a limit do not widen the gap": func(r *rig) {
			r.editKnown().Turns.Gap = 600 * time.Millisecond
			inferred(r, 2, 3, time.Minute)
			same(r, "gap", r.known().Turns.Gap, 350*time.Millisecond)
			same(r, "lines", r.logged("leaves jobs queued"), 1)
		},
	})
}
