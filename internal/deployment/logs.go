package deployment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/dayfly/dayfly/internal/explain"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
	"github.com/dayfly/dayfly/internal/ticket"
)

// logLag is how long a killed task's last lines may take to arrive.
const logLag = 15 * time.Second

// LogLine is a line of a task's log, as the task wrote it.
type LogLine struct {
	Launch fleet.LaunchID `json:"launch"`
	Lane   fleet.Lane     `json:"lane"`
	Line   string         `json:"line"`
}

// LogQuery asks for the logs of the tasks that ran a run's jobs, or of one task.
type LogQuery struct {
	Subject
	// Follow goes on until the run is over and its tasks have ended.
	Follow bool
}

// Logs gives each line to show, once. An error from show ends it.
func (d *Deployment) Logs(ctx context.Context, query LogQuery, observer Observer, show func(LogLine) error) error {
	if query.Subject == (Subject{}) { // a stack or a module
		return fmt.Errorf("it has no open job: %s lists the ids of past ones", d.Command("jobs"))
	}
	r := &logReader{
		Deployment: d, run: query.Run, task: query.Task, follow: query.Follow,
		observer: observer, show: show, places: map[fleet.LaunchID]logPlace{},
	}
	if fleet.IsRun(r.run) {
		r.api = d.access(ctx)
	}
	first := true
	return d.poll(ctx, observer, func() (bool, error) {
		done, err := r.step(ctx)
		// A first read that fails is most likely a mistake.
		done, first = done || first && err != nil, false
		return done, err
	})
}

type logReader struct {
	*Deployment
	run      string
	task     *ledger.Launch
	follow   bool
	api      access
	observer Observer
	show     func(LogLine) error

	places    map[fleet.LaunchID]logPlace
	mentioned fleet.WaitReason
}

// logPlace is how far a task's log has been shown.
type logPlace struct {
	cursor        string
	found, closed bool
}

func (r *logReader) step(ctx context.Context) (done bool, err error) {
	tasks, more, err := r.tasks(ctx)
	if err != nil {
		return false, mayPass(err)
	}
	for _, task := range tasks {
		if err := r.showNew(ctx, task); err != nil {
			return false, err
		}
		linesMayLag := !r.places[task.ID].closed && r.Clock.Now().Sub(task.EndedAt) < logLag
		more = more || !task.Over() || linesMayLag
	}
	if r.follow && more {
		return false, nil
	}
	return true, r.missing(tasks)
}

// tasks also reports whether another may yet run one of the run's jobs.
func (r *logReader) tasks(ctx context.Context) (tasks []ledger.Launch, more bool, err error) {
	if r.run == "" {
		if !r.task.Over() {
			found, err := r.FindTask(ctx, string(r.task.ID), r.task.RequestedAt)
			if err != nil {
				return nil, false, err
			}
			r.task = cmp.Or(found, r.task)
		}
		return []ledger.Launch{*r.task}, false, nil
	}
	if !fleet.IsRun(r.run) { // TFE would not find it among its runs
		snapshot, err := r.Snapshot(ctx)
		if err != nil {
			return nil, false, err
		}
		owner, job := snapshot.State.Subjects.FindJob(r.run)
		tasks, err := r.launchesOf(ctx, &snapshot.State, r.run)
		// Such a job is tied to its task only by the report, which may come after TFE has ended the job.
		return tasks, owner != nil && (job.State != fleet.StateOver || len(tasks) == 0), err
	}
	known, tasks, err := r.gather(ctx, r.api, r.run)
	if err != nil {
		return nil, false, err
	}
	if known.Unread != nil {
		if more = known.State.Run(r.run) != nil; len(tasks) == 0 && !more {
			return nil, false, known.Unread
		}
		cause, _, _ := strings.Cut(known.Unread.Error(), "\n")
		r.mention(explain.ReasonUnread, "Going by Dayfly's own record: "+cause)
		return tasks, more, nil
	}
	answer := known.Answer()
	more = answer.Reason != fleet.WaitNotOurs && answer.Reason != fleet.WaitFinished
	if r.follow && more && answer.Reason != fleet.WaitRunning && answer.Reason != fleet.WaitInTFE {
		r.mention(answer.Reason, answer.Summary)
	}
	return tasks, more, nil
}

// mention says why no lines are coming, once for each reason in a row.
func (r *logReader) mention(reason fleet.WaitReason, text string) {
	if reason != r.mentioned {
		r.observer.note("%s", text)
	}
	r.mentioned = reason
}

func (r *logReader) showNew(ctx context.Context, task ledger.Launch) error {
	if task.Task == "" {
		return nil
	}
	place := r.places[task.ID]
	lines, next, err := r.TaskLogs.Read(ctx, task.Task, place.cursor)
	if errors.Is(err, fleet.ErrNotFound) {
		return nil
	}
	if err != nil {
		return mayPass(failure("read the log of task "+string(task.ID), err))
	}
	if place.cursor, place.found = next, true; len(lines) > 0 {
		// A job can print the like of the runner's closing line, but not after the runner.
		_, place.closed = ticket.ParseReport(lines[len(lines)-1:])
	}
	r.places[task.ID] = place
	for _, line := range lines {
		if err := r.show(LogLine{task.ID, task.Lane, line}); err != nil {
			return err
		}
	}
	return nil
}

// missing says what could not be shown, which is an error if that was everything.
func (r *logReader) missing(tasks []ledger.Launch) error {
	switch {
	case len(tasks) == 0:
		const text = "no task is on record for %s: %s says why, and --follow waits for one"
		return fmt.Errorf(text, r.run, r.Command("why", r.run))
	case len(r.places) == 0:
		return fmt.Errorf("task %s has no log: %s", tasks[0].ID, whyNoLog(tasks[0]))
	}
	for _, task := range tasks {
		if !r.places[task.ID].found {
			r.observer.note("Task %s has no log: %s.", task.ID, whyNoLog(task))
		}
	}
	return nil
}

func whyNoLog(task ledger.Launch) string {
	if task.BootedAt.IsZero() {
		return "it has not booted"
	}
	return "it may have expired, or have yet to arrive"
}
