package doctor

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/dayfly/dayfly/internal/deployment"
	"github.com/dayfly/dayfly/internal/explain"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
)

// History is what a deployment's recent tasks show.
type History struct {
	Stuck  []explain.StuckTask
	Memory []explain.MemoryWarning
	// Jobs counts the plans and applies of the last day. Unlinked counts those of which no run is known.
	Jobs, Unlinked int
	// Assessments counts those of the last day whose runner reported. Hookless counts those that ran no hook.
	Assessments, Hookless int
	// Unread is why history could not be read, if it could not.
	Unread error
}

// ReadHistory reads the ledger and the last day of history.
func ReadHistory(ctx context.Context, d *deployment.Deployment, observer deployment.Observer) (h History) {
	snapshot, err := d.Snapshot(ctx)
	if err != nil {
		return History{Unread: err}
	}
	h.Stuck = snapshot.Stuck
	h.Memory, err = d.MemoryWarnings(ctx, snapshot)
	h.Unread = cmp.Or(err, d.EachLaunch(ctx, snapshot.Now.Add(-24*time.Hour), observer, func(launch ledger.Launch) {
		// A launch that the ledger still holds may yet be linked.
		if snapshot.State.Launch(launch.ID) == nil && launch.Over() {
			h.count(launch)
		}
	}))
	return h
}

func (h *History) count(launch ledger.Launch) {
	if launch.Lane.OfRun() && !launch.BusyAt.IsZero() {
		if h.Jobs++; launch.Job.Run == "" {
			h.Unlinked++
		}
	}
	if report := launch.Report; report != nil && report.JobType == fleet.JobAssessment {
		if h.Assessments++; !report.HookRan {
			h.Hookless++
		}
	}
}

func (h History) examine(report *Report, snapshot explain.Snapshot) {
	report.warnOfProblems(CheckTasks, snapshot, explain.ReasonStuck)
	if h.Unread != nil {
		report.skip(h.Unread.Error(), snapshot.Advice(explain.ReasonSeeError), CheckLinks, CheckMemory)
		return
	}
	h.checkLinks(report, snapshot.Site)
	for _, warning := range h.Memory {
		report.addProblem(CheckMemory, Warning, snapshot.LowMemory(warning))
	}
	const roomy = "no job of the last week is known to have used over %d%% of its pool's memory"
	report.pass(CheckMemory, fmt.Sprintf(roomy, ledger.MemoryWarningPercent))
}

func (h History) checkLinks(report *Report, site explain.Site) {
	// A few jobs go unlinked for harmless reasons, such as a workspace that was deleted at once.
	const toleratedPercent = 5
	const text = "%d of the last day's %d plans and applies are linked to their runs"
	switch detail := fmt.Sprintf(text, h.Jobs-h.Unlinked, h.Jobs); {
	case h.Jobs == 0:
		report.skip("no plan or apply has ended in the last day",
			"run again after one has, or run "+site.Command("doctor", "--run"), CheckLinks)
	case h.Unlinked*100 > h.Jobs*toleratedPercent:
		report.add(CheckLinks, Warning, detail+", so `why`, `logs` and `cost` cannot place the rest",
			"deploy this version's runner image, which reports a job's run where TFE does not name its agent")
	default:
		report.pass(CheckLinks, detail)
	}
}
