package ui

import (
	"cmp"
	"time"

	"github.com/dayfly/dayfly/internal/explain"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
)

// phaseKind is what a task is doing. The values are classes in the style sheet.
type phaseKind string

const (
	phaseWait   phaseKind = "wait" // its job is queued, which may begin before the task does
	phaseBoot   phaseKind = "boot"
	phaseParked phaseKind = "parked"
	phaseIdle   phaseKind = "idle" // its agent starts, waits for a job, or lingers after one
	phaseJob    phaseKind = "job"
	phaseFailed phaseKind = "failed" // the phase in which it failed
)

type phase struct {
	kind     phaseKind
	from, to time.Time
}

// bar is a part of a track. Its measures are percentages of the track's width.
type bar struct {
	Kind     phaseKind
	X, Width float64
	Title    string
}

// task is as much of a launch as the timeline needs.
type task struct {
	Launch fleet.LaunchID
	// Job is what `dayfly jobs` says of its job. Without one, only the pool, and the lane as the type, hold.
	Job          explain.Job
	Name         string
	HadJob       bool
	Failure      fleet.EndReason
	Began, Ended time.Time
	Boot         time.Duration
	Parked       time.Duration

	booted, over bool
	phases       []phase
}

// newTask divides a launch's life, up to now if it is not over. The times come from three clocks, and any may be
// missing, so each is held between its neighbours.
func newTask(launch ledger.Launch, now time.Time) task {
	t := task{
		Launch: launch.ID, Job: explain.JobOf(launch, now), HadJob: !launch.BusyAt.IsZero(),
		Failure: launch.JobFailure(), Began: launch.RequestedAt, booted: !launch.BootedAt.IsZero(), over: launch.Over(),
	}
	t.Name = cmp.Or(t.Job.Name(), t.Job.Run, joblessName(launch))
	if launch.BusyAt.IsZero() && launch.Over() && !launch.Outcome.Clean() {
		t.Failure = launch.Outcome
	}
	t.Ended = fleet.Later(t.Began, cmp.Or(launch.ExitedAt, launch.EndedAt, now))
	working := cmp.Or(launch.Job.StartedAt, launch.BusyAt)
	if launch.Fills() || launch.Reason == fleet.StartAdopted {
		working = cmp.Or(working, launch.BootedAt)
	}
	at := t.Began
	until := func(kind phaseKind, end time.Time) time.Duration {
		from := at
		if at = fleet.Later(at, end); end.IsZero() || at.After(t.Ended) {
			at = t.Ended
		}
		if at.After(from) {
			t.phases = append(t.phases, phase{kind, from, at})
		}
		return at.Sub(from)
	}
	t.Boot = until(phaseBoot, cmp.Or(launch.BootedAt, launch.RegisteredAt, working))
	t.Parked = until(phaseParked, cmp.Or(launch.ReleasedAt, working))
	until(phaseIdle, working)
	until(phaseJob, t.Job.EndedAt)
	if t.Failure != "" {
		if len(t.phases) == 0 { // ECS refused it at once
			t.phases = []phase{{from: t.Began, to: t.Ended}}
		}
		t.phases[len(t.phases)-1].kind = phaseFailed
	}
	until(phaseIdle, t.Ended)
	return t
}

// wait is when the task's job was queued, if that is known.
func (t task) wait() (_ phase, known bool) {
	return phase{phaseWait, t.Job.QueuedAt, t.Job.StartedAt}, t.Job.Wait != nil
}

// first is where the task's row begins.
func (t task) first() time.Time {
	if wait, known := t.wait(); known && wait.from.Before(t.Began) {
		return wait.from
	}
	return t.Began
}

func joblessName(launch ledger.Launch) string {
	switch {
	case launch.Fills():
		return "(provider cache)"
	case !launch.BusyAt.IsZero() || launch.Reason == fleet.StartAdopted:
		return "(unknown job)"
	case launch.Over():
		return "(no job)"
	default:
		return "(no job yet)"
	}
}

// bars places the phases that fall into a window.
func (t task) bars(w window) (bars []bar) {
	const thinnest = 0.2 // still visible
	phases := t.phases
	if wait, known := t.wait(); known {
		phases = append([]phase{wait}, phases...)
	}
	for _, phase := range phases {
		if w.touches(phase.from, phase.to) {
			x := min(w.place(phase.from), 100-thinnest)
			title := string(phase.kind) + " " + explain.Span(phase.to.Sub(phase.from))
			bars = append(bars, bar{phase.kind, x, max(w.place(phase.to)-x, thinnest), title})
		}
	}
	return bars
}
