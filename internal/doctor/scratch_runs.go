package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dayfly/dayfly/internal/deployment"
	"github.com/dayfly/dayfly/internal/explain"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
	"github.com/dayfly/dayfly/internal/tfe"
	"github.com/dayfly/dayfly/internal/ticket"
)

const (
	// runPatience is for one plan and its apply, each on a task that has to boot.
	runPatience = 8 * time.Minute
	// newsPatience is for TFE to show what has happened already, such as a job's end.
	newsPatience = 30 * time.Second
	// listReads is few, as the dispatcher needs most of the 30 reads a minute that TFE allows of the runs list.
	listReads = 2
)

// stall is why a run was given up.
type stall string

const (
	stallLost     stall = "its task ended, and TFE still shows the job as running"
	stallPerson   stall = "it waits for a person, perhaps to override a policy"
	stallLaunches stall = "the pool's tasks keep failing"
	stallTimeout  stall = "it did not finish in time"
)

// scratchRun is a run of the scratch workspace, as it was last read.
type scratchRun struct {
	fleet.Run
	phaseAt time.Time
	stall   stall
	// why is what `dayfly why` said of a run that stalled.
	why        explain.Answer
	log        string
	inspection inspection
	// listMisses counts the reads of the runs list that lacked the run while it was under way.
	listed     bool
	listMisses int
}

func (s *scratchRun) applied() bool { return s.Status == "applied" }

func (s *scratchRun) done() bool { return s.Phase == fleet.PhaseOver || s.stall != "" }

func (r *session) queue(ctx context.Context, c configuration, n int, kind tfe.NewRun) (runs []*scratchRun, err error) {
	kind.WorkspaceID, kind.Message = r.workspace.ID, "dayfly doctor --run: "+c.resource
	if kind.ConfigurationID, err = r.admin.Upload(ctx, r.workspace.ID, c.files()); err != nil {
		return nil, r.refused("upload the scratch configuration", err)
	}
	for range n {
		id, err := r.admin.CreateRun(ctx, kind)
		if err != nil {
			return runs, r.refused("queue a scratch run", err)
		}
		run := &scratchRun{Run: fleet.Run{ID: id}}
		runs, r.runs = append(runs, run), append(r.runs, run)
	}
	return runs, nil
}

// runToEnd runs a plan and its apply, and reads their logs.
func (r *session) runToEnd(ctx context.Context, c configuration, into **scratchRun) error {
	runs, err := r.queue(ctx, c, 1, tfe.NewRun{AutoApply: true})
	if err != nil {
		return err
	}
	run := runs[0]
	*into = run
	if err := r.awaitRuns(ctx, runs); err != nil {
		return err
	}
	last := fleet.JobApply
	if run.Apply.StartedAt.IsZero() {
		last = fleet.JobPlan
	}
	// The log can reach TFE's store after the run's status has changed.
	return r.await(ctx, newsPatience, func() (bool, error) {
		if run.log, err = r.admin.JobLog(ctx, run.ID, last); err != nil {
			run.log = "the log cannot be read: " + err.Error()
		}
		run.inspection = readInspection(run.log)
		return !run.applied() || run.inspection.cpu != "", nil
	})
}

// await repeats a step, each time after reading the ledger, until it is done or patience runs out.
func (r *session) await(ctx context.Context, patience time.Duration, step func() (done bool, err error)) error {
	clock := r.Deployment.Clock
	deadline := clock.Now().Add(patience)
	return r.Deployment.Await(ctx, r.Observer, func() (bool, error) {
		if err := r.readLedger(ctx); err != nil {
			return false, err
		}
		done, err := step()
		return done || clock.Now().After(deadline), err
	})
}

func (r *session) readLedger(ctx context.Context) error {
	snapshot, err := r.Deployment.Snapshot(ctx)
	if err != nil {
		return err
	}
	r.seen.now, r.seen.poolState = snapshot.Now, snapshot.State.Pool(r.Pool.Name)
	r.seen.store = snapshot.State.Stores.Of(r.Pool.Name)
	for _, run := range r.runs {
		if watched := snapshot.State.Run(run.ID); watched != nil && watched.Hinted {
			r.seen.announced = true
		}
	}
	var launches []ledger.Launch
	err = r.Deployment.EachLaunch(ctx, r.began, deployment.Observer{}, func(launch ledger.Launch) {
		if launch.Pool == r.Pool.Name {
			launches = append(launches, launch)
		}
	})
	if err == nil {
		r.seen.launches = launches
	}
	return err
}

func (r *session) awaitRuns(ctx context.Context, runs []*scratchRun) error {
	underWay := func(run *scratchRun) bool { return !run.done() }
	err := r.await(ctx, runPatience, func() (bool, error) {
		for i, run := range runs {
			if run.done() {
				continue
			}
			if err := r.follow(ctx, run, i == 0); err != nil {
				// No second try helps once someone has deleted the workspace or revoked the token.
				final := errors.Is(err, fleet.ErrNotFound) || errors.Is(err, fleet.ErrUnauthorized)
				return final, fmt.Errorf("cannot read the scratch run: %w", err)
			}
		}
		return !slices.ContainsFunc(runs, underWay), nil
	})
	if err != nil {
		return err
	}
	for _, run := range runs {
		if !run.done() {
			run.stall = stallTimeout
		}
		if run.stall != "" {
			run.why, _ = r.Deployment.Why(ctx, run.ID, deployment.Observer{}) // it only adds to the message
			_ = r.admin.CancelRun(ctx, run.ID)                                // so does the workspace's removal
		}
	}
	return nil
}

// follow reads a run, and gives it up if it cannot finish.
func (r *session) follow(ctx context.Context, run *scratchRun, tryList bool) error {
	missed := false
	if tryList && !run.listed && run.listMisses < listReads && r.seen.listErr == nil {
		query := fleet.RunQuery{Scope: fleet.ScopeNonFinal, Pools: []string{r.seen.poolState.NameInTFE()}, Page: 1}
		page, err := r.runtime.ListRuns(ctx, query)
		if ctx.Err() != nil { // an interrupt says nothing about the list
			return ctx.Err()
		}
		run.listed = slices.ContainsFunc(page.Items, func(other fleet.Run) bool { return other.ID == run.ID })
		missed, r.seen.listErr = err == nil && !run.listed, err
	}
	latest, _, err := r.admin.ReadRun(ctx, run.ID)
	if err != nil {
		return err
	}
	if latest.Phase != run.Phase {
		run.phaseAt = r.seen.now
	}
	if run.Run = latest; missed && run.Phase != fleet.PhaseOver {
		run.listMisses++
	}
	longAgo := func(then time.Time) bool { return r.seen.now.Sub(then) > newsPatience }
	breaker := r.seen.poolState.Breaker
	switch task := r.seen.taskOf(run, run.Phase.Lane()); {
	case run.Phase.Running() && task != nil && task.Over() && longAgo(task.EndedAt):
		run.stall = stallLost
	case run.Phase == fleet.PhasePerson && longAgo(run.phaseAt):
		run.stall = stallPerson
	case run.Phase.Queued() && breaker.Open() && longAgo(run.phaseAt):
		run.stall = stallLaunches
	}
	return nil
}

// awaitStored waits for the provider that the first apply missed to reach the cache.
func (r *session) awaitStored(ctx context.Context) error {
	r.say("Waiting for the provider to reach the cache.")
	return r.await(ctx, cachePatience, func() (bool, error) {
		task := r.seen.taskOf(r.seen.survey, fleet.LaneApply)
		if task == nil || !task.ReportRead {
			return r.seen.foreign(r.seen.survey, fleet.LaneApply), nil
		}
		uses := providersOf(task)
		if len(uses) == 0 || uses[0].Outcome == ticket.CacheSkipped {
			return true, nil
		}
		wanted, _ := r.seen.wanted(uses[0].ProviderVersion)
		return wanted.Stored || wanted.Failures > 0, nil
	})
}

func (r *session) awaitStops(ctx context.Context) error {
	return r.await(ctx, stopPatience, func() (bool, error) {
		for _, job := range r.seen.jobs() {
			if !job.foreign && (job.task == nil || !job.task.ReportRead) {
				return false, nil
			}
		}
		idle := r.seen.launch(r.seen.trial.Launch)
		return idle == nil || !r.seen.trial.Registered || idle.ReportRead || r.seen.overstayed(idle), nil
	})
}
