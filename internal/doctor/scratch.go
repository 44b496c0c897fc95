package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dayfly/dayfly/internal/connect"
	"github.com/dayfly/dayfly/internal/deployment"
	"github.com/dayfly/dayfly/internal/explain"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
	"github.com/dayfly/dayfly/internal/tfe"
	"github.com/dayfly/dayfly/internal/ticket"
)

const (
	// afterSignal outlasts a grace period of 10 seconds, which an agent that ends its job would be likely to have.
	afterSignal = 15 * time.Second
	// LargestBurst is how many plans a scratch run queues at once, if the pool has ample room.
	LargestBurst = 4
	// cachePatience is for a task to boot and store a small provider.
	cachePatience = 4 * time.Minute
	// stopPatience is for tasks to stop, and their last lines to be read.
	stopPatience = 3 * time.Minute
)

// Scratch runs real plans and applies, which touch no infrastructure, in a workspace of its own on one pool.
type Scratch struct {
	Deployment *deployment.Deployment
	Connection connect.Deployment
	// SetupToken creates and deletes the workspace. With none, the dispatcher's token is tried.
	SetupToken fleet.Secret
	Pool       fleet.Pool
	// Terraform is the workspace's version. Empty is the server's latest.
	Terraform string
	History   History
	// UsualRace is the collision window that `dayfly simulate` assumes.
	UsualRace time.Duration
	Observer  deployment.Observer
}

// Outcome is what a scratch run showed. Each result's Detail and Meaning hold only Dayfly's own words and numbers.
// Names, ids and outside text are in its Subjects and Remedy.
type Outcome struct {
	Results  Report
	Measured Measurements
}

// PickPool finds the pool of that name. With no name, the deployment must have only one that starts agents.
func PickPool(site explain.Site, name string) (fleet.Pool, error) {
	name = strings.TrimSpace(name)
	if pool, found := site.Settings.Pool(name); found {
		return pool, nil
	}
	matching := slices.DeleteFunc(slices.Clone(site.Settings.Pools), func(pool fleet.Pool) bool {
		return name == "" && pool.Shadow || name != "" && !strings.EqualFold(pool.Name, name)
	})
	switch names := strings.Join(site.PoolNames(), ", "); {
	case len(matching) == 1:
		return matching[0], nil
	case site.SetAside(name):
		return fleet.Pool{}, fmt.Errorf("the pool's settings are invalid: %s", site.Mistake(name))
	case name != "":
		return fleet.Pool{}, fmt.Errorf("--pool: the deployment has no pool %q, only: %s", name, names)
	default:
		return fleet.Pool{}, fmt.Errorf("say with --pool which pool to run on: %s", names)
	}
}

// Obstacle says why the run should not begin now, or is nil.
func (s Scratch) Obstacle(ctx context.Context) error {
	snapshot, err := s.Deployment.Snapshot(ctx)
	if err != nil {
		return err
	}
	because := func(reason fleet.WaitReason) error {
		remedy := snapshot.Remedy(reason, snapshot.SubjectOf(s.Pool.Name))
		return fmt.Errorf("nothing was changed, because %s. %s", remedy.Cause, remedy.Advice)
	}
	state := &snapshot.State
	breaker, full := state.Pool(s.Pool.Name).Breaker, snapshot.Headroom(s.Pool.Name) < 1
	switch {
	case s.Pool.Shadow:
		return because(fleet.WaitShadow)
	case state.Controls.Switch(state, s.Pool.Name).Mode != ledger.ModeServing:
		return because(fleet.WaitPaused)
	case full && breaker.Open():
		return because(breaker.Reason.AsWait())
	case full:
		const text = "nothing was changed, as pool %q is busy and other runs would wait: run again when it is quieter"
		return fmt.Errorf(text, s.Pool.Name)
	default:
		return nil
	}
}

// session is one scratch run under way.
type session struct {
	Scratch
	runtime, admin *tfe.Admin
	workspace      tfe.Owner
	began          time.Time
	runs           []*scratchRun
	seen           evidence
}

// Run always tries to remove its workspace, also once the context has ended. With an error it gives what it has
// learnt so far.
func (s Scratch) Run(ctx context.Context) (outcome Outcome, err error) {
	r := &session{Scratch: s, began: s.Deployment.Clock.Now()}
	r.seen = evidence{site: s.Deployment.Site, pool: s.Pool, history: s.History}
	token, err := s.Connection.Token.Load(ctx)
	if err == nil {
		r.runtime, r.admin, err = s.Connection.Admins(token[0], s.SetupToken)
	}
	if err != nil {
		return Outcome{}, err
	}
	defer r.removeWorkspace(context.WithoutCancel(ctx), &outcome.Results)
	if err = r.createWorkspace(ctx); err == nil {
		err = r.exercise(ctx)
	}
	if ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	r.seen.now = s.Deployment.Clock.Now()
	if r.seen.trial.Pool != "" {
		outcome.Measured = r.seen.measure(s.UsualRace)
		outcome.Results = r.seen.judge()
	}
	return outcome, err
}

func (r *session) say(format string, args ...any) {
	if r.Observer.Note != nil {
		r.Observer.Note(fmt.Sprintf(format, args...))
	}
}

func (r *session) exercise(ctx context.Context) error {
	if err := r.wire(ctx); err != nil {
		return err
	}
	r.say("Starting an agent that takes no job.")
	onePool := *r.Deployment
	onePool.Settings.Pools = []fleet.Pool{r.Pool}
	trials, err := onePool.Trial(ctx, r.Observer)
	if err != nil {
		return err
	}
	// An agent that fails may only dislike taking no job, which a real job will show. Any other failure would repeat.
	if r.seen.trial = trials[0]; !r.seen.trial.Registered && !agentGaveUp(r.seen.trial.Failure) {
		return nil
	}

	r.say("Running a plan and an apply.")
	survey := configuration{resource: "survey", provider: r.pickProvider()}
	if err := r.runToEnd(ctx, survey, &r.seen.survey); err != nil {
		return err
	}
	// A run that needed a provider may have failed for lack of it.
	if first := r.seen.survey; first.applied() || first.Phase == fleet.PhaseOver && survey.provider.Address != "" {
		err = r.goOn(ctx, survey.provider)
	}
	if err != nil {
		return err
	}
	r.say("Waiting for the tasks to stop.")
	return cmp.Or(r.awaitStops(ctx), r.readDelivery(ctx))
}

// goOn has the signal last, as an agent that it ends leaves the workspace locked for minutes.
func (r *session) goOn(ctx context.Context, provider ticket.ProviderVersion) error {
	if err := r.runBurst(ctx); err != nil {
		return err
	}
	signalled := configuration{resource: "signal", afterSignal: afterSignal}
	if lock := r.seen.survey.inspection.lock; provider.Address != "" && lock != "" {
		if err := r.awaitStored(ctx); err != nil {
			return err
		}
		signalled.provider, signalled.lock = provider, lock
	}
	r.say("Running an apply that has its own agent signalled.")
	return r.runToEnd(ctx, signalled, &r.seen.signalled)
}

func agentGaveUp(failure fleet.EndReason) bool {
	return failure == fleet.EndUnregistered || failure == fleet.EndNoJob
}

// pickProvider chooses one to try the cache with. An air-gapped pool's mirror surely has one that is cached already.
func (r *session) pickProvider() ticket.ProviderVersion {
	small := ticket.ProviderVersion{Address: ticket.PublicRegistry + "/hashicorp/null"}
	if !cacheWorks(r.Pool) {
		return ticket.ProviderVersion{}
	}
	for _, wanted := range r.Connection.State.Stores.Of(r.Pool.Name).Providers {
		if wanted.Stored && r.Pool.Providers.AirGapped {
			return wanted.ProviderVersion
		}
	}
	return small
}

func cacheWorks(pool fleet.Pool) bool {
	return pool.ProviderCache && (!pool.Providers.AirGapped || pool.Providers.NetworkMirror != "")
}

// runBurst takes at most half of the free room, so that other runs still find some.
func (r *session) runBurst(ctx context.Context) error {
	snapshot, err := r.Deployment.Snapshot(ctx)
	if err != nil {
		return err
	}
	free := snapshot.Headroom(r.Pool.Name)
	if ceilings, err := r.admin.Ceilings(ctx); err == nil && ceilings.Runs > 0 {
		running := 0
		for _, run := range snapshot.State.Runs {
			if run.Phase.Running() {
				running++
			}
		}
		free = min(free, ceilings.Runs-running)
	}
	size := min(free/2, LargestBurst)
	if size < 2 {
		return nil
	}
	r.say("Queueing %d plans at once.", size)
	r.seen.burst, err = r.queue(ctx, configuration{resource: "burst"}, size, tfe.NewRun{PlanOnly: true})
	if err != nil {
		return err
	}
	return r.awaitRuns(ctx, r.seen.burst)
}
