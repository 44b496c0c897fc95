package world_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dayfly/dayfly/internal/config"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/sim/ecssim"
	"github.com/dayfly/dayfly/internal/sim/tfesim"
	"github.com/dayfly/dayfly/internal/sim/world"
)

var (
	soakJobs = flag.Int64("jobs", 4000, "how many jobs TestSoak runs")
	soakSeed = flag.Uint64("seed", 0, "a seed for TestSoak to replay alone, with its log")
)

func TestSoak(t *testing.T) {
	if *soakSeed != 0 {
		w, err := storm(*soakSeed)
		for _, line := range w.Log {
			t.Log(line)
		}
		if err != nil {
			ledger, _ := json.Marshal(w.Store.State())
			t.Fatalf("%v\nledger: %s", err, ledger)
		}
		return
	}
	defer debug.SetGCPercent(debug.SetGCPercent(1000)) // the ledger is copied all the time
	wanted := *soakJobs
	if testing.Short() {
		wanted = 1
	}
	var seeds atomic.Uint64
	var jobs, tasks, hours atomic.Int64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for jobs.Load() < wanted {
				seed := seeds.Add(1)
				w, err := storm(seed)
				if err != nil {
					t.Errorf("%v\nreplay: go test ./internal/sim/world -run TestSoak -seed %d", err, seed)
				}
				jobs.Add(int64(max(len(w.Jobs), 1)))
				tasks.Add(int64(len(w.Tasks)))
				hours.Add(int64(w.Clock.Now().Sub(world.Start).Hours()))
			}
		})
	}
	workers.Wait()
	t.Logf("%d jobs on %d tasks, over %d seeds and %d simulated hours", jobs.Load(), tasks.Load(), seeds.Load(), hours.Load())
}

func TestASeedReplaysExactly(t *testing.T) {
	if testing.Short() {
		t.Skip("runs a whole seed twice")
	}
	first, firstErr := storm(3)
	second, secondErr := storm(3)
	if err := errors.Join(firstErr, secondErr); err != nil {
		t.Fatal(err)
	}
	if len(first.Log) == 0 || !slices.Equal(first.Log, second.Log) {
		t.Fatalf("two runs of one seed logged %d and %d lines that differ", len(first.Log), len(second.Log))
	}
}

type dice struct{ *rand.Rand }

func (d dice) chance(p float64) bool { return d.Float64() < p }

func (d dice) between(least, most time.Duration) time.Duration {
	return least + time.Duration(d.Int64N(int64(most-least)+1))
}

// rate turns a fault on, at up to most, in half of all phases.
func (d dice) rate(most float64) float64 { return float64(d.IntN(2)) * most * d.Float64() }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// storm runs a random deployment through random phases of faults, then lets it settle.
func storm(seed uint64) (*world.World, error) {
	d := dice{rand.New(rand.NewPCG(seed, 1))}
	w, err := world.New(world.Options{Seed: seed, Variables: randomVariables(d), AgentPoll: pick(d, 30*time.Second, 30*time.Second, 5*time.Second)})
	if err != nil {
		panic(err)
	}
	defer w.Close()
	w.Store.Secrets["key"] = tfesim.SecretPrefix + "-named"
	w.TFE.Configure(func(options *tfesim.Options) { options.Legacy = d.chance(0.1) })
	workspaces := populate(w, d)
	for range 4 {
		length := d.between(5*time.Minute, 15*time.Minute)
		afflict(w, d)
		if slices.Contains(w.Faults.Down, world.TFE) && d.chance(0.3) {
			length = time.Hour
		}
		for range 30 + d.IntN(200) {
			w.Clock.After(pick(d, 0, length, length, length)*time.Duration(d.IntN(1000))/1000, func() { randomWork(w, d, workspaces) })
		}
		if err := w.Advance(length); err != nil {
			return w, err
		}
	}
	w.ECS.Configure(func(options *ecssim.Options) { options.FullSubnets, options.QuotaVCPU = nil, 0 })
	w.TFE.Configure(func(options *tfesim.Options) { options.Concurrency = 0 })
	return w, w.Settle()
}

func randomVariables(d dice) config.Variables {
	type pool struct {
		Max        int               `json:"max"`
		Arch       string            `json:"arch"`
		CPU        int               `json:"cpu"`
		Memory     int               `json:"memory"`
		Warm       bool              `json:"warm"`
		PlanRole   string            `json:"plan_role"`
		Background []string          `json:"background"`
		Secrets    map[string]string `json:"secrets"`
	}
	pools := map[string]pool{}
	for i := range 1 + d.IntN(3) {
		pools[fmt.Sprint("pool-", i)] = pool{
			Max: pick(d, 2, 5, 20, 20, 50, 50), Arch: pick(d, "amd64", "arm64"), CPU: pick(d, 1024, 2048), Memory: 4096, Warm: d.chance(0.3),
			PlanRole: pick(d, "", "arn:aws:iam::123456789012:role/plan"), Secrets: pick(d, nil, map[string]string{"KEY": "key"}),
			Background: pick(d, []string{"assessment"}, []string{"assessment", "policy", "test", "stacks"}),
		}
	}
	encoded, err := json.Marshal(pools)
	if err != nil {
		panic(err)
	}
	return config.Variables{Pools: string(encoded), MaxAgents: strconv.Itoa(pick(d, 0, 0, 0, 10, 30)), MaxVCPU: strconv.Itoa(pick(d, 0, 0, 0, 16, 40))}
}

type workspace struct {
	id   string
	pool fleet.Pool
}

// populate also plants what is not ours, under names that come close.
func populate(w *world.World, d dice) (workspaces []workspace) {
	for _, pool := range w.Settings.Pools {
		id := w.Pools[pool.Name]
		for i := range 40 {
			workspaces = append(workspaces, workspace{
				w.TFE.AddWorkspace(tfesim.WorkspaceSpec{PoolID: id, RunTask: d.chance(0.6), Notify: d.chance(0.6), Assessments: i == 0}), pool,
			})
		}
		const lookalike = "dayfly-dayfly-eu-abcdefghijkl"
		agent, _, _ := w.TFE.Register(w.TFE.AddToken(id, lookalike).Value, lookalike, string(pool.Arch))
		w.TFE.Deregister(agent)
		if err := w.RunForeignTask("dayfly-eu", pool.Name); err != nil {
			panic(err)
		}
	}
	return append(workspaces, workspace{id: w.TFE.AddWorkspace(tfesim.WorkspaceSpec{Remote: true, RunTask: true, Notify: true})})
}

func randomWork(w *world.World, d dice, workspaces []workspace) {
	in := pick(d, workspaces...)
	if d.chance(0.03) && in.pool.Name != "" {
		w.TFE.QueueJob(w.Pools[in.pool.Name], pick(d, in.pool.Background[0], in.pool.Background[len(in.pool.Background)-1]), d.between(time.Second, time.Minute))
		return
	}
	spec := tfesim.RunSpec{
		WorkspaceID: in.id, Speculative: d.chance(0.4), AutoApply: true, Outcome: pick(d, tfesim.Changes, tfesim.Changes, tfesim.Changes, tfesim.NoChanges, tfesim.Errored),
		Fetch: d.between(0, 8*time.Second), Plan: d.between(time.Second, 90*time.Second), Checks: d.between(0, 10*time.Second), Apply: d.between(time.Second, 2*time.Minute),
		Approval: pick(d, 0, 0, d.between(time.Second, 5*time.Minute)),
	}
	if slices.Contains(in.pool.Background, fleet.JobPolicy) && d.chance(0.03) {
		spec.Policy = 5 * time.Second
	}
	run := w.TFE.CreateRun(spec)
	if d.chance(0.03) {
		w.Clock.After(d.between(0, 3*time.Minute), func() { w.TFE.Cancel(run) })
	}
}

func afflict(w *world.World, d dice) {
	w.Faults = world.Faults{
		LostHints: d.rate(0.8), RepeatedHints: d.rate(0.5), LateHints: d.rate(0.5),
		Crashes: d.rate(0.005), Stalls: d.rate(0.002), Failures: d.rate(0.1), LostAnswers: d.rate(0.05), StaleReads: d.rate(0.3),
		BadImages: d.rate(0.05), FailedStarts: d.rate(0.05), NeverRegister: d.rate(0.05), OutOfMemory: d.rate(0.05), DeadTicketURLs: d.rate(0.05),
		HungAgents: d.rate(0.3),
	}
	if d.chance(0.2) {
		w.Faults.Down = []world.Service{pick(d, world.TFE, world.TFE, world.ECS, world.S3, world.DynamoDB, world.SQS, world.Secrets, world.Lambda)}
	}
	w.Hindered = true
	w.ECS.Configure(func(options *ecssim.Options) {
		options.ReadLag = pick(d, 0, time.Second, time.Minute)
		options.FullSubnets = pick(d, nil, nil, []string{"subnet-a"}, []string{"subnet-a", "subnet-b"})
		options.QuotaVCPU = pick(d, 0, 0, 0, 6)
	})
	w.TFE.Configure(func(options *tfesim.Options) { options.Concurrency = pick(d, 0, 0, 0, 0, 10) })
	if d.chance(0.02) {
		w.Store.LoseLedger()
	}
}
