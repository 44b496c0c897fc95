package decide

import (
	"time"

	"github.com/dayfly/dayfly/internal/decide/cachefill"
	"github.com/dayfly/dayfly/internal/decide/launch"
	"github.com/dayfly/dayfly/internal/decide/runs"
	"github.com/dayfly/dayfly/internal/decide/subjects"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
	"github.com/dayfly/dayfly/internal/ticket"
)

const (
	// When TFE's calls take longer than this, a look makes more of them at once.
	quickCall = 500 * time.Millisecond
	// Beyond this many times the usual batch, TFE's rate limit is what takes the time.
	mostScale = 5
)

// Reads is everything that one look reads.
type Reads struct {
	List     *runs.List // nil if no list of runs is due
	Runs     []string   // to read by id, the most pressing first
	Policies []string   // runs to ask whether a policy evaluation is queued
	Sequels  []runs.Sequel
	Subjects subjects.Reads

	Tasks  []string
	Agents []launch.AgentQuery

	Pools          bool              // and the organization, and the limits that can be read
	AssessmentPage int               // of the workspaces; 0 if none is due
	Audit          *launch.AuditPlan // nil if none is due or under way
	Stores         []ticket.Section
}

// Plan picks the reads that are due, and gives the schedule that follows from making them. If it picks a list, that
// schedule must be stored first, as it holds TFE's allowance.
func Plan(settings fleet.Settings, state *ledger.State, now time.Time) (Reads, ledger.Schedule) {
	schedule, scale := state.Schedule, scaleOf(state.Schedule.Latency)
	audits := launch.Keeper{
		Launches: &state.Launches, Audit: &state.Audit, Schedule: &schedule.TaskSchedule, Scale: scale, Now: now,
	}
	reads := Reads{
		List:           runs.PlanList(&schedule.ListSchedule, namesInTFE(&settings, state), len(state.Runs), now),
		Runs:           runs.ToRead(state.Runs, scale, state.Launches.Count((*ledger.Launch).Unreleased) > 0, now),
		Policies:       runs.PoliciesToRead(state.Runs, scale, now),
		Sequels:        runs.SequelsToRead(state.Runs, !state.Organization.PoliciesElsewhere, scale),
		Subjects:       subjects.Plan(&state.Subjects, !schedule.PoolsAt.IsZero(), now),
		Tasks:          launch.PlanTasks(&schedule.TaskSchedule, state.Launches, now),
		Agents:         launch.AgentsToList(state.Launches, state.Pools, scale, now),
		Pools:          poolsDue(&settings, state, now),
		AssessmentPage: planAssessmentScan(&settings, &schedule, now),
		Audit:          audits.PlanAudit(state.Pools),
		Stores:         cachefill.ToList(state.Stores, now),
	}
	return reads, schedule
}

// scaleOf multiplies a look's batches by how long one call takes. Calls are made together, so a slow TFE can still be
// asked as much in a minute as a quick one.
func scaleOf(latency time.Duration) int { return min(max(int(latency/quickCall), 1), mostScale) }

func namesInTFE(settings *fleet.Settings, state *ledger.State) (names []string) {
	for i := range settings.Pools {
		if known := state.Pool(settings.Pools[i].Name); !known.Missing {
			names = append(names, known.NameInTFE())
		}
	}
	return names
}
