// Package connecttest joins the real TFE client and webhook handler to a simulated TFE, with no sockets,
// so that tests can run in a synctest bubble.
package connecttest

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/dayfly/dayfly/internal/connect"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/sim/clock"
	"github.com/dayfly/dayfly/internal/sim/tfesim"
	"github.com/dayfly/dayfly/internal/tfe"
	"github.com/dayfly/dayfly/internal/webhook"
)

// The rig's tokens and addresses.
const (
	Token      = "team-token"
	SetupToken = "owner-token"
	Address    = "https://tfe.example"
	WebhookURL = "https://webhook.example/"
)

// Rig is a deployment that serves the pool "prod", and has never been connected.
type Rig struct {
	TFE         *tfesim.Server
	Pool        string // prod's id
	Deployment  connect.Deployment
	Token, Keys *Vault
	// Owner is the API as an owner has it, for setting things up by hand.
	Owner *tfe.Admin
	// Intercept, if set, may answer a command's request with a status in the server's place.
	Intercept func(*http.Request) int
	// TFEBlocked makes the webhook answer TFE with 403, and QueueDown makes it answer everyone with 503.
	TFEBlocked, QueueDown atomic.Bool

	// Calls and Writes count requests to TFE; Taken and Refused count its webhooks, tests aside.
	Calls, Writes, Throttled, Taken, Refused atomic.Int64

	api     http.Handler
	copies  []http.Handler // of the webhook function, each with its own cache of keys
	arrived atomic.Int64
}

// New makes a rig whose runtime token has the least rights.
func New(t *testing.T) *Rig {
	t.Helper()
	r := &Rig{Token: &Vault{}, Keys: &Vault{}}
	r.TFE = tfesim.New(clock.Real{}, tfesim.Options{
		Address: Address, Organization: "acme", Token: Token, SetupToken: SetupToken, Deliver: r.deliver,
		Denied: []tfesim.Call{tfesim.CallRunTasks, tfesim.CallAttach, tfesim.CallNotifications, tfesim.CallSiteAdmin},
		OnEvent: func(event tfesim.Event) {
			if event.Kind == tfesim.RateLimited {
				r.Throttled.Add(1)
			}
		},
	})
	r.Pool, r.api = r.TFE.AddPool("prod"), r.TFE.Handler()
	for range 3 {
		r.copies = append(r.copies, webhook.Handler{
			Keys:  fleet.Cached(fleet.SystemClock{}, webhook.KeyLife, r.Keys.Load),
			Queue: r.queue,
			Log:   slog.New(slog.DiscardHandler),
		})
	}
	r.Deployment = connect.Deployment{
		Settings: fleet.Settings{
			Name: "main", Address: Address, Organization: "acme",
			Pools: []fleet.Pool{{Name: "prod", Arch: fleet.AMD64, CPU: 1024, Max: 5}},
		},
		WebhookURL: WebhookURL, Transport: r, Token: r.Token, Keys: r.Keys, KeyLife: webhook.KeyLife,
	}
	var err error
	acme := fleet.Settings{Address: Address, Organization: "acme"}
	if r.Owner, err = tfe.NewAdmin(acme, SetupToken, r, tfe.SharedRate); err != nil {
		t.Fatal(err)
	}
	return r
}

func (r *Rig) queue(context.Context, fleet.Hint) error {
	if r.QueueDown.Load() {
		return errors.New("the queue is down")
	}
	return nil
}

func (r *Rig) webhook() http.Handler { return r.copies[int(r.arrived.Add(1))%len(r.copies)] }

// RoundTrip serves TFE and the webhook.
func (r *Rig) RoundTrip(request *http.Request) (*http.Response, error) {
	recorder, handler := httptest.NewRecorder(), r.api
	if r.Intercept != nil {
		if status := r.Intercept(request); status != 0 {
			recorder.WriteHeader(status)
			return recorder.Result(), nil
		}
	}
	if request.URL.Host == "webhook.example" {
		handler = r.webhook()
	} else if r.Calls.Add(1); request.Method != http.MethodGet {
		r.Writes.Add(1)
	}
	handler.ServeHTTP(recorder, request)
	return recorder.Result(), nil
}

func (r *Rig) deliver(delivery tfesim.Delivery, done func(int)) {
	request := httptest.NewRequest(http.MethodPost, delivery.URL, bytes.NewReader(delivery.Body))
	recorder := httptest.NewRecorder()
	request.Header.Set(delivery.Header, delivery.Signature)
	switch {
	case request.Host != "webhook.example": // someone else's
	case r.TFEBlocked.Load():
		recorder.WriteHeader(http.StatusForbidden)
	default:
		r.webhook().ServeHTTP(recorder, request)
	}
	if delivery.Run != "" && recorder.Code == http.StatusOK {
		r.Taken.Add(1)
	} else if delivery.Run != "" {
		r.Refused.Add(1)
	}
	done(recorder.Code)
}

// Workspace adds a workspace to prod.
func (r *Rig) Workspace(name string) string {
	return r.TFE.AddWorkspace(tfesim.WorkspaceSpec{Name: name, PoolID: r.Pool})
}

// Edition changes what the server offers.
func (r *Rig) Edition(edition tfesim.Edition) {
	r.TFE.Configure(func(options *tfesim.Options) { options.Edition = edition })
}

// Quiet is a connect.Progress that shows nothing.
func Quiet(string, int) func() { return func() {} }

// Connect prepares and applies, with both tokens unless the options name one.
func (r *Rig) Connect(options connect.Options) (connect.Plan, error) {
	if options.Token == "" {
		options.Token, options.SetupToken = Token, SetupToken
	}
	job, err := connect.Prepare(context.Background(), r.Deployment, options, Quiet)
	if err != nil {
		return connect.Plan{}, err
	}
	return job.Apply(context.Background(), func(string) {})
}

// Vault is a secret in memory.
type Vault struct {
	mu     sync.Mutex
	lines  []fleet.Secret
	Writes int
}

// Load gives the lines.
func (v *Vault) Load(context.Context) ([]fleet.Secret, error) {
	if lines := v.Lines(); len(lines) > 0 {
		return lines, nil
	}
	return nil, fleet.ErrNotConnected
}

// Lines gives the lines, if any.
func (v *Vault) Lines() []fleet.Secret {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.Clone(v.lines)
}

// Store replaces them.
func (v *Vault) Store(_ context.Context, lines []fleet.Secret) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.lines, v.Writes = slices.Clone(lines), v.Writes+1
	return nil
}
