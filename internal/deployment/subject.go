package deployment

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
)

// Subject is a run or a job of a stack or a module, or else one task.
type Subject struct {
	Run  string
	Task *ledger.Launch
}

// Find takes a name of a task, or whatever Why takes, which stands for the run or the job that Why answers for. The
// error is a fleet.ErrNotFound if nothing has that name.
func (d *Deployment) Find(ctx context.Context, typed string) (Subject, error) {
	if run, err := ParseRun(typed); err == nil {
		return Subject{Run: run}, nil
	}
	name := d.taskName(typed)
	// A workspace's name can look like a task's id. It is tried before the long search of all history.
	if task, err := d.FindTask(ctx, name, d.Clock.Now().Add(-oneDay)); task != nil || err != nil {
		return Subject{Task: task}, err
	}
	answer, noWorkspace := d.Why(ctx, typed, Observer{})
	if noWorkspace == nil || name == "" {
		return Subject{Run: answer.Run}, noWorkspace
	}
	if task, err := d.FindTask(ctx, name, time.Time{}); task != nil || err != nil {
		return Subject{Task: task}, err
	}
	if !errors.Is(noWorkspace, fleet.ErrNotFound) {
		const text = "no task %s is on record, and the search for a workspace failed: %w"
		return Subject{}, fmt.Errorf(text, name, noWorkspace)
	}
	const text = "no task %s is on record, and no run of a workspace of that name was found: %s lists the tasks' ids"
	return Subject{}, notShown(fmt.Sprintf(text, name, d.Command("jobs", "--csv")))
}

var ecsTaskID = regexp.MustCompile(`^[0-9a-f]{32}$`)

// taskName finds Dayfly's id or ECS's id of a task, alone, in an agent's name or in an ARN. Otherwise it is "".
func (d *Deployment) taskName(typed string) string {
	name := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(typed)), fleet.AgentName(d.Settings.Name, ""))
	if _, isOurs := fleet.ParseLaunchID(name); isOurs {
		return name
	}
	return ecsTaskID.FindString(path.Base(name))
}

// FindTask takes Dayfly's id or ECS's. It gives nil if the task is not on record, or ended before since.
func (d *Deployment) FindTask(ctx context.Context, id string, since time.Time) (*ledger.Launch, error) {
	if id == "" {
		return nil, nil
	}
	snapshot, err := d.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	return d.findLaunch(ctx, &snapshot.State, fleet.LaunchID(id), since)
}
