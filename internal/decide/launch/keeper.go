// Package launch owns the launches and the audit. It gathers the evidence about each launch, judges how it ended,
// keeps its deadlines and cleans up after it. What that means for anyone else, it tells as an Event.
package launch

import (
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
	"github.com/dayfly/dayfly/internal/ticket"
)

// A look does a bounded amount of work, so that it ends in a few seconds and the next one sees fresh facts.
const (
	// The starts take so many seconds. Even when TFE is slow, they must not make a look much longer.
	startSeconds, mostStartSeconds = 3, 8
	// At TFE's pace these take a second and a half.
	tfeWritesPerLook = 30
	// These take under a second.
	cleanupsPerLook = 60
)

// An action is normally over by then, so any dispatcher may repeat it.
const actionPatience = 10 * time.Second

// Keeper makes every change to the launches.
type Keeper struct {
	Launches *ledger.Launches
	Audit    *ledger.Audit
	Strays   *[]ledger.Stray
	Schedule *ledger.TaskSchedule

	Settings *fleet.Settings
	Compute  fleet.Compute
	Room     int // how many launches the ledger holds
	// Scale multiplies the work of a look while TFE is slow.
	Scale int
	Now   time.Time
	NewID func() fleet.LaunchID
	Tell  func(Event)

	actions []Action
	// added join the launches last, as pointers into those must stay valid.
	added               []ledger.Launch
	starts              map[fleet.Compute]int
	tfeWrites, cleanups int
}

// Close ends a decision. It adds the new launches to the others, and gives the actions to take.
func (k *Keeper) Close() []Action {
	*k.Launches = append(*k.Launches, k.added...)
	return k.actions
}

// MayStart reports whether this look can request another task. Until ECS has been searched once, tasks that the ledger
// lacks may already fill the cap.
func (k *Keeper) MayStart(spec *fleet.TaskSpec) bool {
	return k.Schedule.Adopted && k.hasStartsLeft(spec)
}

func (k *Keeper) hasStartsLeft(spec *fleet.TaskSpec) bool {
	compute, seconds := k.Compute.Of(spec), startSeconds
	if spec.MicroVM {
		seconds = 1 // the first of them would wait, booted, for a longer look to end
	}
	return k.starts[compute] < compute.StartRate*min(k.Scale*seconds, mostStartSeconds)
}

// Order describes a task to start.
type Order struct {
	Pool     string
	Lane     fleet.Lane
	Reason   fleet.StartReason
	Spec     fleet.TaskSpec
	Subnet   string
	Fallback fleet.EndReason        // why it is not a MicroVM
	Fill     ticket.ProviderVersion // what it stores, in place of running an agent
	Run      string                 // that prompted it
}

// Start adds a launch, and requests its task.
func (k *Keeper) Start(order Order) {
	l := ledger.NewLaunch(k.NewID(), order.Pool, order.Reason, k.Now)
	l.Lane, l.Spec, l.Subnet, l.Fill = order.Lane, order.Spec, order.Subnet, order.Fill
	l.Fallback = order.Fallback
	k.request(&l, order.Run)
	k.added = append(k.added, l)
	k.Tell(Event{Kind: Requested, Launch: &l})
}

// Shadow records the launch that a pool in shadow mode would have made. It reports whether the ledger had room.
func (k *Keeper) Shadow(pool *fleet.Pool, run *ledger.WatchedRun) bool {
	if len(*k.Launches)+len(k.added) >= k.Room {
		return false
	}
	l := ledger.NewLaunch(k.NewID(), pool.Name, fleet.StartShadow, k.Now)
	l.Lane, l.Spec = run.Phase.Lane(), pool.Spec(run.Phase.Lane())
	l.Job, l.TicketGone = ledger.TakenJob{Run: run.ID, NoticedAt: run.NoticedAt}, true
	k.end(&l, ledger.TaskEnd{})
	k.added = append(k.added, l)
	k.Tell(Event{Kind: Shadowed, Launch: &l})
	return true
}

// MayRelease reports whether this look can make another write to TFE, as a release does.
func (k *Keeper) MayRelease() bool { return k.tfeWrites < k.Scale*tfeWritesPerLook }

// Agent describes the agent that a task is released to start.
type Agent struct {
	Lane   fleet.Lane
	Reason fleet.StartReason
	Idle   time.Duration // how long it waits for a job
	Turn   ledger.Turn
	Run    string // that prompted it
}

// Release has a task start an agent.
func (k *Keeper) Release(l *ledger.Launch, agent Agent) {
	l.Release(agent.Lane, agent.Reason, agent.Idle, k.Now)
	l.Turn = agent.Turn
	k.sendRelease(l, agent.Run)
	k.Tell(Event{Kind: Released, Launch: l})
}

// Dismiss has the launch's ticket changed to leave, for the first time or again.
func (k *Keeper) Dismiss(l *ledger.Launch, reason fleet.EndReason) {
	l.Dismiss(reason, k.Now)
	l.RetryAt = k.Now.Add(actionPatience)
	k.act(Action{Verb: Dismiss, Launch: *l})
}

// request asks for the launch's task, for the first time or again.
func (k *Keeper) request(l *ledger.Launch, run string) {
	if k.starts == nil {
		k.starts = map[fleet.Compute]int{}
	}
	k.starts[k.Compute.Of(&l.Spec)]++
	l.Attempts++
	l.RetryAt = k.Now.Add(actionPatience)
	k.act(Action{Verb: Start, Launch: *l, Run: run})
}

// sendRelease has the launch's ticket changed to go, for the first time or again.
func (k *Keeper) sendRelease(l *ledger.Launch, run string) {
	if k.mintsTokens(l.Pool) {
		l.OpenMints++
	}
	l.RetryAt = k.Now.Add(actionPatience)
	k.tfeWrites++
	k.act(Action{Verb: Release, Launch: *l, Run: run})
}

func (k *Keeper) mintsTokens(name string) bool {
	pool, _ := k.Settings.Pool(name)
	return pool.AgentTokenSecret == ""
}

func (k *Keeper) act(action Action) { k.actions = append(k.actions, action) }

// tidy adds a deletion or an archiving on AWS, if the look's budget allows. The next look finds the rest.
func (k *Keeper) tidy(verb Verb, l *ledger.Launch) {
	if k.cleanups < k.Scale*cleanupsPerLook {
		k.cleanups++
		k.act(Action{Verb: verb, Launch: *l, Run: l.Job.Run})
	}
}

// deleteInTFE adds a deletion in TFE, and reports whether the look's budget allowed it.
func (k *Keeper) deleteInTFE(action Action) bool {
	if !k.MayRelease() {
		return false
	}
	k.tfeWrites++
	k.act(action)
	return true
}

func (k *Keeper) since(t time.Time) time.Duration { return k.Now.Sub(t) }
