package ledger

import (
	"cmp"
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ticket"
)

// Launch is one task's life. It stays in the ledger until nothing is left of it, then moves to history.
type Launch struct {
	ID     fleet.LaunchID    `json:"id"`
	Pool   string            `json:"pool"`
	Stage  Stage             `json:"stage"`
	Lane   fleet.Lane        `json:"lane"` // final once released; empty for a task that was adopted or fills the cache
	Reason fleet.StartReason `json:"reason"`
	Spec   fleet.TaskSpec    `json:"spec"`
	Subnet string            `json:"subnet,omitempty"` // empty for all of the spec's
	// Fallback is why the task is not the MicroVM that its job would have had.
	Fallback fleet.EndReason `json:"fallback,omitempty"`
	// Fill is the provider version that the task stores, in place of running an agent.
	Fill ticket.ProviderVersion `json:"fill,omitzero"`

	Task     string `json:"task,omitempty"` // empty until RunTask has answered
	Attempts int    `json:"attempts,omitempty"`

	// A release or a dismissal is written to the ledger first. Ticket is what the ticket was then seen to say.
	ReleasedFor  fleet.StartReason `json:"released_for,omitempty"`
	DismissedFor fleet.EndReason   `json:"dismissed_for,omitempty"`
	Ticket       ticket.Order      `json:"ticket,omitempty"`
	IdleSeconds  int               `json:"idle_seconds,omitempty"`
	Turn         Turn              `json:"turn,omitzero"`
	AgentID      string            `json:"agent_id,omitempty"`
	// Tokens holds the ids of the agent tokens that have yet to be deleted. Replace it; never change it in place.
	Tokens []string `json:"tokens,omitempty"`
	// OpenMints counts the requests for a token whose answers are not known. Each may have made one.
	OpenMints int `json:"open_mints,omitempty"`

	// Times by our clock, at which we decided or learnt something.
	RequestedAt  time.Time `json:"requested_at"`
	ReplayedAt   time.Time `json:"replayed_at,omitzero"` // a repeated RunTask gave the task
	ReleasedAt   time.Time `json:"released_at,omitzero"`
	DismissedAt  time.Time `json:"dismissed_at,omitzero"`
	RegisteredAt time.Time `json:"registered_at,omitzero"`
	BusyAt       time.Time `json:"busy_at,omitzero"`
	EndedAt      time.Time `json:"ended_at,omitzero"` // we learnt that the runner is over
	MissingSince time.Time `json:"missing_since,omitzero"`
	// Only for a released task that does not boot: when its ticket was deleted, and when ECS last showed it booting.
	AbandonedAt    time.Time `json:"abandoned_at,omitzero"`
	StillBootingAt time.Time `json:"still_booting_at,omitzero"`
	RetryAt        time.Time `json:"retry_at,omitzero"` // no action is taken on the launch before this

	// Times by ECS's account or, where ECS gives none, when we saw the change.
	PullAt    time.Time `json:"pull_at,omitzero"`
	PulledAt  time.Time `json:"pulled_at,omitzero"`
	BootedAt  time.Time `json:"booted_at,omitzero"`
	ExitedAt  time.Time `json:"exited_at,omitzero"` // the runner ended
	StoppedAt time.Time `json:"stopped_at,omitzero"`

	Job     TakenJob        `json:"job,omitzero"`
	TaskEnd TaskEnd         `json:"task_end,omitzero"`
	Outcome fleet.EndReason `json:"outcome,omitempty"`
	Message string          `json:"message,omitempty"` // the service's own words on a failure
	// Overdue is the failure that was counted for a released task that has neither registered nor ended.
	Overdue fleet.EndReason `json:"overdue,omitempty"`
	// InOtherPool is true if TFE has shown its agent in another pool, which was counted as a failure.
	InOtherPool bool `json:"in_other_pool,omitempty"`
	// Unjudged is true while the outcome waits for TFE's word, and the breaker has not been told of it.
	Unjudged bool `json:"unjudged,omitempty"`
	// Report is the runner's last word, which a job can forge. It is nil if there was none. Never change it.
	Report     *ticket.Report `json:"report,omitempty"`
	ReportRead bool           `json:"report_read,omitempty"`
	// ReportRetryAt is when to read the task's log again, after a read that failed or came too soon.
	ReportRetryAt time.Time `json:"report_retry_at,omitzero"`

	// These are true once there is nothing left to delete: it has been deleted, or there never was one.
	TicketGone bool `json:"ticket_gone,omitempty"`
	AgentGone  bool `json:"agent_gone,omitempty"`
}

// TaskEnd is ECS's account of how a launch ended.
type TaskEnd struct {
	Exited bool `json:"exited,omitempty"` // the runner gave an exit code
	Code   int  `json:"code,omitempty"`
	// Failure is set if ECS refused, ended or lost the task, or killed a process in it.
	Failure fleet.EndReason `json:"failure,omitempty"`
	Message string          `json:"message,omitempty"`
}

// Turn is when an agent may start, so that it does not ask for work together with another.
type Turn struct {
	At time.Time `json:"at"`
	// Gap is the time since the turn before. It is cleared once the turn has been counted as won or lost.
	Gap time.Duration `json:"gap,omitempty"`
}

// TakenJob is the job that a launch's agent really ran. It is empty for most background jobs.
type TakenJob struct {
	// Type is set where TFE shows it. See Launch.JobType.
	Type        fleet.JobType `json:"type,omitempty"`
	Run         string        `json:"run"`
	Workspace   string        `json:"workspace,omitempty"` // its name
	WorkspaceID string        `json:"workspace_id,omitempty"`
	Project     string        `json:"project,omitempty"` // the id of the workspace's project
	Stack       string        `json:"stack,omitempty"`   // its name
	Module      string        `json:"module,omitempty"`  // NAME/PROVIDER
	// Reported is true if only the runner's report ties the launch to the run, and TFE does not.
	Reported bool `json:"reported,omitempty"`

	NoticedAt time.Time `json:"noticed_at,omitzero"` // we first knew that the job was coming
	OverAt    time.Time `json:"over_at,omitzero"`    // we learnt that it was over, while its agent lived

	// Times by TFE's account.
	QueuedAt  time.Time `json:"queued_at,omitzero"`
	StartedAt time.Time `json:"started_at,omitzero"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
}

// Over reports whether the launch's runner has ended, which frees its place in the pool.
func (l *Launch) Over() bool { return l.Stage == StageStopping || l.Stage == StageEnded }

// Fills reports whether the task stores a provider in the cache. It runs no agent, and reads its ticket only once.
func (l *Launch) Fills() bool { return l.Reason == fleet.StartFill }

// LostMicroVM reports whether the launch stands for a running VM whose own launch and pool cannot be known.
func (l *Launch) LostMicroVM() bool {
	return l.Spec.MicroVM && l.Reason == fleet.StartAdopted && !l.Over()
}

// HasAgent reports whether the launch has been told to start its agent, and is not known to be over.
func (l *Launch) HasAgent() bool { return l.Stage == StageReleased || l.Stage == StageBusy }

// Unreleased reports whether the task can still be given to any lane that it suits.
func (l *Launch) Unreleased() bool { return l.Stage == StageStarting || l.Stage == StageParked }

// Intent is what the dispatcher last decided that the ticket should say, or "" while it waits.
func (l *Launch) Intent() ticket.Order {
	switch {
	case !l.DismissedAt.IsZero():
		return ticket.Leave
	case !l.ReleasedAt.IsZero():
		return ticket.Go
	default:
		return ""
	}
}

// OrderedAt is when Intent was decided.
func (l *Launch) OrderedAt() time.Time { return cmp.Or(l.DismissedAt, l.ReleasedAt) }

// BootBegan is when the request was made that gave the task.
func (l *Launch) BootBegan() time.Time { return cmp.Or(l.ReplayedAt, l.RequestedAt) }

// AgentBegan is about when its agent was started, or will be if the task has booted.
func (l *Launch) AgentBegan() time.Time {
	return fleet.Later(fleet.Later(l.BootedAt, l.ReleasedAt), l.Turn.At)
}

// IdleTimeout is how long its agent waits for a job.
func (l *Launch) IdleTimeout() time.Duration { return time.Duration(l.IdleSeconds) * time.Second }

// HoldsSeat reports whether the launch has, or may soon have, an agent that counts against the licence.
func (l *Launch) HoldsSeat() bool {
	mayStayAfterAll := l.Stage == StageLeaving && l.releaseUnconfirmed()
	return !l.AgentGone && (l.HasAgent() || l.AgentID != "" || mayStayAfterAll)
}

// releaseUnconfirmed reports whether the ticket may say go without our knowing, even if we have dismissed it since.
func (l *Launch) releaseUnconfirmed() bool { return !l.ReleasedAt.IsZero() && l.Ticket == "" }

// DiedWithJob reports whether the task ended abnormally while it held a job.
func (l *Launch) DiedWithJob() bool {
	died := l.Outcome == fleet.EndDied || l.Outcome == fleet.EndOutOfMemory || l.Outcome == fleet.EndInterrupted
	return died && !l.BusyAt.IsZero() && l.Job.OverAt.IsZero()
}
