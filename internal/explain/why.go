package explain

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dayfly/dayfly/internal/decide"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
)

// Case is what is known of one run.
type Case struct {
	Snapshot
	// Sighting has only the run's id if TFE could not be read. Unread then says why.
	Sighting decide.Sighting
	Unread   error
	// AsidePool names the run's pool if that is set aside, as the dispatcher then does not know it.
	AsidePool string
	// Behind is the run that holds the workspace. Locked is true if a person or a team does.
	Behind string
	Locked bool
	Tasks  []Task
}

// Answer says why a run is where it is, and what ran it.
type Answer struct {
	Run       string           `json:"run"`
	Workspace string           `json:"workspace,omitempty"`
	Stack     string           `json:"stack,omitempty"`
	Module    string           `json:"module,omitempty"`
	Status    string           `json:"status,omitempty"`
	Pool      string           `json:"pool,omitempty"`
	Reason    fleet.WaitReason `json:"reason"`
	Summary   string           `json:"summary"`
	Detail    string           `json:"detail,omitempty"`
	Advice    string           `json:"advice,omitempty"`
	QueuedAt  time.Time        `json:"queued_at,omitzero"` // of a job that still waits
	At        time.Time        `json:"at"`
	Tasks     []Task           `json:"tasks"`
	Behind    string           `json:"behind,omitempty"` // the run that it waits behind
	// Others are the workspace's other open runs, if the question was about the workspace.
	Others []string `json:"other_runs,omitempty"`
	// Problems are those of the run's pool: invalid settings, and tasks that seem to be stuck.
	Problems []Problem `json:"problems,omitempty"`
	// Unread is why TFE did not show the run. The answer then rests on Dayfly's own record.
	Unread error `json:"-"`
}

// PastAnswer is for a subject's job that is over.
func PastAnswer(job ledger.TakenJob, now time.Time) Answer {
	return Answer{
		Run: job.Run, Workspace: job.Workspace, Stack: job.Stack, Module: job.Module, At: now, Tasks: []Task{},
		Reason: fleet.WaitFinished, Summary: "Its " + job.Type.Noun() + " is over.",
	}
}

// Past reports whether TFE does not show the run, and history has its tasks. The answer is then all that there is.
func (a Answer) Past() bool { return errors.Is(a.Unread, fleet.ErrNotFound) && len(a.Tasks) > 0 }

// Answer puts the run to the dispatcher's own decision, and words the verdict.
func (c Case) Answer() Answer {
	run, verdict := c.Sighting.Run, c.verdict()
	answer := Answer{
		Run: run.ID, Workspace: c.Sighting.Workspace.Name, Status: run.Status, Pool: verdict.Pool,
		Reason: verdict.Reason, Detail: verdict.Detail, At: c.Now, Tasks: append([]Task{}, c.Tasks...),
		Behind: c.Behind, Problems: c.problemsOf(verdict), Unread: c.Unread,
	}
	switch run.Phase {
	case fleet.PhasePlanQueued:
		answer.QueuedAt = run.Plan.QueuedAt
	case fleet.PhaseApplyQueued:
		answer.QueuedAt = run.Apply.QueuedAt
	default:
	}
	if watched := c.State.Run(run.ID); watched != nil && c.Unread != nil {
		answer.Status, run.Phase = watched.Status, watched.Phase
		if watched.Phase.Queued() {
			answer.QueuedAt = watched.PhaseAt
		}
	}
	if answer.Summary, answer.Advice = c.outsideDayfly(verdict); answer.Summary == "" {
		answer.Summary, answer.Advice = c.waits(verdict, itsJob(verdict, run.Phase))
	}
	return answer
}

func (c Case) verdict() decide.Verdict {
	run := c.Sighting.Run
	if c.Unread != nil {
		if watched := c.State.Run(run.ID); watched != nil && watched.Pool != "" && !c.Silent() {
			return decide.Waiting(c.Settings, c.State, *watched, c.Now)
		}
		if len(c.Tasks) > 0 {
			return decide.Verdict{Reason: ReasonUnread, Pool: c.Tasks[0].Pool}
		}
		return decide.Verdict{Reason: ReasonUnread}
	}
	verdict := decide.Why(c.Settings, c.State, c.Sighting, c.Now)
	poolsUnknown := c.Sighting.PoolID != "" && c.State.Schedule.PoolsAt.IsZero()
	switch notOurs := verdict.Reason == fleet.WaitNotOurs; {
	case notOurs && len(c.Tasks) > 0 && run.Phase == fleet.PhaseOver: // its workspace has moved since
		return decide.Verdict{Reason: fleet.WaitFinished, Pool: c.Tasks[0].Pool}
	case notOurs && c.AsidePool != "":
		return decide.Verdict{Reason: ReasonInvalidSettings, Pool: c.AsidePool, Detail: c.Mistake(c.AsidePool)}
	case notOurs && poolsUnknown:
		return decide.Verdict{Reason: ReasonNotLooking, Detail: c.State.Health.Problem}
	default:
		return c.unlessSilent(verdict)
	}
}

// unlessSilent replaces the verdict on a queued job, which is what the dispatcher would do, if it is not looking.
func (s Snapshot) unlessSilent(verdict decide.Verdict) decide.Verdict {
	inHand := verdict.Lane != "" && verdict.Reason != fleet.WaitPaused && verdict.Reason != fleet.WaitShadow
	if inHand && s.Silent() {
		verdict.Reason, verdict.Detail = ReasonNotLooking, s.State.Health.Problem
	}
	return verdict
}

// problemsOf leaves out another run's stuck task unless this run has a job that could use its place.
func (c Case) problemsOf(v decide.Verdict) (problems []Problem) {
	for _, problem := range c.InvalidSettings() {
		if problem.Pool == v.Pool && v.Reason != ReasonInvalidSettings {
			problems = append(problems, problem)
		}
	}
	if v.Lane == fleet.LanePlan || v.Lane == fleet.JobPolicy.Lane() {
		problems = append(problems, c.fallbackProblems(v.Pool)...)
	}
	sharedLimit := slices.Contains(
		[]fleet.WaitReason{fleet.WaitLicence, fleet.WaitVCPULimit, fleet.EndQuota.AsWait()}, v.Reason)
	for _, task := range c.Stuck {
		inTheWay := sharedLimit || v.Lane != "" && task.Pool == v.Pool
		mayBeItsOwn := task.Run == c.Sighting.Run.ID || task.Run == "" && task.Pool == v.Pool && len(c.Tasks) == 0
		if inTheWay || mayBeItsOwn {
			problems = append(problems, c.stuckProblem(task))
		}
	}
	return problems
}

func unreadCause(err error) string {
	if errors.Is(err, fleet.ErrNotFound) {
		return "TFE did not show the run"
	}
	return "TFE could not be read"
}

// outsideDayfly words the verdicts on a run that needs no agent of ours now.
func (c Case) outsideDayfly(v decide.Verdict) (summary, advice string) {
	switch v.Reason {
	case ReasonUnread:
		return unreadCause(c.Unread) + ", so this is only what Dayfly has on record.", c.aftermath()
	case fleet.WaitNotOurs:
		return c.notOurs()
	case fleet.WaitBehindRun:
		return c.behind()
	case fleet.WaitPerson:
		return "It is waiting for a person.", "Confirm, override or discard it in TFE."
	case fleet.WaitInTFE:
		return "TFE is working on it, and has no plan or apply queued.",
			"Nothing yet. If it stays there, look at its run tasks and policy checks in TFE."
	case fleet.WaitUnknownStatus:
		return "TFE gives it a status that this version of Dayfly does not know.",
			"Look at the run in TFE, and upgrade Dayfly."
	case fleet.WaitRunning:
		if last := len(c.Tasks) - 1; last >= 0 && c.Tasks[last].DiedWithJob {
			const died = "The task of its %s %s, which TFE has yet to notice."
			return fmt.Sprintf(died, c.Tasks[last].Job(), c.Tasks[last].Ending()), c.aftermath()
		}
		watch := "Watch it with " + c.Command("logs", c.Sighting.Run.ID) + "."
		return "It is running: an agent has its job.", cmp.Or(c.aftermath(), watch)
	case fleet.WaitFinished:
		return c.ending(), c.aftermath()
	default:
		return "", ""
	}
}

func (c Case) notOurs() (summary, advice string) {
	switch {
	case c.Sighting.PoolID != "":
		return "Its workspace uses agent pool " + c.Sighting.PoolID + ", which is not one of this deployment's pools.",
			"Check that pool's own agents, or add it to the pool settings."
	case c.Sighting.Workspace.AgentMode:
		return "Its workspace is in agent mode, but TFE does not show which pool it uses.",
			c.Advice(ReasonPoolUnresolved)
	default:
		return "Its workspace uses no agent pool, so Dayfly does not run it.",
			"To change that, set the workspace's execution mode to Agent, with one of Dayfly's pools."
	}
}

func (c Case) behind() (summary, advice string) {
	switch {
	case c.Behind != "":
		return "It is behind another run, " + c.Behind + ".",
			"Finish or discard that run. " + c.Command("why", c.Behind) + " says where it is."
	case c.Locked:
		return "Its workspace is locked.", "Unlock the workspace in TFE."
	default:
		return "It is behind another run, or its workspace is locked.",
			"Finish or discard the workspace's current run, or unlock the workspace."
	}
}

func (c Case) ending() string {
	if i := slices.IndexFunc(c.Tasks, Task.failed); i >= 0 {
		return fmt.Sprintf("It is over: the task of its %s %s.", c.Tasks[i].Job(), c.Tasks[i].Ending())
	}
	if len(c.Tasks) == 0 {
		return "It is over, and no task of this deployment is on record for it."
	}
	return fmt.Sprintf("It is over, and %s ran it.", Count(len(c.Tasks), "task"))
}

// aftermath is the advice after a task has lost its job, or "" if none has.
func (c Case) aftermath() string {
	i := slices.IndexFunc(c.Tasks, Task.failed)
	if i < 0 {
		return ""
	}
	task, advice := c.Tasks[i], "Check the workspace for a state lock"
	if task.Lane == fleet.LaneApply {
		advice += " and a partial apply"
	}
	switch {
	case task.Outcome == fleet.EndOutOfMemory || task.OOMKills > 0:
		return advice + ". " + c.Advice(ReasonLowMemory) + " Then run it again."
	case task.Outcome == fleet.EndInterrupted:
		return advice + ", and run it again. " + c.Advice(lostToSpot)
	default:
		return advice + ", read " + c.Command("logs", c.Sighting.Run.ID) + ", and run it again."
	}
}

// waits words the verdict on a job that needs an agent of ours.
func (s Snapshot) waits(v decide.Verdict, job string) (summary, advice string) {
	if v.Reason == fleet.WaitCap && v.Lane == "" { // there was no room to watch the run
		v.Reason = fleet.WaitLedgerFull
	}
	remedy := s.Remedy(v.Reason, s.SubjectOf(v.Pool))
	switch v.Reason {
	case "":
		return "Dayfly has only just seen it.", "Ask again in a few seconds."
	case ReasonNotLooking:
		return s.Silence() + ", so it starts nothing.", remedy.Advice
	case ReasonInvalidSettings:
		return "Dayfly does not serve it, because " + remedy.Cause + ".", remedy.Advice
	case fleet.WaitLicence:
		remedy = s.seatLimit()
	case fleet.WaitPaused:
		remedy.Cause = fmt.Sprintf("pool %s is %s", v.Pool, Words(s.mode(v.Pool)))
		if by := s.State.Controls.Switch(&s.State, v.Pool).By; by != "" {
			remedy.Advice += " It was paused by " + by + "."
		}
	default:
	}
	return job + " waits because " + remedy.Cause + ".", remedy.Advice
}

// itsJob names a run's queued job, at the start of a sentence.
func itsJob(v decide.Verdict, phase fleet.Phase) string {
	switch {
	case phase == fleet.PhasePolicyQueued:
		return "Its " + fleet.JobPolicy.Noun()
	case v.Lane == "":
		return "It"
	default:
		return "Its " + string(v.Lane)
	}
}

// seatLimit words the limit on agents that holds now. If the stated one leaves seats free, it is the dispatcher's
// guess.
func (s Snapshot) seatLimit() Remedy {
	stated, held := cmp.Or(s.Settings.MaxAgents, s.State.Organization.AgentCeiling), 0
	for i := range s.State.Launches {
		if s.State.Launches[i].HoldsSeat() {
			held++
		}
	}
	switch guess := s.State.Seats.Limit; {
	case guess > 0 && (stated == 0 || guess < stated && held < stated):
		return s.Remedy(seatsGuessed, Subject{Seats: guess})
	case s.Settings.MaxAgents == 0:
		return s.Remedy(seatsOfSubscription, Subject{Seats: stated})
	default:
		return s.Remedy(fleet.WaitLicence, Subject{})
	}
}

// Text is the answer for a terminal.
func (a Answer) Text() string {
	var p page
	heading, subject := a.Run, ledger.Subject{Stack: a.Stack, Module: a.Module}.Name()
	if subject == "" && a.Workspace != "" {
		subject = "workspace " + a.Workspace
	}
	if subject != "" {
		heading = strings.TrimPrefix(heading+" in "+subject, " in ")
	}
	if a.Status != "" {
		heading += ": " + a.Status
	}
	if !a.QueuedAt.IsZero() {
		heading += " for " + Span(a.At.Sub(a.QueuedAt))
	}
	p.line("%s", heading)
	if a.Unread != nil && a.Reason != ReasonUnread {
		p.line("%s, so this is what the dispatcher last saw.", unreadCause(a.Unread))
	}
	p.line("%s", a.Summary)
	if a.Detail != "" {
		p.quote("Detail: ", a.Detail)
	}
	if a.Advice != "" {
		p.line("What to do: %s", a.Advice)
	}
	for _, problem := range a.Problems {
		p.line("Warning: %s", problem)
	}
	if len(a.Others) > 0 {
		p.line("Other open runs of the workspace: %s.", strings.Join(a.Others, ", "))
	}
	for _, task := range a.Tasks {
		p.line("")
		task.write(&p)
	}
	return p.String()
}
