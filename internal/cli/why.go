package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
)

func newWhy(find finder) *cobra.Command {
	return operating(find, &cobra.Command{
		Use:   "why RUN|WORKSPACE|STACK|MODULE",
		Short: "Say why a run is waiting, or what ran it",
		Long: `Says why a run waits, and what to do. It also shows the tasks that ran its jobs, with their
timelines, peak memory and disk, and use of the provider cache. If TFE does not have the run, it
shows what history has. RUN is an id or a URL. For a WORKSPACE's name it answers for the open run,
or else for the latest one. It also takes the name of a STACK or a MODULE, and the id or URL of a
stack's step, a test run or a query.`,
		Example: `  dayfly why run-CZcmD7eagjhyX0vN
  dayfly why network
  dayfly why https://app.terraform.io/app/acme/workspaces/network/runs/run-CZcmD7eagjhyX0vN
  dayfly why run-CZcmD7eagjhyX0vN --json | jq -r .reason`,
		Args: oneRunOr("a workspace's name"),
	}, func(ctx context.Context, o operation, args []string) error {
		answer, err := o.Why(ctx, args[0], o.observer())
		if err != nil {
			return err
		}
		if answer.Past() {
			o.note("%v", answer.Unread)
			return o.print(answer.Text(), answer)
		}
		return errors.Join(o.print(answer.Text(), answer), answer.Unread)
	})
}

// oneRunOr takes one argument, which is a run or the other thing.
func oneRunOr(other string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 {
			const text = "give one run's id or URL, or %s, as in `%s run-CZcmD7eagjhyX0vN`"
			return fmt.Errorf(text, other, cmd.CommandPath())
		}
		return nil
	}
}
