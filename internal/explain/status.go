package explain

import (
	"cmp"
	"slices"
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
)

// Status is the ledger, summed up.
type Status struct {
	Deployment   string    `json:"deployment"`
	Organization string    `json:"organization"`
	At           time.Time `json:"at"`
	LastSweep    time.Time `json:"last_sweep,omitzero"`
	LastWebhook  time.Time `json:"last_webhook,omitzero"`
	LastRefusal  time.Time `json:"last_refused_webhook,omitzero"`
	Problem      string    `json:"problem,omitempty"` // the dispatcher's latest failed call
	ProblemAt    time.Time `json:"problem_at,omitzero"`
	// Warnings has the Problems as text, but for failed launches, which each pool's breaker shows.
	Warnings []string     `json:"warnings"`
	Pools    []PoolStatus `json:"pools"`

	Problems []Problem       `json:"problems"` // the worst first
	Waiting  []WaitGroup     `json:"waiting"`  // likewise
	Stuck    []StuckTask     `json:"stuck"`
	Deaths   []Job           `json:"deaths"` // of the last day, newest first
	Memory   []MemoryWarning `json:"memory_warnings"`

	site   Site
	unread string // says that Deaths and Memory may be incomplete
}

// PoolMode is what a pool does with its jobs.
type PoolMode string

// The modes. The values appear in JSON output.
const (
	PoolServing  PoolMode = "serving"
	PoolPaused   PoolMode = "paused"
	PoolDraining PoolMode = "draining"
	PoolDrained  PoolMode = "drained"
	PoolShadow   PoolMode = "shadow"
	PoolRemoved  PoolMode = "removed" // from the settings
	PoolSetAside PoolMode = "set_aside"
	PoolMissing  PoolMode = "missing" // from TFE
)

// PoolStatus is one pool.
type PoolStatus struct {
	Name string   `json:"name"`
	Mode PoolMode `json:"mode"`
	// PausedBy and PausedAt are empty unless the pool is paused or drained, and for a pause of format 1.
	PausedBy string    `json:"paused_by,omitempty"`
	PausedAt time.Time `json:"paused_at,omitzero"`
	Invalid  string    `json:"invalid_settings,omitempty"`
	// Tasks counts every task that has not stopped. Stopping counts those of them that no longer take a place.
	Tasks       int          `json:"tasks"`
	Stopping    int          `json:"stopping"`
	Max         int          `json:"max"`
	BreakerOpen bool         `json:"breaker_open"`
	Breaker     Breaker      `json:"breaker,omitzero"`
	Lanes       []LaneStatus `json:"lanes"`
}

// Breaker is a ledger.Breaker under the keys of JSON output, which stay when the stored ones change.
type Breaker struct {
	Failures    int             `json:"failures"`
	Reason      fleet.EndReason `json:"reason"`
	Message     string          `json:"message,omitempty"`
	Launch      fleet.LaunchID  `json:"launch,omitempty"`
	Unexplained int             `json:"unexplained,omitempty"`
	Retries     int             `json:"trials,omitempty"`
	RetryAt     time.Time       `json:"retry_at,omitzero"`
}

// LaneStatus is one lane's waiting jobs, and its tasks by stage. Tasks with no lane are under "adopted" or "fill".
type LaneStatus struct {
	Lane    fleet.Lane `json:"lane"`
	Waiting int        `json:"waiting"`
	Oldest  WaitingJob `json:"oldest,omitzero"`
	// Queue has every waiting job, Oldest first.
	Queue    []WaitingJob `json:"queue,omitempty"`
	Starting int          `json:"starting"`
	Parked   int          `json:"parked"`
	Released int          `json:"released"`
	Busy     int          `json:"busy"`
	Leaving  int          `json:"leaving"`
	// Overdue counts the released tasks that have failed to boot or to register in time, and have yet to end.
	Overdue int `json:"overdue,omitempty"`
}

// Trouble is what history adds to a status.
type Trouble struct {
	Deaths []Job
	Memory []MemoryWarning
	Unread error // why these may be incomplete
}

// Status sums up the pools that the settings name, and any that has left them and still has tasks.
func (s Snapshot) Status(trouble Trouble) Status {
	health, waiting := s.State.Health, s.WaitingJobs()
	status := Status{
		Deployment: s.Settings.Name, Organization: s.Settings.Organization, At: s.Now,
		LastSweep: health.SweepAt, LastWebhook: health.WebhookAt, LastRefusal: health.RefusedAt,
		Warnings: []string{},
		Pools:    []PoolStatus{},
		Problems: append([]Problem{}, s.Problems()...),
		Waiting:  GroupWaits(waiting),
		Stuck:    append([]StuckTask{}, s.Stuck...),
		Deaths:   append([]Job{}, trouble.Deaths...),
		Memory:   append([]MemoryWarning{}, trouble.Memory...),
		site:     s.Site,
	}
	if s.Now.Sub(health.ProblemAt) < newsLife || s.Silent() {
		status.Problem, status.ProblemAt = health.Problem, health.ProblemAt
	}
	if trouble.Unread != nil {
		status.unread = "Deaths and memory warnings may be missing: " + trouble.Unread.Error()
		status.Warnings = append(status.Warnings, status.unread)
	}
	for _, warning := range trouble.Memory {
		status.Problems = append(status.Problems, s.LowMemory(warning))
	}
	for _, problem := range status.Problems {
		status.Warnings = append(status.Warnings, problem.String())
	}
	for _, name := range s.AllPools() {
		status.Pools = append(status.Pools, s.pool(name, waiting))
		if problem, failing := s.FailedLaunches(name); failing {
			status.Problems = append(status.Problems, problem)
		}
	}
	slices.SortStableFunc(status.Problems, func(a, b Problem) int { return cmp.Compare(b.severity(), a.severity()) })
	return status
}

// AllPools lists the pools that the settings name, and then any other that still has tasks.
func (s Snapshot) AllPools() []string {
	names := s.PoolNames()
	for _, launch := range s.State.Launches {
		if launch.Stage != ledger.StageEnded && !slices.Contains(names, launch.Pool) {
			names = append(names, launch.Pool)
		}
	}
	return names
}

// Pool sums up one pool. Lanes other than plan and apply appear only while they have tasks or jobs.
func (s Snapshot) Pool(name string) PoolStatus { return s.pool(name, s.WaitingJobs()) }

func (s Snapshot) pool(name string, waiting []WaitingJob) PoolStatus {
	pool, _ := s.Settings.Pool(name)
	breaker := s.State.Pool(name).Breaker
	status := PoolStatus{
		Name: name, Mode: s.mode(name), Invalid: s.Mistake(name), Max: pool.Max,
		BreakerOpen: breaker.Open(), Breaker: Breaker(breaker),
	}
	if set := s.State.Controls.Switch(&s.State, name); set.Mode != ledger.ModeServing {
		status.PausedBy, status.PausedAt = set.By, set.At
	}
	always := []fleet.Lane{fleet.LanePlan, fleet.LaneApply}
	others := slices.DeleteFunc(fleet.Lanes(), func(id fleet.Lane) bool { return slices.Contains(always, id) })
	for _, id := range slices.Concat(always, others, []fleet.Lane{laneFill, laneAdopted}) {
		lane, stopping := s.laneTasks(name, id)
		for _, job := range waiting {
			if job.Pool == name && job.Lane == id {
				lane.Queue = append(lane.Queue, job)
			}
		}
		if lane.Waiting = len(lane.Queue); lane.Waiting > 0 {
			lane.Oldest = lane.Queue[0]
		}
		tasks := lane.Starting + lane.Parked + lane.Released + lane.Busy + lane.Leaving
		status.Tasks, status.Stopping = status.Tasks+tasks, status.Stopping+stopping
		if slices.Contains(always, id) || tasks > 0 || lane.Waiting > 0 {
			status.Lanes = append(status.Lanes, lane)
		}
	}
	return status
}

// Drained reports whether a pool has no task that has yet to stop, and the dispatcher can be about to start none.
func (s Snapshot) Drained(pool string) bool {
	return s.Settled && !slices.ContainsFunc(s.State.Launches, func(launch ledger.Launch) bool {
		return launch.Pool == pool && launch.Stage != ledger.StageEnded
	})
}

func (s Snapshot) mode(name string) PoolMode {
	pool, served := s.Settings.Pool(name)
	switch mode := s.State.Controls.Switch(&s.State, name).Mode; {
	case s.SetAside(name):
		return PoolSetAside
	case !served:
		return PoolRemoved
	case pool.Shadow:
		return PoolShadow
	case mode == ledger.ModeDraining && s.Drained(name):
		return PoolDrained
	case mode == ledger.ModeServing && s.State.Pool(name).Missing:
		return PoolMissing
	default:
		return cmp.Or(PoolMode(mode), PoolServing)
	}
}

func (s Snapshot) laneTasks(pool string, id fleet.Lane) (lane LaneStatus, stopping int) {
	stages, overdue := map[ledger.Stage]int{}, 0
	for i := range s.State.Launches {
		if launch := &s.State.Launches[i]; launch.Pool == pool && laneOf(launch) == id {
			stages[launch.Stage]++
			if launch.Overdue != "" && launch.Stage == ledger.StageReleased {
				overdue++
			}
		}
	}
	return LaneStatus{
		Lane:     id,
		Starting: stages[ledger.StageStarting],
		Parked:   stages[ledger.StageParked],
		Released: stages[ledger.StageReleased],
		Busy:     stages[ledger.StageBusy] + stages[ledger.StageFilling],
		Leaving:  stages[ledger.StageLeaving] + stages[ledger.StageStopping],
		Overdue:  overdue,
	}, stages[ledger.StageStopping]
}

// The lanes under which tasks that run no known agent are shown.
const laneFill, laneAdopted = fleet.Lane(fleet.StartFill), fleet.Lane(fleet.StartAdopted)

func laneOf(launch *ledger.Launch) fleet.Lane {
	if launch.Fills() {
		return cmp.Or(launch.Lane, laneFill)
	}
	return cmp.Or(launch.Lane, laneAdopted)
}
