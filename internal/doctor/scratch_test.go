package doctor_test

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dayfly/dayfly/internal/connect"
	"github.com/dayfly/dayfly/internal/connect/connecttest"
	"github.com/dayfly/dayfly/internal/deployment"
	"github.com/dayfly/dayfly/internal/doctor"
	"github.com/dayfly/dayfly/internal/explain"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
	"github.com/dayfly/dayfly/internal/sim/ecssim"
	"github.com/dayfly/dayfly/internal/sim/tfesim"
	"github.com/dayfly/dayfly/internal/sim/world"
	"github.com/dayfly/dayfly/internal/tfe"
	"github.com/dayfly/dayfly/internal/ticket"
)

const (
	privatePool = `{"payroll":{"arch":"arm64","provider_cache":true,"max":12}}`
	// usualLog is the script's output as TFE's structured log has it.
	usualLog = `{"@message":"terraform_data.x: (local-exec): dayfly-found cpu=aarch64"}
{"@message":"dayfly-found root=ro"}
{"@message":"dayfly-found lock=bG9jaw=="}
{"@message":"dayfly-found signal=sent"}`
)

// bench runs a scratch run in a simulated world. That world's agents run no Terraform, so the bench plays the
// script's part: it writes the logs, and marks the last apply as signalled. Package e2e/scratch has the real script.
type bench struct {
	*ward
	doctor.Scratch
	t       *testing.T
	log     string
	applies int
	// script, if set, changes the nth run that has an apply.
	script func(n int, spec *tfesim.RunSpec)
	// report, if set, changes what runners reported of a launch.
	report func(*ledger.Launch, *ticket.Report)
}

func onBench(t *testing.T, name string, options world.Options, test func(*bench)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			b := &bench{t: t, log: usualLog}
			options.Variables.Name, options.Variables.Pools = "skunkworks", cmp.Or(options.Variables.Pools, privatePool)
			options.Locks = func(job tfesim.Job) []ticket.ProviderVersion {
				if job.Type != fleet.JobApply && b.applies < 2 {
					return nil
				}
				return []ticket.ProviderVersion{{Address: "registry.terraform.io/hashicorp/null", Version: "3.2.4"}}
			}
			b.ward = newWard(t, options)
			b.prepare()
			test(b)
		})
	})
}

func (b *bench) prepare() {
	b.TFE.Configure(func(o *tfesim.Options) {
		o.Script = func(spec tfesim.RunSpec) tfesim.RunSpec {
			spec.Upload, spec.Plan, spec.Apply = nil, 10*time.Second, 20*time.Second
			if !spec.Speculative {
				if b.applies++; b.script != nil {
					b.script(b.applies, &spec)
				}
			}
			return spec
		}
	})
	b.intercept = b.serveLog
	b.amend = func(launch *ledger.Launch) {
		if launch.Report == nil || launch.Report.Agent == nil {
			return
		}
		launch.Report = new(*launch.Report)
		if launch.Report.Agent = new(*launch.Report.Agent); launch.Lane == fleet.LaneApply && b.applies == 2 {
			launch.Report.Agent.Signaled = true
		}
		if b.report != nil {
			b.report(launch, launch.Report)
		}
	}
	vault := func(secret fleet.Secret) connect.Vault {
		v := &connecttest.Vault{}
		b.must(v.Store(b.t.Context(), []fleet.Secret{secret}))
		return v
	}
	b.Pool, b.UsualRace = b.Settings.Pools[0], world.DefaultRace
	b.Connection = connect.Deployment{
		Settings: b.Settings, WebhookURL: connecttest.WebhookURL, Transport: b.ward,
		Token: vault(world.APIToken), Keys: vault(world.WebhookKey),
	}
	api, err := b.API(b.t.Context())
	b.must(err)
	task := tfe.RunTask{Name: "by-hand", URL: connecttest.WebhookURL, Enabled: true}
	_, err = api.SaveRunTask(b.t.Context(), task, world.WebhookKey, false)
	b.must(err)
}

func (b *bench) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *bench) serveLog(w http.ResponseWriter, r *http.Request) bool {
	isLog := strings.HasPrefix(r.URL.Path, "/_archivist/logs/")
	if isLog {
		fmt.Fprint(w, b.log)
	}
	return isLog
}

// private matches the world's names, ids, addresses and secrets.
var private = regexp.MustCompile(`payroll|skunkworks|acme|\.example|123456789012|arn:|dayfly-doctor-|` +
	`\b(run|ws|apool)-\w{16}|` + tfesim.SecretPrefix)

// run also checks that no workspace is left, and that the report to share holds nothing private.
func (b *bench) run(ctx context.Context) (doctor.Outcome, error) {
	b.t.Helper()
	before := b.TFE.Inventory().Workspaces
	b.Deployment = b.open()
	outcome, err := b.Run(ctx)
	left := b.TFE.Inventory().Workspaces - before
	if left != 0 && !outcome.Results.Has(doctor.CheckCleanUp, failed) {
		b.t.Errorf("%d workspaces are left", left)
	}
	shared := doctor.Shareable{Pool: b.Pool, Outcome: outcome}.Markdown()
	if leak := private.FindString(shared); leak != "" {
		b.t.Errorf("the report holds %q:\n%s", leak, shared)
	}
	return outcome, err
}

// expect wants a result, and no failure of any other check than those that follow from it.
func (b *bench) expect(check doctor.Check, verdict doctor.Verdict, text string, also ...doctor.Check) doctor.Outcome {
	b.t.Helper()
	outcome, err := b.run(b.t.Context())
	b.must(err)
	found := false
	for _, result := range outcome.Results {
		wanted := result.Check == check && result.Verdict == verdict
		found = found || wanted && strings.Contains(fmt.Sprint(result), text)
		if result.Verdict == failed && (result.Meaning == "" || !wanted && !slices.Contains(also, result.Check)) {
			b.t.Errorf("this failed too, or has no meaning: %+v", result)
		}
	}
	if !found || len(outcome.Results) != 16 {
		b.t.Errorf("want %s %s with %q among 16 results, got %+v", check, verdict, text, outcome.Results)
	}
	return outcome
}

func TestAScratchRunPassesAndMeasuresAHealthyWorld(t *testing.T) {
	onBench(t, "healthy", world.Options{Boot: time.Minute, Stop: 40 * time.Second}, func(b *bench) {
		b.History.Assessments = 1
		outcome := b.expect(doctor.CheckAssessments, passed, "a hook ran")
		if outcome.Results.Count(passed) != 16 {
			b.t.Errorf("got %+v", outcome.Results)
		}
		m := outcome.Measured
		if m.Boot.Mean < 50 || m.Boot.Mean > 70 || m.Stop.Mean < 39 || m.Stop.Mean > 41 || m.Wait.Count != 8 {
			b.t.Errorf("got %+v", m)
		}
		b.must(b.Settle())
	})
	onBench(t, "in ten minutes", world.Options{}, func(b *bench) {
		began := b.Now()
		if b.expect(doctor.CheckSignal, passed, "finished"); b.Now().Sub(began) > 10*time.Minute {
			b.t.Errorf("it took %s", b.Now().Sub(began))
		}
	})
}

func TestAScratchRunFindsEachFalseAssumption(t *testing.T) {
	each := func(name string, test func(*bench)) { onBench(t, name, world.Options{}, test) }
	each("an agent refuses accept=none", func(b *bench) {
		b.Faults.InstantExits = 1
		b.script = func(int, *tfesim.RunSpec) { b.Faults.InstantExits = 0 }
		b.expect(doctor.CheckAcceptNone, failed, "though others did")
	})
	each("an idle agent ignores its signal", func(b *bench) {
		b.Faults.DeafAgents = 1
		b.expect(doctor.CheckIdleExit, failed, "still running")
	})
	each("an agent's exit is taken for a death", func(b *bench) {
		b.report = func(l *ledger.Launch, r *ticket.Report) { l.Outcome, r.Agent.ExitCode = fleet.EndDied, 137 }
		b.expect(doctor.CheckExitCode, failed, "exited with 137")
	})
	each("no arm64 build", func(b *bench) {
		b.ECS.Configure(func(o *ecssim.Options) {
			o.StartFailure = func() string { return "CannotPullContainerError: 123456789012.dkr has no linux/arm64" }
		})
		b.expect(doctor.CheckARM, failed, "no linux/arm64", doctor.CheckLaunch)
	})
	each("a host is out of reach", func(b *bench) {
		b.blocked = world.Address
		b.expect(doctor.CheckLaunch, failed, "tfe.example (i/o timeout)")
	})
	each("the root must be writable", func(b *bench) {
		b.script = func(_ int, spec *tfesim.RunSpec) { spec.Outcome = tfesim.Errored }
		b.log = "mkdir /home/acme: read-only file system"
		b.expect(doctor.CheckReadOnlyRoot, failed, "/home/acme", doctor.CheckRun)
	})
	each("the webhook has another key", func(b *bench) {
		b.must(b.Connection.Keys.Store(b.t.Context(), []fleet.Secret{"another"}))
		b.expect(doctor.CheckDeliveries, failed, "did not get through")
	})
	each("webhooks are taken and lost", func(b *bench) {
		b.Faults.LostHints = 1
		b.expect(doctor.CheckDeliveries, failed, "", doctor.CheckRun)
	})
	each("the runs list hides runs from a team", func(b *bench) {
		b.intercept = func(w http.ResponseWriter, r *http.Request) bool {
			if r.URL.Path != "/api/v2/organizations/acme/runs" {
				return b.serveLog(w, r)
			}
			fmt.Fprint(w, `{"data":[]}`)
			return true
		}
		b.expect(doctor.CheckRunsList, failed, "ordinary runs and speculative plans")
	})
	each("TFE names no agents", func(b *bench) {
		b.TFE.Configure(func(o *tfesim.Options) { o.HideAgentNames = true })
		b.expect(doctor.CheckRunLinks, passed, "TFE named no agent")
	})
	each("nor do runners report", func(b *bench) {
		b.TFE.Configure(func(o *tfesim.Options) { o.HideAgentNames = true })
		b.Faults.MissingReports = 1
		b.expect(doctor.CheckRunLinks, failed, "links 0 of")
	})
	each("no hooks run", func(b *bench) {
		b.report = func(_ *ledger.Launch, r *ticket.Report) { r.HookRan, r.Providers = false, nil }
		b.expect(doctor.CheckHooks, failed, "in 0 of 8 jobs")
	})
	each("assessments run no hooks", func(b *bench) {
		b.History.Assessments, b.History.Hookless = 3, 3
		b.expect(doctor.CheckAssessments, failed, "0 of the last day's 3")
	})
	each("the cache cannot be filled", func(b *bench) {
		b.Faults.FailedFills = 1
		b.expect(doctor.CheckCache, failed, "could not be stored")
	})
	each("the cache misses", func(b *bench) {
		b.report = func(_ *ledger.Launch, r *ticket.Report) {
			if r.Providers = slices.Clone(r.Providers); len(r.Providers) > 0 {
				r.Providers[0].Outcome = ticket.CacheMiss
			}
		}
		b.expect(doctor.CheckCache, failed, "still missed")
	})
	each("the working directory is not found", func(b *bench) {
		b.report = func(_ *ledger.Launch, r *ticket.Report) {
			if r.Providers = slices.Clone(r.Providers); len(r.Providers) > 0 {
				r.Providers[0].Outcome, r.NoWorkingDir = ticket.CacheSkipped, true
			}
		}
		b.expect(doctor.CheckCache, failed, "did not tell the hook the working directory")
	})
	each("links break the apply", func(b *bench) {
		b.report = func(l *ledger.Launch, r *ticket.Report) { r.Agent.Signaled = l.Lane == fleet.LaneTrial }
		b.meanwhile = func() {
			if job := b.Jobs; b.applies == 2 && b.TFE.Run(job[len(job)-1].Run).Status == "applying" {
				b.TFE.Force(job[len(job)-1].Run, "errored")
				b.log = "Error: Failed to install provider"
			}
		}
		b.expect(doctor.CheckCachedApply, failed, "Failed to install provider")
	})
	each("a policy wants a person", func(b *bench) {
		b.script = func(_ int, spec *tfesim.RunSpec) { spec.AutoApply = false }
		b.expect(doctor.CheckRun, failed, "waits for a person")
	})
	each("the workspace cannot be deleted", func(b *bench) {
		b.script = func(int, *tfesim.RunSpec) {
			b.meanwhile = func() {
				b.TFE.Configure(func(o *tfesim.Options) { o.Denied = []tfesim.Call{tfesim.CallManage} })
			}
		}
		b.expect(doctor.CheckCleanUp, failed, "delete workspace dayfly-doctor-")
	})
}

func TestCollisionsGiveTheRaceFlag(t *testing.T) {
	// Tasks that finish booting together start their agents one turn apart.
	for window, wantLosses := range map[time.Duration]bool{world.None: false, time.Second: true} {
		onBench(t, window.String(), world.Options{Race: window}, func(b *bench) {
			onTheMinute := func() time.Duration {
				return b.Now().Add(80 * time.Second).Truncate(time.Minute).Sub(b.Now())
			}
			b.ECS.Configure(func(o *ecssim.Options) { o.Boot = onTheMinute })
			m := b.expect(doctor.CheckRun, passed, "").Measured
			race, err := time.ParseDuration(m.Flags[slices.Index(m.Flags, "--race")+1])
			b.must(err)
			near := (race - max(window, 0)).Abs() <= time.Second/2
			if m.Collisions.Lost > 0 != wantLosses || race > world.DefaultRace != wantLosses || !near {
				b.t.Errorf("got %q", m.Lines())
			}
		})
	}
}

func TestAnInterruptLeavesNoWorkspace(t *testing.T) {
	for _, calls := range []int{2, 3, 5, 12, 40, 130} {
		onBench(t, fmt.Sprint("at call ", calls), world.Options{}, func(b *bench) {
			ctx, interrupt := context.WithCancel(b.t.Context())
			defer interrupt()
			b.intercept = func(w http.ResponseWriter, r *http.Request) bool {
				if calls--; calls == 0 {
					interrupt()
				}
				return b.serveLog(w, r)
			}
			if outcome, err := b.run(ctx); err == nil || outcome.Results.Count(failed) > 0 {
				b.t.Errorf("got %v and %+v", err, outcome.Results)
			}
			b.must(b.Settle())
		})
	}
}

func TestAnInterruptIsNotBlamedOnTheServer(t *testing.T) {
	onBench(t, "while the runs list is read", world.Options{}, func(b *bench) {
		ctx, interrupt := context.WithCancel(b.t.Context())
		defer interrupt()
		b.intercept = func(w http.ResponseWriter, r *http.Request) bool {
			lists := r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/runs")
			if lists {
				interrupt()
				w.WriteHeader(http.StatusBadGateway)
			}
			return lists
		}
		outcome, _ := b.run(ctx)
		blamed := strings.Contains(fmt.Sprint(outcome.Results), "could not be read")
		if blamed || !outcome.Results.Has(doctor.CheckRunsList, doctor.Unchecked) {
			b.t.Errorf("got %+v", outcome.Results)
		}
	})
}

func TestAWorkspaceWhoseCreationGotNoAnswerIsRemoved(t *testing.T) {
	onBench(t, "502", world.Options{}, func(b *bench) {
		b.intercept = func(w http.ResponseWriter, r *http.Request) bool {
			creates := r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/workspaces")
			if creates {
				b.api.ServeHTTP(httptest.NewRecorder(), r)
				w.WriteHeader(http.StatusBadGateway)
			}
			return creates
		}
		if outcome, err := b.run(b.t.Context()); err == nil || !outcome.Results.Has(doctor.CheckCleanUp, passed) {
			b.t.Errorf("got %v and %+v", err, outcome.Results)
		}
	})
}

func TestAWeakTokenIsToldWhatToGive(t *testing.T) {
	onBench(t, "404", world.Options{}, func(b *bench) {
		b.TFE.Configure(func(o *tfesim.Options) { o.Denied = []tfesim.Call{tfesim.CallManage} })
		if _, err := b.run(b.t.Context()); err == nil || !strings.Contains(err.Error(), "DAYFLY_SETUP_TOKEN") {
			b.t.Errorf("got %v", err)
		}
	})
}

func TestAScratchRunLeavesRoomForOtherRuns(t *testing.T) {
	queue := func(b *bench, n int) (runs []string) {
		for range n {
			spec := tfesim.WorkspaceSpec{PoolID: b.Pools["payroll"], Notify: true}
			run := tfesim.RunSpec{WorkspaceID: b.TFE.AddWorkspace(spec), Speculative: true, Plan: 20 * time.Minute}
			runs = append(runs, b.TFE.CreateRun(run))
		}
		b.must(b.Advance(3 * time.Minute))
		b.Deployment = b.open()
		return runs
	}
	onBench(t, "full", withPools(`{"payroll":{"max":2}}`), func(b *bench) {
		queue(b, 2)
		if err := b.Obstacle(b.t.Context()); err == nil || !strings.Contains(err.Error(), "is busy") {
			b.t.Errorf("got %v", err)
		}
	})
	onBench(t, "half full", withPools(`{"payroll":{"max":6}}`), func(b *bench) {
		others := queue(b, 3)
		b.must(b.Obstacle(b.t.Context()))
		if m := b.expect(doctor.CheckSignal, passed, "").Measured; m.Wait.Count != 4 {
			b.t.Errorf("it sent a burst: %q", m.Lines())
		}
		b.must(b.Advance(20 * time.Minute))
		for _, run := range others {
			if status := b.TFE.Run(run).Status; status != "planned_and_finished" {
				b.t.Errorf("another run is %s", status)
			}
		}
	})
}

func TestAQueuedRunAndItsAgentTakeOnePlace(t *testing.T) {
	for places, wantBusy := range map[int]bool{1: true, 2: false} {
		onBench(t, fmt.Sprint(places), withPools(fmt.Sprintf(`{"payroll":{"max":%d}}`, places)), func(b *bench) {
			spec := tfesim.WorkspaceSpec{PoolID: b.Pools["payroll"], Notify: true}
			b.TFE.CreateRun(tfesim.RunSpec{WorkspaceID: b.TFE.AddWorkspace(spec), Speculative: true})
			for len(b.TFE.Inventory().Tokens) == 0 {
				b.must(b.Advance(time.Second))
			}
			if b.Deployment = b.open(); len(b.TFE.Inventory().Queued) != 1 {
				b.t.Fatal("the run is not queued")
			}
			if err := b.Obstacle(b.t.Context()); (err != nil) != wantBusy {
				b.t.Errorf("got %v", err)
			}
		})
	}
}

func TestAnOpenBreakerIsNotCalledABusyPool(t *testing.T) {
	onBench(t, "open", withPools(`{"payroll":{}}`), func(b *bench) {
		b.Deployment = b.open()
		state, err := b.Deployment.Records.Load(b.t.Context())
		b.must(err)
		state.EditPool("payroll").Breaker = ledger.Breaker{
			Failures: ledger.BreakerThreshold, Reason: fleet.EndUnregistered, Launch: "a1b2c3",
			RetryAt: b.Deployment.Clock.Now().Add(time.Minute),
		}
		b.Deployment.Records = fixedState{b.Deployment.Records, state}
		if err := b.Obstacle(b.t.Context()); err == nil || !strings.Contains(err.Error(), "dayfly logs a1b2c3") {
			b.t.Errorf("got %v", err)
		}
	})
}

type fixedState struct {
	deployment.Records
	state ledger.State
}

func (f fixedState) Load(context.Context) (ledger.State, error) { return f.state, nil }

func TestPickingThePool(t *testing.T) {
	site := explain.Site{Settings: fleet.Settings{Pools: []fleet.Pool{{Name: "Prod"}, {Name: "test", Shadow: true}}}}
	for given, want := range map[string]string{"": "Prod", " prod\r\n": "Prod", "test": "test", "typo": ""} {
		if pool, err := doctor.PickPool(site, given); pool.Name != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q and %v, want %q", given, pool.Name, err, want)
		}
	}
	site.Settings.Pools[1].Shadow = false
	if _, err := doctor.PickPool(site, ""); err == nil || !strings.Contains(err.Error(), "--pool") {
		t.Errorf("got %v", err)
	}
}
