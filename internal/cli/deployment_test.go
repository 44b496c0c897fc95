package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"github.com/spf13/cobra"

	"github.com/dayfly/dayfly/internal/config"
	"github.com/dayfly/dayfly/internal/deployment"
	"github.com/dayfly/dayfly/internal/explain"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
	"github.com/dayfly/dayfly/internal/sim/tfesim"
	"github.com/dayfly/dayfly/internal/sim/world"
	"github.com/dayfly/dayfly/internal/tfe"
)

// hostile would clear the screen, in two ways, and start a line of its own.
const hostile = "app\x1b[2J\u009b2J\nforged"

// desk is an operator's shell beside a simulated world. Time passes there while a command sleeps.
type desk struct {
	*world.World
	fleet.SystemClock
	t *testing.T
	// log gives a task's lines so far, or nil if it has no log.
	log func(ledger.Launch) []string
	// deadline interrupts a command that is still waiting.
	deadline time.Time
	// offline fails the commands' reads of the ledger.
	offline bool
	server  http.Handler
}

func newDesk(t *testing.T, variables config.Variables) *desk {
	return deskBeside(t, world.Options{Variables: variables})
}

func deskBeside(t *testing.T, options world.Options) *desk {
	t.Helper()
	w, err := world.New(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(w.Close)
	d := &desk{World: w, t: t, log: func(ledger.Launch) []string { return nil }}
	d.pass(2 * time.Minute)
	return d
}

func prodDesk(t *testing.T) *desk { return newDesk(t, config.Variables{Pools: `{"prod":{}}`}) }

func (d *desk) Now() time.Time { return d.Clock.Now() }

func (d *desk) Sleep(_ context.Context, span time.Duration) error {
	if d.Now().After(d.deadline) {
		return context.Canceled
	}
	return d.Advance(span)
}

func (d *desk) Read(_ context.Context, task, cursor string) (lines []string, next string, err error) {
	launches := slices.Concat(d.Store.State().Launches, d.history())
	launch := launches[slices.IndexFunc(launches, func(l ledger.Launch) bool { return l.Task == task })]
	if lines = d.log(launch); lines == nil {
		return nil, "", fleet.ErrNotFound
	}
	from, _ := strconv.Atoi(cursor)
	return lines[from:], strconv.Itoa(len(lines)), nil
}

func (d *desk) history() []ledger.Launch {
	return d.Store.History(func(ledger.Launch) bool { return true })
}

func (d *desk) LastLines(ctx context.Context, task string) ([]string, error) {
	lines, _, err := d.Read(ctx, task, "")
	return lines, err
}

func (d *desk) find(context.Context, string) (*deployment.Deployment, error) {
	return &deployment.Deployment{
		Site:    explain.Site{Settings: d.Settings},
		Records: deskRecords{d.Store, d}, TaskLogs: d, Platform: deskPlatform{d}, Clock: d,
	}, nil
}

// deskRecords are the world's, unless the desk has lost its own connection to them.
type deskRecords struct {
	*world.Store
	desk *desk
}

func (r deskRecords) Load(ctx context.Context) (ledger.State, error) {
	if r.desk.offline {
		return ledger.State{}, errors.New("no route to host")
	}
	return r.Store.Load(ctx)
}

func (r deskRecords) EndedOn(_ context.Context, day time.Time, _ int) iter.Seq2[ledger.Launch, error] {
	return r.newestFirst(func(l ledger.Launch) bool { return l.EndedAt.Truncate(24 * time.Hour).Equal(day) })
}

func (r deskRecords) Marked(_ context.Context, mark ledger.Mark, _ int) iter.Seq2[ledger.Launch, error] {
	return r.newestFirst(func(l ledger.Launch) bool { return slices.Contains(l.Marks(), mark) })
}

func (r deskRecords) OfRun(_ context.Context, run string) ([]ledger.Launch, error) {
	return r.History(func(l ledger.Launch) bool { return l.Job.Run == run }), nil
}

func (r deskRecords) newestFirst(match func(ledger.Launch) bool) iter.Seq2[ledger.Launch, error] {
	return func(yield func(ledger.Launch, error) bool) {
		for _, launch := range slices.SortedFunc(slices.Values(r.History(match)), ledger.NewestFirst) {
			if !yield(launch, nil) {
				return
			}
		}
	}
}

// deskPlatform reaches the world's TFE with the real client.
type deskPlatform struct{ *desk }

func (p deskPlatform) API(context.Context) (*tfe.Admin, error) {
	if slices.Contains(p.Faults.Down, world.TFE) {
		return nil, errors.New("TFE is down")
	}
	settings := fleet.Settings{Address: world.Address, Organization: world.Organization}
	return tfe.NewAdmin(settings, world.APIToken, p, rate.Inf)
}

func (p deskPlatform) RoundTrip(request *http.Request) (*http.Response, error) {
	if p.server == nil {
		p.server = p.TFE.Handler()
	}
	answer := httptest.NewRecorder()
	p.server.ServeHTTP(answer, request)
	return answer.Result(), nil
}

func (deskPlatform) Nudge(context.Context)          {}
func (deskPlatform) Caller(context.Context) string  { return "the-operator" }
func (deskPlatform) StopCommand(task string) string { return "stop " + task }

func (deskPlatform) DefaultRole(context.Context, string) (string, error) { return "default-role", nil }

func (d *desk) pass(span time.Duration) {
	d.t.Helper()
	if err := d.Advance(span); err != nil {
		d.t.Fatal(err)
	}
}

func (d *desk) reach(run, status string) {
	d.t.Helper()
	for limit := d.Now().Add(time.Hour); d.TFE.Run(run).Status != status; d.pass(200 * time.Millisecond) {
		if d.Now().After(limit) {
			d.t.Fatalf("%s is %s, and never %s", run, d.TFE.Run(run).Status, status)
		}
	}
}

func (d *desk) workspace(name string) string {
	return d.TFE.AddWorkspace(tfesim.WorkspaceSpec{Name: name, PoolID: d.Pools["prod"], RunTask: true, Notify: true})
}

func (d *desk) create(spec tfesim.RunSpec, until string) string {
	d.t.Helper()
	if spec.WorkspaceID == "" {
		spec.WorkspaceID = d.workspace(hostile)
	}
	spec.Fetch = max(spec.Fetch, 3*time.Second)
	spec.Plan, spec.Apply = max(spec.Plan, 30*time.Second), max(spec.Apply, 30*time.Second)
	run := d.TFE.CreateRun(spec)
	d.reach(run, until)
	return run
}

func (d *desk) queued() string { return d.create(tfesim.RunSpec{Speculative: true}, "plan_queued") }

func (d *desk) busy() string {
	return d.create(tfesim.RunSpec{Speculative: true, Plan: 20 * time.Minute}, "planning")
}

// try types a command, and checks that nothing it prints can move the cursor or forge a line.
func (d *desk) try(line string) (stdout, all string, err error) {
	d.t.Helper()
	var out, notes strings.Builder
	root := &cobra.Command{Use: "dayfly", SilenceUsage: true, SilenceErrors: true}
	root.AddCommand(operatingCommands(d.find)...)
	root.SetArgs(strings.Fields(line))
	root.SetOut(&out)
	root.SetErr(&notes)
	d.deadline = d.Now().Add(30 * time.Minute)
	err = root.ExecuteContext(d.t.Context())
	all = fmt.Sprint(&out, &notes, err)
	if strings.ContainsAny(all, "\x1b\u009b\r") || strings.Contains(all, "\nforged") {
		d.t.Errorf("dayfly %s printed outside text as it was: %q", line, all)
	}
	return out.String(), all, err
}

func (d *desk) expect(line string, succeeds bool, wants ...string) string {
	d.t.Helper()
	stdout, all, err := d.try(line)
	lacks := func(want string) bool { return !strings.Contains(strings.Join(strings.Fields(all), " "), want) }
	if (err == nil) != succeeds || slices.ContainsFunc(wants, lacks) {
		d.t.Errorf("dayfly %s: want success %t and %q, got:\n%s", line, succeeds, wants, all)
	}
	return stdout
}

func (d *desk) says(line string, wants ...string) string {
	d.t.Helper()
	return d.expect(line, true, wants...)
}

func (d *desk) refuses(line string, wants ...string) {
	d.t.Helper()
	d.expect(line, false, wants...)
}

func resultOf[T any](d *desk, line string) (result T) {
	d.t.Helper()
	if err := json.Unmarshal([]byte(d.says(line+" --json")), &result); err != nil {
		d.t.Fatalf("dayfly %s --json: %v", line, err)
	}
	return result
}

func TestOperatingCommandsSayHowToFindADeployment(t *testing.T) {
	s := newSetupSession(t)
	t.Setenv("DAYFLY_STATE_DIR", t.TempDir())
	for _, line := range []string{
		"status", "why run-a", "logs run-a", "jobs", "sizes", "cost", "pause prod", "resume prod", "drain prod",
	} {
		s.run(line, "", false, "start `dayfly serve` first")
	}
}

const oneDay = 24 * time.Hour
