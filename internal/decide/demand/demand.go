// Package demand turns what a pool's runs and settings call for into claims. It owns the lanes' notes, such as when a
// scout is next due, and each pool's forecast.
package demand

import (
	"slices"
	"time"

	"github.com/dayfly/dayfly/internal/decide/runs"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
	"github.com/dayfly/dayfly/internal/ticket"
)

const (
	// An older sighting of a run justifies no new task or agent. It only keeps those that we have.
	freshFor = 90 * time.Second
	// A lane that has needed an agent for this long goes first, once.
	promotionWait = 10 * time.Minute
)

// Claim is the demand for one task.
type Claim struct {
	Lane    fleet.Lane // empty for a fill
	Reason  fleet.StartReason
	Rank    Rank
	Since   time.Time
	Run     *ledger.WatchedRun     // the run that it is for, if any
	Subject *ledger.WatchedSubject // or the stack, module or workspace
	// Idle is how long its agent waits for a job.
	Idle time.Duration
	// Optional is true if nothing is known to wait for it, so that it must not use room that a queued job lacks.
	Optional bool
	Fill     ticket.ProviderVersion // what it stores in the cache, if its rank is Fill
	// Patient is true if its agent is to outwait a limit of TFE's.
	Patient bool
}

// Rank is the order in which claims are served. Those up to Scout, and Drift, are for an agent now, and the others for
// a task that parks in readiness or fills the provider cache.
type Rank int

// The ranks.
const (
	Overdue Rank = iota // see promote
	Apply
	Plan
	Scout
	Near
	Ahead
	Fill
	Spare
	Drift
	// MaybeTaken is for a job that may already be taken, or whose run has not been seen for long. It keeps a task
	// that nothing else wants, and starts none.
	MaybeTaken
)

// WantsAgent reports whether the claim's task should be released.
func (c *Claim) WantsAgent() bool { return c.Rank <= Scout || c.Rank == Drift }

// Urgent reports whether tasks that are only held in readiness must give way to the claim.
func (c *Claim) Urgent() bool { return c.Rank <= Plan }

// RunID is empty for a claim that has no run.
func (c *Claim) RunID() string {
	if c.Run == nil {
		return ""
	}
	return c.Run.ID
}

// seenAt is when its job was last seen waiting, or zero if it has none.
func (c *Claim) seenAt() time.Time {
	switch {
	case c.Run != nil:
		return c.Run.PhaseSeenAt()
	case c.Subject != nil:
		return c.Subject.ReadAt
	default:
		return time.Time{}
	}
}

// Pool is what one pool's demand follows from. Only its lanes are changed.
type Pool struct {
	*fleet.Pool
	Lanes    []*ledger.LaneState // one for each lane
	Runs     []*ledger.WatchedRun
	Launches []*ledger.Launch // ended ones too
	Suspects []runs.Suspect
	Subjects []*ledger.WatchedSubject
	// Sources has a run, of any pool, for each plan that its apply will queue in this one.
	Sources []*ledger.WatchedRun
	// Unseen is the types of job that its subjects may queue without our seeing it.
	Unseen   []fleet.JobType
	Forecast ledger.Forecast
	// Assessed is true if the pool may get assessments.
	Assessed bool
	// Failing is true if failed launches have been holding its jobs up.
	Failing bool
	// TrialOver is true unless a trial awaits its result.
	TrialOver bool
	// RunsAtOnce is TFE's limit on plans and applies, or 0 if none is known.
	RunsAtOnce int

	Compute fleet.Compute
	Now     time.Time
	// Waits is told why a queued job has no claim.
	Waits func(*Claim, fleet.WaitReason)
	// Reread has a run read by id.
	Reread func(run string)
	Log    func(fleet.LogLine)
}

// Claims gives the pool's claims, less what its released agents already cover.
func (p *Pool) Claims() []Claim {
	claims := slices.Concat(
		p.laneClaims(fleet.LaneApply),
		p.laneClaims(fleet.LanePlan),
		p.laneClaims(fleet.LaneBackground),
		p.laneClaims(fleet.LaneBackgroundApply),
		p.scoutClaims(),
		p.aheadClaims(),
		p.policyAheadClaims(),
		p.triggerClaims(),
		p.standbyClaims(),
		p.spareClaims(),
	)
	for i := range claims {
		if c := &claims[i]; p.isStale(c) {
			c.Rank = MaybeTaken
		}
	}
	p.promote(claims)
	return claims
}

func (p *Pool) isStale(c *Claim) bool { return !c.seenAt().IsZero() && p.since(c.seenAt()) >= freshFor }

// promote puts first the oldest claim of each lane that has long had no agent. Only one moves up, or a
// backlog of old plans would hold up the applies, which keep their workspaces locked.
func (p *Pool) promote(claims []Claim) {
	var promoted []fleet.Lane
	for i := range claims {
		c := &claims[i]
		// After failures the pool's jobs have waited long enough, so no scout goes ahead of them.
		if !c.WantsAgent() || c.Optional && p.Failing || slices.Contains(promoted, c.Lane) {
			continue
		}
		if c.Rank == Drift && slices.ContainsFunc(p.Launches, checksDrift) {
			continue
		}
		if p.since(fleet.Later(c.Since, p.lane(c.Lane).ServedAt)) >= promotionWait {
			promoted, c.Rank = append(promoted, c.Lane), Overdue
		}
	}
}

func checksDrift(l *ledger.Launch) bool { return l.Lane == fleet.LaneDrift && l.HasAgent() }

func (p *Pool) lane(lane fleet.Lane) *ledger.LaneState {
	return p.Lanes[slices.IndexFunc(p.Lanes, func(state *ledger.LaneState) bool { return state.Lane == lane })]
}

func (p *Pool) since(t time.Time) time.Duration { return p.Now.Sub(t) }
