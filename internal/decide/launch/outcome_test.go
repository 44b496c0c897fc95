package launch

import (
	"strings"
	"testing"
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
	"github.com/dayfly/dayfly/internal/ticket"
)

func TestOutcome(t *testing.T) {
	const soon, late, justInTime = time.Second, 2 * time.Minute, time.Minute
	booted := time.Date(2026, time.January, 5, 9, 0, 0, 0, time.UTC)
	type fact = func(*Evidence)
	code := func(code int) fact {
		return func(e *Evidence) { e.Launch.TaskEnd.Exited, e.Launch.TaskEnd.Code = true, code }
	}
	ecs := func(failure fleet.EndReason) fact { return func(e *Evidence) { e.Launch.TaskEnd.Failure = failure } }
	after := func(lived time.Duration) fact { return func(e *Evidence) { e.Launch.ExitedAt = booted.Add(lived) } }
	var (
		listed     = func(e *Evidence) { e.Launch.RegisteredAt = booted }
		unlisted   = func(e *Evidence) { e.Launch.AgentGone = true }
		elsewhere  = func(e *Evidence) { e.Launch.RegisteredAt, e.Launch.InOtherPool = booted, true }
		busy       = func(e *Evidence) { e.Launch.RegisteredAt, e.Launch.BusyAt = booted, booted }
		jobOver    = func(e *Evidence) { e.Launch.Job.OverAt = booted }
		unnamed    = func(e *Evidence) { e.UnnamedStart = true }
		outage     = func(e *Evidence) { e.TFEWasDown = true }
		early      = func(e *Evidence) { e.Complete = false }
		background = func(e *Evidence) { e.Launch.Lane = fleet.LaneBackground }
		unbooted   = func(e *Evidence) { e.Launch.BootedAt = time.Time{} }
		noTask     = func(e *Evidence) { e.Launch.Task = "" }
		dismissed  = func(e *Evidence) { e.Launch.Ticket, e.Launch.DismissedAt = ticket.Leave, booted }
		fill       = func(e *Evidence) { e.Launch.Reason = fleet.StartFill }
		adopted    = func(e *Evidence) { e.Launch.Reason = fleet.StartAdopted }
		shadow     = func(e *Evidence) { e.Launch.Reason = fleet.StartShadow }
	)
	idle, unregistered, crashed := code(ticket.ExitIdle), code(ticket.ExitUnregistered), code(ticket.ExitAgentFailed)
	left, memory, spot := code(ticket.ExitDismissed), ecs(fleet.EndOutOfMemory), ecs(fleet.EndInterrupted)

	for _, c := range []struct {
		name    string
		facts   []fact
		want    fleet.EndReason
		shows   Kind
		message string
	}{
		{"a job", []fact{busy, code(0)}, fleet.EndDidJob, 0, ""},
		{"a job with a misread log", []fact{busy, idle}, fleet.EndDidJob, 0, ""},
		{"a crash in a job", []fact{busy, crashed}, fleet.EndDied, 0, "ECS says"},
		{"a crash after a job", []fact{busy, crashed, jobOver}, fleet.EndDidJob, 0, ""},
		{"no exit code in a job", []fact{busy}, fleet.EndDied, 0, "ECS says"},
		{"a kill of the runner", []fact{busy, memory, code(137), jobOver}, fleet.EndOutOfMemory, 0, "ECS says"},
		{"a kill of one provider", []fact{busy, memory, code(0)}, fleet.EndDidJob, 0, ""},
		{"Spot, in a job", []fact{busy, spot, code(137)}, fleet.EndInterrupted, 0, "ECS says"},
		{"Spot, and the job finished", []fact{busy, spot, code(0)}, fleet.EndDidJob, 0, ""},
		{"Spot, while parked", []fact{dismissed, spot, left}, fleet.EndInterrupted, 0, "ECS says"},
		{"exit 0, before TFE's word", []fact{code(0), unlisted, early}, fleet.EndDidJob, 0, ""},
		{"exit 0, never listed", []fact{code(0), unlisted, unnamed}, fleet.EndNoJob, Failed, "exited early"},
		{"exit 0 at once", []fact{code(0), listed, after(soon)}, fleet.EndNoJob, Failed, "exited early"},
		{"the same, in the background", []fact{code(0), after(soon), background}, fleet.EndDidJob, Unexplained, ""},
		{
			"the same, and a job started",
			[]fact{code(ticket.ExitAtOnce), after(soon), unnamed}, fleet.EndDidJob, Worked, "",
		},
		{"exit 0 after a while", []fact{code(0), listed, after(ticket.ShortestJob)}, fleet.EndDidJob, Unexplained, ""},
		{"idle", []fact{idle, listed, after(justInTime)}, fleet.EndIdle, IdledOut, ""},
		{"idle, too briefly", []fact{idle, listed, after(justInTime - 1)}, fleet.EndIdle, Unexplained, ""},
		{"idle, never listed", []fact{idle, unlisted}, fleet.EndUnregistered, Failed, "agent_token_secret"},
		{"idle in another pool", []fact{idle, elsewhere}, fleet.EndUnregistered, Failed, "agent_token_secret"},
		{"silent and idle", []fact{unregistered, listed}, fleet.EndIdle, IdledOut, ""},
		{"silent, and crashed", []fact{unregistered, listed, after(soon)}, fleet.EndNoJob, Failed, "early"},
		{"crashed, never listed", []fact{crashed, unlisted}, fleet.EndNoJob, Failed, "exited early"},
		{"refused", []fact{unregistered, after(soon)}, fleet.EndUnregistered, Unseated, "licence"},
		{"hung", []fact{unregistered, after(115 * time.Second)}, fleet.EndUnregistered, Failed, "network"},
		{"unregistered in an outage", []fact{unregistered, outage}, fleet.EndUnregistered, Excused, "either"},
		{"dismissed", []fact{dismissed, code(137)}, fleet.EndDismissed, Parked, ""},
		{"dismissed before its boot", []fact{dismissed, unbooted}, fleet.EndDismissed, 0, ""},
		{
			"dismissed, with no image",
			[]fact{dismissed, ecs(fleet.EndImagePull)}, fleet.EndImagePull, Failed, "ECS says",
		},
		{"left unasked", []fact{left}, fleet.EndDismissed, Unexplained, ""},
		{"left at its own limit", []fact{left, after(ParkLimit)}, fleet.EndDismissed, Parked, ""},
		{"no ticket", []fact{code(ticket.ExitTicketUnreadable)}, fleet.EndTicketUnreadable, Failed, "S3"},
		{"killed", []fact{code(137)}, fleet.EndDied, Failed, "ECS says"},
		{"never booted", []fact{unbooted}, fleet.EndStartFailed, Failed, "ECS says"},
		{"refused by ECS", []fact{noTask, dismissed, ecs(fleet.EndQuota), early}, fleet.EndQuota, 0, "ECS says"},
		{"lost by ECS", []fact{busy, jobOver, ecs(fleet.EndVanished)}, fleet.EndVanished, 0, "ECS says"},
		{"a fill", []fact{fill, dismissed, code(ticket.ExitFilled)}, fleet.EndFilled, 0, ""},
		{"a failed fill", []fact{fill, code(1)}, fleet.EndFillFailed, 0, "stored nothing"},
		{"a fill that gave way", []fact{fill, dismissed, code(143)}, fleet.EndDismissed, 0, ""},
		{"a fill that ran out of memory", []fact{fill, memory}, fleet.EndOutOfMemory, 0, "ECS says"},
		{"an adopted task shows nothing", []fact{adopted, crashed}, fleet.EndNoJob, 0, "exited early"},
		{"what shadow mode did not start", []fact{shadow, noTask, early}, fleet.EndShadow, 0, ""},
	} {
		evidence := Evidence{Complete: true, Launch: &ledger.Launch{
			Task: "task", Lane: fleet.LanePlan, IdleSeconds: 65, TaskEnd: ledger.TaskEnd{Message: "ECS says"},
			RequestedAt: booted, BootedAt: booted, ExitedAt: booted.Add(late),
		}}
		for _, add := range c.facts {
			add(&evidence)
		}
		got := Outcome(evidence)
		rightWords := strings.Contains(got.Message, c.message) && (got.Message == "") == (c.message == "")
		if got.Reason != c.want || got.Shows != c.shows || !rightWords {
			t.Errorf("%s: got %+v, want %s, event %d and %q", c.name, got, c.want, c.shows, c.message)
		}
	}
}
