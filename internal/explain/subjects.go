package explain

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dayfly/dayfly/internal/decide"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
)

// This file words what uses the pools besides runs: stacks, module tests, VCS providers and queries.

// rightToSee is the permission that shows a kind of subject and its jobs, as TFE's pages name it.
var rightToSee = map[fleet.SubjectKind]string{
	fleet.SubjectStack:     "View all projects",
	fleet.SubjectModule:    "Manage modules",
	fleet.SubjectVCS:       "Manage VCS settings",
	fleet.SubjectWorkspace: "View all workspaces",
}

// SubjectProblems lists what the token cannot see, and what the pools' settings leave unserved.
func (s Snapshot) SubjectProblems() (problems []Problem) {
	subjects := &s.State.Subjects
	for _, kind := range fleet.SubjectKinds() {
		unseen := Problem{Reason: ReasonJobsUnseen, Mild: true}
		unseen.Advice = fmt.Sprintf("If any uses a pool, give the API token's team %q.", rightToSee[kind])
		unread := slices.IndexFunc(subjects.Watched, func(w ledger.WatchedSubject) bool {
			return w.Kind == kind && w.Unread
		})
		switch {
		case subjects.Scan(kind).Refused && kind == fleet.SubjectVCS:
			unseen.Text = "TFE shows the API token no list of VCS providers, so a private one is served only " +
				"while a run of the same pool waits for it."
			unseen.Advice = fmt.Sprintf("If one uses a pool, list `ingress` in that pool's `background`, with the "+
				"other types that it needs. %q should show the list, but also lets the token replace providers.",
				rightToSee[kind])
		case subjects.Scan(kind).Refused:
			const text = "TFE shows the API token no list of %ss, so their jobs, if it has any, may not be served."
			unseen.Text = fmt.Sprintf(text, kind.Noun())
		case unread >= 0:
			const text = "The jobs of %s could not be read, so they wait for a scout."
			subject := subjects.Watched[unread]
			unseen.Pool, unseen.Text = subject.Pool, fmt.Sprintf(text, subject.Subject)
			unseen.Advice = fmt.Sprintf("If this lasts, give the API token's team %q.", rightToSee[kind])
		default:
			continue
		}
		problems = append(problems, unseen)
	}
	for _, pool := range s.Settings.Pools {
		served := subjects.Serving(pool).Background
		for _, kind := range subjects.KindsOf(pool.Name) {
			left := slices.DeleteFunc(kind.Jobs(), func(job fleet.JobType) bool { return slices.Contains(served, job) })
			if len(left) > 0 {
				const text = "A %s uses pool %s, whose settings leave out %v."
				problem := s.problem(fleet.WaitTypeNotTaken, pool.Name, text, kind.Noun(), pool.Name, left)
				problems = append(problems, problem)
			}
		}
	}
	return problems
}

// waitingOf lists a subject's queued jobs.
func (s Snapshot) waitingOf(subject *ledger.WatchedSubject) (jobs []WaitingJob) {
	for _, job := range subject.In(fleet.StateQueued) {
		verdict := s.unlessSilent(decide.Verdict{Reason: subject.Waiting, Pool: subject.Pool, Lane: job.Type.Lane()})
		waiting := WaitingJob{
			Run: job.ID, Subject: subject.Taken(job).Subject(), Pool: subject.Pool, Lane: verdict.Lane,
			QueuedAt: job.QueuedAt, Reason: verdict.Reason,
		}
		waiting.Summary, waiting.Advice = s.waits(verdict, "Its "+job.Type.Noun())
		jobs = append(jobs, waiting)
	}
	return jobs
}

// pressing orders the states of a subject's jobs, by which one a person who asks is likely to mean.
var pressing = []fleet.JobState{
	fleet.StateQueued, fleet.StateUnclear, fleet.StateRunning, fleet.StateResting, fleet.StateOver,
}

// SubjectAnswer says why a subject's job is where it is. With no id, it answers for the most pressing one.
func (s Snapshot) SubjectAnswer(subject *ledger.WatchedSubject, id string) Answer {
	jobs := slices.SortedStableFunc(slices.Values(subject.Jobs), func(a, b ledger.WatchedJob) int {
		return cmp.Compare(slices.Index(pressing, a.State), slices.Index(pressing, b.State))
	})
	var job ledger.WatchedJob
	if i := slices.IndexFunc(jobs, func(job ledger.WatchedJob) bool { return id == "" || job.ID == id }); i >= 0 {
		job = jobs[i]
	}
	answer := PastAnswer(subject.Taken(job), s.Now)
	answer.Pool, answer.Status = subject.Pool, string(job.State)
	switch noun := job.Type.Noun(); job.State {
	case fleet.StateQueued:
		waiting := s.waitingOf(subject)
		own := waiting[slices.IndexFunc(waiting, func(w WaitingJob) bool { return w.Run == job.ID })]
		answer.Reason, answer.QueuedAt = own.Reason, job.QueuedAt
		answer.Summary, answer.Advice = own.Summary, own.Advice
	case fleet.StateUnclear:
		answer.Reason, answer.Status = fleet.WaitInTFE, "pending"
		answer.Summary = "TFE does not show its " + noun + " as queued. Dayfly sends scouts in case it is."
	case fleet.StateRunning:
		answer.Reason, answer.Summary = fleet.WaitRunning, "An agent is running its "+noun+"."
	case fleet.StateResting:
		answer.Reason, answer.Status = fleet.WaitPerson, "waiting"
		answer.Summary, answer.Advice = "Its "+noun+" waits for a person or another step.", "Look at it in TFE."
	case fleet.StateOver:
	default:
		answer.Summary = "It had no open job when Dayfly last read it."
		answer.Advice = "A new one shows within a minute or so. " + s.Command("jobs") + " lists the past ones."
	}
	return answer
}
