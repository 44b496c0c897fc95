package ledger

import (
	"slices"
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ticket"
)

// Stage is how far a launch has come. Once it is set, only the transitions in this file change it.
type Stage string

// The stages.
const (
	StageStarting Stage = "starting" // its task is requested or booting
	StageParked   Stage = "parked"   // booted, with no agent
	StageReleased Stage = "released" // told to start its agent, which has yet to take a job
	StageBusy     Stage = "busy"     // it holds a job or, if adopted, may hold one
	StageFilling  Stage = "filling"  // it runs no agent, and stores a provider in the cache
	StageLeaving  Stage = "leaving"  // dismissed, and its runner is not known to be over
	StageStopping Stage = "stopping" // its runner is over, and ECS still counts the task
	StageEnded    Stage = "ended"
)

type transition struct {
	from []Stage
	to   Stage
}

// The legal transitions. News comes late and out of order, so one that does not apply leaves the stage as it is.
var (
	boot    = transition{[]Stage{StageStarting}, StageParked}
	release = transition{[]Stage{StageStarting, StageParked}, StageReleased}
	dismiss = transition{[]Stage{StageStarting, StageParked, StageReleased, StageFilling}, StageLeaving}
	// A ticket is settled once, by whichever dispatcher comes first, and what it says outranks what we meant.
	ticketSaysGo    = transition{[]Stage{StageStarting, StageParked, StageLeaving}, StageReleased}
	ticketSaysLeave = transition{[]Stage{StageStarting, StageParked, StageReleased, StageBusy}, StageLeaving}
	takeJob         = transition{[]Stage{StageReleased}, StageBusy}
	exit            = transition{
		[]Stage{StageStarting, StageParked, StageReleased, StageBusy, StageFilling, StageLeaving}, StageStopping,
	}
	stop = transition{[]Stage{StageStopping}, StageEnded}
)

func (l *Launch) move(t transition) bool {
	legal := slices.Contains(t.from, l.Stage)
	if legal {
		l.Stage = t.to
	}
	return legal
}

// NewLaunch is a launch whose task has yet to be requested.
func NewLaunch(id fleet.LaunchID, pool string, reason fleet.StartReason, now time.Time) Launch {
	launch := Launch{ID: id, Pool: pool, Stage: StageStarting, Reason: reason, RequestedAt: now}
	if launch.Fills() {
		launch.Stage = StageFilling
	}
	return launch
}

// Adopt is the launch of a running task that the ledger lacks. The task may hold a job, so it is only asked to
// leave, which a ticket that said go ignores.
func Adopt(task fleet.Task, now time.Time) Launch {
	spec := fleet.TaskSpec{CPU: task.CPU, Memory: task.Memory, Spot: task.Spot, MicroVM: fleet.MicroVMOf(task.ID) != ""}
	return Launch{
		ID: task.Launch, Pool: task.Pool, Stage: StageBusy, Reason: fleet.StartAdopted,
		Task: task.ID, Spec: spec,
		RequestedAt: task.CreatedAt, DismissedFor: fleet.EndAdopted, DismissedAt: now,
	}
}

// Boot records when the task began to run.
func (l *Launch) Boot(at time.Time) {
	l.BootedAt = at
	l.move(boot)
}

// Release decides that the task starts an agent of the lane, which waits so long for a job.
func (l *Launch) Release(lane fleet.Lane, reason fleet.StartReason, idle time.Duration, now time.Time) {
	if l.move(release) {
		l.Lane, l.ReleasedFor, l.ReleasedAt = lane, reason, now
		l.IdleSeconds = int((idle + time.Second - 1) / time.Second)
	}
}

// Dismiss decides that the task leaves. It changes nothing once the ticket has been seen to say go.
func (l *Launch) Dismiss(reason fleet.EndReason, now time.Time) {
	if l.Ticket != ticket.Go && l.move(dismiss) {
		l.DismissedFor, l.DismissedAt = reason, now
	}
}

// ConfirmTicket records what the ticket was seen to say. Nothing undoes go.
func (l *Launch) ConfirmTicket(order ticket.Order) {
	if l.Ticket == ticket.Go {
		return
	}
	if l.Ticket = order; order == ticket.Leave {
		l.move(ticketSaysLeave)
		return
	}
	if l.move(ticketSaysGo) && l.Reason == fleet.StartAdopted {
		l.move(takeJob)
	}
}

// Register records that TFE knows the launch's agent, which proves that its ticket said go.
func (l *Launch) Register(at time.Time) {
	if l.RegisteredAt.IsZero() {
		l.RegisteredAt = at
		l.ConfirmTicket(ticket.Go)
	}
}

// TakeJob records that the agent has, or has had, a job.
func (l *Launch) TakeJob(at time.Time) {
	if l.BusyAt.IsZero() {
		l.Register(at)
		l.BusyAt = at
		l.move(takeJob)
	}
}

// Exit records that the runner is over, while ECS still counts the task.
func (l *Launch) Exit(outcome fleet.EndReason, message string, now time.Time) {
	if l.move(exit) {
		l.EndedAt, l.Outcome, l.Message, l.RetryAt = now, outcome, message, time.Time{}
		l.AgentGone = l.Ticket != ticket.Go && l.Intent() != ticket.Go && !l.releaseUnconfirmed()
	}
}

// Stop records that ECS has stopped counting the task. The time is zero if ECS has lost its record.
func (l *Launch) Stop(at time.Time) {
	if l.move(stop) {
		l.StoppedAt = at
	}
}

// End closes a launch that has no task, or none that ECS knows of.
func (l *Launch) End(outcome fleet.EndReason, message string, now time.Time) {
	l.Exit(outcome, message, now)
	l.move(stop)
}
