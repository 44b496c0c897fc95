package launch

import (
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
	"github.com/dayfly/dayfly/internal/ticket"
)

// TFE gives whole seconds, and its clock is not ECS's.
const timeTolerance = 5 * time.Second

const checkToken = "check that agent_token_secret, if set, holds a token of this pool"

// Evidence is all that is known of a launch whose runner is over.
type Evidence struct {
	Launch *ledger.Launch
	// Complete is true once TFE has had its say. The fields below count only then.
	Complete bool
	// UnnamedStart is true if a job of its lane started while its agent lived, and TFE did not say on which agent.
	UnnamedStart bool
	// TFEWasDown is true if the dispatcher could not read TFE while its agent lived.
	TFEWasDown bool
}

// Verdict is how a launch ended.
type Verdict struct {
	Reason  fleet.EndReason
	Message string
	// Shows is what the end says of the pool, or 0 if nothing. It is known only from complete evidence.
	Shows Kind
}

// Outcome says how a launch ended. The runner's exit code rests on the agent's log, so what TFE has said of the agent
// outranks it.
func Outcome(evidence Evidence) Verdict {
	l := evidence.Launch
	reason, shows := outcomeByECS(l), Kind(0)
	if evidence.Complete && l.BusyAt.IsZero() && l.Reason != fleet.StartAdopted && !l.Fills() {
		reason, shows = outcomeOfJobless(reason, evidence)
	}
	return Verdict{Reason: reason, Message: messageOf(reason, shows, l.TaskEnd), Shows: shows}
}

// outcomeByECS takes the task's end at its word, unless TFE has shown the agent with a job.
func outcomeByECS(l *ledger.Launch) fleet.EndReason {
	end := l.TaskEnd
	// A runner can outlive Spot's notice, or a kill of one provider, and finish its job.
	survived := end.Failure == fleet.EndInterrupted || end.Failure == fleet.EndOutOfMemory
	if survived && end.Exited && end.Code == ticket.ExitDidJob {
		end.Failure = ""
	}
	switch {
	case l.Reason == fleet.StartShadow:
		return fleet.EndShadow
	case l.Task == "" || end.Failure == fleet.EndVanished || end.Failure == fleet.EndImagePull:
		return end.Failure
	case end.Exited && end.Code == ticket.ExitFilled:
		return fleet.EndFilled
	case l.Fills() && l.Intent() != ticket.Leave && end.Failure == "":
		return fleet.EndFillFailed
	case !l.Job.OverAt.IsZero() && end.Failure != fleet.EndOutOfMemory:
		return fleet.EndDidJob
	case l.Ticket == ticket.Leave && end.Failure != fleet.EndInterrupted:
		return fleet.EndDismissed
	case end.Failure != "":
		return end.Failure
	case !end.Exited && l.BootedAt.IsZero() && l.RegisteredAt.IsZero():
		return fleet.EndStartFailed
	case !end.Exited:
		return fleet.EndDied
	case !l.BusyAt.IsZero():
		return outcomeOfBusy(end.Code)
	default:
		return outcomeOfExitCode(end.Code)
	}
}

func outcomeOfBusy(code int) fleet.EndReason {
	switch code {
	// A runner that does not understand its agent's log can give any of these for a job that was done.
	case ticket.ExitDidJob, ticket.ExitIdle, ticket.ExitUnregistered, ticket.ExitAtOnce:
		return fleet.EndDidJob
	default:
		return fleet.EndDied
	}
}

func outcomeOfExitCode(code int) fleet.EndReason {
	switch code {
	case ticket.ExitDidJob, ticket.ExitAtOnce: // outcomeOfJobless holds both against what TFE shows
		return fleet.EndDidJob
	case ticket.ExitDismissed:
		return fleet.EndDismissed
	case ticket.ExitTicketUnreadable:
		return fleet.EndTicketUnreadable
	case ticket.ExitIdle:
		return fleet.EndIdle
	case ticket.ExitUnregistered:
		return fleet.EndUnregistered
	case ticket.ExitAgentFailed:
		return fleet.EndNoJob
	default:
		return fleet.EndDied
	}
}

// outcomeOfJobless checks what the runner claims for an agent that TFE never showed with a job.
func outcomeOfJobless(claimed fleet.EndReason, evidence Evidence) (fleet.EndReason, Kind) {
	l := evidence.Launch
	lived := l.ExitedAt.Sub(l.AgentBegan())
	listed, unlisted := !l.RegisteredAt.IsZero(), l.RegisteredAt.IsZero() && l.AgentGone
	waitedOut := lived >= l.IdleTimeout()-timeTolerance

	switch claimed {
	case fleet.EndDidJob:
		// A background job may need no Terraform, and so take only a moment.
		timeForJob := lived >= ticket.ShortestJob || l.Lane.Background()
		switch {
		case !unlisted && evidence.UnnamedStart:
			return claimed, Worked
		case !unlisted && timeForJob:
			return claimed, Unexplained
		default:
			return fleet.EndNoJob, Failed
		}
	case fleet.EndIdle:
		switch {
		case unlisted || l.InOtherPool:
			return fleet.EndUnregistered, Failed
		case waitedOut:
			return claimed, IdledOut
		default:
			return claimed, Unexplained
		}
	case fleet.EndUnregistered, fleet.EndNoJob:
		switch {
		case listed && waitedOut:
			return fleet.EndIdle, IdledOut
		case listed || claimed == fleet.EndNoJob:
			return fleet.EndNoJob, Failed
		case evidence.TFEWasDown:
			return claimed, Excused
		case lived >= ticket.RegistrationTimeout-timeTolerance:
			return claimed, Failed // nothing refused it, so more likely it could not reach TFE
		default:
			return claimed, Unseated
		}
	case fleet.EndDismissed:
		switch {
		case l.Intent() != ticket.Leave && l.ExitedAt.Sub(l.BootBegan()) < ParkLimit:
			return claimed, Unexplained
		case l.BootedAt.IsZero():
			return claimed, 0
		default:
			return claimed, Parked
		}
	case fleet.EndInterrupted:
		return claimed, 0
	default:
		return claimed, Failed
	}
}

// messageOf stands in for ECS's message where that says only that the container exited.
func messageOf(reason fleet.EndReason, shows Kind, end ledger.TaskEnd) string {
	switch {
	case reason.Clean():
		return ""
	case shows == Excused:
		return "the agent could not register, while the dispatcher could not read TFE either"
	case reason == fleet.EndUnregistered && end.Code == ticket.ExitIdle:
		return "the agent's log says that it registered, but the pool does not list it: " + checkToken
	case reason == fleet.EndUnregistered:
		return "the agent could not register: check the pool's architecture, the agent's version, the licence limit " +
			"and the network; the task's log has TFE's answer"
	case reason == fleet.EndNoJob:
		return "the agent exited early, and TFE shows no job that it took; the task's log may say why"
	case reason == fleet.EndFillFailed:
		return "the task stored nothing; its log says why"
	case reason == fleet.EndTicketUnreadable:
		return "the runner could not read its ticket: check the route from the task's subnet to S3"
	default:
		return end.Message
	}
}
