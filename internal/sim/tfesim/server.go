// Package tfesim models HCP Terraform and Terraform Enterprise, as far as agents are concerned. It is
// reached directly, for long simulations, or over HTTP by real clients.
package tfesim

import (
	"fmt"
	"sync"
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/sim/clock"
)

// Options describe the server. Change them on a running one with Configure.
type Options struct {
	Address      string // for the URLs in webhooks
	Organization string
	Token        string // the API token
	WebhookKey   string
	SetupToken   string // an owner's token, which is denied nothing
	Edition      Edition

	Legacy       bool // has no organization runs list
	GarbledReset bool // a 429's reset header is not a number
	AgentLimit   int  // licence seats; 0 is unlimited
	Concurrency  int  // plans and applies at once; 0 is unlimited
	RefuseAgents bool // as for an agent version that is not allowed
	DefaultPool  string
	AgentPoll    time.Duration // 0 is 30 s
	// Denied calls answer 404, as for a missing permission.
	Denied []Call
	// Forget drops a run this long after it ends; 0 keeps all.
	Forget time.Duration

	// Deliver sends a webhook and reports the reply's status, or 0, to done. It must not block.
	Deliver func(delivery Delivery, done func(status int))
	// OnEvent sees every event, in order. It may call the server.
	OnEvent func(Event)
}

// EventKind names something that happened on the server.
type EventKind string

// The events.
const (
	RunChanged      EventKind = "run"
	JobQueued       EventKind = "job queued"
	JobTaken        EventKind = "job taken"
	JobEnded        EventKind = "job ended"
	AgentRegistered EventKind = "agent registered"
	AgentDeleted    EventKind = "agent deleted"
	AgentRevoked    EventKind = "agent revoked" // its token was deleted under it
	TokenDeleted    EventKind = "token deleted"
	TaskAnswered    EventKind = "run task answered"
	TaskTimedOut    EventKind = "run task timed out"
	RateLimited     EventKind = "rate limited"
)

// Event has the fields that apply to its kind.
type Event struct {
	Kind    EventKind
	Run     string
	Detail  string // a status, a stage, a call, or a token's description
	Job     Job
	AgentID string
	Agent   string // its name
}

// Server is the model. It is safe for concurrent use.
type Server struct {
	clock clock.Timers

	mu      sync.Mutex
	outbox  []func() // hooks to call once mu is free
	options Options
	ids     int

	pools      []*pool
	projects   map[string]string // id → default pool's id
	workspaces []*workspace
	byID       map[string]*workspace
	runs       map[string]*run
	live       []*run // not final, oldest first
	results    map[string]*taskResult
	agents     map[string]*agent
	tokens     map[string]*token // by id and by value
	running    int               // plans and applies on agents

	general, runsList window
	managed           managed
}

// New makes a server with no pools or workspaces.
func New(timers clock.Timers, options Options) *Server {
	return &Server{
		clock: timers, options: options,
		projects: map[string]string{}, byID: map[string]*workspace{}, runs: map[string]*run{},
		results: map[string]*taskResult{}, agents: map[string]*agent{}, tokens: map[string]*token{},
		general: window{limit: 30, span: time.Second}, runsList: window{limit: 30, span: time.Minute},
	}
}

// Configure changes the options.
func (s *Server) Configure(change func(*Options)) {
	s.mu.Lock()
	defer s.unlock()
	change(&s.options)
}

func (s *Server) unlock() {
	outbox := s.outbox
	s.outbox = nil
	s.mu.Unlock()
	for _, call := range outbox {
		call()
	}
}

func (s *Server) emit(event Event) {
	if hook := s.options.OnEvent; hook != nil {
		s.outbox = append(s.outbox, func() { hook(event) })
	}
}

// after calls f later, with the lock held.
func (s *Server) after(d time.Duration, f func()) {
	s.clock.After(d, func() {
		s.mu.Lock()
		defer s.unlock()
		f()
	})
}

func (s *Server) newID(prefix string) string {
	s.ids++
	return fmt.Sprintf("%s-%016d", prefix, s.ids)
}

// Inventory is what the server holds, for a test or the demo to check.
type Inventory struct {
	LiveRuns int
	// MovingRuns will go on by themselves: they wait neither for an agent, for another run, nor for Confirm.
	MovingRuns int
	Queued     []Job
	Agents     []fleet.Agent
	Tokens     []fleet.AgentToken
}

// Inventory reads the truth, with no rate limit.
func (s *Server) Inventory() Inventory {
	s.mu.Lock()
	defer s.unlock()
	inventory := Inventory{LiveRuns: len(s.live)}
	for _, r := range s.live {
		if r.moving > 0 {
			inventory.MovingRuns++
		}
	}
	for _, p := range s.pools {
		for _, job := range p.queue {
			inventory.Queued = append(inventory.Queued, job.Job)
		}
		for _, a := range p.agents {
			inventory.Agents = append(inventory.Agents, a.Agent)
		}
		for _, t := range p.tokens {
			inventory.Tokens = append(inventory.Tokens, t.AgentToken)
		}
	}
	return inventory
}
