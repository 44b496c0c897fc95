package tfesim

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
)

const (
	defaultAgentPoll = 30 * time.Second
	unknownAfter     = time.Minute
	erroredAfter     = 5 * time.Minute
)

type token struct {
	fleet.AgentToken
	pool *pool
}

type agent struct {
	fleet.Agent
	token    *token
	job      *job
	lastPing time.Time // zero while it is alive
	pings    int
}

func (a *agent) holdsSeat() bool {
	return a.Status != fleet.AgentErrored && a.Status != fleet.AgentExited
}

// AddToken makes an agent token as a person would.
func (s *Server) AddToken(poolID, description string) fleet.AgentToken {
	s.mu.Lock()
	defer s.unlock()
	return s.addToken(s.pool(poolID), description)
}

func (s *Server) addToken(p *pool, description string) fleet.AgentToken {
	t := &token{fleet.AgentToken{ID: s.newID("at"), Description: description, Value: fleet.Secret(s.newID(SecretPrefix))}, p}
	p.tokens, s.tokens[t.ID], s.tokens[string(t.Value)] = append(p.tokens, t), t, t
	return t.AgentToken
}

// SecretPrefix begins every secret that the server makes, so that a leak is easy to search for.
const SecretPrefix = "simsecret"

// Register admits an agent, and returns its id and how often it may ask for work.
func (s *Server) Register(tokenValue fleet.Secret, name, arch string) (id string, poll time.Duration, err error) {
	s.mu.Lock()
	defer s.unlock()
	t := s.tokens[string(tokenValue)]
	switch {
	case t == nil || t.Value != tokenValue:
		return "", 0, refuse(http.StatusUnauthorized, "invalid agent token")
	case s.options.RefuseAgents:
		return "", 0, refuse(http.StatusUnprocessableEntity, "this agent version is not allowed")
	case t.pool.arch != arch && len(t.pool.agents) > 0:
		return "", 0, refuse(http.StatusUnprocessableEntity, "the pool's agents are "+t.pool.arch)
	case s.options.AgentLimit > 0 && s.seats() >= s.options.AgentLimit:
		return "", 0, refuse(http.StatusUnprocessableEntity, "the organization has reached its limit on agents")
	}
	a := &agent{Agent: fleet.Agent{ID: s.newID("agent"), Name: name, Status: fleet.AgentIdle}, token: t}
	t.pool.arch, t.pool.agents, s.agents[a.ID] = arch, append(t.pool.agents, a), a
	s.emit(Event{Kind: AgentRegistered, AgentID: a.ID, Agent: name})
	return a.ID, cmp.Or(s.options.AgentPoll, defaultAgentPoll), nil
}

func (s *Server) seats() (n int) {
	for _, a := range s.agents {
		if a.holdsSeat() {
			n++
		}
	}
	return n
}

// Poll gives an agent the oldest job that it accepts, or nil.
func (s *Server) Poll(agentID string, accept []fleet.JobType) (*Job, error) {
	s.mu.Lock()
	defer s.unlock()
	a, err := s.liveAgent(agentID)
	if err != nil {
		return nil, err
	}
	full := s.options.Concurrency > 0 && s.running >= s.options.Concurrency
	for _, j := range a.token.pool.queue {
		if a.job == nil && slices.Contains(accept, j.Type) && (!full || !j.countsAsRun()) {
			a.job, a.Status, j.AgentID, j.Agent = j, fleet.AgentBusy, a.ID, a.Name
			s.startJob(j)
			taken := j.Job
			return &taken, nil
		}
	}
	return nil, nil
}

func (s *Server) liveAgent(id string) (*agent, error) {
	if a := s.agents[id]; a != nil && a.holdsSeat() && s.tokens[a.token.ID] != nil {
		return a, nil
	}
	return nil, refuse(http.StatusUnauthorized, "unknown agent")
}

// Report is an agent's account of its job.
type Report struct {
	Failed    bool
	Output    string
	Artifacts []byte
}

// Finish ends an agent's job.
func (s *Server) Finish(agentID string, report Report) {
	s.mu.Lock()
	defer s.unlock()
	if a, err := s.liveAgent(agentID); err == nil && a.job != nil {
		j := a.job
		a.job, a.Status, j.Output = nil, fleet.AgentIdle, report.Output
		if j.run != nil && j.Type == fleet.JobPlan {
			j.run.artifacts = report.Artifacts
		}
		s.endJob(j, !report.Failed)
	}
}

// Deregister is an agent's clean exit.
func (s *Server) Deregister(agentID string) {
	s.mu.Lock()
	defer s.unlock()
	if a, err := s.liveAgent(agentID); err == nil {
		s.retire(a, fleet.AgentExited)
	}
}

// Silence is an agent's death, which the server takes minutes to accept.
func (s *Server) Silence(agentID string) {
	s.mu.Lock()
	defer s.unlock()
	if a := s.agents[agentID]; a != nil {
		s.silence(a, unknownAfter)
	}
}

func (s *Server) silence(a *agent, unknownIn time.Duration) {
	if !a.holdsSeat() || !a.lastPing.IsZero() {
		return
	}
	a.lastPing = s.clock.Now()
	s.after(unknownIn, func() {
		if a.holdsSeat() {
			a.Status = fleet.AgentUnknown
			s.after(erroredAfter, func() { s.retire(a, fleet.AgentErrored) })
		}
	})
}

func (s *Server) retire(a *agent, status fleet.AgentStatus) {
	a.Status, a.lastPing = status, cmp.Or(a.lastPing, s.clock.Now())
	if j := a.job; j != nil {
		a.job = nil
		s.endJob(j, false)
	}
}
