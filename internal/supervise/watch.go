package supervise

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ticket"
)

const (
	// slowestShutdown is more than an agent without a job needs to exit after its signal.
	slowestShutdown = 30 * time.Second
	// exitKilled is the exit code of a process that got SIGKILL.
	exitKilled = 128 + 9
)

// These match both text and JSON, and the dotted keys of older agents.
var (
	runIDField     = regexp.MustCompile(`\b(?:job|run)[._]id"?[=:] ?"?([a-z]{2,10}-[0-9A-Za-z]+)`)
	workspaceField = regexp.MustCompile(`\bworkspace[._]name"?[=:] ?"?([A-Za-z0-9_-]+)`)
	jobTypeField   = regexp.MustCompile(`\bjob[._]type"?[=:] ?"?([a-z_]+)`)
)

// Watch decides when to signal an agent, and what its exit means. It goes by the agent's log lines. If their wording
// changes, the worst that happens is one early signal, which lets a job finish.
type Watch struct {
	idle                            time.Duration
	startedAt, deadline, signaledAt time.Time
	registered, tookJob, endedJob   bool
	signaled                        bool

	runID     string
	jobType   fleet.JobType
	workspace string
	lastLines []string
	secrets   []string
}

// NewWatch watches an agent that starts now.
func NewWatch(issued ticket.Ticket, now time.Time) *Watch {
	idle := time.Duration(issued.IdleSeconds) * time.Second
	return &Watch{
		idle:      idle,
		startedAt: now,
		deadline:  now.Add(max(idle, ticket.RegistrationTimeout)),
		secrets:   secretsOf(issued),
	}
}

// Read takes in one of the agent's log lines, as text or JSON.
func (w *Watch) Read(line string, now time.Time) {
	says := func(words string) bool { return strings.Contains(line, words) }
	switch {
	case says("Job received"), says("Handling run"):
		w.SawJob(firstGroup(runIDField, line), fleet.JobType(firstGroup(jobTypeField, line)))
		w.workspace = cmp.Or(w.workspace, firstGroup(workspaceField, line))
	case says("Finished handling"):
		w.endedJob = true
	case !w.registered && (says("Agent registered successfully") || says("Waiting for next job")):
		w.registered, w.deadline = true, now.Add(w.idle)
	}
	if !w.tookJob {
		w.lastLines = append(w.lastLines[max(0, len(w.lastLines)-ticket.MaxLastLines+1):], line)
	}
}

// SawJob notes that the agent has a job. The first id and type that are given stand, but a run's id replaces
// any other kind.
func (w *Watch) SawJob(runID string, jobType fleet.JobType) {
	w.registered, w.tookJob = true, true
	if fleet.IsRun(runID) && !fleet.IsRun(w.runID) {
		w.runID = runID
	}
	w.runID, w.jobType = cmp.Or(w.runID, runID), cmp.Or(w.jobType, jobType)
}

// Deadline is when to stop waiting for a job, or false if there is no more waiting.
func (w *Watch) Deadline() (time.Time, bool) { return w.deadline, !w.tookJob && !w.signaled }

// SignalAt reports whether a signal may be sent now. Only the first may: a second would kill the job.
func (w *Watch) SignalAt(now time.Time) bool {
	if w.signaled {
		return false
	}
	w.signaled, w.signaledAt = true, now
	return true
}

// End gives the runner's exit code, and the agent's part of the report, for an agent that has exited now.
func (w *Watch) End(agentCode int, now time.Time) (int, ticket.Report) {
	code := w.exitCode(agentCode, now)
	end := &ticket.AgentEnd{ExitCode: agentCode, Signaled: w.signaled, JobSeen: w.tookJob}
	if !w.tookJob && code != ticket.ExitDidJob && code != ticket.ExitIdle {
		for _, line := range w.lastLines {
			end.LastLines = append(end.LastLines, redact(line, w.secrets))
		}
	}
	return code, ticket.Report{
		Format: ticket.ReportFormat, RunID: w.runID, JobType: w.jobType, Workspace: w.workspace, Agent: end,
	}.Clean()
}

func (w *Watch) exitCode(agentCode int, now time.Time) int {
	// The agent's exit code after a signal is undocumented, so any but a kill's counts as obeying it.
	obeyed := w.signaled && agentCode != exitKilled
	switch {
	case w.tookJob && (agentCode == 0 || obeyed && w.endedJob):
		return ticket.ExitDidJob
	case w.tookJob:
		return ticket.ExitAgentFailed
	case agentCode == 0 && w.hadTimeForUnseenJob(now):
		return ticket.ExitDidJob
	case agentCode == 0 && !w.signaled:
		return ticket.ExitAtOnce
	case !w.registered:
		return ticket.ExitUnregistered
	case obeyed:
		return ticket.ExitIdle
	default:
		return ticket.ExitAgentFailed
	}
}

// hadTimeForUnseenJob rests on single mode, in which only a job or a signal ends a healthy agent.
func (w *Watch) hadTimeForUnseenJob(now time.Time) bool {
	if w.signaled {
		return !w.registered && now.Sub(w.signaledAt) >= slowestShutdown
	}
	return now.Sub(w.startedAt) >= ticket.ShortestJob
}

func firstGroup(pattern *regexp.Regexp, line string) string {
	if match := pattern.FindStringSubmatch(line); match != nil {
		return match[1]
	}
	return ""
}
