package launch

import (
	"cmp"
	"time"

	"github.com/dayfly/dayfly/internal/decide/runs"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
	"github.com/dayfly/dayfly/internal/ticket"
)

// ParkLimit is how long a task may stay parked. It leaves a margin before the runner gives up by itself.
const ParkLimit = ticket.MaxPark - 5*time.Minute

// ExitPatience is how long after its agent is out of time a runner has ended, and ECS has said so.
const ExitPatience = time.Minute

const (
	// RunTask is replayed for an answer only well inside the life of its client token.
	replayLimit = 10 * time.Minute
	// A release that has failed for this long has a lasting cause.
	releaseLimit = 2 * time.Minute
	// A runner that can read its ticket obeys a dismissal within a second.
	leavePatience = time.Minute
	// An agent whose job TFE calls over may still be uploading state.
	jobOverGrace = 30 * time.Minute
	// TFE ends any job after 24 hours. The extra hour covers the boot and the registration.
	jobTimeLimit = 25 * time.Hour
)

// KeepDeadlines ends what has taken too long, and repeats whatever was decided and is not known to have happened.
func (k *Keeper) KeepDeadlines(modeOf func(pool string) ledger.Mode, outage ledger.Outage) {
	for l := range k.Launches.All() {
		if !l.Over() && !k.Now.Before(l.RetryAt) {
			k.advance(l, modeOf(l.Pool), outage)
		}
	}
}

func (k *Keeper) advance(l *ledger.Launch, mode ledger.Mode, outage ledger.Outage) {
	unconfirmed := l.Task == "" || l.Intent() == ticket.Go
	switch {
	case l.Ticket != "":
		k.superviseSettled(l)
	case l.Intent() == ticket.Leave:
		k.Dismiss(l, l.DismissedFor)
	case mode == ledger.ModeDraining, mode == ledger.ModePaused && unconfirmed:
		k.Dismiss(l, fleet.EndPaused)
	case l.Task == "":
		k.replayStart(l)
	case l.Intent() == ticket.Go:
		k.repeatRelease(l, outage)
	case l.Fills() && k.since(l.BootBegan()) > k.Compute.BootDeadline+ticket.FillTimeout:
		k.Dismiss(l, fleet.EndFillFailed)
	case k.since(l.BootBegan()) > ParkLimit:
		k.Dismiss(l, fleet.EndParkedTooLong)
	}
}

func (k *Keeper) replayStart(l *ledger.Launch) {
	switch pool, _ := k.Settings.Pool(l.Pool); {
	case l.Spec.Setup != pool.Setup():
		k.Dismiss(l, fleet.EndUnneeded)
	case k.since(l.RequestedAt) > cmp.Or(k.Compute.Of(&l.Spec).Patience, replayLimit):
		k.Dismiss(l, fleet.EndBootTimeout)
		k.fail(l, fleet.EndStartFailed, l.Message)
	case k.hasStartsLeft(&l.Spec):
		k.request(l, "")
	}
}

func (k *Keeper) repeatRelease(l *ledger.Launch, outage ledger.Outage) {
	switch pool, _ := k.Settings.Pool(l.Pool); {
	case l.Spec.OnDemand() != pool.Spec(l.Lane):
		k.Dismiss(l, fleet.EndUnneeded)
	case k.since(l.ReleasedAt) > releaseLimit:
		failure := Event{Kind: Failed, Launch: l, Reason: fleet.EndReleaseFailed, Message: l.Message}
		if runs.InOutage(outage, l.ReleasedAt, k.Now) {
			failure.Kind = Excused
		}
		k.Tell(failure)
		k.Dismiss(l, fleet.EndReleaseFailed)
	case k.MayRelease():
		l.Turn.Gap = 0 // its turn has passed, so how it fares says nothing about the gap
		k.sendRelease(l, "")
	}
}

// superviseSettled is for a launch whose ticket says go or leave. It stops the task or deletes the ticket, when due.
func (k *Keeper) superviseSettled(l *ledger.Launch) {
	switch grounds := groundsToStop(l, k.Now); {
	case grounds != "" && l.Task != "":
		k.act(Action{Verb: Stop, Launch: *l, Run: l.Job.Run, Grounds: grounds})
	case l.TicketGone:
	case !l.RegisteredAt.IsZero(), neverBoots(l):
		k.tidy(DeleteTicket, l)
	}
}

// neverBoots reports whether a released task is past its deadline for booting. Its ticket is then deleted, so that it
// cannot start an agent if it boots after all.
func neverBoots(l *ledger.Launch) bool {
	return l.Overdue == fleet.EndStartFailed && l.BootedAt.IsZero()
}

// groundsToStop is the only way to a StopTask. Each ground shows that the task holds no live job.
func groundsToStop(l *ledger.Launch, now time.Time) fleet.EndReason {
	// An adopted task may have read go from an earlier ticket. If not, it leaves by itself.
	dismissed := l.Ticket == ticket.Leave && l.Reason != fleet.StartAdopted
	readsNoTicket := l.BootedAt.IsZero() || l.Fills()
	cannotObey := readsNoTicket || now.Sub(l.OrderedAt()) > leavePatience
	began := fleet.Later(l.BootBegan(), l.OrderedAt())
	// Had it booted while it still had a ticket, ECS would have said so by now.
	bootsWithoutTicket := !l.AbandonedAt.IsZero() && l.StillBootingAt.Sub(l.AbandonedAt) >= ledger.GoneAfter
	switch {
	case dismissed && cannotObey:
		return fleet.EndDismissed
	case neverBoots(l) && bootsWithoutTicket:
		return fleet.EndBootTimeout
	case !l.Job.OverAt.IsZero() && now.Sub(l.Job.OverAt) >= jobOverGrace:
		return fleet.EndJobOver
	case now.Sub(began) >= jobTimeLimit+l.IdleTimeout():
		return fleet.EndTimeLimit
	default:
		return ""
	}
}

// PendingUntil is until when a released launch can be expected to take a job.
func PendingUntil(l *ledger.Launch, compute fleet.Compute) time.Time {
	compute = compute.Of(&l.Spec)
	toRegister := cmp.Or(compute.Patience, ticket.RegistrationTimeout)
	switch {
	case !l.RegisteredAt.IsZero():
		return l.RegisteredAt.Add(l.IdleTimeout())
	case !l.BootedAt.IsZero():
		return l.AgentBegan().Add(toRegister)
	default:
		return fleet.Later(l.BootBegan().Add(compute.BootDeadline), l.OrderedAt().Add(toRegister))
	}
}

// Progress is why a job waits for which the launch is on its way.
func Progress(l *ledger.Launch) fleet.WaitReason {
	if l.BootedAt.IsZero() && l.RegisteredAt.IsZero() {
		return fleet.WaitBooting
	}
	return fleet.WaitAgentStarting
}
