package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/spf13/cobra"
	"golang.org/x/time/rate"

	"github.com/dayfly/dayfly/internal/config"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/tfe"
	"github.com/dayfly/dayfly/internal/trace"
)

// pagesPerNote is about 12 s of reading.
const pagesPerNote = 5

func newTrace() *cobra.Command {
	var weeks int
	var pools []string
	cmd := &cobra.Command{
		Use:   "trace",
		Short: "Export an organization's recent runs, for simulate",
		Long: `Writes the finished runs of the last weeks to standard output, one a line. It needs no deployment, only
TFE_ORGANIZATION, TFE_TOKEN and perhaps TFE_ADDRESS, and only reads. It holds workspace ids and times, and no names.

It reads 2,500 runs a minute, which is most of what TFE allows one user. Do not use a running Dayfly's token.`,
		Example: "  dayfly trace --pool prod > week.jsonl\n  dayfly simulate --trace week.jsonl",
		Args:    onlyFlags("choose a pool with --pool, and send standard output to a file"),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if most := int(trace.MaxSpan / trace.Week); weeks < 1 || weeks > most {
				return fmt.Errorf("--weeks must be from 1 to %d", most)
			}
			read, err := pastRuns(cmd, pools)
			if err != nil {
				return err
			}
			// A second short, so that the newest run falls inside the last week.
			export, err := trace.Collect(cmd.Context(), time.Now().Add(time.Second-time.Duration(weeks)*trace.Week), read)
			if err != nil {
				return err
			}
			if len(export.Runs) == 0 {
				return errors.New("no run finished in that time: check --pool, which takes the name exactly as TFE shows it, or raise --weeks")
			}
			for _, run := range export.Runs {
				if err := json.NewEncoder(cmd.OutOrStdout()).Encode(run); err != nil {
					return err
				}
			}
			cmd.PrintErrf("Runs exported: %d. Left out, as unfinished or never planned: %d.\n", len(export.Runs), export.Skipped)
			return nil
		},
	}
	cmd.Flags().IntVar(&weeks, "weeks", 1, "how far back to go")
	cmd.Flags().StringSliceVar(&pools, "pool", nil, "only the runs of this agent pool (default: the whole organization)")
	return cmd
}

func pastRuns(cmd *cobra.Command, pools []string) (func(context.Context, int) (fleet.Page[tfe.PastRun], error), error) {
	variables, token := config.FromEnvironment(), config.ServeFromEnvironment().Token
	address, err := variables.ServerAddress()
	if variables.OrganizationName() == "" || token == "" {
		err = errors.Join(err, errors.New("set TFE_ORGANIZATION, and TFE_TOKEN to an API token that can read its runs"))
	}
	if err != nil {
		return nil, err
	}
	client, err := tfe.New(address, variables.OrganizationName(), token, tfe.NewTransport(nil))
	if err == nil {
		err = spellPools(cmd.Context(), client, pools)
	}
	if err != nil {
		return nil, err
	}
	allowance, read := rate.NewLimiter(rate.Every(2400*time.Millisecond), 4), 0
	return func(ctx context.Context, number int) (fleet.Page[tfe.PastRun], error) {
		if read > 0 && number%pagesPerNote == 1 {
			cmd.PrintErrf("Read %d runs so far.\n", read)
		}
		return backoff.Retry(ctx, func() (page fleet.Page[tfe.PastRun], err error) {
			if err = allowance.Wait(ctx); err == nil {
				page, err = client.ListPastRuns(ctx, pools, number)
			}
			read += len(page.Items)
			status, answered := errors.AsType[*tfe.StatusError](err)
			switch {
			case err == nil:
			case answered && status.Status < 500 && !errors.Is(err, fleet.ErrThrottled):
				err = backoff.Permanent(err)
			case !answered && number == 1: // later on, a lost connection must not cost minutes of reading
				err = backoff.Permanent(fmt.Errorf("check TFE_ADDRESS and your route to it: %w", err))
			}
			return page, err
		}, backoff.WithMaxElapsedTime(2*time.Minute))
	}, nil
}

// spellPools gives each name TFE's own spelling, as its filter silently matches nothing otherwise. A token
// that may only read runs cannot list pools, and its names go unchecked.
func spellPools(ctx context.Context, client *tfe.Client, pools []string) error {
	var known []string
	listed := true
	for number := 1; len(pools) > 0 && number > 0; {
		page, err := client.ListPools(ctx, number)
		for _, pool := range page.Items {
			known = append(known, pool.Name)
		}
		number, listed = page.Next, err == nil
	}
	for i, typed := range pools {
		pools[i] = strings.TrimSpace(typed)
		switch at := slices.IndexFunc(known, func(name string) bool { return strings.EqualFold(name, pools[i]) }); {
		case slices.Contains(known, pools[i]):
		case at >= 0:
			pools[i] = known[at]
		case listed:
			return fmt.Errorf("the organization has no agent pool %q: check --pool against %q", typed, known)
		}
	}
	return nil
}
