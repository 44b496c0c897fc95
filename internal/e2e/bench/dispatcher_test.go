//go:build check

package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/dayfly/dayfly/internal/config"
	"github.com/dayfly/dayfly/internal/sim/replay"
	"github.com/dayfly/dayfly/internal/sim/tfesim"
	"github.com/dayfly/dayfly/internal/sim/world"
)

func BenchmarkBurstOf500(b *testing.B) {
	w := must(world.New(world.Options{Variables: config.Variables{Pools: `{"pool":{"max":600}}`}}))
	must(0, w.Advance(2*time.Minute))
	began := w.Clock.Now()
	for range 500 {
		workspace := w.TFE.AddWorkspace(tfesim.WorkspaceSpec{PoolID: w.Pools["pool"], RunTask: true, Notify: true})
		w.TFE.CreateRun(tfesim.RunSpec{WorkspaceID: workspace, Speculative: true, Plan: 5 * time.Minute})
	}
	must(0, w.Settle())
	last := map[string]time.Duration{}
	for _, line := range w.Log {
		last[line.Message] = line.At.Sub(began)
	}
	atMost(b, "tasks", float64(len(w.Tasks)), 500)
	atMost(b, "s-to-request", last["start"].Seconds(), 36)
	atMost(b, "s-to-release", last["release"].Seconds(), 90)
	b.ReportMetric(w.Jobs[499].TakenAt.Sub(began).Seconds(), "s-to-last-pickup")
}

// The time of a look includes the models' own work, so it is an upper bound.
func BenchmarkGrowth(b *testing.B) {
	measure := func(name string) (jobs, callsPerJob, perLook float64) {
		runs, began := workload(name), time.Now()
		w := must(replay.Dayfly(runs, replay.Default(), false))
		calls := 0
		for _, count := range w.Usage.Calls {
			calls += count
		}
		jobs = float64(len(w.Jobs))
		return jobs, float64(calls) / jobs, float64(time.Since(began).Microseconds()) / float64(w.Usage.Looks)
	}
	teamJobs, teamCalls, teamLook := measure("team")
	largeJobs, largeCalls, largeLook := measure("large")
	b.ReportMetric(teamCalls, "team-calls/job")
	b.ReportMetric(teamLook, "team-µs/look")
	atMost(b, "large-calls/job", largeCalls, teamCalls)
	atMost(b, "large-µs/look", largeLook, teamLook*largeJobs/teamJobs)
}

func BenchmarkIdleStack(b *testing.B) {
	for _, count := range []int{1, 20} {
		b.Run(fmt.Sprint(count, "-pools"), func(b *testing.B) {
			var pools []string
			for i := range count {
				pools = append(pools, fmt.Sprintf(`"pool-%d":{}`, i))
			}
			w := must(world.New(world.Options{Variables: config.Variables{Pools: "{" + strings.Join(pools, ",") + "}"}, Meter: true}))
			must(0, w.Advance(7*24*time.Hour))
			bill := replay.ControlPlane(w)
			b.Logf("functions, queue, ledger, tickets, logs, metrics, fixed: %.2f", []float64{bill.Functions, bill.Queue, bill.Ledger, bill.Tickets, bill.Logs, bill.Metrics, bill.Fixed})
			if b.ReportMetric(bill.Total(), "$/month"); count == 1 {
				atMost(b, "$/month", bill.Total(), 3)
			}
		})
	}
}
