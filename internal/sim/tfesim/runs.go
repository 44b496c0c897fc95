package tfesim

import (
	"slices"
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
)

// confirmDelay lies between a confirmation and the pre_apply stage.
const confirmDelay = 2 * time.Second

// Outcome is how a run's plan turns out.
type Outcome string

// The outcomes. The zero value is Changes.
const (
	Changes   Outcome = "changes"
	NoChanges Outcome = "no_changes"
	Errored   Outcome = "errored"
	Discarded Outcome = "discarded" // has changes, which a person turns down
)

// RunSpec is a run's whole future, which no API shows.
type RunSpec struct {
	WorkspaceID string
	Speculative bool
	AutoApply   bool
	Outcome     Outcome

	Fetch, Plan, Checks, Apply time.Duration
	// Approval is how long a person takes. With 0 the run waits for Confirm.
	Approval time.Duration
	// Policy, if set, is how long a policy job takes on one of the pool's agents, during the checks.
	Policy time.Duration

	// Disguise is a status to show in place of plan_queued and apply_queued, with the jobs' own statuses hidden too.
	Disguise string
	// Files, if any, make the stand-in agent run real Terraform on them. Command makes it run a shell command.
	Files   map[string]string
	Command string
}

type stamp struct {
	status string
	at     time.Time
}

type run struct {
	RunSpec
	id          string
	workspace   *workspace
	status      string
	createdAt   time.Time
	stamps      []stamp
	hasChanges  bool
	confirmable bool
	final       bool
	moving      int // timers and run tasks that it waits for
	plan, apply *job
	policy      *job
	held        time.Duration // by the latest run task
	artifacts   []byte        // the plan's working files, for the apply
}

// CreateRun queues a run and returns its id.
func (s *Server) CreateRun(spec RunSpec) string {
	s.mu.Lock()
	defer s.unlock()
	w := s.byID[spec.WorkspaceID]
	r := &run{RunSpec: spec, id: s.newID("run"), workspace: w, createdAt: s.clock.Now()}
	s.runs[r.id], s.live = r, append(s.live, r)
	s.setStatus(r, "pending")
	s.notify(r, "run:created")
	if !r.Speculative {
		w.line = append(w.line, r)
	}
	if r.Speculative || len(w.line) == 1 {
		s.begin(r)
	}
	return r.id
}

// Confirm approves a run that waits for a person, and reports whether it did.
func (s *Server) Confirm(id string) bool {
	s.mu.Lock()
	defer s.unlock()
	r := s.runs[id]
	if r == nil || !r.confirmable {
		return false
	}
	s.confirm(r)
	return true
}

// Cancel ends a run wherever it is. An agent that holds its job finds out by itself.
func (s *Server) Cancel(id string) {
	s.mu.Lock()
	defer s.unlock()
	r := s.runs[id]
	if r == nil || r.final {
		return
	}
	for _, j := range []*job{r.plan, r.policy, r.apply} {
		if j != nil && j.EndedAt.IsZero() {
			s.closeJob(j, "canceled")
		}
	}
	s.finish(r, "canceled")
}

// Force puts a run in any status, where it stays.
func (s *Server) Force(id, status string) {
	s.mu.Lock()
	defer s.unlock()
	s.runs[id].confirmable = false
	s.setStatus(s.runs[id], status)
}

// RunFacts is the truth about a run.
type RunFacts struct {
	Status      string
	Plan, Apply Job // zero if never queued
}

// Run reads the truth, with no rate limit.
func (s *Server) Run(id string) RunFacts {
	s.mu.Lock()
	defer s.unlock()
	r := s.runs[id]
	facts := RunFacts{Status: r.status}
	if r.plan != nil {
		facts.Plan = r.plan.Job
	}
	if r.apply != nil {
		facts.Apply = r.apply.Job
	}
	return facts
}

func (s *Server) setStatus(r *run, status string) {
	r.status, r.stamps = status, append(r.stamps, stamp{status, s.clock.Now()})
	s.emit(Event{Kind: RunChanged, Run: r.id, Detail: status})
}

// stay keeps the run in a status for a while and then moves on, unless something else has moved it.
func (s *Server) stay(r *run, status string, d time.Duration, next func()) {
	s.setStatus(r, status)
	r.moving++
	s.after(d, func() {
		if r.moving--; r.status == status {
			next()
		}
	})
}

func (s *Server) begin(r *run) {
	s.stay(r, "fetching", r.Fetch, func() {
		s.runTask(r, "pre_plan", func() { r.plan = s.queueStage(r, fleet.JobPlan, r.Plan) })
	})
}

func (s *Server) queueStage(r *run, kind fleet.JobType, duration time.Duration) *job {
	status := string(kind) + "_queued"
	if r.Disguise != "" {
		status = r.Disguise
	}
	s.setStatus(r, status)
	return s.queueJob(s.poolOf(r.workspace), r, kind, duration)
}

// jobTaken and jobDone move a run on as its jobs go.
func (s *Server) jobTaken(r *run, j *job) {
	if j.Type != fleet.JobPolicy {
		status := string(j.Type) + "ing"
		if j.Type == fleet.JobPlan {
			status = "planning"
		}
		s.setStatus(r, status)
		s.notify(r, "run:"+status)
	}
}

func (s *Server) jobDone(r *run, j *job, succeeded bool) {
	w, took := r.workspace, j.EndedAt.Sub(j.TakenAt)
	switch {
	case !succeeded || j.Type == fleet.JobPlan && r.Outcome == Errored:
		j.Status = "errored"
		s.finish(r, "errored")
	case j.Type == fleet.JobApply:
		w.applies = withLatest(w.applies, took)
		s.finish(r, "applied")
	case j.Type == fleet.JobPolicy:
		s.checked(r, "policy_checked")
	default:
		w.plans, r.hasChanges = withLatest(w.plans, took), r.Outcome != NoChanges
		s.stay(r, "cost_estimating", r.Checks, func() {
			if r.Policy == 0 {
				s.checked(r, "cost_estimated")
				return
			}
			s.setStatus(r, "policy_checking")
			r.policy = s.queueJob(s.poolOf(w), r, fleet.JobPolicy, r.Policy)
		})
	}
}

func (s *Server) checked(r *run, status string) {
	switch {
	case r.Speculative || !r.hasChanges:
		s.finish(r, "planned_and_finished")
	case r.AutoApply && r.Approval == 0:
		s.confirm(r)
	case r.Approval == 0:
		r.confirmable = true
		s.setStatus(r, status)
		s.notify(r, "run:needs_attention")
	default:
		r.confirmable = true
		s.stay(r, status, r.Approval, func() {
			if r.Outcome == Discarded {
				s.finish(r, "discarded")
			} else {
				s.confirm(r)
			}
		})
		s.notify(r, "run:needs_attention")
	}
}

func (s *Server) confirm(r *run) {
	r.confirmable = false
	s.stay(r, "confirmed", confirmDelay, func() {
		s.runTask(r, "pre_apply", func() { r.apply = s.queueStage(r, fleet.JobApply, r.Apply) })
	})
}

func (s *Server) finish(r *run, status string) {
	r.final, r.confirmable, r.artifacts = true, false, nil
	s.setStatus(r, status)
	s.live = without(s.live, r)
	switch status {
	case "errored", "canceled":
		s.notify(r, "run:errored")
	case "applied", "planned_and_finished":
		s.notify(r, "run:completed")
	}
	if s.options.Forget > 0 {
		s.after(s.options.Forget, func() { delete(s.runs, r.id) })
	}
	w := r.workspace
	wasCurrent := slices.Index(w.line, r) == 0
	if w.line = without(w.line, r); wasCurrent && len(w.line) > 0 {
		s.begin(w.line[0])
	}
}
