package replay_test

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/dayfly/dayfly/internal/cost"
	"github.com/dayfly/dayfly/internal/sim/replay"
	"github.com/dayfly/dayfly/internal/trace"
)

func workload(t *testing.T, name string) []trace.Run {
	t.Helper()
	if testing.Short() {
		t.Skip("replays a week")
	}
	runs, err := trace.ReadFile("testdata/" + name + ".jsonl.gz")
	if err != nil {
		t.Fatal(err)
	}
	return runs
}

func run(t *testing.T, policy string, runs []trace.Run, options replay.Options) replay.Result {
	t.Helper()
	result, err := replay.Run(policy, runs, options)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// The figures come from an independent model of the same world.
func TestBaselinesAgreeWithAnIndependentModel(t *testing.T) {
	for _, want := range []struct {
		workload, policy string
		mean, p95, hours float64
	}{
		{"team", "always-on-2", 335, 1331, 336}, {"team", "always-on-8", 37, 176, 1344},
		{"team", "operator-default", 84, 301, 98}, {"team", "operator-tuned", 20, 34, 111}, {"team", "operator-lean", 24, 35, 62},
		{"large", "operator-default", 76, 266, 1287}, {"large", "operator-tuned", 15, 32, 1489}, {"large", "operator-lean", 17.5, 32, 918},
	} {
		got := run(t, want.policy, workload(t, want.workload), replay.Default())
		for _, ratio := range []float64{got.WaitMean / want.mean, got.WaitP95 / want.p95, got.Billed / 3600 / want.hours} {
			if math.Abs(ratio-1) > 0.15 {
				t.Errorf("got %+v, want within 15%% of %+v", got, want)
			}
		}
	}
}

func TestTheTeamWeekMeetsItsTargets(t *testing.T) {
	results, err := replay.All(workload(t, "team"), replay.Default())
	if err != nil {
		t.Fatal(err)
	}
	for _, miss := range replay.Misses(results, 0.8) {
		t.Error(miss)
	}
	// The baselines here wait a little longer than the independent model's, and no target may hang on that.
	independent := slices.Clone(results)
	independent[2].WaitP95 = 301
	independent[3].WaitMean, independent[3].WaitP95, independent[3].Billed = 20, 34, 111*3600
	independent[4].Billed = 62 * 3600
	for _, miss := range replay.Misses(independent, 0.8) {
		t.Error("against the independent model,", miss)
	}
	for _, result := range results {
		if result.Jobs != 1792 || result.Busy != results[0].Busy || result.Billed < result.Busy {
			t.Errorf("not the same work as the others did: %+v", result)
		}
	}
}

func TestNotificationsAloneKeepP95Under45Seconds(t *testing.T) {
	options := replay.Default()
	options.RunTask = false
	if got := run(t, "dayfly", workload(t, "team"), options); got.WaitP95 > 45 {
		t.Errorf("got %+v", got)
	}
}

func TestAReportOfOneRun(t *testing.T) {
	runs, err := trace.Read(strings.NewReader(`{"at":5,"workspace":"<a>","plan":60,"outcome":"changes","approval":0,"apply":30}`))
	if err != nil {
		t.Fatal(err)
	}
	report, err := replay.Compare(runs, replay.Default(), cost.Default())
	if err != nil {
		t.Fatal(err)
	}
	encoded, err := json.Marshal(report)
	if want := `"policy":"always-on-8","jobs":2,`; err != nil || !strings.HasPrefix(string(encoded), `{"results":[{"policy":"dayfly","jobs":2,"wait_mean_s":`) ||
		!strings.Contains(string(encoded), want) || !strings.HasSuffix(string(encoded), `"billed_s":4838400,"busy_s":90}]}`) {
		t.Errorf("got %s, %v", encoded, err)
	}
}
