package tfesim

import (
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
)

// Job is the truth about one job.
type Job struct {
	Run       string // or an id of its own, for a job that belongs to no run
	Workspace string // its name
	Pool      string
	Type      fleet.JobType
	Status    string // queued, running, finished, errored or canceled
	Duration  time.Duration
	// Held is how long its run waited for the run task just before.
	Held                       time.Duration
	QueuedAt, TakenAt, EndedAt time.Time
	AgentID, Agent             string
	Output                     string
}

// Wait is the delay that the way of running agents has cost this job.
func (j Job) Wait() time.Duration { return j.Held + j.TakenAt.Sub(j.QueuedAt) }

type job struct {
	Job
	run  *run
	pool *pool
}

// QueueJob queues a job that no list shows, such as an assessment.
func (s *Server) QueueJob(poolID string, kind fleet.JobType, duration time.Duration) {
	s.mu.Lock()
	defer s.unlock()
	s.queueJob(s.pool(poolID), nil, kind, duration)
}

func (s *Server) queueJob(p *pool, r *run, kind fleet.JobType, duration time.Duration) *job {
	j := &job{Job: Job{Type: kind, Status: "queued", Duration: duration, QueuedAt: s.clock.Now()}, run: r, pool: p}
	if r == nil {
		j.Run = s.newID("job")
	} else {
		j.Run, j.Workspace, j.Held, r.held = r.id, r.workspace.Name, r.held, 0
	}
	if p == nil {
		s.runRemotely(j)
		return j
	}
	j.Pool, p.queue = p.name, append(p.queue, j)
	s.emit(Event{Kind: JobQueued, Run: j.Run, Job: j.Job})
	return j
}

// runRemotely plays HashiCorp's own workers.
func (s *Server) runRemotely(j *job) {
	s.after(time.Second, func() {
		if j.EndedAt.IsZero() {
			s.startJob(j)
			s.after(j.Duration, func() { s.endJob(j, true) })
		}
	})
}

func (j *job) countsAsRun() bool {
	return j.pool != nil && (j.Type == fleet.JobPlan || j.Type == fleet.JobApply)
}

func (s *Server) startJob(j *job) {
	j.Status, j.TakenAt = "running", s.clock.Now()
	if j.countsAsRun() {
		s.running++
	}
	if j.pool != nil {
		j.pool.queue = without(j.pool.queue, j)
		s.emit(Event{Kind: JobTaken, Run: j.Run, Job: j.Job, AgentID: j.AgentID, Agent: j.Agent})
	}
	if j.run != nil {
		s.jobTaken(j.run, j)
	}
}

// endJob does nothing to a job that was canceled meanwhile.
func (s *Server) endJob(j *job, succeeded bool) {
	if !j.EndedAt.IsZero() {
		return
	}
	status := "finished"
	if !succeeded {
		status = "errored"
	}
	s.closeJob(j, status)
	if j.run != nil {
		s.jobDone(j.run, j, succeeded)
	}
}

func (s *Server) closeJob(j *job, status string) {
	if j.Status == "running" && j.countsAsRun() {
		s.running--
	}
	j.Status, j.EndedAt = status, s.clock.Now()
	if j.pool != nil {
		j.pool.queue = without(j.pool.queue, j)
		s.emit(Event{Kind: JobEnded, Run: j.Run, Job: j.Job, AgentID: j.AgentID, Agent: j.Agent})
	}
}
