package tfesim

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/sim/agentsim"
)

func (s *Server) routeAgents(mux *http.ServeMux) {
	route := func(pattern string, handle func(*http.Request) (object, error)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			document, err := handle(r)
			s.reply(w, r, document, err)
		})
	}
	route("POST /api/agent/register", s.postRegistration)
	route("GET /api/agent/jobs", s.getJob)
	route("PUT /api/agent/status", s.putStatus)
}

func (s *Server) postRegistration(r *http.Request) (object, error) {
	var body agentsim.Registration
	if json.NewDecoder(r.Body).Decode(&body) != nil {
		return nil, refuse(http.StatusUnprocessableEntity, "malformed body")
	}
	id, poll, err := s.Register(fleet.Secret(bearer(r)), body.Name, body.Arch)
	if err != nil {
		return nil, err
	}
	return object{"id": id, "poll": poll}, s.ping(id, bearer(r))
}

// ping checks an agent's credentials, and takes it for dead if this is the last that is heard of it.
func (s *Server) ping(id, tokenValue string) error {
	s.mu.Lock()
	defer s.unlock()
	a, err := s.liveAgent(id)
	if err != nil || string(a.token.Value) != tokenValue {
		return refuse(http.StatusUnauthorized, "unknown agent")
	}
	a.pings++
	pings := a.pings
	s.after(unknownAfter, func() {
		if a.pings == pings {
			s.silence(a, 0)
		}
	})
	return nil
}

func (s *Server) getJob(r *http.Request) (object, error) {
	id := r.Header.Get("Tfc-Agent-Id")
	if err := s.ping(id, bearer(r)); err != nil {
		return nil, err
	}
	var accept []fleet.JobType
	for name := range strings.SplitSeq(r.Header.Get("Tfc-Agent-Accept"), ",") {
		accept = append(accept, fleet.JobType(name))
	}
	taken, err := s.Poll(id, accept)
	if taken == nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.unlock()
	work := agentsim.Work{Duration: taken.Duration, Workspace: taken.Workspace}
	if run := s.runs[taken.Run]; run != nil {
		work.Files, work.Command, work.Artifacts = run.Files, run.Command, run.artifacts
	}
	return object{"type": taken.Type, "job_id": taken.Run, "data": work}, nil
}

func (s *Server) putStatus(r *http.Request) (object, error) {
	id := r.Header.Get("Tfc-Agent-Id")
	var body agentsim.Status
	if json.NewDecoder(r.Body).Decode(&body) != nil {
		return nil, refuse(http.StatusUnprocessableEntity, "malformed body")
	}
	if err := s.ping(id, bearer(r)); err != nil {
		return nil, err
	}
	if job := body.Job; job != nil {
		s.Finish(id, Report{Failed: job.Status != "finished", Output: job.Output, Artifacts: job.Artifacts})
	}
	if body.Status == "exited" {
		s.Deregister(id)
	}
	return nil, nil
}

// Post gives an Options.Deliver that sends webhooks to a URL.
func Post(url string) func(Delivery, func(int)) {
	return func(delivery Delivery, done func(int)) {
		go func() { done(post(cmp.Or(delivery.URL, url), delivery)) }()
	}
}

func post(url string, delivery Delivery) (status int) {
	request, err := http.NewRequest(http.MethodPost, url, bytes.NewReader(delivery.Body))
	if err != nil {
		return 0
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set(delivery.Header, delivery.Signature)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}
