package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dayfly/dayfly/internal/config"
	"github.com/dayfly/dayfly/internal/connect"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/tfe"
)

type disconnectCommand struct {
	setup
	address, organization, task string
	now, forget, dryRun         bool
}

// disabledTask is the JSON result of disconnect --now.
type disabledTask struct {
	Server  string `json:"server"`
	RunTask string `json:"run_task"`
	Name    string `json:"name"`
	Enabled bool   `json:"enabled"`
}

func newDisconnect() *cobra.Command {
	var c disconnectCommand
	cmd := &cobra.Command{
		Use:   "disconnect",
		Short: "Remove a deployment's run task and notifications, or disable the run task at once",
		Long: `Removes the run task and notifications that connect made. Pools and workspaces' settings stay, and Dayfly
goes on serving them by polling. The token comes from DAYFLY_SETUP_TOKEN, TFE_TOKEN or the deployment.

--now is for an outage: it disables the run task, so that no new run waits for Dayfly. It asks nothing
and needs no AWS, only a token that may manage run tasks. Connecting again enables the task.`,
		Example: `  dayfly disconnect --now --organization acme
  dayfly disconnect --now --address tfe.example.com --task task-7oD7doVTQdAFnMLV
  dayfly disconnect --name prod --forget
  dayfly disconnect --organization acme    # after the deployment has been deleted`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			token, err := c.ownerToken()
			switch {
			case err != nil:
				return err
			case c.now:
				return c.disable(token)
			case c.task != "":
				return errors.New("--task goes with --now")
			default:
				return c.remove(token)
			}
		},
	}
	c.attachWithWebhook(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&c.now, "now", false, "only disable the run task, at once and without AWS")
	flags.StringVar(&c.task, "task", "", "the run task's `id`, which saves --now from looking it up")
	flags.StringVar(&c.address, "address", "",
		"the `server`, when working without AWS (default: TFE_ADDRESS, or HCP Terraform)")
	flags.StringVar(&c.organization, "organization", "",
		"work without AWS, on the organization of this `name` (default with --now: TFE_ORGANIZATION)")
	flags.BoolVar(&c.forget, "forget", false, "also erase the stored token and keys, after which no agent starts")
	flags.BoolVar(&c.dryRun, "dry-run", false, "show the changes and make none")
	for _, other := range []string{"now", "address", "organization"} {
		cmd.MarkFlagsMutuallyExclusive("forget", other)
	}
	cmd.MarkFlagsMutuallyExclusive("now", "dry-run")
	return cmd
}

// withoutAWS describes the deployment from flags and variables alone.
func (c *disconnectCommand) withoutAWS(token fleet.Secret) (connect.Deployment, error) {
	variables := config.FromEnvironment()
	variables.Name = cmp.Or(c.name, variables.Name)
	variables.Address = cmp.Or(c.address, variables.Address)
	variables.Organization = cmp.Or(c.organization, variables.Organization)
	settings, err := variables.Server()
	switch {
	case settings.Address == "":
		err = fmt.Errorf("--address or %w", err)
	case err != nil:
	case token == "":
		err = errors.New("set TFE_TOKEN or DAYFLY_SETUP_TOKEN to a token that may manage run tasks")
	case settings.Organization == "" && c.task == "":
		err = errors.New("give the organization, with --organization or in TFE_ORGANIZATION")
	}
	return connect.Deployment{Settings: settings, Transport: tfe.NewTransport(nil)}, err
}

func (c *disconnectCommand) disable(token fleet.Secret) error {
	target, err := c.withoutAWS(token)
	if err != nil {
		return err
	}
	_, admin, err := target.Admins(token, "")
	if err != nil {
		return err
	}
	task, err := connect.DisableNow(c.cmd.Context(), admin, target, strings.TrimSpace(c.task))
	const byHand = "You can also disable the task under the organization's Settings, Run tasks"
	switch _, unanswered := errors.AsType[*tfe.NoAnswerError](err); {
	case unanswered:
		return fmt.Errorf("%w\nCheck that this machine can reach %s. %s", err, target.Settings.Address, byHand)
	case err != nil:
		return fmt.Errorf("%w\nThe token must be for %s, and allowed to manage run tasks. %s",
			err, target.Settings.Address, byHand)
	}
	c.say("Disabled run task %s (%s) on %s.", task.Name, task.ID, target.Settings.Address)
	c.say("New runs no longer wait for Dayfly; one that is waiting goes on within 10 minutes. " +
		"`dayfly connect` enables it again.")
	return c.print("", disabledTask{target.Settings.Address, task.ID, task.Name, task.Enabled})
}

func (c *disconnectCommand) remove(token fleet.Secret) (err error) {
	ctx := c.cmd.Context()
	var target connect.Deployment
	if c.organization != "" || c.address != "" {
		if target, err = c.withoutAWS(token); err != nil {
			return err
		}
		c.introduce(target, "by name only")
	} else if _, target, err = c.open(); err != nil {
		return fmt.Errorf("%w\nWith --organization this command needs no deployment", err)
	}
	if token == "" {
		stored, err := target.Token.Load(ctx)
		if errors.Is(err, fleet.ErrNotConnected) {
			return errors.New("the deployment has no token: to look for what is left, set DAYFLY_SETUP_TOKEN")
		}
		if err != nil {
			return err
		}
		token = stored[0]
	}
	_, admin, err := target.Admins(token, "")
	if err != nil {
		return err
	}
	job, err := connect.PrepareRemoval(ctx, admin, target, c.forget, c.progress)
	if err != nil {
		return err
	}
	return c.carryOut(target, job, c.dryRun, func(done connect.Plan) {
		if len(done.Subjects(connect.Forget)) > 0 {
			c.say("No agent starts now. Revoke the token in TFE, and move the pools' workspaces elsewhere.")
		} else {
			c.say("The pools and their workspaces are as they were. " +
				"While the deployment has its token, it polls TFE and serves them.")
		}
	})
}
