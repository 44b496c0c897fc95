package decide

import (
	"fmt"
	"slices"
	"time"

	"github.com/dayfly/dayfly/internal/decide/subjects"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
)

const (
	// Pools are seldom renamed or replaced.
	poolsInterval = 5 * time.Minute
	// Someone is probably about to create a pool that is missing.
	missingPoolRetry = 30 * time.Second
	// The scan pages through every workspace, and assessments run only daily.
	assessmentScanInterval = 30 * time.Minute
	// A failed scan is repeated sooner, but not at every look.
	assessmentScanRetry = 5 * time.Minute
)

func poolsDue(settings *fleet.Settings, state *ledger.State, now time.Time) bool {
	age := now.Sub(state.Schedule.PoolsAt)
	for i := range settings.Pools {
		known := state.Pool(settings.Pools[i].Name)
		if known.ID == "" && !known.Missing || known.Missing && age >= missingPoolRetry {
			return true
		}
	}
	return age >= poolsInterval
}

// foldPools finds each pool's id by name or, after a renaming in TFE, keeps the id it had.
func (d *decider) foldPools(list *PoolList) {
	for i := range d.settings.Pools {
		d.State.EditPool(d.settings.Pools[i].Name)
	}
	if list == nil || !list.Complete {
		return
	}
	d.State.Schedule.PoolsAt = d.now
	for i := range d.State.Pools {
		pool := &d.State.Pools[i]
		served := d.settings.Serves(pool.Name)
		found, exists := pool.Among(list.Pools, &d.settings)
		if !exists && served {
			problem := fmt.Sprintf("pool %q is not in organization %q: create it, correct its name in the settings, "+
				"or let the API token manage agent pools", pool.Name, d.settings.Organization)
			d.noteProblem(problem)
			if !pool.Missing {
				d.log(fleet.LogLine{Message: "pool not found", Warning: true, Pool: pool.Name, Detail: problem})
			}
		}
		if pool.Missing = !exists; pool.Missing {
			continue
		}
		renamed := ""
		if found.Name != pool.Name {
			renamed = found.Name
		}
		if served && renamed != "" && renamed != pool.Renamed {
			const message = "pool renamed in TFE; it is still served, but rename it in the settings too"
			d.log(fleet.LogLine{Message: message, Warning: true, Pool: pool.Name, Detail: renamed})
		}
		if pool.ID != found.ID {
			subjects.Rescan(&d.State.Subjects)
		}
		pool.ID, pool.Renamed = found.ID, renamed
	}
}

// poolWithID names the pool of the settings that has this id in TFE, or returns "".
func (d *decider) poolWithID(id string) (name string) {
	for i := range d.State.Pools {
		pool := &d.State.Pools[i]
		if id != "" && pool.ID == id && d.settings.Serves(pool.Name) && (name == "" || !pool.Missing) {
			name = pool.Name
		}
	}
	return name
}

// forgetRemovedPools waits for two audits after a pool's last launch, as they need the pool's id. A pool that is only
// set aside for its settings is kept.
func (d *decider) forgetRemovedPools() {
	d.State.Pools = slices.DeleteFunc(d.State.Pools, func(pool ledger.PoolState) bool {
		named := func(p fleet.InvalidPool) bool { return p.Name == pool.Name }
		kept := d.settings.Serves(pool.Name) || slices.ContainsFunc(d.settings.Invalid, named)
		return !kept && d.now.Sub(pool.ActiveAt) > 2*ledger.GoneAfter
	})
}

// planAssessmentScan pages through the workspaces, a page a look, to learn which pools have assessments. It gives the
// page to read, or 0.
func planAssessmentScan(settings *fleet.Settings, schedule *ledger.Schedule, now time.Time) int {
	wanted := slices.ContainsFunc(settings.Pools, func(pool fleet.Pool) bool {
		return slices.Contains(pool.Background, fleet.JobAssessment)
	})
	poolsKnown, underWay := !schedule.PoolsAt.IsZero(), schedule.AssessmentPage > 0
	if wanted && poolsKnown && !underWay && !now.Before(schedule.NextAssessmentScan) {
		schedule.AssessmentPage, schedule.AssessmentScanAt = 1, now
		schedule.NextAssessmentScan = now.Add(assessmentScanInterval)
	}
	return schedule.AssessmentPage
}

// foldAssessments notes which pools have workspaces with assessments. A whole scan that shows none clears the note.
func (d *decider) foldAssessments(page *AssessmentPage) {
	if page == nil {
		return
	}
	schedule := &d.State.Schedule
	if schedule.AssessmentPage = page.Next; !page.Read {
		schedule.NextAssessmentScan = d.now.Add(assessmentScanRetry)
		return
	}
	for i := range d.State.Pools {
		pool := &d.State.Pools[i]
		if pool.ID != "" && slices.Contains(page.PoolIDs, pool.ID) {
			pool.AssessmentsAt = d.now
		}
		if page.Next == 0 && pool.AssessmentsAt.Before(schedule.AssessmentScanAt) {
			pool.AssessmentsAt = time.Time{}
		}
	}
}
