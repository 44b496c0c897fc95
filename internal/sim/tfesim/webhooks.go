package tfesim

import (
	"crypto/hmac"
	"crypto/sha512"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"time"
)

const (
	taskTimeout = 10 * time.Minute
	// A run task's request is repeated until it gets 200. How often is not documented.
	taskRedelivery = 15 * time.Second
)

// Delivery is one signed webhook.
type Delivery struct {
	URL       string // empty for the webhooks of a WorkspaceSpec
	Header    string // the signature's
	Signature string
	Body      []byte
	// Run and What, the trigger or stage, are for timelines.
	Run, What string
}

type taskResult struct {
	token  string
	done   bool
	answer func(status string)
}

type notificationBody struct {
	PayloadVersion int            `json:"payload_version"`
	RunID          string         `json:"run_id"`
	WorkspaceID    string         `json:"workspace_id"`
	WorkspaceName  string         `json:"workspace_name"`
	Organization   string         `json:"organization_name"`
	Notifications  []notification `json:"notifications"`
}

type notification struct {
	Trigger   string `json:"trigger"`
	RunStatus string `json:"run_status"`
}

type runTaskBody struct {
	PayloadVersion int    `json:"payload_version"`
	Stage          string `json:"stage"`
	AccessToken    string `json:"access_token"`
	Speculative    bool   `json:"is_speculative"`
	Organization   string `json:"organization_name"`
	RunID          string `json:"run_id"`
	CallbackURL    string `json:"task_result_callback_url"`
	Enforcement    string `json:"task_result_enforcement_level"`
	WorkspaceID    string `json:"workspace_id"`
}

// Sign gives a body's signature. With no key it is empty.
func Sign(key string, body []byte) string {
	if key == "" {
		return ""
	}
	mac := hmac.New(sha512.New, []byte(key))
	mac.Write(body)
	return hex.EncodeToString(mac.Sum(nil))
}

func encode[T notificationBody | runTaskBody](body T) []byte {
	encoded, err := json.Marshal(body)
	if err != nil {
		panic(err) // plain structs always encode
	}
	return encoded
}

func (s *Server) deliver(delivery Delivery, key string, done func(status int)) {
	if send := s.options.Deliver; send != nil {
		delivery.Signature = Sign(key, delivery.Body)
		s.outbox = append(s.outbox, func() { send(delivery, done) })
	}
}

func (s *Server) notify(r *run, trigger string) {
	w := r.workspace
	for _, to := range s.subscribers(r, trigger) {
		body := encode(notificationBody{1, r.id, w.id, w.Name, s.options.Organization, []notification{{trigger, r.status}}})
		s.deliver(Delivery{URL: to.url, Header: "X-TFE-Notification-Signature", Body: body, Run: r.id, What: trigger}, to.key, func(int) {})
	}
}

// runTask holds the run at a stage until its advisory task has answered or timed out.
func (s *Server) runTask(r *run, stage string, next func()) {
	to, attached := s.taskEndpoint(r.workspace, stage)
	if !attached {
		next()
		return
	}
	id, began, status := s.newID("taskrs"), s.clock.Now(), stage+"_running"
	result := &taskResult{token: s.newID(SecretPrefix)}
	result.answer = func(verdict string) {
		result.done, r.held = true, s.clock.Now().Sub(began)
		r.moving--
		kind := TaskAnswered
		if verdict == "" {
			kind = TaskTimedOut
		}
		s.emit(Event{Kind: kind, Run: r.id, Detail: verdict})
		if r.status == status {
			next()
		}
	}
	s.results[id] = result
	r.moving++
	s.setStatus(r, status)
	s.after(taskTimeout, func() {
		delete(s.results, id)
		if !result.done {
			result.answer("")
		}
	})
	body := encode(runTaskBody{
		1, stage, result.token, r.Speculative, s.options.Organization, r.id,
		s.options.Address + "/api/v2/task-results/" + id + "/callback", "advisory", r.workspace.id,
	})
	s.sendRunTask(result, to.key, Delivery{URL: to.url, Header: "X-TFC-Task-Signature", Body: body, Run: r.id, What: stage})
}

func (s *Server) sendRunTask(result *taskResult, key string, delivery Delivery) {
	s.deliver(delivery, key, func(status int) {
		if status != http.StatusOK {
			s.after(taskRedelivery, func() {
				if !result.done {
					s.sendRunTask(result, key, delivery)
				}
			})
		}
	})
}

// callback takes a run task's answer and returns the HTTP status.
func (s *Server) callback(id, accessToken, verdict string) int {
	s.mu.Lock()
	defer s.unlock()
	switch result := s.results[id]; {
	case result == nil || result.token != accessToken:
		return http.StatusUnauthorized
	case verdict != "passed" && verdict != "failed" && verdict != "running":
		return http.StatusUnprocessableEntity
	case result.done:
		return http.StatusConflict
	case verdict != "running":
		result.answer(verdict)
	}
	return http.StatusOK
}
