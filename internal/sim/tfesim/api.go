package tfesim

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/tfe"
)

// Call is a kind of API call, as far as permissions go.
type Call string

// The calls.
const (
	CallListRuns   Call = "list runs"
	CallReadRun    Call = "read run"
	CallWorkspaces Call = "workspaces"
	CallPools      Call = "pools"
	CallAgents     Call = "agents"
	CallTokens     Call = "tokens"
)

func refuse(status int, detail string) error { return &tfe.StatusError{Status: status, Detail: detail} }

func notFound() error { return refuse(http.StatusNotFound, "not found") }

// window is a sliding rate limit, the strictest reading of "so many a minute".
type window struct {
	limit int
	span  time.Duration
	calls []time.Time
}

func (w *window) allow(now time.Time) bool {
	for len(w.calls) > 0 && now.Sub(w.calls[0]) >= w.span {
		w.calls = w.calls[1:]
	}
	if len(w.calls) >= w.limit {
		return false
	}
	w.calls = append(w.calls, now)
	return true
}

// call runs one API call, for either route, once the token, rate limits and permissions allow it.
func call[T any](s *Server, token string, kind Call, do func() (T, error)) (result T, err error) {
	s.mu.Lock()
	defer s.unlock()
	switch now := s.clock.Now(); {
	case token != s.options.Token && (token == "" || token != s.options.SetupToken):
		return result, refuse(http.StatusUnauthorized, "unauthorized")
	case !s.general.allow(now) || kind == CallListRuns && !s.runsList.allow(now):
		s.emit(Event{Kind: RateLimited, Detail: string(kind)})
		return result, refuse(http.StatusTooManyRequests, "Too many requests")
	case token == s.options.Token && slices.Contains(s.options.Denied, kind):
		return result, notFound()
	}
	return do()
}

type paging struct{ number, size int }

func paginate[From, To any](items []From, p paging, convert func(From) To) fleet.Page[To] {
	start := min((p.number-1)*p.size, len(items))
	end := min(start+p.size, len(items))
	page := fleet.Page[To]{Items: make([]To, end-start)}
	for i, item := range items[start:end] {
		page.Items[i] = convert(item)
	}
	if end < len(items) {
		page.Next = p.number + 1
	}
	return page
}

// runView is a run as the API shows it.
type runView struct {
	fleet.Run               // with no Phase, and its jobs' times only
	confirmable             bool
	stamps                  []stamp
	planStatus, applyStatus string
	planAgent, applyAgent   string
	workspace               fleet.Workspace // set by a read by id
}

func viewOf(r *run) runView {
	view := runView{confirmable: r.confirmable, stamps: r.stamps, Run: fleet.Run{
		ID: r.id, WorkspaceID: r.workspace.id, Status: r.status, PlanOnly: r.Speculative, AutoApply: r.AutoApply,
		HasChanges: r.hasChanges, CreatedAt: r.createdAt.Truncate(time.Second),
	}}
	view.Plan, view.planStatus, view.planAgent = jobView(r.plan)
	view.Apply, view.applyStatus, view.applyAgent = jobView(r.apply)
	return view
}

func jobView(j *job) (times fleet.Job, status, agent string) {
	if j == nil || j.Status == "queued" && j.run.Disguise != "" {
		return fleet.Job{}, "pending", ""
	}
	return fleet.Job{QueuedAt: j.QueuedAt.Truncate(time.Second), StartedAt: j.TakenAt.Truncate(time.Second)}, j.Status, j.Agent
}

type runFilter struct {
	statuses, pools []string
	nonFinal        bool
}

func (s *Server) listRuns(filter runFilter, p paging) (fleet.Page[runView], error) {
	if s.options.Legacy {
		return fleet.Page[runView]{}, notFound()
	}
	var found []*run
	for _, r := range slices.Backward(s.candidates(filter.nonFinal || len(filter.statuses) > 0)) {
		if len(filter.statuses) > 0 && !slices.Contains(filter.statuses, r.status) {
			continue
		}
		if p := s.poolOf(r.workspace); len(filter.pools) == 0 || p != nil && slices.Contains(filter.pools, p.name) {
			found = append(found, r)
		}
	}
	return paginate(found, p, viewOf), nil
}

// candidates lists runs oldest first. The model filters by status among the live ones only.
func (s *Server) candidates(liveOnly bool) []*run {
	if liveOnly {
		return s.live
	}
	all := make([]*run, 0, len(s.runs))
	for _, r := range s.runs {
		all = append(all, r)
	}
	slices.SortFunc(all, func(a, b *run) int { return strings.Compare(a.id, b.id) })
	return all
}

func (s *Server) listWorkspaceRuns(id string, planOnly bool, p paging) (fleet.Page[runView], error) {
	if s.byID[id] == nil {
		return fleet.Page[runView]{}, notFound()
	}
	var found []*run
	for _, r := range slices.Backward(s.live) {
		if r.workspace.id == id && r.Speculative == planOnly {
			found = append(found, r)
		}
	}
	return paginate(found, p, viewOf), nil
}

func (s *Server) readRun(id string) (runView, error) {
	r := s.runs[id]
	if r == nil {
		return runView{}, notFound()
	}
	view := viewOf(r)
	view.workspace = r.workspace.view()
	return view, nil
}

// listCurrentRuns gives the workspaces whose current run has one of the statuses, each as that run.
func (s *Server) listCurrentRuns(statuses []string, p paging) (fleet.Page[runView], error) {
	var found []*run
	for _, r := range s.live {
		if !r.Speculative && r.workspace.line[0] == r && slices.Contains(statuses, r.status) {
			found = append(found, r)
		}
	}
	return paginate(found, p, func(r *run) runView {
		view := viewOf(r)
		view.workspace = r.workspace.view()
		return view
	}), nil
}

func (s *Server) listWorkspaces(p paging) (fleet.Page[fleet.Workspace], error) {
	return paginate(s.workspaces, p, (*workspace).view), nil
}

func (s *Server) listPools(p paging) (fleet.Page[fleet.AgentPool], error) {
	return paginate(s.pools, p, func(p *pool) fleet.AgentPool {
		view := fleet.AgentPool{ID: p.id, Name: p.name}
		for _, w := range s.workspaces {
			if w.PoolID == p.id && !w.Remote {
				view.Workspaces = append(view.Workspaces, w.id)
			}
		}
		return view
	}), nil
}

func (s *Server) defaultPool(projectID string) (string, error) {
	if projectID == "" {
		return s.options.DefaultPool, nil
	}
	if poolID, exists := s.projects[projectID]; exists {
		return poolID, nil
	}
	return "", notFound()
}

func (s *Server) listAgents(poolID string, since time.Time, p paging) (fleet.Page[fleet.Agent], error) {
	in := s.pool(poolID)
	if in == nil {
		return fleet.Page[fleet.Agent]{}, notFound()
	}
	found := slices.DeleteFunc(slices.Clone(in.agents), func(a *agent) bool { return !a.lastPing.IsZero() && a.lastPing.Before(since) })
	return paginate(found, p, func(a *agent) fleet.Agent { return a.Agent }), nil
}

func (s *Server) deleteAgent(id string) (struct{}, error) {
	switch a := s.agents[id]; {
	case a == nil:
		return struct{}{}, notFound()
	case a.Status == fleet.AgentIdle || a.Status == fleet.AgentBusy:
		return struct{}{}, refuse(http.StatusPreconditionFailed, "the agent is "+string(a.Status))
	default:
		s.retire(a, fleet.AgentErrored)
		a.token.pool.agents = without(a.token.pool.agents, a)
		delete(s.agents, id)
		s.emit(Event{Kind: AgentDeleted, AgentID: id, Agent: a.Name})
		return struct{}{}, nil
	}
}

func (s *Server) mintToken(poolID, description string) (fleet.AgentToken, error) {
	switch p := s.pool(poolID); {
	case p == nil:
		return fleet.AgentToken{}, notFound()
	case description == "":
		return fleet.AgentToken{}, refuse(http.StatusUnprocessableEntity, "description is required")
	default:
		return s.addToken(p, description), nil
	}
}

func (s *Server) listTokens(poolID string, p paging) (fleet.Page[fleet.AgentToken], error) {
	in := s.pool(poolID)
	if in == nil {
		return fleet.Page[fleet.AgentToken]{}, notFound()
	}
	return paginate(in.tokens, p, func(t *token) fleet.AgentToken { return fleet.AgentToken{ID: t.ID, Description: t.Description} }), nil
}

func (s *Server) deleteToken(id string) (struct{}, error) {
	t := s.tokens[id]
	if t == nil || t.ID != id {
		return struct{}{}, notFound()
	}
	t.pool.tokens = without(t.pool.tokens, t)
	delete(s.tokens, id)
	delete(s.tokens, string(t.Value))
	s.emit(Event{Kind: TokenDeleted, Detail: t.Description})
	for _, a := range t.pool.agents {
		if a.token == t && a.holdsSeat() && a.lastPing.IsZero() {
			s.emit(Event{Kind: AgentRevoked, AgentID: a.ID, Agent: a.Name})
			s.silence(a, unknownAfter)
		}
	}
	return struct{}{}, nil
}
