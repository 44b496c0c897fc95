package trace_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/sim/clock"
	"github.com/dayfly/dayfly/internal/sim/tfesim"
	"github.com/dayfly/dayfly/internal/tfe"
	"github.com/dayfly/dayfly/internal/trace"
)

const good = `{"at":9,"workspace":"a","plan":4,"outcome":"no_changes"}`

func TestAFileAsPeopleSaveItReadsTheSame(t *testing.T) {
	earlier := strings.Replace(good, "9", "1.5", 1)
	want, err := trace.Read(strings.NewReader(earlier + "\n" + good + "\n"))
	if err != nil || len(want) != 2 || want[0].At != 1.5 {
		t.Fatal(want, err)
	}
	saved := "\ufeff" + strings.Replace(good, "no_changes", "No_Changes", 1) + " \r\n\r\n" + earlier
	got, err := trace.Read(strings.NewReader(saved))
	if err != nil || !cmp.Equal(got, want) {
		t.Error(got, err)
	}
}

func TestATraceThatUnpacksPastALimitIsRefusedEarly(t *testing.T) {
	longName := strings.Replace(good, `"a"`, `"`+strings.Repeat("a", 60_000)+`"`, 1)
	for text, want := range map[string]string{
		strings.Repeat(longName+"\n", 10): "week: line 1: workspace can have 256 bytes",
		strings.Repeat("\n", 2_000_000):   "week: line 1000001: a trace can have 1000000 lines",
	} {
		var packed bytes.Buffer
		packer := gzip.NewWriter(&packed)
		if _, err := io.WriteString(packer, text); errors.Join(err, packer.Close()) != nil {
			t.Fatal("cannot compress")
		}
		if _, err := trace.ReadStream("week", &packed); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestABadLineIsNamed(t *testing.T) {
	with := func(field string) string { return strings.Replace(good, "}", ","+field+"}", 1) }
	for line, want := range map[string]string{
		`{"at":1`:   "one run, as a JSON object",
		`[1]`:       "one run, as a JSON object",
		good + good: "more follows",
		`{"workspace":"a","plan":4,"outcome":"errored"}`:                  "at must be from 0",
		`{"at":1e99,"workspace":"a","plan":4,"outcome":"errored"}`:        "at must be from 0",
		`{"at":1,"workspace":"a","plan":"4","outcome":"errored"}`:         "plan cannot be a JSON string",
		`{"at":1,"workspace":"a","plan":4,"aply":3,"outcome":"changes"}`:  `unknown field "aply"`,
		`{"at":1,"plan":4,"outcome":"errored"}`:                           "workspace is missing",
		`{"at":1,"workspace":"a","plan":4,"outcome":"fine"}`:              "outcome must be",
		`{"at":1,"workspace":"a","plan":4,"outcome":"errored","apply":3}`: "can have an apply",
		strings.Repeat("x", 1<<17):                                        "over 64 KiB",

		with(`"plan_wait":-1`):                      "plan_wait must be from 0",
		with(`"drift":true,"policy":1`):             "a drift check cannot",
		with(`"apply_wait":1`):                      "can have an apply_wait",
		with(`"created_at":"noon"`):                 "such as 2026-",
		with(`"created_at":"9999-01-01T00:00:00Z"`): "from the year 2000",
	} {
		_, err := trace.Read(strings.NewReader(good + "\n\n" + line + "\n"))
		if err == nil || !strings.HasPrefix(err.Error(), "line 3") || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: got %v, want line 3 and %q", line, err, want)
		}
	}
}

func TestAnExportGivesBackTheRunsThatHappened(t *testing.T) {
	start := time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC)
	timers := clock.NewVirtual(start.Add(-time.Hour))
	server := tfesim.New(timers, tfesim.Options{Organization: "acme", Token: "token"})
	workspace := server.AddWorkspace(tfesim.WorkspaceSpec{Remote: true})
	for range 250 {
		server.Cancel(server.CreateRun(tfesim.RunSpec{WorkspaceID: workspace})) // before the period
	}
	timers.Advance(time.Hour)
	seconds := func(n trace.Seconds) *trace.Seconds { return &n }
	want := []trace.Run{
		{Speculative: true, Outcome: trace.Changes, Checks: 5},
		{Outcome: trace.NoChanges, Checks: 5},
		{Outcome: trace.Errored},
		{Outcome: trace.Changes, Checks: 5, AutoApply: true, Apply: seconds(70)},
		{Outcome: trace.Changes, Checks: 5, Approval: seconds(200), Apply: seconds(70)},
		{Outcome: trace.Discarded, Checks: 5, Approval: seconds(200)},
	}
	for i := range want {
		run := &want[i]
		run.At, run.Workspace, run.Fetch, run.Plan = trace.Seconds(i*600), workspace, 3, 40
		run.CreatedAt, run.PlanWait = timers.Now(), seconds(1) // as on HashiCorp's own workers
		if run.Apply != nil {
			run.ApplyWait = seconds(1)
		}
		spec := tfesim.RunSpec{
			WorkspaceID: workspace, Speculative: run.Speculative, AutoApply: run.AutoApply,
			Outcome: tfesim.Outcome(run.Outcome),
			Fetch:   3 * time.Second, Plan: 40 * time.Second, Checks: 5 * time.Second, Apply: 70 * time.Second,
		}
		if run.Approval != nil {
			spec.Approval = run.Approval.Duration()
		}
		server.CreateRun(spec)
		timers.Advance(10 * time.Minute)
	}
	server.CreateRun(tfesim.RunSpec{WorkspaceID: workspace})

	web := httptest.NewServer(server.Handler())
	defer web.Close()
	acme := fleet.Settings{Address: web.URL, Organization: "acme"}
	admin, err := tfe.NewAdmin(acme, "token", tfe.NewTransport(nil), tfe.OwnRate)
	if err != nil {
		t.Fatal(err)
	}
	pages := 0
	got, err := trace.Collect(t.Context(), admin, nil, start, func(int, int) { pages++ })
	if diff := cmp.Diff(trace.Export{Runs: want, Skipped: 1}, got); err != nil || diff != "" || pages != 2 {
		t.Errorf("%v, after %d pages:\n%s", err, pages, diff)
	}
}

func TestAnExportHasSavedPlansPolicyChecksTriggersAndDrift(t *testing.T) {
	start := time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC)
	timers := clock.NewVirtual(start)
	server := tfesim.New(timers, tfesim.Options{Organization: "acme", Token: "token"})
	network := server.AddWorkspace(tfesim.WorkspaceSpec{Remote: true})
	app := server.AddWorkspace(tfesim.WorkspaceSpec{Remote: true})
	source := server.CreateRun(tfesim.RunSpec{
		WorkspaceID: network, AutoApply: true, Plan: 40 * time.Second, Policy: 7 * time.Second, Checks: 5 * time.Second,
		Triggers: []tfesim.RunSpec{{WorkspaceID: app, Outcome: tfesim.NoChanges, Plan: 20 * time.Second}},
	})
	timers.Advance(time.Hour)
	server.CreateRun(tfesim.RunSpec{WorkspaceID: app, SavePlan: true, Plan: 30 * time.Second})
	timers.Advance(time.Hour)

	web := httptest.NewServer(server.Handler())
	defer web.Close()
	acme := fleet.Settings{Address: web.URL, Organization: "acme"}
	admin, err := tfe.NewAdmin(acme, "token", tfe.NewTransport(nil), tfe.OwnRate)
	if err != nil {
		t.Fatal(err)
	}
	got, err := trace.Collect(t.Context(), admin, nil, start, func(int, int) {})
	assessed := fleet.Workspace{ID: app, AssessedAt: start.Add(26 * time.Hour), PlanDuration: 25 * time.Second}
	got.AddDrift([]fleet.Workspace{assessed, {ID: network}}, start, start.Add(trace.Week))
	want := []trace.Run{
		{
			Workspace: network, ID: source, AutoApply: true, Plan: 40, Policy: 7, Checks: 5, Outcome: trace.Changes,
			Apply: new(trace.Seconds(0)),
		},
		{At: 58, Workspace: app, TriggeredBy: source, Plan: 20, Outcome: trace.NoChanges},
		{At: 3600, Workspace: app, Saved: true, Plan: 30, Outcome: trace.Changes},
		{At: 2 * 3600, Workspace: app, Drift: true, Plan: 25, Outcome: trace.NoChanges},
		{At: 26 * 3600, Workspace: app, Drift: true, Plan: 25, Outcome: trace.NoChanges},
	}
	recorded := cmpopts.IgnoreFields(trace.Run{}, "PlanWait", "ApplyWait", "CreatedAt")
	if diff := cmp.Diff(want, got.Runs, recorded); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}
