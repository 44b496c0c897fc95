package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dayfly/dayfly/internal/config"
	"github.com/dayfly/dayfly/internal/connect"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/tfe"
	"github.com/dayfly/dayfly/internal/trace"
)

// pagesPerNote is about 12 s of reading.
const pagesPerNote = 5

const traceHelp = `Writes the finished runs of the last weeks to standard output, one a line, with the wait that each
job had. Saved plans, policy checks and run triggers are included, and a drift check a day for
each workspace that has them. It needs no deployment, only TFE_ORGANIZATION, TFE_TOKEN and
perhaps TFE_ADDRESS, and only reads. A trace holds ids and times, and no names.

It reads 2,500 runs a minute, which is most of what TFE allows one user. Do not use a running Dayfly's token.`

func newTrace() *cobra.Command {
	var weeks int
	var pools []string
	cmd := &cobra.Command{
		Use:     "trace",
		Short:   "Export an organization's recent runs, for simulate",
		Long:    traceHelp,
		Example: "  dayfly trace --pool prod > week.jsonl\n  dayfly simulate --trace week.jsonl",
		Args:    onlyFlags("choose a pool with --pool, and send standard output to a file"),
		RunE:    func(cmd *cobra.Command, _ []string) error { return runTrace(cmd, weeks, pools) },
	}
	cmd.Flags().IntVar(&weeks, "weeks", 1, "how far back to go")
	cmd.Flags().StringSliceVar(&pools, "pool", nil, "only this agent pool's runs (default: the whole organization)")
	return cmd
}

func runTrace(cmd *cobra.Command, weeks int, pools []string) error {
	if most := int(trace.MaxSpan / trace.Week); weeks < 1 || weeks > most {
		return fmt.Errorf("--weeks must be from 1 to %d", most)
	}
	admin, err := openForTrace()
	if err == nil && len(pools) > 0 {
		err = spellPools(cmd.Context(), admin, pools)
	}
	if err != nil {
		return err
	}
	// A second short, so that the newest run falls inside the last week.
	from := time.Now().Add(time.Second - time.Duration(weeks)*trace.Week)
	export, err := trace.Collect(cmd.Context(), admin, pools, from, func(page, runs int) {
		if runs > 0 && page%pagesPerNote == 1 {
			cmd.PrintErrf("Read %d runs so far.\n", runs)
		}
	})
	if _, silent := errors.AsType[*tfe.NoAnswerError](err); silent {
		return fmt.Errorf("%w: check TFE_ADDRESS and your route to it", err)
	}
	if err != nil {
		return err
	}
	if len(export.Runs) == 0 {
		return errors.New("no run finished in that time: " +
			"check --pool, which takes the name exactly as TFE shows it, or raise --weeks")
	}
	exported := len(export.Runs)
	assessed, driftErr := assessedWorkspaces(cmd.Context(), admin, pools)
	export.AddDrift(assessed, from, from.Add(time.Duration(weeks)*trace.Week))
	if err := cmd.Context().Err(); err != nil {
		return err
	}
	t := terminal{cmd: cmd}
	if driftErr != nil {
		t.note("Warning: drift checks may be missing, as not all workspaces could be read: %v", driftErr)
	}
	if export.PolicyError != nil {
		t.note("Warning: some policy checks could not be read, and get no agent: %v", export.PolicyError)
	}
	for _, run := range export.Runs {
		if err := json.NewEncoder(cmd.OutOrStdout()).Encode(run); err != nil {
			return err
		}
	}
	cmd.PrintErrf("Runs exported: %d. Left out, as unfinished or never planned: %d. Drift checks, estimated: %d.\n",
		exported, export.Skipped, len(export.Runs)-exported)
	return nil
}

func openForTrace() (*tfe.Admin, error) {
	settings, err := config.FromEnvironment().Server()
	token := config.ServeFromEnvironment().Token
	if settings.Organization == "" || token == "" {
		err = errors.Join(err, errors.New("set TFE_ORGANIZATION, and TFE_TOKEN to an API token that can read its runs"))
	}
	if err != nil {
		return nil, err
	}
	return tfe.NewAdmin(settings, token, tfe.NewTransport(nil), tfe.OwnRate)
}

// assessedWorkspaces lists those of the pools, or of the organization, that have had a drift check.
func assessedWorkspaces(ctx context.Context, admin *tfe.Admin, names []string) (assessed []fleet.Workspace, _ error) {
	workspaces, err := admin.Workspaces(ctx)
	for _, workspace := range workspaces {
		if !workspace.AssessedAt.IsZero() {
			assessed = append(assessed, workspace.Workspace)
		}
	}
	if len(names) == 0 || len(assessed) == 0 {
		return assessed, err
	}
	pools, listErr := admin.Pools(ctx)
	err = cmp.Or(err, listErr)
	poolOf := connect.PoolFinder(admin, pools)
	assessed = slices.DeleteFunc(assessed, func(workspace fleet.Workspace) bool {
		id, placeErr := poolOf(ctx, workspace)
		err = cmp.Or(err, placeErr)
		chosen := func(pool fleet.AgentPool) bool { return pool.ID == id && slices.Contains(names, pool.Name) }
		return !slices.ContainsFunc(pools, chosen)
	})
	return assessed, err
}

// spellPools gives each name TFE's own spelling, as its filter silently matches nothing otherwise. A token
// that may only read runs cannot list pools, and its names go unchecked.
func spellPools(ctx context.Context, admin *tfe.Admin, pools []string) error {
	listed, err := admin.Pools(ctx)
	var known []string
	for _, pool := range listed {
		known = append(known, pool.Name)
	}
	for i, typed := range pools {
		pools[i] = strings.TrimSpace(typed)
		at := slices.IndexFunc(known, func(name string) bool { return strings.EqualFold(name, pools[i]) })
		switch {
		case slices.Contains(known, pools[i]):
		case at >= 0:
			pools[i] = known[at]
		case err == nil:
			return fmt.Errorf("the organization has no agent pool %q: check --pool against %q", typed, known)
		}
	}
	return nil
}
