package explain

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/dayfly/dayfly/internal/decide"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
)

// WaitingJob is a job that is queued, with what `dayfly why` says of it.
type WaitingJob struct {
	Run string `json:"run"`
	ledger.Subject
	Pool     string           `json:"pool"`
	Lane     fleet.Lane       `json:"lane"`
	QueuedAt time.Time        `json:"queued_at"`
	Reason   fleet.WaitReason `json:"reason,omitempty"`
	Summary  string           `json:"summary,omitempty"`
	Advice   string           `json:"advice,omitempty"`
}

// WaitGroup is the jobs that wait for one reason, and have one remedy.
type WaitGroup struct {
	Reason fleet.WaitReason `json:"reason"`
	Count  int              `json:"count"`
	Oldest time.Time        `json:"oldest_queued_at"`
	Advice string           `json:"advice"`
	// Causes tells apart, for example, the caps of several pools. They are in the order of their texts,
	// which holds still from one read to the next.
	Causes []WaitCause `json:"causes"`
}

// WaitCause is one sentence on what holds jobs back, and those jobs, oldest first.
type WaitCause struct {
	Text string       `json:"text"`
	Jobs []WaitingJob `json:"jobs"`
}

// WaitingJobs lists every queued job, oldest first.
func (s Snapshot) WaitingJobs() (jobs []WaitingJob) {
	verdicts := decide.AllWaiting(s.Settings, s.State, s.Now)
	for _, run := range s.State.Runs {
		lane, queued := run.QueuedLane()
		if !queued || run.Pool == "" {
			continue
		}
		verdict := s.unlessSilent(verdicts[run.ID])
		job := WaitingJob{
			Run: run.ID, Subject: ledger.Subject{Workspace: run.Workspace, WorkspaceID: run.WorkspaceID},
			Pool: run.Pool, Lane: lane, QueuedAt: run.PhaseAt, Reason: verdict.Reason,
		}
		job.Summary, job.Advice = s.waits(verdict, itsJob(verdict, run.Phase))
		jobs = append(jobs, job)
	}
	for i := range s.State.Subjects.Watched {
		jobs = append(jobs, s.waitingOf(&s.State.Subjects.Watched[i])...)
	}
	slices.SortStableFunc(jobs, func(a, b WaitingJob) int { return a.QueuedAt.Compare(b.QueuedAt) })
	return jobs
}

// cause is the part of the summary that holds for other jobs too.
func (j WaitingJob) cause() string {
	_, cause, _ := strings.Cut(j.Summary, " because ")
	if cause == "" {
		return j.Summary
	}
	return strings.ToUpper(cause[:1]) + cause[1:]
}

// GroupWaits takes jobs oldest first. It gives the most severe group first, and among equals the oldest.
func GroupWaits(jobs []WaitingJob) []WaitGroup {
	groups := []WaitGroup{}
	for _, job := range jobs {
		fits := func(g WaitGroup) bool { return g.Reason == job.Reason && g.Advice == job.Advice }
		i := slices.IndexFunc(groups, fits)
		if i < 0 {
			i = len(groups)
			groups = append(groups, WaitGroup{Reason: job.Reason, Oldest: job.QueuedAt, Advice: job.Advice})
		}
		groups[i].add(job)
	}
	slices.SortStableFunc(groups, func(a, b WaitGroup) int { return cmp.Compare(b.severity(), a.severity()) })
	return groups
}

func (g *WaitGroup) add(job WaitingJob) {
	g.Count++
	text := job.cause()
	i, found := slices.BinarySearchFunc(g.Causes, text, func(c WaitCause, text string) int {
		return cmp.Compare(c.Text, text)
	})
	if !found {
		g.Causes = slices.Insert(g.Causes, i, WaitCause{Text: text})
	}
	g.Causes[i].Jobs = append(g.Causes[i].Jobs, job)
}

// Title is the reason in words.
func (g WaitGroup) Title() string { return cmp.Or(Words(g.Reason), "just seen") }

// Broken reports whether the jobs wait because something fails.
func (g WaitGroup) Broken() bool { return g.Reason.OfFailure() || g.Reason == ReasonNotLooking }

// Held reports whether the jobs have no task on its way.
func (g WaitGroup) Held() bool { return g.Reason != "" && !g.Reason.TaskOnItsWay() }

func (g WaitGroup) severity() int {
	switch {
	case g.Broken():
		return 2
	case g.Held():
		return 1
	default:
		return 0
	}
}
