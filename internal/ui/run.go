package ui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/dayfly/dayfly/internal/deployment"
	"github.com/dayfly/dayfly/internal/explain"
	"github.com/dayfly/dayfly/internal/fleet"
)

const (
	linesShown  = 1000 // of each task
	longestLine = 4000
)

// run is what `dayfly why` and `dayfly logs` say.
type run struct {
	explain.Answer
	InTFE string // the URL of its page there, or ""
	Notes []string
	Logs  logs
}

// logs are the ends of some tasks' logs.
type logs struct {
	Subject string // what `dayfly logs` takes
	Tasks   []taskLog
	Notes   []string // what is missing, and why

	unread string // the mark for the top of the page, if a read failed
}

type taskLog struct {
	Launch  fleet.LaunchID
	Lane    fleet.Lane
	Lines   []string
	Earlier int // lines that are left out
}

// search leads to the address of what was typed, so that the page stays with the run that it found.
func search(r *http.Request, d *deployment.Deployment, _ explain.Snapshot) (view, error) {
	typed := r.URL.Query().Get("q")
	found, err := askBriefly(r, d, func(ctx context.Context, d *deployment.Deployment) (deployment.Subject, error) {
		return d.Find(ctx, typed)
	})
	if found.Task != nil {
		return view{Redirect: link(found.Task.Job.Run, found.Task.ID)}, nil
	}
	return view{Redirect: runLink(cmp.Or(found.Run, strings.TrimSpace(typed)))}, err // a stack may have no job
}

func runPage(r *http.Request, d *deployment.Deployment, snapshot explain.Snapshot) (view, error) {
	id := r.PathValue("run") // or whatever else Why takes
	page, err := askBriefly(r, d, func(ctx context.Context, d *deployment.Deployment) (page run, err error) {
		observer := deployment.Observer{Note: func(text string) { page.Notes = append(page.Notes, text) }}
		page.Answer, err = d.Why(ctx, id, observer)
		return page, err
	})
	if err != nil {
		return view{}, err
	}
	if page.Run = cmp.Or(page.Run, id); page.Run != id { // it was a name
		return view{Redirect: runLink(page.Run)}, nil
	}
	page.Logs = readLogs(r.Context(), d, page.Answer)
	// The demo's server has no pages.
	if fleet.IsRun(id) && page.Workspace != "" && d.Notice == "" {
		settings := d.Settings
		path := []string{"app", settings.Organization, "workspaces", page.Workspace, "runs", page.Run}
		page.InTFE, _ = url.JoinPath(settings.Address, path...) // the address was checked with the settings
	}
	content := view{Template: "run", Title: page.Run, Body: page, Refresh: slowRefresh, Stale: page.Logs.unread}
	switch over := page.Reason == fleet.WaitFinished || page.Reason == fleet.WaitNotOurs; {
	case errors.Is(page.Unread, errSlowTFE):
		content.Refresh, content.Stale = atOnce, "TFE has yet to answer, so this is only Dayfly's own record."
	case page.Past() && !page.running() && snapshot.State.Run(id) == nil:
		content.Refresh = rareRefresh
	case page.Unread != nil:
		content.Stale = "TFE did not show this run, so this is only Dayfly's own record. This page keeps trying."
	case over && !page.running() && content.Stale == "":
		content.Refresh = 0
	}
	return content, nil
}

// Gone reports whether Dayfly has a record of the run, and TFE says that it has none.
func (r run) Gone() bool { return errors.Is(r.Unread, fleet.ErrNotFound) }

// Failure is why TFE could not be asked, or nil if it is only slow.
func (r run) Failure() error {
	if errors.Is(r.Unread, errSlowTFE) {
		return nil
	}
	return r.Unread
}

func (r run) running() bool {
	return slices.ContainsFunc(r.Tasks, func(task explain.Task) bool { return task.Outcome == "" })
}

// taskPage shows a task that no run is known to own, such as one that failed to start.
func taskPage(r *http.Request, d *deployment.Deployment, _ explain.Snapshot) (view, error) {
	id, ok := fleet.ParseLaunchID(strings.ToLower(r.PathValue("launch")))
	if !ok {
		return view{}, mistake{http.StatusNotFound, "That is not the id of a task. The timeline links to each."}
	}
	launch, err := d.FindTask(r.Context(), string(id), time.Time{})
	if launch == nil {
		return view{}, cmp.Or(err, error(mistake{http.StatusNotFound, "No task with that id is on record."}))
	}
	page := run{Answer: explain.Answer{Run: string(id), Tasks: []explain.Task{d.Task(*launch)}}}
	page.Logs = readLogs(r.Context(), d, page.Answer)
	content := view{Template: "task", Title: "Task " + string(id), Body: page, Stale: page.Logs.unread}
	if page.running() || content.Stale != "" {
		content.Refresh = slowRefresh
	}
	return content, nil
}

// readLogs takes the tasks from the answer, as Deployment.Logs would ask TFE for them again. A failure is a note,
// because the rest of the page is of use without the logs.
func readLogs(ctx context.Context, d *deployment.Deployment, answer explain.Answer) logs {
	found := logs{Subject: answer.Run}
	for _, task := range answer.Tasks {
		if task.Task == "" { // ECS never started it
			continue
		}
		lines, _, err := d.TaskLogs.Read(ctx, task.Task, "")
		switch {
		case errors.Is(err, fleet.ErrNotFound):
			found.Notes = append(found.Notes, fmt.Sprintf("Task %s has no log. It may have expired.", task.Launch))
		case err != nil:
			found.unread = "A log cannot be read. This page keeps trying."
			found.Notes = append(found.Notes, fmt.Sprintf("Cannot read the log of task %s: %v", task.Launch, err))
		}
		if len(lines) > 0 {
			found.Tasks = append(found.Tasks, endOfLog(task, lines))
		}
	}
	return found
}

func endOfLog(task explain.Task, lines []string) taskLog {
	log := taskLog{Launch: task.Launch, Lane: task.Lane, Earlier: max(len(lines)-linesShown, 0)}
	for _, line := range lines[log.Earlier:] {
		text := withoutTokens(strings.ReplaceAll(strings.TrimSuffix(line, "\r"), "\t", "    "))
		if start := fmt.Sprintf("%.*s", longestLine, text); len(start) < len(text) {
			text = start + " [cut]"
		}
		log.Lines = append(log.Lines, fleet.Plain(text))
	}
	return log
}
