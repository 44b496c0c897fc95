package ledger

import (
	"cmp"
	"slices"
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
)

// PoolState is what the ledger knows of a pool.
type PoolState struct {
	Name    string `json:"name"`
	ID      string `json:"id,omitempty"`
	Renamed string `json:"renamed,omitempty"` // its name in TFE, if that has changed
	Missing bool   `json:"missing,omitempty"` // TFE's list of pools lacks it
	// Format1Mode is the mode that a ledger of format 1 held. Controls.Switch gives the one in force.
	Format1Mode Mode `json:"format1_mode,omitempty"`

	AssessmentsAt time.Time `json:"assessments_at,omitzero"` // a workspace with assessments was last seen
	ActiveAt      time.Time `json:"active_at,omitzero"`      // it last had a launch

	PoolHealth
	Forecast  Forecast  `json:"forecast,omitzero"`
	AgentScan AgentScan `json:"agent_scan,omitzero"`
	Turns     Turns     `json:"turns,omitzero"`
}

// NameInTFE is the pool's name as TFE's filters take it.
func (p *PoolState) NameInTFE() string { return cmp.Or(p.Renamed, p.Name) }

// Among finds the pool in TFE's list: by its name or, after a renaming there, by the id that it had. A pool that has
// been renamed to another name of the settings is that other pool.
func (p *PoolState) Among(listed []fleet.AgentPool, settings *fleet.Settings) (fleet.AgentPool, bool) {
	if i := slices.IndexFunc(listed, func(other fleet.AgentPool) bool { return other.Name == p.Name }); i >= 0 {
		return listed[i], true
	}
	if i := slices.IndexFunc(listed, func(other fleet.AgentPool) bool { return other.ID == p.ID }); i >= 0 {
		return listed[i], !settings.Serves(listed[i].Name)
	}
	return fleet.AgentPool{}, false
}

// PoolHealth is what a pool's launches have shown of it.
type PoolHealth struct {
	Breaker Breaker `json:"breaker,omitzero"`
	Trial   Trial   `json:"trial,omitzero"`
	Proof   Proof   `json:"proof,omitzero"`

	// CapacityRefusals counts ECS's recent refusals, and picks the subnet to try. RefusedAt is the latest.
	CapacityRefusals int       `json:"capacity_refusals,omitempty"`
	RefusedAt        time.Time `json:"refused_at,omitzero"`
	SpotRestsUntil   time.Time `json:"spot_rests_until,omitzero"`

	Fallback Fallback `json:"fallback,omitzero"`
}

// Fallback is the latest spell in which a pool asked for no MicroVMs, because one was refused or failed.
type Fallback struct {
	Reason  fleet.EndReason `json:"reason"`
	Message string          `json:"message,omitempty"`
	At      time.Time       `json:"at"`
	Until   time.Time       `json:"until"`
	Rests   int             `json:"rests,omitempty"` // such spells since a VM last took a job
}

// InForce reports whether the pool's plans get Fargate tasks for now.
func (f Fallback) InForce(now time.Time) bool { return now.Before(f.Until) }

// BreakerThreshold is how many launches must fail in a row to open a pool's breaker.
const BreakerThreshold = 3

// Breaker counts a pool's consecutive failed launches. While open it lets one launch through at a time.
type Breaker struct {
	Failures int             `json:"failures"`
	Reason   fleet.EndReason `json:"reason"`
	Message  string          `json:"message,omitempty"`
	Launch   fleet.LaunchID  `json:"launch,omitempty"` // the one that failed last
	// Unexplained counts the launches in a row that had no clear fault, and for which TFE shows no job.
	Unexplained int       `json:"unexplained,omitempty"`
	Retries     int       `json:"retries,omitempty"` // launches let through since it opened
	RetryAt     time.Time `json:"retry_at,omitzero"`
}

// Open reports whether launches are being held back.
func (b Breaker) Open() bool { return b.Failures >= BreakerThreshold }

// Trial is the answer to the pool's latest PoolControl.TrialAt.
type Trial struct {
	AskedAt time.Time      `json:"asked_at"`
	Launch  fleet.LaunchID `json:"launch,omitempty"`
	Task    string         `json:"task,omitempty"`
	// The trial is over once its agent has registered, or it has a failure.
	Registered bool            `json:"registered,omitempty"`
	Failure    fleet.EndReason `json:"failure,omitempty"`
	Message    string          `json:"message,omitempty"`
}

// Over reports whether the trial has a result.
func (t Trial) Over() bool { return t.Registered || t.Failure != "" }

// AgentScan is the listing of a pool's agents, which can take several looks.
type AgentScan struct {
	BeganAt time.Time `json:"began_at"`
	Since   time.Time `json:"since,omitzero"` // it lists the agents that have pinged since then
	Page    int       `json:"page,omitempty"` // where it goes on; 0 once it is over
}

// Proof says which image and network have been seen to work.
type Proof struct {
	Proven fleet.Setup `json:"proven,omitzero"`
	// Unrecorded is true if the pool has run with a setup that a ledger of format 1 did not record.
	Unrecorded bool `json:"unrecorded,omitempty"`
	// Trying is the pool's present setup, if that is another. Failed counts its launches that failed.
	Trying fleet.Setup `json:"trying,omitzero"`
	Failed int         `json:"failed,omitempty"`
}

// Turns is how a pool spaces its agents, so that they do not ask for work together.
type Turns struct {
	LastAt time.Time     `json:"last_at,omitzero"` // the latest turn that was given out
	Gap    time.Duration `json:"gap,omitempty"`    // 0 is the usual one
	// Of the agents that have lately started one Gap after another.
	Won  int `json:"won,omitempty"`
	Lost int `json:"lost,omitempty"`
	// A probe is an agent that is given a shorter gap. None is sent before ProbeAt.
	ProbeWins int       `json:"probe_wins,omitempty"`
	ProbeAt   time.Time `json:"probe_at,omitzero"`
}

// Forecast is a pool's memory of recent arrivals, from which its spares follow.
type Forecast struct {
	ArrivedAt time.Time `json:"arrived_at"`
	// Rate is arrivals per minute as of ArrivedAt, decaying with time.
	Rate float64 `json:"rate"`
}

// LaneState is what the ledger knows of one lane of one pool.
type LaneState struct {
	Pool string     `json:"pool"`
	Lane fleet.Lane `json:"lane"`
	// Scouts is how many agents to send with no job in sight, wanted since ScoutsSince.
	Scouts      int       `json:"scouts,omitempty"`
	ScoutsSince time.Time `json:"scouts_since,omitzero"`
	ScoutedAt   time.Time `json:"scouted_at,omitzero"`
	// ServedAt is when it last had its share: an agent, or the one launch that an open breaker lets through.
	ServedAt time.Time `json:"served_at,omitzero"`
	// Window bounds the agents offered while TFE holds queued jobs back; 0 is no bound.
	Window int `json:"window,omitempty"`
	// JobStartedAt is when we last learnt that a job had left the lane's queue, and UnnamedStartAt when TFE last
	// started one without naming its agent.
	JobStartedAt   time.Time `json:"job_started_at,omitzero"`
	UnnamedStartAt time.Time `json:"unnamed_start_at,omitzero"`
	// An agent last waited in vain for its whole idle timeout from IdleFrom until IdleUntil.
	IdleFrom  time.Time `json:"idle_from,omitzero"`
	IdleUntil time.Time `json:"idle_until,omitzero"`
}
