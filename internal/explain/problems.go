package explain

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/dayfly/dayfly/internal/decide"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
)

const (
	// silentAfter is longer than TFE's rate limit lasts, and than the gap between a quiet deployment's ticks.
	silentAfter = 3 * time.Minute
	// newsLife is how long a failed call or a refused webhook is shown.
	newsLife = time.Hour
)

// Problem is something that needs an operator's attention.
type Problem struct {
	Reason fleet.WaitReason `json:"reason"`
	Pool   string           `json:"pool,omitempty"`
	Text   string           `json:"text"`
	Detail string           `json:"detail,omitempty"` // a service's or an agent's own words, perhaps several lines
	Advice string           `json:"advice"`
	// Workspace is set if the problem is one workspace's. Mild is true if it has cost no job and holds none up.
	Workspace string `json:"workspace,omitempty"`
	Mild      bool   `json:"mild,omitempty"`
}

// severity puts what stops jobs now before what killed one, and that before a warning.
func (p Problem) severity() int {
	switch {
	case p.Reason == ReasonNotLooking:
		return 4
	case p.Reason.OfFailure():
		return 3
	case p.Mild:
		return 0
	case p.Reason == ReasonLowMemory:
		return 1
	default:
		return 2
	}
}

func (p Problem) String() string { return p.Text + " " + p.Advice }

func (s Site) problem(reason fleet.WaitReason, pool, format string, args ...any) Problem {
	advice := s.Remedy(reason, Subject{Pool: pool}).Advice
	mild := reason == ReasonPoolRenamed || reason == ReasonWebhookRefused || reason == fleet.WaitLedgerFull
	return Problem{Reason: reason, Pool: pool, Text: fmt.Sprintf(format, args...), Advice: advice, Mild: mild}
}

// Silent reports whether the dispatcher has stopped reading TFE's runs.
func (s Snapshot) Silent() bool { return s.Now.Sub(s.State.Health.SweepAt) > silentAfter }

// Silence says for how long, in a sentence with no full stop.
func (s Snapshot) Silence() string {
	if s.State.Health.SweepAt.IsZero() {
		return "The dispatcher has never read TFE's runs"
	}
	return "The dispatcher has not read TFE's runs for " + Span(s.Now.Sub(s.State.Health.SweepAt))
}

// Problems lists what the ledger and the settings show to be wrong, apart from failed launches.
func (s Snapshot) Problems() (problems []Problem) {
	health := s.State.Health
	if s.Silent() {
		problems = append(problems, s.problem(ReasonNotLooking, "", "%s, so this may be out of date.", s.Silence()))
	}
	problems = append(problems, s.InvalidSettings()...)
	for _, pool := range s.Settings.Pools {
		switch known := s.State.Pool(pool.Name); {
		case known.Missing:
			problems = append(problems, s.problem(ReasonPoolMissing, pool.Name, "TFE shows no pool %q.", pool.Name))
		case known.Renamed != "":
			const text = "Pool %q is now %q in TFE."
			problems = append(problems, s.problem(ReasonPoolRenamed, pool.Name, text, pool.Name, known.Renamed))
		}
		problems = append(problems, s.fallbackProblems(pool.Name)...)
	}
	if s.Now.Sub(health.RefusedAt) < newsLife {
		const text = "A webhook was refused for its signature %s."
		problems = append(problems, s.problem(ReasonWebhookRefused, "", text, Ago(health.RefusedAt, s.Now)))
	}
	if s.Now.Sub(health.ShedAt) < newsLife {
		const text = "Dayfly had no room to track some runs %s. They are served, but history may lack their ids."
		problems = append(problems, s.problem(fleet.WaitLedgerFull, "", text, Ago(health.ShedAt, s.Now)))
	}
	for _, task := range s.Stuck {
		problems = append(problems, s.stuckProblem(task))
	}
	return append(problems, s.SubjectProblems()...)
}

// InvalidSettings has a problem for each pool whose settings were refused.
func (s Site) InvalidSettings() (problems []Problem) {
	for _, invalid := range s.Settings.Invalid {
		text := fmt.Sprintf("Pool %q has invalid settings, and keeps its last good ones", invalid.Name)
		switch {
		case invalid.Name == everyPool:
			text = "The pool settings cannot be read"
		case s.SetAside(invalid.Name):
			text = fmt.Sprintf("Pool %q has invalid settings, and is set aside", invalid.Name)
		}
		problems = append(problems, s.problem(ReasonInvalidSettings, invalid.Name, "%s: %s.", text, invalid.Problem))
	}
	return problems
}

// FailedLaunches is the problem of a pool whose latest launches failed, if they did.
func (s Snapshot) FailedLaunches(pool string) (Problem, bool) {
	breaker := s.State.Pool(pool).Breaker
	remedy := s.Remedy(breaker.Reason.AsWait(), s.SubjectOf(pool))
	starts := Count(breaker.Failures, "failed start")
	return Problem{
		Reason: breaker.Reason.AsWait(),
		Pool:   pool,
		Text:   fmt.Sprintf("Pool %s had %s in a row: %s.", pool, starts, remedy.Cause),
		Detail: breaker.Message,
		Advice: remedy.Advice,
	}, breaker.Failures > 0
}

// SubjectOf names the pool's last failed launch only if it got far enough to have a log.
func (s Snapshot) SubjectOf(pool string) Subject {
	switch breaker := s.State.Pool(pool).Breaker; breaker.Reason {
	case fleet.EndUnregistered, fleet.EndNoJob, fleet.EndTicketUnreadable, fleet.EndDied, fleet.EndOutOfMemory:
		return Subject{Pool: pool, Failed: breaker.Launch}
	default:
		return Subject{Pool: pool}
	}
}

// StuckTask holds a place in its pool, and seems to do nothing.
type StuckTask struct {
	Launch fleet.LaunchID   `json:"launch"`
	Task   string           `json:"task"`
	Pool   string           `json:"pool"`
	Run    string           `json:"run,omitempty"`
	Sign   decide.StuckSign `json:"sign"`
	Since  time.Time        `json:"since"`
	// Stop is the shell command that ends it, or "" if none is known.
	Stop string `json:"stop_command,omitempty"`
}

var stuckSigns = map[decide.StuckSign]string{
	decide.StuckBooting:      "it has not booted",
	decide.StuckUnregistered: "TFE has not listed its agent",
	decide.StuckIdle:         "its idle agent has not left when asked",
	decide.StuckAfterJob:     "TFE says that its job is over",
	decide.StuckUnknownJob:   "it is busy with a job that no run is known to own",
}

func (s Snapshot) stuckProblem(t StuckTask) Problem {
	const text = "Task %s holds a place in pool %s, and may be hung: %s (for %s)."
	sign := cmp.Or(stuckSigns[t.Sign], Words(t.Sign))
	return Problem{
		Reason: ReasonStuck,
		Pool:   t.Pool,
		Text:   fmt.Sprintf(text, t.Launch, t.Pool, sign, Span(s.Now.Sub(t.Since))),
		Advice: s.Remedy(ReasonStuck, Subject{stop: t.Stop}).Advice,
	}
}

// MemoryWarning is a workspace whose job used more than ledger.MemoryWarningPercent of its pool's memory.
type MemoryWarning struct {
	Pool      string    `json:"pool"`
	Workspace string    `json:"workspace"`
	Run       string    `json:"run,omitempty"`
	PeakMiB   int       `json:"peak_memory_mib,omitempty"`
	MemoryMiB int       `json:"memory_mib"` // the pool's, as it is now
	Killed    bool      `json:"killed"`
	At        time.Time `json:"at"`
}

// MemoryWarnings gives the worst job of each workspace among launches that are short of memory in their pool as it
// is now. Kills come first, and then those nearest the limit.
func (s Site) MemoryWarnings(launches []ledger.Launch) []MemoryWarning {
	warnings, index := []MemoryWarning{}, map[[2]string]int{}
	for _, launch := range launches {
		pool, served := s.Settings.Pool(launch.Pool)
		if !served || !launch.ShortOfMemory(pool.Memory) {
			continue
		}
		job := JobOf(launch, launch.EndedAt)
		warning := MemoryWarning{
			Pool: pool.Name, Workspace: job.Workspace, Run: job.Run, MemoryMiB: pool.Memory,
			Killed: job.Outcome == fleet.EndOutOfMemory, At: launch.EndedAt,
		}
		if launch.Measured() {
			warning.PeakMiB = launch.Report.PeakMemoryMiB
		}
		key := [2]string{pool.Name, job.Workspace}
		switch i, seen := index[key]; {
		case !seen:
			index[key], warnings = len(warnings), append(warnings, warning)
		case !warnings[i].Killed && (warning.Killed || warning.PeakMiB > warnings[i].PeakMiB):
			warnings[i] = warning
		}
	}
	slices.SortStableFunc(warnings, func(a, b MemoryWarning) int { return cmp.Compare(b.percent(), a.percent()) })
	return warnings
}

// percent is the part of the pool's memory that the job needed. One that was killed needed more than all.
func (w MemoryWarning) percent() int {
	if w.Killed {
		return math.MaxInt
	}
	return w.PeakMiB * 100 / max(w.MemoryMiB, 1)
}

// LowMemory words a warning.
func (s Site) LowMemory(w MemoryWarning) Problem {
	used := fmt.Sprintf("used %d MiB, %d%% of", w.PeakMiB, w.percent())
	if w.Killed {
		used = "was killed for lack of memory, and needs more than"
	}
	const text = "A job of workspace %s %s the %d MiB of pool %s."
	problem := s.problem(ReasonLowMemory, w.Pool, text, cmp.Or(w.Workspace, "(unknown)"), used, w.MemoryMiB, w.Pool)
	problem.Workspace, problem.Mild = w.Workspace, !w.Killed
	return problem
}
