package trace_test

import (
	"context"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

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
	got, err := trace.Read(strings.NewReader("\ufeff" + strings.Replace(good, "no_changes", "No_Changes", 1) + " \r\n\r\n" + earlier))
	if err != nil || !cmp.Equal(got, want) {
		t.Error(got, err)
	}
}

func TestABadLineIsNamed(t *testing.T) {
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
		spec := tfesim.RunSpec{
			WorkspaceID: workspace, Speculative: run.Speculative, AutoApply: run.AutoApply, Outcome: tfesim.Outcome(run.Outcome),
			Fetch: 3 * time.Second, Plan: 40 * time.Second, Checks: 5 * time.Second, Apply: 70 * time.Second,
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
	client, err := tfe.New(web.URL, "acme", "token", tfe.NewTransport(nil))
	if err != nil {
		t.Fatal(err)
	}
	pages := 0
	got, err := trace.Collect(t.Context(), start, func(ctx context.Context, page int) (fleet.Page[tfe.PastRun], error) {
		pages++
		return client.ListPastRuns(ctx, nil, page)
	})
	if diff := cmp.Diff(trace.Export{Runs: want, Skipped: 1}, got); err != nil || diff != "" || pages != 2 {
		t.Errorf("%v, after %d pages:\n%s", err, pages, diff)
	}
}
