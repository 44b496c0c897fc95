package dispatch

import (
	"context"
	"errors"
	"slices"

	"github.com/dayfly/dayfly/internal/decide"
	"github.com/dayfly/dayfly/internal/decide/runs"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
)

// manyUnplaced runs are placed sooner by one list of pools than by reading each of them.
const manyUnplaced = 5

type runsPage = fleet.Page[fleet.Run]

// readLists reads the planned pages, and places their runs in pools as far as that is cheap.
func (o *observer) readLists(ctx context.Context, plan *runs.List) []decide.Sighting {
	var result runs.ListResult
	var main, slow runsPage
	var mainErr, slowErr error
	reads := []func(){func() { main, result.Legacy, mainErr = o.mainPages(ctx, plan) }}
	if plan.SlowPage > 0 {
		reads = append(reads, func() { slow, slowErr = o.slowPage(ctx, plan) })
	}
	o.Clock.Together(reads...)

	result.Read, result.Next = o.ok(ctx, "list runs", mainErr), main.Next
	byFilter := len(plan.Query.Pools) > 0 && !plan.Legacy && !result.Legacy
	result.Whole = byFilter && result.Read && plan.Query.Page == 1 && main.Next == 0
	if plan.SlowPage > 0 && !result.Legacy {
		movesOn := plan.Legacy || plan.SlowScope == fleet.ScopeNonFinal
		result.SlowRead, result.SlowNext = o.ok(ctx, "list all runs", slowErr) && movesOn, slow.Next
	}
	result.Throttled = errors.Is(errors.Join(mainErr, slowErr), fleet.ErrThrottled)
	o.add(func(seen *decide.Observation) { seen.List = &result })

	// The unfiltered pass is there for jobs that the filtered list cannot show, not for running ones.
	slow.Items = slices.DeleteFunc(slow.Items, func(run fleet.Run) bool {
		return !run.Phase.MayNeedAgent() && !run.MayAwaitPolicy
	})
	listed := slices.Concat(slow.Items, main.Items)
	sightings, unplaced := o.place(listed)
	if unplaced > manyUnplaced {
		if _, err := o.recentPools(ctx); o.ok(ctx, "list agent pools", err) {
			sightings, _ = o.place(listed)
		}
	}
	for i := len(slow.Items); i < len(sightings); i++ {
		sightings[i].Filtered = true
	}
	if byFilter {
		o.placeByFilter(plan.Query, sightings[len(slow.Items):])
	}
	return sightings
}

// placeByFilter puts the near runs of a list that was filtered to one pool in that pool, so that their
// tasks start a look sooner. A near run is read by id at once, which corrects any error.
func (o *observer) placeByFilter(query fleet.RunQuery, listed []decide.Sighting) {
	i := slices.IndexFunc(o.state.Pools, func(pool ledger.PoolState) bool {
		return len(query.Pools) == 1 && pool.NameInTFE() == query.Pools[0] && pool.ID != ""
	})
	for j := range listed {
		if i >= 0 && !listed[j].Placed && listed[j].Run.Phase.Near() {
			listed[j].Placed, listed[j].PoolID = true, o.state.Pools[i].ID
		}
	}
}

func (o *observer) place(listed []fleet.Run) (sightings []decide.Sighting, unplaced int) {
	sightings = make([]decide.Sighting, len(listed))
	for i, run := range listed {
		sightings[i].Run = run
		sightings[i].PoolID, sightings[i].Placed = o.directory.lookUp(run.WorkspaceID, o.Clock.Now())
		if !sightings[i].Placed {
			sightings[i].PoolID = ""
			if watch := o.state.Run(run.ID); watch == nil || watch.Pool == "" {
				unplaced++
			}
		}
	}
	return sightings, unplaced
}

// mainPages reads the planned pages together, and joins them. It reports whether any of them fell back.
func (o *observer) mainPages(ctx context.Context, plan *runs.List) (joined runsPage, fellBack bool, err error) {
	pages, fallBacks, failures := make([]runsPage, plan.Pages), make([]bool, plan.Pages), make([]error, plan.Pages)
	reads := make([]func(), plan.Pages)
	for i := range reads {
		reads[i] = func() { pages[i], fallBacks[i], failures[i] = o.mainPage(ctx, plan, plan.Query.Page+i) }
	}
	o.Clock.Together(reads...)
	for i, page := range pages {
		joined = runsPage{Items: append(joined.Items, page.Items...), Next: page.Next}
		if failures[i] != nil || page.Next == 0 {
			return joined, fallBacks[i], failures[i]
		}
	}
	return joined, slices.Contains(fallBacks, true), nil
}

// mainPage falls back on the workspaces' current runs if the server lacks the organization's list, and says so.
func (o *observer) mainPage(ctx context.Context, plan *runs.List, number int) (runsPage, bool, error) {
	query := plan.Query
	query.Page = number
	if !plan.Legacy {
		if page, err := o.listRuns(ctx, query); !errors.Is(err, fleet.ErrNotFound) {
			return page, false, err
		}
	}
	page, err := callTFE(ctx, o.invocation, func() (runsPage, error) { return o.TFE.ListCurrentRuns(ctx, number) })
	return page, !plan.Legacy, err
}

func (o *observer) slowPage(ctx context.Context, plan *runs.List) (runsPage, error) {
	if plan.Legacy {
		return o.scanWorkspaces(ctx, plan)
	}
	return o.listRuns(ctx, fleet.RunQuery{Scope: plan.SlowScope, Page: plan.SlowPage})
}

func (o *observer) listRuns(ctx context.Context, query fleet.RunQuery) (runsPage, error) {
	return callTFE(ctx, o.invocation, func() (runsPage, error) { return o.TFE.ListRuns(ctx, query) })
}

// scanWorkspaces searches the next few of our workspaces for speculative plans, which are nobody's current run.
func (o *observer) scanWorkspaces(ctx context.Context, plan *runs.List) (found runsPage, err error) {
	pools, err := o.recentPools(ctx)
	if err != nil {
		return found, err
	}
	var workspaces []string
	for _, pool := range pools {
		if slices.Contains(plan.Query.Pools, pool.Name) {
			workspaces = append(workspaces, pool.Workspaces...)
		}
	}
	slices.Sort(workspaces)
	workspaces = workspaces[min((plan.SlowPage-1)*runs.LegacyScan, len(workspaces)):]
	if len(workspaces) > runs.LegacyScan {
		workspaces, found.Next = workspaces[:runs.LegacyScan], plan.SlowPage+1
	}
	scanned := make([][]fleet.Run, len(workspaces))
	reads := make([]func(), len(workspaces))
	for i, workspace := range workspaces {
		reads[i] = func() {
			list := func() ([]fleet.Run, error) { return o.TFE.ListSpeculativeRuns(ctx, workspace) }
			// One unreadable workspace must not stop the scan from moving on.
			if plans, err := callTFE(ctx, o.invocation, list); o.ok(ctx, "list a workspace's runs", err) {
				scanned[i] = plans
			}
		}
	}
	o.Clock.Together(reads...)
	found.Items = slices.Concat(scanned...)
	return found, nil
}
