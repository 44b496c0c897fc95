//go:build check

package bench

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/dayfly/dayfly/internal/cost"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/sim/replay"
	"github.com/dayfly/dayfly/internal/trace"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func workload(name string) []trace.Run {
	return must(trace.ReadFile("../../sim/replay/testdata/" + name + ".jsonl.gz"))
}

func atMost(b *testing.B, unit string, got, limit float64) {
	b.Helper()
	b.ReportMetric(got, unit)
	if got > limit {
		b.Errorf("%s: got %.2f, and the target is %.2f", unit, got, limit)
	}
}

func show(runs []trace.Run, options replay.Options) []replay.Result {
	report := must(replay.Compare(runs, options, cost.Default()))
	must(0, report.WriteTable(os.Stdout))
	return report.Results
}

// resample makes another week of the same shape: working days drawn with replacement, each cluster of
// runs moved by up to half an hour, and each run swapped for another of its workspace and kind.
func resample(runs []trace.Run, seed uint64) (week []trace.Run) {
	const day = 24 * 60 * 60
	type kind struct {
		workspace   string
		speculative bool
	}
	random, days, kinds := rand.New(rand.NewPCG(seed, 0)), [7][]trace.Run{}, map[kind][]trace.Run{}
	for _, run := range runs {
		of := kind{run.Workspace, run.Speculative}
		days[int(run.At)/day], kinds[of] = append(days[int(run.At)/day], run), append(kinds[of], run)
	}
	for to := range days {
		from := to
		if to < 5 {
			from = random.IntN(5)
		}
		var shift, last trace.Seconds
		for _, run := range days[from] {
			if run.At-last > 5 {
				shift = trace.Seconds((to-from)*day + random.IntN(3600) - 1800)
			}
			others := kinds[kind{run.Workspace, run.Speculative}]
			other := others[random.IntN(len(others))]
			last, other.At = run.At, min(max(run.At+shift, 0), 7*day-1)
			week = append(week, other)
		}
	}
	slices.SortStableFunc(week, func(a, b trace.Run) int { return cmp.Compare(a.At, b.At) })
	return week
}

func BenchmarkWeeks(b *testing.B) {
	for _, week := range []struct {
		name      string
		warmMean  float64
		resampled uint64
	}{{"team", 0.8, 5}, {"large", 1.1, 1}} {
		for seed := range week.resampled + 1 {
			name, runs, options := week.name, workload(week.name), replay.Default()
			if seed > 0 {
				name, runs, options.Seed = fmt.Sprint(name, "-resampled-", seed), resample(runs, seed), 1+seed
			}
			b.Run(name, func(b *testing.B) {
				began := time.Now()
				for _, miss := range replay.Misses(show(runs, options), week.warmMean) {
					b.Error(miss)
				}
				if week.name == "team" {
					atMost(b, "s-to-replay", time.Since(began).Seconds(), 60)
				}
			})
		}
	}
}

func BenchmarkNotificationsOnly(b *testing.B) {
	options := replay.Default()
	options.RunTask = false
	for _, name := range []string{"team", "large"} {
		b.Run(name, func(b *testing.B) {
			result := must(replay.Run("dayfly", workload(name), options))
			b.ReportMetric(result.WaitMean, "s-mean")
			atMost(b, "s-p95", result.WaitP95, 45)
		})
	}
}

// These have no target. They show where Dayfly can lose.
func BenchmarkHardCases(b *testing.B) {
	for _, hard := range []struct {
		name, workload string
		change         func(*replay.Options)
	}{
		{"small", "small", func(*replay.Options) {}},
		{"idle-poll-5s", "team", func(o *replay.Options) { o.AgentPoll = 5 * time.Second }},
		{"default-cap", "team", func(o *replay.Options) { o.Max = fleet.DefaultMax }},
		{"boot-60s", "team", func(o *replay.Options) { o.Boot = time.Minute }},
		{"no-webhooks", "team", func(o *replay.Options) { o.RunTask, o.Notify = false, false }},
	} {
		b.Run(hard.name, func(*testing.B) {
			options := replay.Default()
			hard.change(&options)
			show(workload(hard.workload), options)
		})
	}
}
