package doctor

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/dayfly/dayfly/internal/connect"
	"github.com/dayfly/dayfly/internal/explain"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/tfe"
)

const (
	scratchPrefix = "dayfly-doctor-"
	// removalPatience covers a minute of TFE's rate limit.
	removalPatience = 2 * time.Minute
)

// ScratchWorkspaces is how the names of scratch workspaces look.
const ScratchWorkspaces = scratchPrefix + "*"

// refused words a failure to set the workspace up, which is most often the token's.
func (r *session) refused(action string, err error) error {
	if errors.Is(err, fleet.ErrNotFound) || errors.Is(err, tfe.ErrForbidden) || errors.Is(err, fleet.ErrUnauthorized) {
		return fmt.Errorf("cannot %s: %w\n%s", action, err, r.Connection.Advice(explain.ReasonNeedsSetupToken))
	}
	return fmt.Errorf("cannot %s: %w", action, err)
}

func (r *session) createWorkspace(ctx context.Context) error {
	pools, err := r.runtime.Pools(ctx)
	if err != nil {
		return fmt.Errorf("cannot list agent pools: %w", err)
	}
	pool, found := r.Connection.FindPool(pools, r.Pool.Name)
	if !found {
		return fmt.Errorf("the organization has no agent pool %q", r.Pool.Name)
	}
	r.workspace.Name = scratchPrefix + strings.ToLower(rand.Text()[:10])
	// An interrupt does not cut this call short, or the workspace could appear after we had looked for it.
	r.workspace.ID, err = r.admin.CreateWorkspace(context.WithoutCancel(ctx), tfe.Scratch{
		Name:        r.workspace.Name,
		Description: "Made by dayfly doctor --run. It manages nothing, and is safe to delete.",
		Terraform:   r.Terraform,
	})
	if err != nil {
		if tfe.StatusOf(err)/100 == 4 { // TFE refused, so it made nothing
			r.workspace = tfe.Owner{}
		}
		return r.refused("create the scratch workspace", err)
	}
	r.say("Created workspace %s.", r.workspace.Name)
	if err := r.admin.UsePool(ctx, r.workspace.ID, pool.ID); err != nil {
		return r.refused("put the scratch workspace on the pool", err)
	}
	return nil
}

// wire gives the workspace a notification and the run task, as `dayfly connect` would. If TFE refuses, the runs are
// still found by polling.
func (r *session) wire(ctx context.Context) error {
	url := r.Connection.WebhookURL
	if url == "" {
		return nil
	}
	keys, err := r.Connection.Keys.Load(ctx)
	if err == nil {
		err = r.admin.SaveNotification(ctx, r.workspace, tfe.Notification{Name: "dayfly-doctor", URL: url}, keys[0])
	}
	// A run would wait 10 minutes for a run task that does not get through.
	if r.seen.notifying, r.seen.wiringErr = err == nil, err; err != nil {
		return ctx.Err()
	}
	quiet := func(string, int) func() { return func() {} }
	hooks, err := connect.ReadHooks(ctx, r.admin, r.Connection, nil, false, quiet)
	if task := hooks.Task; err == nil && task.Enabled {
		if !task.Global {
			err = r.admin.Attach(ctx, task.ID, tfe.Attachment{WorkspaceID: r.workspace.ID})
		}
		r.seen.runTask = err == nil
	}
	if err != nil && ctx.Err() == nil {
		r.say("Going on without the run task: %v", err)
	}
	return ctx.Err()
}

func (r *session) readDelivery(ctx context.Context) error {
	if !r.seen.notifying {
		return nil
	}
	notifications, err := r.admin.Notifications(ctx, r.workspace)
	if len(notifications) > 0 {
		r.seen.delivery = notifications[0].Latest
	}
	return err
}

func (r *session) removeWorkspace(ctx context.Context, results *Report) {
	if r.workspace.Name == "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, removalPatience)
	defer cancel()
	var err error
	if r.workspace.ID == "" { // the answer to its creation was lost
		var found tfe.Workspace
		found, err = r.admin.FindWorkspace(ctx, r.workspace.Name)
		if r.workspace.ID = found.ID; errors.Is(err, fleet.ErrNotFound) {
			return
		}
	}
	for _, run := range r.runs {
		if run.Phase != fleet.PhaseOver {
			_ = r.admin.CancelRun(ctx, run.ID) // this only frees its agent sooner: the deletion is forced
		}
	}
	if err == nil {
		err = r.admin.DeleteWorkspace(ctx, r.workspace.ID)
	}
	if err != nil {
		results.fail(CheckCleanUp, "the scratch workspace could not be removed",
			"delete workspace "+r.workspace.Name+" in TFE", err.Error())
	}
	results.pass(CheckCleanUp, "the scratch workspace is removed")
}
