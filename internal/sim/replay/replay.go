// Package replay runs a trace through the real dispatcher, and through models of the alternatives.
package replay

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dayfly/dayfly/internal/config"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/sim/clock"
	"github.com/dayfly/dayfly/internal/sim/tfesim"
	"github.com/dayfly/dayfly/internal/sim/world"
	"github.com/dayfly/dayfly/internal/trace"
)

// Options are the parts of the world that can be varied. They are the same for every policy.
type Options struct {
	Seed            uint64
	Boot, AgentPoll time.Duration
	Max             int
	RunTask, Notify bool // the webhooks that Dayfly gets
}

// Default is a connected deployment with room to grow.
func Default() Options {
	return Options{Seed: 1, Boot: world.DefaultBoot, AgentPoll: 30 * time.Second, Max: 200, RunTask: true, Notify: true}
}

// Result is how one policy served a trace.
type Result struct {
	Policy   string  `json:"policy"`
	Jobs     int     `json:"jobs"`
	WaitMean float64 `json:"wait_mean_s"`
	WaitP50  float64 `json:"wait_p50_s"`
	WaitP95  float64 `json:"wait_p95_s"`
	Billed   float64 `json:"billed_s"`
	Busy     float64 `json:"busy_s"`
	// ControlPlane is dollars a month for all but the tasks. Only Dayfly's is counted.
	ControlPlane float64 `json:"-"`
}

// Policies lists the names that Run takes.
func Policies() []string {
	return []string{"dayfly", "dayfly-warm", "operator-default", "operator-tuned", "operator-lean", "always-on-2", "always-on-8"}
}

// All runs every policy.
func All(runs []trace.Run, options Options) ([]Result, error) {
	policies := Policies()
	results, failures, jobs := make([]Result, len(policies)), make([]error, len(policies)), make([]func(), len(policies))
	for i, policy := range policies {
		jobs[i] = func() { results[i], failures[i] = Run(policy, runs, options) }
	}
	fleet.SystemClock{}.Together(jobs...)
	return results, errors.Join(failures...)
}

// Run replays the runs under one policy.
func Run(policy string, runs []trace.Run, options Options) (Result, error) {
	if model, isBaseline := baselines()[policy]; isBaseline {
		jobs, billed := model.replay(runs, options)
		return summarize(policy, jobs, billed), nil
	}
	w, err := Dayfly(runs, options, policy == "dayfly-warm")
	if err != nil {
		return Result{}, fmt.Errorf("%s: %w", policy, err)
	}
	var billed time.Duration
	for _, task := range w.Tasks {
		billed += task.Billed()
	}
	result := summarize(policy, w.Jobs, billed)
	result.ControlPlane = ControlPlane(w).Total()
	return result, nil
}

// Dayfly gives the world in which the real dispatcher has served the runs.
func Dayfly(runs []trace.Run, options Options, warm bool) (*world.World, error) {
	w, err := world.New(world.Options{
		Seed: options.Seed, Boot: options.Boot, AgentPoll: options.AgentPoll, Meter: true,
		Variables: config.Variables{Pools: fmt.Sprintf(`{"pool":{"max":%d,"warm":%t}}`, options.Max, warm)},
	})
	if err != nil {
		return nil, err
	}
	defer w.Close()
	// The deployment is already running when the trace begins.
	if err := w.Advance(2 * time.Minute); err != nil {
		return nil, err
	}
	schedule(w.Clock, w.TFE, runs, tfesim.WorkspaceSpec{PoolID: w.Pools["pool"], RunTask: options.RunTask, Notify: options.Notify})
	if err := w.Advance(trace.Span(runs)); err != nil {
		return nil, err
	}
	return w, w.Settle()
}

// schedule creates each run at its time, one timer after another so that the clock's queue stays short.
func schedule(timers clock.Timers, server *tfesim.Server, runs []trace.Run, like tfesim.WorkspaceSpec) {
	workspaces := map[string]string{}
	for _, run := range runs {
		if workspaces[run.Workspace] == "" {
			like.Name = run.Workspace
			workspaces[run.Workspace] = server.AddWorkspace(like)
		}
	}
	start := timers.Now()
	var create func(i int)
	create = func(i int) {
		if i < len(runs) {
			timers.After(start.Add(runs[i].At.Duration()).Sub(timers.Now()), func() {
				server.CreateRun(specOf(runs[i], workspaces[runs[i].Workspace]))
				create(i + 1)
			})
		}
	}
	create(0)
}

func specOf(run trace.Run, workspaceID string) tfesim.RunSpec {
	spec := tfesim.RunSpec{
		WorkspaceID: workspaceID, Speculative: run.Speculative, AutoApply: run.AutoApply, Outcome: tfesim.Outcome(run.Outcome),
		Fetch: run.Fetch.Duration(), Plan: run.Plan.Duration(), Checks: run.Checks.Duration(),
	}
	if run.Apply != nil {
		spec.Apply = run.Apply.Duration()
	} else if run.Outcome == trace.Changes {
		spec.Outcome = tfesim.Discarded
	}
	// In the model, no time for approval means either auto-apply or a wait without end.
	if run.Approval != nil {
		spec.Approval = max(run.Approval.Duration(), time.Millisecond)
	} else if !run.AutoApply || spec.Outcome == tfesim.Discarded {
		spec.Approval = time.Millisecond
	}
	return spec
}

func summarize(policy string, jobs []tfesim.Job, billed time.Duration) Result {
	result := Result{Policy: policy, Jobs: len(jobs), Billed: billed.Seconds()}
	waits := make([]float64, len(jobs))
	for i, job := range jobs {
		waits[i] = job.Wait().Seconds()
		result.WaitMean += waits[i] / float64(len(jobs))
		result.Busy += job.Duration.Seconds()
	}
	slices.Sort(waits)
	result.WaitP50, result.WaitP95 = waits[len(waits)/2], waits[len(waits)*95/100]
	return result
}
