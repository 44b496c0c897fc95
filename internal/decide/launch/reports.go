package launch

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
	"github.com/dayfly/dayfly/internal/ticket"
)

const (
	// These are read beside the looks, at a pace that CloudWatch allows.
	reportsPerLook = 10
	// A task's last lines can reach CloudWatch a little after it has stopped.
	reportLag = 15 * time.Second
	// A launch moves to history without its report if that stays unreadable.
	reportLimit = 5 * time.Minute
)

// LastLinesPrefix begins a message that is in the agent's own words.
const LastLinesPrefix = "the agent ended with no job; its last lines, newest first: "

// ReportQuery names the log that holds a launch's report.
type ReportQuery struct {
	Launch fleet.LaunchID
	Task   string
}

// ReportRead is an attempt to read a launch's report.
type ReportRead struct {
	Launch fleet.LaunchID
	Report *ticket.Report // nil if the log showed none
	Failed bool
}

// ReportsToRead picks the reports that are due. They are read beside the looks, so that no launch waits for one.
func ReportsToRead(all ledger.Launches, now time.Time) (due []ReportQuery) {
	for l := range all.All() {
		// What a report adds depends on whether the launch took a job, so that is judged first.
		ready := awaitsReport(l, now) && !l.Unjudged && !now.Before(l.ReportRetryAt)
		if ready && len(due) < reportsPerLook {
			due = append(due, ReportQuery{l.ID, l.Task})
		}
	}
	return due
}

// awaitsReport reports whether the launch's task has stopped, and may have left a report that we have yet to read.
func awaitsReport(l *ledger.Launch, now time.Time) bool {
	// A runner that only parked and left has nothing to say.
	worked := l.Ticket == ticket.Go || l.Fills()
	stopped := l.Stage == ledger.StageEnded && !l.StoppedAt.IsZero() && !l.BootedAt.IsZero()
	return worked && stopped && !l.ReportRead && now.Sub(l.EndedAt) < reportLimit
}

// SeeReport files a runner's report. A job can forge one, so it informs only history, messages and the cache.
func (k *Keeper) SeeReport(read ReportRead, subjects *ledger.Subjects) {
	l := k.Launches.Find(read.Launch)
	if l == nil || l.ReportRead {
		return
	}
	if onItsWay := read.Report == nil && k.since(l.StoppedAt) < reportLag; read.Failed || onItsWay {
		l.ReportRetryAt = k.Now.Add(reportLag / 3)
		return
	}
	if l.ReportRead, l.Report = true, read.Report; l.Report == nil {
		return
	}
	if l.Job.Run == "" && !l.BusyAt.IsZero() {
		l.Job = reportedJob(l, subjects)
	}
	event := Event{Kind: Reported, Launch: l, Message: ownWords(l)}
	l.Message = cmp.Or(event.Message, l.Message)
	k.Tell(event)
}

// reportedJob is the job that the launch's report names. TFE never says which agent ran a background job.
func reportedJob(l *ledger.Launch, subjects *ledger.Subjects) ledger.TakenJob {
	report := l.Report
	subject, named := subjects.FindJob(report.RunID)
	if subject != nil && subject.Pool == l.Pool && named.Type.Lane() == l.Lane {
		return subject.Taken(named)
	}
	job := ledger.TakenJob{Run: report.RunID, Reported: report.RunID != ""}
	if l.Lane == fleet.LaneDrift {
		job.Workspace = report.Workspace
	}
	return job
}

// ownWords gives what the report says of the launch's failure, if anything.
func ownWords(l *ledger.Launch) string {
	agent, agentFailed := l.Report.Agent, l.Outcome == fleet.EndUnregistered || l.Outcome == fleet.EndNoJob
	switch {
	case l.Fills():
		return l.Report.FillError
	case agentFailed && agent != nil && len(agent.LastLines) > 0:
		// The last line says the most, so it comes first and survives the cut.
		lines := slices.Clone(agent.LastLines)
		slices.Reverse(lines)
		return ledger.Brief(LastLinesPrefix + strings.Join(lines, " | "))
	default:
		return ""
	}
}
