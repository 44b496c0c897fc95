package tfe_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/dayfly/dayfly/internal/dispatch"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/sim/clock"
	"github.com/dayfly/dayfly/internal/sim/tfesim"
	"github.com/dayfly/dayfly/internal/tfe"
)

const apiToken = "api-token"

var start = time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)

// route is a simulated server with one pool, and one of the two ways to reach it.
type route struct {
	dispatch.TFE
	dispatch.Callbacks
	ctx    context.Context
	server *tfesim.Server
	clock  *clock.Virtual
	pool   string
}

// onBothRoutes holds the real client and the simulation's short cut to the same expectations.
func onBothRoutes(t *testing.T, test func(*testing.T, *route)) {
	for _, name := range []string{"http", "direct"} {
		t.Run(name, func(t *testing.T) {
			r := &route{ctx: t.Context(), clock: clock.NewVirtual(start)}
			r.server = tfesim.New(r.clock, tfesim.Options{Organization: "acme", Token: apiToken})
			web := httptest.NewServer(r.server.Handler())
			defer web.Close()
			r.server.Configure(func(o *tfesim.Options) { o.Address = web.URL })
			r.pool = r.server.AddPool("prod & more")
			r.TFE = newClient(t, web)
			r.Callbacks = tfe.Callbacks{Address: web.URL, Transport: web.Client().Transport}
			if name == "direct" {
				direct := tfesim.Direct{Server: r.server, Address: web.URL, Token: apiToken}
				r.TFE, r.Callbacks = direct, direct
			}
			test(t, r)
		})
	}
}

func newClient(t *testing.T, web *httptest.Server) *tfe.Client {
	t.Helper()
	client, err := tfe.New(acmeAt(web.URL), apiToken, web.Client().Transport)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

// answering is a server that does nothing but this.
func answering(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	web := httptest.NewServer(handler)
	t.Cleanup(web.Close)
	return web
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errorOf[T any](_ T, err error) error { return err }

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("got error %v, want %v", got, want)
	}
}

// queue makes a run in a workspace of its own, and lets it reach its queue.
func (r *route) queue(pool string, spec tfesim.RunSpec) string {
	spec.WorkspaceID = r.server.AddWorkspace(tfesim.WorkspaceSpec{PoolID: pool})
	id := r.server.CreateRun(spec)
	r.clock.Advance(time.Second)
	return id
}

// take registers an agent, which takes a job if there is one.
func (r *route) take(name string) string {
	id, _, err := r.server.Register(r.server.AddToken(r.pool, name).Value, name, "amd64")
	must(id, err)
	must(r.server.Poll(id, []fleet.JobType{fleet.JobPlan, fleet.JobApply}))
	return id
}

// ids gives them oldest first.
func ids(runs []fleet.Run) (ids []string) {
	for _, run := range runs {
		ids = append(ids, run.ID)
	}
	slices.Reverse(ids)
	return ids
}

func TestARunReadsTrulyAtEachStep(t *testing.T) {
	onBothRoutes(t, func(t *testing.T, r *route) {
		id := r.queue(r.pool, tfesim.RunSpec{})
		workspace := must(r.ListWorkspaces(r.ctx, 1)).Items[0].ID
		want := fleet.Run{ID: id, WorkspaceID: workspace, CreatedAt: start}
		want.Plan = fleet.Job{QueuedAt: start, Queued: true}
		expect := func(status string, phase fleet.Phase) {
			t.Helper()
			want.Status, want.Phase = status, phase
			got, in, err := r.ReadRun(r.ctx, id)
			same(t, must(got, err), want)
			same(t, in.PoolID, r.pool)
		}
		expect("plan_queued", fleet.PhasePlanQueued)

		agent := r.take("first")
		want.Plan = fleet.Job{QueuedAt: start, StartedAt: r.clock.Now(), Agent: "first"}
		expect("planning", fleet.PhasePlanning)

		r.clock.Advance(time.Minute)
		r.server.Finish(agent, tfesim.Report{})
		want.Plan.EndedAt = r.clock.Now()
		r.clock.Advance(time.Hour)
		want.Plan.Over, want.HasChanges = true, true
		expect("cost_estimated", fleet.PhasePerson)

		r.server.Confirm(id)
		expect("confirmed", fleet.PhaseApplyNear)
		r.clock.Advance(2 * time.Second)
		want.Apply = fleet.Job{QueuedAt: r.clock.Now(), Queued: true}
		expect("apply_queued", fleet.PhaseApplyQueued)

		r.server.Finish(r.take("second"), tfesim.Report{})
		now := r.clock.Now()
		want.Apply = fleet.Job{QueuedAt: now, StartedAt: now, EndedAt: now, Over: true, Agent: "second"}
		expect("applied", fleet.PhaseOver)
	})
}

func TestRunListsFilterByScopeAndPool(t *testing.T) {
	onBothRoutes(t, func(t *testing.T, r *route) {
		running := r.queue(r.pool, tfesim.RunSpec{})
		r.take("agent")
		queued, speculative := r.queue(r.pool, tfesim.RunSpec{}), r.queue(r.pool, tfesim.RunSpec{Speculative: true})
		strange := r.queue(r.pool, tfesim.RunSpec{Disguise: "pondering"})
		elsewhere := r.queue(r.server.AddPool("other"), tfesim.RunSpec{})
		r.server.Cancel(r.queue(r.pool, tfesim.RunSpec{}))

		list := func(scope fleet.RunScope, pools ...string) []fleet.Run {
			return must(r.ListRuns(r.ctx, fleet.RunQuery{Scope: scope, Pools: pools, Page: 1})).Items
		}
		same(t, ids(list(fleet.ScopeWaiting, "prod & more")), []string{queued, speculative})
		same(t, ids(list(fleet.ScopeActive, "prod & more", "other")), []string{running, queued, speculative, elsewhere})
		all := list(fleet.ScopeNonFinal)
		same(t, ids(all), []string{running, queued, speculative, strange, elsewhere})
		for _, run := range all {
			same(t, run.Phase == fleet.PhaseUnknown, run.ID == strange)
			same(t, run.PlanOnly, run.ID == speculative)
		}
	})
}

func TestAnOlderServerIsReadThroughItsWorkspaces(t *testing.T) {
	onBothRoutes(t, func(t *testing.T, r *route) {
		r.server.Configure(func(o *tfesim.Options) { o.Legacy = true })
		workspace := r.server.AddWorkspace(tfesim.WorkspaceSpec{PoolID: r.pool})
		current := r.server.CreateRun(tfesim.RunSpec{WorkspaceID: workspace})
		r.server.CreateRun(tfesim.RunSpec{WorkspaceID: workspace})
		speculative := r.server.CreateRun(tfesim.RunSpec{WorkspaceID: workspace, Speculative: true})
		r.clock.Advance(time.Second)

		wantError(t, errorOf(r.ListRuns(r.ctx, fleet.RunQuery{Page: 1})), fleet.ErrNotFound)
		same(t, must(r.ListCurrentRuns(r.ctx, 1)).Items, []fleet.Run{{
			ID: current, WorkspaceID: workspace, Status: "plan_queued", Phase: fleet.PhasePlanQueued,
			CreatedAt: start, Plan: fleet.Job{QueuedAt: start},
		}})
		same(t, ids(must(r.ListSpeculativeRuns(r.ctx, workspace))), []string{speculative})
	})
}

func shape[T any](page fleet.Page[T], err error) [2]int {
	return [2]int{len(must(page, err).Items), page.Next}
}

func TestEveryListComesInPagesOfAHundred(t *testing.T) {
	onBothRoutes(t, func(t *testing.T, r *route) {
		for range 101 {
			r.take("agent")
			r.server.AddPool("pool")
			r.queue(r.pool, tfesim.RunSpec{})
		}
		for page, want := range map[int][2]int{1: {100, 2}, 2: {1, 0}} {
			same(t, shape(r.ListRuns(r.ctx, fleet.RunQuery{Scope: fleet.ScopeActive, Page: page})), want)
			same(t, shape(r.ListCurrentRuns(r.ctx, page)), want)
			same(t, shape(r.ListWorkspaces(r.ctx, page)), want)
			same(t, shape(r.ListAgents(r.ctx, r.pool, time.Time{}, page)), want)
			same(t, shape(r.ListTokens(r.ctx, r.pool, page)), want)
		}
		same(t, shape(r.ListPools(r.ctx, 2)), [2]int{2, 0})
		same(t, shape(r.ListSubjects(r.ctx, fleet.SubjectWorkspace, 1)), [2]int{20, 2})
	})
}

func TestWorkspacesAndTheirPools(t *testing.T) {
	onBothRoutes(t, func(t *testing.T, r *route) {
		project := r.server.AddProject(r.pool)
		own := r.server.AddWorkspace(tfesim.WorkspaceSpec{Name: "own", PoolID: r.pool, Assessments: true})
		heir := r.server.AddWorkspace(tfesim.WorkspaceSpec{Name: "heir", ProjectID: project})
		remote := r.server.AddWorkspace(tfesim.WorkspaceSpec{Name: "remote", Remote: true})
		r.server.CreateRun(tfesim.RunSpec{WorkspaceID: own})
		r.clock.Advance(time.Second)
		agent := r.take("agent")
		r.clock.Advance(42 * time.Second)
		r.server.Finish(agent, tfesim.Report{})

		same(t, must(r.ListWorkspaces(r.ctx, 1)).Items, []fleet.Workspace{
			{ID: own, Name: "own", AgentMode: true, PoolID: r.pool, Assessments: true, PlanDuration: 42 * time.Second},
			{ID: heir, Name: "heir", AgentMode: true, ProjectID: project},
			{ID: remote, Name: "remote"},
		})
		pool := fleet.AgentPool{ID: r.pool, Name: "prod & more", Workspaces: []string{own}}
		same(t, must(r.ListPools(r.ctx, 1)).Items, []fleet.AgentPool{pool})
		same(t, must(r.DefaultPool(r.ctx, project)), r.pool)
		same(t, must(r.DefaultPool(r.ctx, "")), "")
		r.server.Configure(func(o *tfesim.Options) { o.DefaultPool = r.pool })
		same(t, must(r.DefaultPool(r.ctx, "")), r.pool)
	})
}

func TestAWorkspaceMayHideItsPool(t *testing.T) {
	onBothRoutes(t, func(t *testing.T, r *route) {
		listed := r.server.AddWorkspace(tfesim.WorkspaceSpec{Name: "listed", PoolID: r.pool, PoolHidden: true})
		lost := r.server.AddWorkspace(tfesim.WorkspaceSpec{
			Name: "lost", PoolID: r.pool, PoolHidden: true, PoolUnlisted: true,
		})
		same(t, must(r.ListWorkspaces(r.ctx, 1)).Items, []fleet.Workspace{
			{ID: listed, Name: "listed", AgentMode: true}, {ID: lost, Name: "lost", AgentMode: true},
		})
		same(t, must(r.ListPools(r.ctx, 1)).Items[0].Workspaces, []string{listed})
	})
}

func TestThePoolFilterMayMissAnInheritedPool(t *testing.T) {
	onBothRoutes(t, func(t *testing.T, r *route) {
		r.server.Configure(func(o *tfesim.Options) { o.DefaultPool = r.pool })
		own, inherited := r.queue(r.pool, tfesim.RunSpec{}), r.queue("", tfesim.RunSpec{})
		list := func(pools ...string) []string {
			return ids(must(r.ListRuns(r.ctx, fleet.RunQuery{Pools: pools, Page: 1})).Items)
		}
		same(t, list("prod & more"), []string{own, inherited})
		r.server.Configure(func(o *tfesim.Options) { o.FilterMissesInherited = true })
		same(t, list("prod & more"), []string{own})
		same(t, list(), []string{own, inherited})
	})
}

func TestAPlanMayNotNameItsAgent(t *testing.T) {
	onBothRoutes(t, func(t *testing.T, r *route) {
		r.server.Configure(func(o *tfesim.Options) { o.HideAgentNames = true })
		id := r.queue(r.pool, tfesim.RunSpec{})
		r.take("agent")
		run, _, err := r.ReadRun(r.ctx, id)
		same(t, must(run, err).Plan, fleet.Job{QueuedAt: start, StartedAt: r.clock.Now()})
	})
}

func TestTheOrganizationsSettingsAndCeiling(t *testing.T) {
	onBothRoutes(t, func(t *testing.T, r *route) {
		same(t, must(r.ReadOrganization(r.ctx)), fleet.Organization{})
		same(t, must(r.Ceilings(r.ctx)).Agents, 0)
		r.server.Configure(func(o *tfesim.Options) { o.AssessmentsEnforced, o.AgentLimit = true, 3 })
		same(t, must(r.ReadOrganization(r.ctx)), fleet.Organization{AssessmentsEnforced: true})
		same(t, must(r.Ceilings(r.ctx)).Agents, 3)

		r.server.Configure(func(o *tfesim.Options) { o.HideCeilings = true })
		same(t, must(r.Ceilings(r.ctx)).Agents, 0)
		r.server.Configure(func(o *tfesim.Options) { o.HideCeilings, o.Edition.Enterprise = false, "1.1.0" })
		same(t, must(r.Ceilings(r.ctx)).Agents, 0)
	})
}

func TestAPolicyEvaluationIsQueuedOnlyUntilAnAgentTakesIt(t *testing.T) {
	onBothRoutes(t, func(t *testing.T, r *route) {
		id := r.queue(r.pool, tfesim.RunSpec{Policy: time.Minute})
		expect := func(status string, mayAwait, queued bool) {
			t.Helper()
			run := must(r.ListRuns(r.ctx, fleet.RunQuery{Scope: fleet.ScopeActive, Page: 1})).Items[0]
			same(t, run.Status, status)
			same(t, [2]bool{run.MayAwaitPolicy, must(r.PolicyQueued(r.ctx, id))}, [2]bool{mayAwait, queued})
		}
		expect("plan_queued", false, false)
		agent := r.take("agent")
		r.server.Finish(agent, tfesim.Report{})
		expect("post_plan_running", true, true)
		must(r.server.Poll(agent, []fleet.JobType{fleet.JobPolicy}))
		expect("post_plan_running", true, false)
		r.server.Finish(agent, tfesim.Report{})
		expect("cost_estimating", false, false)
		wantError(t, errorOf(r.PolicyQueued(r.ctx, "run-none")), fleet.ErrNotFound)
	})
}

func TestAskingAboutPoliciesTakesASecondRequestOnlyForARunThatHasSome(t *testing.T) {
	for policy, want := range map[time.Duration]int{0: 30, time.Minute: 15} {
		onBothRoutes(t, func(t *testing.T, r *route) {
			id, answers := r.queue(r.pool, tfesim.RunSpec{Policy: policy}), 0
			for errorOf(r.PolicyQueued(r.ctx, id)) == nil { // until the 30 requests of this second are used up
				answers++
			}
			same(t, answers, want)
		})
	}
}

func TestAJobEndsWhenTFESaysHoweverItsRunGoesOn(t *testing.T) {
	for name, spec := range map[string]tfesim.RunSpec{
		"speculative": {Speculative: true},
		"errored":     {Outcome: tfesim.Errored},
		"with checks": {Checks: time.Minute, AutoApply: true},
		"lingering":   {Linger: time.Second, AutoApply: true},
	} {
		t.Run(name, func(t *testing.T) {
			onBothRoutes(t, func(t *testing.T, r *route) {
				id := r.queue(r.pool, spec)
				for range 2 {
					r.clock.Advance(5 * time.Minute)
					agent := r.take("agent")
					r.clock.Advance(time.Minute)
					r.server.Finish(agent, tfesim.Report{})
				}
				r.clock.Advance(time.Minute)
				run, _, err := r.ReadRun(r.ctx, id)
				truth := r.server.Run(id)
				same(t, must(run, err).Plan.EndedAt, truth.Plan.EndedAt)
				same(t, run.Apply.EndedAt, truth.Apply.EndedAt)
			})
		})
	}
}

func TestAListedRunHasItsPlansEnd(t *testing.T) {
	onBothRoutes(t, func(t *testing.T, r *route) {
		r.queue(r.pool, tfesim.RunSpec{Checks: time.Minute})
		r.server.Finish(r.take("agent"), tfesim.Report{})
		ended := r.clock.Now()
		r.clock.Advance(time.Hour)
		run := must(r.ListRuns(r.ctx, fleet.RunQuery{Scope: fleet.ScopeNonFinal, Page: 1})).Items[0]
		same(t, [2]fleet.Job{run.Plan, run.Apply}, [2]fleet.Job{{QueuedAt: start, StartedAt: ended, EndedAt: ended}})
	})
}
