package doctor

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/dayfly/dayfly/internal/connect"
	"github.com/dayfly/dayfly/internal/tfe"
)

const connectRemedy = "run `dayfly connect`"

func (d Doctor) examineWebhooks(ctx context.Context, report *Report, admin *tfe.Admin, layout connect.Layout) {
	if d.Deployment.WebhookURL == "" {
		d.checkSweepOnly(ctx, report, admin)
		return
	}
	keys, err := d.Deployment.Keys.Load(ctx)
	if err != nil {
		report.add(CheckWebhook, Failed, "it has no key: "+err.Error(), connectRemedy)
		report.skip("it needs the webhook's key", "", CheckWorkspaces, CheckEnforcement)
		return
	}
	hooks, err := connect.ReadHooks(ctx, admin, d.Deployment, layout.Served(), false, d.Progress)
	wiring := connect.Wiring{Deployment: d.Deployment, Layout: layout, Hooks: hooks, Key: keys[0]}
	d.checkWebhook(ctx, report, admin, wiring)
	if len(keys) > 1 {
		report.add(CheckWebhook, Warning, "an old key still works", "finish the rotation with `dayfly connect`")
	}
	if err != nil {
		report.skip(err.Error(), setupRemedy, CheckWorkspaces, CheckEnforcement)
		return
	}
	checkWorkspaces(report, wiring)
	checkEnforcement(report, hooks, layout)
}

func (d Doctor) checkSweepOnly(ctx context.Context, report *Report, admin *tfe.Admin) {
	const detail = "the deployment has none, so only the sweep finds jobs"
	if d.Account == nil {
		report.add(CheckWebhook, Warning, detail, "if TFE can reach this machine, give the URL with --webhook-url")
		return
	}
	report.add(CheckWebhook, Warning, detail, "nothing, if that is meant; otherwise deploy it with a webhook")
	switch hooks, err := connect.ReadHooks(ctx, admin, d.Deployment, nil, false, d.Progress); {
	case err != nil:
		report.skip(err.Error(), setupRemedy, CheckWebhook)
	case hooks.TasksHidden:
		report.skip("the token may not look for a run task left from an earlier webhook", setupRemedy, CheckWebhook)
	case hooks.Task.Enabled:
		report.add(CheckWebhook, Failed, "runs wait up to 10 minutes for a run task left from an earlier webhook", "run `dayfly disconnect`", hooks.Task.Name)
	}
}

// checkWebhook tries it from here and from TFE, as it may rightly admit only TFE, or wrongly only us.
func (d Doctor) checkWebhook(ctx context.Context, report *Report, admin *tfe.Admin, wiring connect.Wiring) {
	direct, fromTFE := d.Deployment.Probe(ctx, wiring.Key), errors.New("there is no notification to try it with")
	if id, found := wiring.Witness(); found {
		fromTFE = admin.VerifyNotification(ctx, id)
	}
	switch {
	case direct != nil && !errors.Is(direct, connect.ErrOutOfReach):
		report.add(CheckWebhook, Failed, direct.Error(), "read the webhook's log; if its key has just changed, try again in a minute")
	case tfe.StatusOf(fromTFE) == http.StatusBadRequest:
		report.add(CheckWebhook, Failed, "TFE's test did not get through: "+fromTFE.Error(),
			"check that the webhook admits TFE's addresses; if it does, renew the key with `dayfly connect --rotate-key`")
	case fromTFE == nil:
		report.pass(CheckWebhook, "it took a signed test from TFE")
	case direct == nil:
		report.pass(CheckWebhook, "it took a signed test from this machine")
	default:
		report.skip(fmt.Sprintf("%v, and TFE cannot be asked: %v", direct, fromTFE), connectRemedy+", and "+setupRemedy, CheckWebhook)
	}
}

// checkWorkspaces asks what connecting would have to do.
func checkWorkspaces(report *Report, wiring connect.Wiring) {
	plan := wiring.Plan()
	for _, kind := range []struct {
		detail  string
		actions []connect.Action
	}{
		{"the run task is missing", []connect.Action{connect.CreateTask}},
		{"the run task is disabled or out of date, and would be", []connect.Action{connect.UpdateTask}},
		{"not connected", []connect.Action{connect.Attach, connect.CreateNotification}},
		{"the notification is disabled or out of date in", []connect.Action{connect.UpdateNotification}},
	} {
		report.list(CheckWorkspaces, Failed, kind.detail, connectRemedy, plan.Subjects(kind.actions...))
	}
	report.list(CheckWorkspaces, Warning, "these have the run task, but use none of the pools", connectRemedy, plan.Subjects(connect.Detach))
	for _, gap := range plan.Gaps {
		switch {
		case gap.Unseen:
			report.skip(gap.Reason, setupRemedy, CheckWorkspaces)
		case gap.Fault:
			report.add(CheckWorkspaces, Failed, gap.Reason, gap.Remedy, gap.Subjects...)
		default:
			report.add(CheckWorkspaces, Warning, gap.Reason, gap.Remedy, gap.Subjects...)
		}
	}
	report.pass(CheckWorkspaces, fmt.Sprintf("%d connected", len(wiring.Layout.Served())))
}

func checkEnforcement(report *Report, hooks connect.Hooks, layout connect.Layout) {
	if hooks.TasksHidden {
		report.skip("the token may not manage run tasks", setupRemedy, CheckEnforcement)
		return
	}
	var mandatory, untimely []string
	judge := func(enforcement tfe.Enforcement, where string) {
		if enforcement.Mandatory {
			mandatory = append(mandatory, where)
		} else if !enforcement.Timely {
			untimely = append(untimely, where)
		}
	}
	if hooks.Task.Global {
		judge(hooks.Task.Everywhere, "every workspace")
	}
	for _, attachment := range hooks.Attachments {
		judge(attachment.Enforcement, connect.NameOf(layout.Workspaces, attachment.WorkspaceID))
	}
	report.list(CheckEnforcement, Failed, "the run task is mandatory, so an outage of Dayfly would fail runs in", connectRemedy+", which makes it advisory", mandatory)
	report.list(CheckEnforcement, Warning, "the run task does not fire before both plans and applies in", connectRemedy, untimely)
	report.pass(CheckEnforcement, "the run task is nowhere mandatory")
}
