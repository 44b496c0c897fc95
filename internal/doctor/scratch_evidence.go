package doctor

import (
	"cmp"
	"slices"
	"time"

	"github.com/dayfly/dayfly/internal/decide/launch"
	"github.com/dayfly/dayfly/internal/deployment"
	"github.com/dayfly/dayfly/internal/explain"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
	"github.com/dayfly/dayfly/internal/tfe"
	"github.com/dayfly/dayfly/internal/ticket"
)

// evidence is all that a scratch run has seen. Judging and measuring it does no I/O.
type evidence struct {
	site    explain.Site
	pool    fleet.Pool
	history History

	trial deployment.TrialResult
	// A run is nil if it was never queued.
	survey, signalled *scratchRun
	burst             []*scratchRun

	// The ledger, as it was last read.
	now       time.Time
	poolState ledger.PoolState
	store     ledger.ProviderStore
	launches  []ledger.Launch

	notifying, runTask bool  // the workspace has these webhooks
	wiringErr          error // why it has no notification
	announced          bool  // a webhook told the dispatcher of one of the runs
	delivery           tfe.Delivery
	listErr            error // why the runs list could not be read
}

func (e *evidence) runs() []*scratchRun {
	runs := append([]*scratchRun{e.survey, e.signalled}, e.burst...)
	return slices.DeleteFunc(runs, func(run *scratchRun) bool { return run == nil })
}

func (e *evidence) find(match func(ledger.Launch) bool) *ledger.Launch {
	if i := slices.IndexFunc(e.launches, match); i >= 0 {
		return &e.launches[i]
	}
	return nil
}

func (e *evidence) launch(id fleet.LaunchID) *ledger.Launch {
	return e.find(func(launch ledger.Launch) bool { return launch.ID == id })
}

// taskOf finds the launch that ran a job, by TFE's word or else by the ledger's. It is nil if neither says.
func (e *evidence) taskOf(run *scratchRun, lane fleet.Lane) *ledger.Launch {
	if run == nil {
		return nil
	}
	named, _ := fleet.ParseAgentName(e.site.Settings.Name, run.Job(lane).Agent)
	return cmp.Or(e.launch(named), e.find(func(l ledger.Launch) bool { return l.Job.Run == run.ID && l.Lane == lane }))
}

// foreign reports whether TFE says that an agent from elsewhere took a job.
func (e *evidence) foreign(run *scratchRun, lane fleet.Lane) bool {
	agent := run.Job(lane).Agent
	_, ours := fleet.ParseAgentName(e.site.Settings.Name, agent)
	return agent != "" && !ours
}

// scratchJob is a plan or an apply that an agent has taken.
type scratchJob struct {
	fleet.Job
	run     *scratchRun
	task    *ledger.Launch // nil if it is not known
	foreign bool
}

func (e *evidence) jobs() (jobs []scratchJob) {
	for _, run := range e.runs() {
		for _, lane := range []fleet.Lane{fleet.LanePlan, fleet.LaneApply} {
			if job := run.Job(lane); !job.StartedAt.IsZero() {
				jobs = append(jobs, scratchJob{job, run, e.taskOf(run, lane), e.foreign(run, lane)})
			}
		}
	}
	return jobs
}

// ranOnOurs reports whether one of the deployment's agents took a scratch job.
func (e *evidence) ranOnOurs() bool {
	return slices.ContainsFunc(e.jobs(), func(job scratchJob) bool { return job.task != nil })
}

// overstayed reports whether an idle agent is still there well after its runner's signal.
func (e *evidence) overstayed(idle *ledger.Launch) bool {
	return !idle.Over() && e.now.Sub(idle.RegisteredAt) > idle.IdleTimeout()+launch.ExitPatience
}

// wanted gives what the ledger knows of a cached version, and whether tasks are offered it.
func (e *evidence) wanted(version ticket.ProviderVersion) (wanted ledger.WantedProvider, offered bool) {
	for rank, wanted := range e.store.Providers {
		if wanted.ProviderVersion == version {
			return wanted, wanted.Stored && rank < ticket.MaxOffered
		}
	}
	return wanted, false
}

func providersOf(task *ledger.Launch) []ticket.ProviderUse {
	if task == nil || task.Report == nil {
		return nil
	}
	return task.Report.Providers
}

func agentEndOf(task *ledger.Launch) *ticket.AgentEnd {
	if task == nil || task.Report == nil {
		return nil
	}
	return task.Report.Agent
}
