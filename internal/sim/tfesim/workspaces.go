package tfesim

import (
	"cmp"
	"slices"
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
)

// averagedRuns is how many of a workspace's latest jobs its duration averages cover.
const averagedRuns = 30

type pool struct {
	id, name string
	arch     string // of its first agent
	agents   []*agent
	tokens   []*token
	queue    []*job
}

// WorkspaceSpec describes a workspace.
type WorkspaceSpec struct {
	Name        string
	PoolID      string // empty inherits the project's or the organization's
	ProjectID   string
	Terraform   string // its version or constraint; empty is "latest"
	Remote      bool   // HashiCorp's own workers run its jobs
	Assessments bool
	RunTask     bool // an advisory run task at pre_plan and pre_apply
	Notify      bool
}

type workspace struct {
	WorkspaceSpec
	id             string
	line           []*run // ordinary runs, the current one first
	plans, applies []time.Duration
}

// AddPool creates an agent pool and returns its id.
func (s *Server) AddPool(name string) string {
	s.mu.Lock()
	defer s.unlock()
	return s.addPool(name).id
}

func (s *Server) addPool(name string) *pool {
	p := &pool{id: s.newID("apool"), name: name}
	s.pools = append(s.pools, p)
	return p
}

// RenamePool renames a pool.
func (s *Server) RenamePool(id, name string) {
	s.mu.Lock()
	defer s.unlock()
	s.pool(id).name = name
}

// AddProject creates a project with a default pool, or none, and returns its id.
func (s *Server) AddProject(defaultPoolID string) string {
	s.mu.Lock()
	defer s.unlock()
	id := s.newID("prj")
	s.projects[id] = defaultPoolID
	return id
}

// AddWorkspace creates a workspace and returns its id.
func (s *Server) AddWorkspace(spec WorkspaceSpec) string {
	s.mu.Lock()
	defer s.unlock()
	w := &workspace{WorkspaceSpec: spec, id: s.newID("ws")}
	w.Name = cmp.Or(w.Name, w.id)
	s.workspaces, s.byID[w.id] = append(s.workspaces, w), w
	return w.id
}

// MoveWorkspace gives a workspace another pool. Jobs that are already queued go with it.
func (s *Server) MoveWorkspace(id, poolID string) {
	s.mu.Lock()
	defer s.unlock()
	w := s.byID[id]
	from, to := s.poolOf(w), s.pool(poolID)
	w.PoolID = poolID
	for _, j := range slices.Clone(from.queue) {
		if j.run != nil && j.run.workspace == w {
			from.queue, to.queue = without(from.queue, j), append(to.queue, j)
			j.pool, j.Pool = to, to.name
		}
	}
}

func (s *Server) pool(id string) *pool {
	for _, p := range s.pools {
		if p.id == id {
			return p
		}
	}
	return nil
}

// poolOf is nil for a workspace that uses no agents.
func (s *Server) poolOf(w *workspace) *pool {
	if w.Remote {
		return nil
	}
	return s.pool(cmp.Or(w.PoolID, s.projects[w.ProjectID], s.options.DefaultPool))
}

// view shows an inherited pool as null, since nothing promises that the real server resolves it.
func (w *workspace) view() fleet.Workspace {
	return fleet.Workspace{
		ID: w.id, Name: w.Name, ProjectID: w.ProjectID, AgentMode: !w.Remote, PoolID: w.PoolID, Assessments: w.Assessments,
		PlanDuration: average(w.plans), ApplyDuration: average(w.applies),
	}
}

func average(durations []time.Duration) (sum time.Duration) {
	for _, d := range durations {
		sum += d
	}
	return (sum / time.Duration(max(len(durations), 1))).Truncate(time.Second)
}

func withLatest(durations []time.Duration, latest time.Duration) []time.Duration {
	return append(durations[max(0, len(durations)-averagedRuns+1):], latest)
}

func without[T comparable](items []T, item T) []T {
	return slices.DeleteFunc(items, func(other T) bool { return other == item })
}
