package local

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
	"github.com/dayfly/dayfly/internal/ticket"
)

// The releases wrote all of testdata, as they ran their demos. Every later version must open it as it stands.
const (
	endedV1  fleet.LaunchID = "xzgtlbt543sj"
	parkedV1 fleet.LaunchID = "dv5jcdqfxx5d"
)

func sample(t *testing.T, name string) Folder {
	f := newFolder(t)
	wantError(t, os.CopyFS(string(f), os.DirFS("testdata/"+name)), nil)
	return f
}

type object = map[string]any

func asObject[T any](value T) object {
	o := object{}
	return must(o, json.Unmarshal(must(json.Marshal(value)), &o))
}

// asFormat1 undoes the migration of a launch, and drops what that derives.
func asFormat1(launch ledger.Launch) object {
	o := asObject(launch)
	maps.Copy(o, asObject(launch.Spec))
	if order := launch.Intent(); order != "" {
		o["intent"] = string(order)
		o["unparked"] = cmp.Or(o["dismissed_for"], o["released_for"])
		o["unparked_at"] = cmp.Or(o["dismissed_at"], o["released_at"])
	}
	if len(launch.Tokens) == 1 {
		o["token_id"] = launch.Tokens[0]
	}
	const added = "spec stage tokens task_end exited_at released_for released_at dismissed_for dismissed_at"
	for key := range strings.FieldsSeq(added) {
		delete(o, key)
	}
	return o
}

// storedV1 reads a record, less the ids of tokens that were already deleted, which format 2 does not keep.
func storedV1(t *testing.T, path string) object {
	deleted := regexp.MustCompile(`"token_id":"[^"]*",(.*?),"token_deleted":true`)
	var launches []string
	for launch := range strings.SplitAfterSeq(string(must(os.ReadFile(path))), `{"id":`) {
		launches = append(launches, deleted.ReplaceAllString(launch, "$1"))
	}
	return inFormat3(t, strings.Join(launches, ""))
}

// inFormat3 gives a stored record under format 3's names, each of which package ledger tests.
func inFormat3(t *testing.T, record string) object {
	renamed := strings.NewReplacer(
		`"reading"`, `"schedule"`, `"audit_at"`, `"next_audit"`, `"census_at"`, `"assessment_scan_at"`,
		`"plan","released_at"`, `"plan","served_at"`, `"apply","released_at"`, `"apply","served_at"`,
		`"mode"`, `"format1_mode"`,
		`"ticket_deleted"`, `"ticket_gone"`, `"agent_deleted"`, `"agent_gone"`,
	).Replace(record)
	var stored struct{ Record object }
	wantError(t, json.Unmarshal([]byte(renamed), &stored), nil)
	return stored.Record
}

// wantWhole fails if reading the folder's ledger lost or changed any of it.
func wantWhole(t *testing.T, f Folder) ledger.State {
	t.Helper()
	state := must(f.Load(t.Context()))
	got := asObject(state)
	delete(got, "format1_version")
	for i, pool := range state.Pools {
		same(t, pool.Proof, ledger.Proof{Unrecorded: true})
		delete(got["pools"].([]any)[i].(object), "proof")
	}
	for i, launch := range state.Launches {
		got["launches"].([]any)[i] = asFormat1(launch)
	}
	same(t, got, storedV1(t, f.path("ledger.json")))
	return state
}

func TestFormat1LedgersOpenWholeWithALaunchInEachStage(t *testing.T) {
	for _, stage := range []ledger.Stage{
		ledger.StageStarting, ledger.StageParked, ledger.StageReleased,
		ledger.StageBusy, ledger.StageLeaving, ledger.StageEnded,
	} {
		f := newFolder(t)
		body := must(os.ReadFile("testdata/ledgers-v1/" + string(stage) + ".json"))
		wantError(t, writeFile(f.path("ledger.json"), body), nil)
		state := wantWhole(t, f)
		if !slices.ContainsFunc(state.Launches, func(launch ledger.Launch) bool { return launch.Stage == stage }) {
			t.Errorf("no launch is %s: %+v", stage, state.Launches)
		}
		wantError(t, f.Save(t.Context(), state), nil)
		state.Version++
		same(t, must(f.Load(t.Context())), state)
	}
}

func TestAFormat1PauseHoldsUntilItIsResumed(t *testing.T) {
	ctx, f := t.Context(), sample(t, "paused-v1")
	wantError(t, f.Save(ctx, wantWhole(t, f)), nil)
	state := must(f.Load(ctx))
	same(t, must(f.LoadControls(ctx)).Switch(&state, "demo").Mode, ledger.ModePaused)
	resume := func(controls *ledger.Controls) { controls.SetMode(&state, "demo", ledger.ModeServing, "", time.Now()) }
	same(t, must(ledger.UpdateControls(ctx, f, resume)).Switch(&state, "demo").Mode, ledger.ModeServing)
}

func TestStateFolderFormat1Opens(t *testing.T) {
	ctx, f := t.Context(), sample(t, "folder-v1")
	same(t, must(f.Environment())["DAYFLY_POOLS"], `{"demo":{}}`)

	state := wantWhole(t, f)
	same(t, state.Launch(parkedV1).Stage, ledger.StageParked)
	wantError(t, f.Save(ctx, state), nil)
	same(t, must(Tickets{f}.order(parkedV1)), ticket.Wait)

	began := time.Date(2026, 12, 25, 20, 17, 34, 829e6, time.UTC)
	ended := began.Add(1596 * time.Millisecond)
	tasks := must((&Tasks{Folder: f}).Describe(ctx, []string{string(endedV1), string(parkedV1)}))
	same(t, tasks[0], fleet.Task{
		ID: string(endedV1), Launch: endedV1, Pool: "demo",
		Status: fleet.TaskStopped, Exited: true, ExitCode: ticket.ExitDidJob,
		CreatedAt: began, PullAt: began, PulledAt: began, StartedAt: began, ExitedAt: ended, StoppedAt: ended,
	})
	if vanished := tasks[1]; vanished.Status != fleet.TaskStopped || vanished.Exited {
		t.Errorf("a task whose process left no exit code is %+v", vanished)
	}
	lines, _, err := f.Read(ctx, string(endedV1), "")
	same(t, len(must(lines, err)), 9)
}

func TestFormat1HistoryOpensWholeAndFollowsNewerRecords(t *testing.T) {
	ctx, f, day := t.Context(), sample(t, "paused-v1"), time.Date(2026, 12, 26, 0, 0, 0, 0, time.UTC)
	newer := ledger.Launch{ID: launchA, EndedAt: day.Add(23 * time.Hour)}
	wantError(t, f.Archive(ctx, newer, day), nil)
	launches := collect(f.EndedOn(ctx, day, 1))
	if len(launches) != 6 || launches[0].ID != launchA || !slices.IsSortedFunc(launches, ledger.NewestFirst) {
		t.Fatalf("got %+v", launches)
	}
	for _, launch := range launches[1:] {
		same(t, asFormat1(launch), storedV1(t, f.dayFolder(day)+"/"+string(launch.ID)+".json"))
	}
	same(t, len(must(f.OfRun(ctx, "run-0000000000000006"))), 2)
	wantError(t, f.Prune(day.AddDate(0, 0, 2)), nil)
	same(t, must(f.launches("logs")), nil)
}

// The sample was taken with one task busy, one parked and one starting, and its pool was then paused.
func TestStateFolderFormat2OpensWhole(t *testing.T) {
	ctx, f, day := t.Context(), sample(t, "folder-v2"), time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	stored := func(path string) object { return inFormat3(t, string(must(os.ReadFile(path)))) }

	state := must(f.Load(ctx))
	same(t, asObject(state), stored(f.path("ledger.json")))
	same(t, must(f.LoadControls(ctx)).Switch(&state, "demo").Mode, ledger.ModePaused)
	same(t, must(Tickets{f}.order("qpkppozn76fl")), ticket.Wait)

	launches, files := collect(f.EndedOn(ctx, day, 1)), must(entries(f.dayFolder(day)))
	same(t, len(launches), 2)
	for i, launch := range launches {
		same(t, asObject(launch), stored(files[i].path))
	}
}

// The first version's commands refuse a ledger whose "v" is not 1, before they write anything.
func TestASavedLedgerIsNotInFormat1(t *testing.T) {
	f := sample(t, "paused-v1")
	wantError(t, f.Save(t.Context(), must(f.Load(t.Context()))), nil)
	var stored struct{ V int }
	wantError(t, json.Unmarshal(must(os.ReadFile(f.path("ledger.json"))), &stored), nil)
	same(t, stored.V, ledger.Format)
}

func TestALaterFormatIsRefusedAndLeftAlone(t *testing.T) {
	const later = `{"v":99}`
	f := newFolder(t)
	for _, name := range []string{"deployment.json", "ledger.json"} {
		wantError(t, writeFile(f.path(name), []byte(later)), nil)
	}
	wantMessage(t, errorOf(f.Environment()), "use the version of dayfly that wrote it")
	wantMessage(t, f.Save(t.Context(), ledger.State{}), "upgrade Dayfly")
	same(t, string(must(os.ReadFile(f.path("ledger.json")))), later)
}
