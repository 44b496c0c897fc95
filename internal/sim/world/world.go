// Package world joins the real webhook handler and dispatcher to the models of TFE, ECS and the agent, on
// a virtual clock. It injects faults, and checks Dayfly's promises as it goes. A seed fixes everything.
package world

import (
	"cmp"
	"math/rand/v2"
	"time"

	"github.com/dayfly/dayfly/internal/config"
	"github.com/dayfly/dayfly/internal/dispatch"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/sim/clock"
	"github.com/dayfly/dayfly/internal/sim/ecssim"
	"github.com/dayfly/dayfly/internal/sim/tfesim"
)

// The world's fixed delays.
const (
	HintDelay        = time.Second
	CallLatency      = 100 * time.Millisecond
	RegistrationTime = time.Second
	PullAfter        = 15 * time.Second
	StopAfter        = 10 * time.Second
	DefaultBoot      = 30 * time.Second
)

// The world's names and secrets.
const (
	Address      = "https://tfe.example"
	Organization = "acme"
	APIToken     = tfesim.SecretPrefix + "-api"
	WebhookKey   = tfesim.SecretPrefix + "-key"
	cluster      = "cluster"
)

// Start is when every world begins, a Monday.
var Start = time.Date(2026, time.January, 5, 0, 0, 0, 0, time.UTC)

// Options describe a world.
type Options struct {
	Seed uint64
	// Variables need only Pools. Each pool is also created in TFE.
	Variables config.Variables
	Boot      time.Duration // the mean; 0 is DefaultBoot
	AgentPoll time.Duration // 0 is 30 s
	Meter     bool
	// Alter changes each new dispatcher.
	Alter func(*dispatch.Dispatcher)
}

// World is one deployment and everything around it. Change its fields between calls to Advance.
type World struct {
	Clock    *clock.Virtual
	TFE      *tfesim.Server
	ECS      *ecssim.Cluster
	Store    *Store
	Settings fleet.Settings
	Faults   Faults
	// Hindered says that something set up in TFE or ECS keeps jobs from running, which P1 must allow for.
	Hindered bool
	Pools    map[string]string // ids by name

	// What has happened so far.
	Jobs    []tfesim.Job  // as each was taken
	Tasks   []ecssim.Task // as each stopped
	Log     []Line
	Metrics []fleet.Metrics // only those with more to say than a heartbeat
	Usage   Usage

	options Options
	random  *rand.Rand
	queue   queue
	runners map[fleet.LaunchID]*runner
	checker checker
	meter   meter
}

// New makes a world whose schedule is ticking. Its error is about the variables.
func New(options Options) (*World, error) {
	w := &World{
		Clock: clock.NewVirtual(Start), Pools: map[string]string{}, Usage: Usage{Calls: map[Call]int{}},
		options: options, random: rand.New(rand.NewPCG(options.Seed, 0)), runners: map[fleet.LaunchID]*runner{},
	}
	w.Store, w.checker = newStore(w), newChecker(w)
	if err := w.Configure(options.Variables); err != nil {
		return nil, err
	}
	w.TFE = tfesim.New(w.Clock, tfesim.Options{
		Address: Address, Organization: Organization, Token: APIToken, WebhookKey: WebhookKey, AgentPoll: options.AgentPoll,
		Deliver: w.deliver, OnEvent: w.onTFE,
	})
	for _, pool := range w.Settings.Pools {
		w.Pools[pool.Name] = w.TFE.AddPool(pool.Name)
	}
	w.ECS = ecssim.New(w.Clock, ecssim.Options{
		Name: cluster, Definitions: map[string]fleet.Arch{"amd64": fleet.AMD64, "arm64": fleet.ARM64},
		Boot: func() time.Duration { return BootTime(w.random, options.Boot) }, PullAfter: PullAfter, StopAfter: StopAfter,
		StartFailure: w.startFailure, ReadObject: w.Store.readEnvironment, Run: w.run, OnChange: w.onECS,
	})
	w.tick()
	return w, nil
}

// BootTime draws a task's time to boot, within a sixth of the mean.
func BootTime(random *rand.Rand, mean time.Duration) time.Duration {
	mean = cmp.Or(mean, DefaultBoot)
	return mean*5/6 + time.Duration(random.Int64N(int64(mean/3)+1))
}

// Configure is a redeploy: new settings, and new dispatcher processes.
func (w *World) Configure(v config.Variables) error {
	v.Address, v.Organization, v.TaskDefinitionAMD64, v.TaskDefinitionARM64 = Address, Organization, "amd64", "arm64"
	v.Subnets = cmp.Or(v.Subnets, "subnet-a,subnet-b,subnet-c")
	settings, _, err := v.Settings(config.AWS)
	if err == nil {
		w.Settings, w.queue.warm = settings, nil
	}
	return err
}

// Advance lets time pass. It stops at the first broken promise, and returns it.
func (w *World) Advance(d time.Duration) error {
	for limit := w.Clock.Now().Add(d); w.checker.broken == nil && w.Clock.Step(limit); {
		w.checker.afterStep()
	}
	return w.checker.err()
}

// Close ends the dispatcher's processes, which would otherwise keep the world in memory.
func (w *World) Close() {
	defer w.Clock.Close()
	w.Faults = Faults{Crashes: 1, Down: []Service{Lambda}}
	for limit := w.Clock.Now().Add(functionTimeout); w.queue.running > 0; {
		if !w.Clock.Step(limit) {
			return
		}
	}
}

// API reaches TFE with Dayfly's token, at once and with no faults.
func (w *World) API() tfesim.Direct {
	return tfesim.Direct{Server: w.TFE, Address: Address, Token: APIToken}
}

func (w *World) onTFE(event tfesim.Event) {
	if event.Kind == tfesim.JobTaken {
		w.Jobs = append(w.Jobs, event.Job)
	}
	w.checker.onTFE(event)
	if r := w.runnerOf(event.Agent); r != nil {
		r.onTFE(event)
	}
}

func (w *World) onECS(task ecssim.Task) {
	w.checker.onECS(task)
	if task.Status == ecssim.Stopped {
		w.Tasks = append(w.Tasks, task)
	}
	if task.Status != ecssim.Pending {
		w.send(fleet.Hint{Kind: fleet.HintTask, Task: task.ARN}, HintDelay)
	}
}

func (w *World) runnerOf(agentName string) *runner {
	id, _ := fleet.ParseAgentName(w.Settings.Name, agentName)
	return w.runners[id]
}

func (w *World) newID() fleet.LaunchID {
	id := make([]byte, 12)
	for i := range id {
		id[i] = byte('a' + w.random.IntN(26))
	}
	return fleet.LaunchID(id)
}

func (w *World) chance(p float64) bool { return p > 0 && w.random.Float64() < p }

func (w *World) within(d time.Duration) time.Duration {
	return time.Duration(w.random.Int64N(int64(d) + 1))
}
