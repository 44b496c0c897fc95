// Package serve wires local mode: the webhook handler, the dispatcher and its runners on one machine.
package serve

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"path"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dayfly/dayfly/internal/dispatch"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/local"
	"github.com/dayfly/dayfly/internal/providers/cache"
	"github.com/dayfly/dayfly/internal/tfe"
	"github.com/dayfly/dayfly/internal/totals"
	"github.com/dayfly/dayfly/internal/webhook"
)

const (
	// sweepInterval is short because a look costs nothing here. The allowance still bounds the calls to TFE.
	sweepInterval = time.Second
	drainPoll     = 100 * time.Millisecond
)

// Server is a local deployment that is ready to run.
type Server struct {
	Folder local.Folder

	settings fleet.Settings
	key      fleet.Secret
	client   *tfe.Client
	tasks    *local.Tasks
	queue    local.Queue
	listener net.Listener
	unlock   func() error
	log      *slog.Logger
	draining atomic.Bool
}

// URL is where webhooks go.
func (s *Server) URL() string { return "http://" + s.listener.Addr().String() + "/" }

// Run serves until the context ends, then starts nothing more and returns once every task is over and cleaned up.
func (s *Server) Run(stop context.Context) error {
	ctx := context.WithoutCancel(stop)
	web := &http.Server{ReadTimeout: time.Minute, Handler: s.handler()}
	go func() { _ = web.Serve(s.listener) }() // it ends only by the Shutdown below
	s.log.Info("serving", "webhook_url", s.URL(), "state", string(s.Folder))
	defer context.AfterFunc(stop, func() { s.draining.Store(true) })()

	dispatcher, ending := s.dispatcher(), newShutdown(s)
	s.work(ctx, dispatcher, func() bool { return s.draining.Load() && ending.step(ctx) })
	err := web.Shutdown(ctx)
	// A look that began before the stop may have started a task, and a last webhook may wait for its answer.
	s.work(ctx, dispatcher, func() bool { return ending.step(ctx) })
	return errors.Join(err, s.unlock())
}

// handler takes webhooks on any path.
func (s *Server) handler() http.Handler {
	webhooks := webhook.Handler{
		Keys:     func(context.Context) ([]fleet.Secret, error) { return []fleet.Secret{s.key}, nil },
		Queue:    s.queue.Send,
		Log:      s.log,
		Refusals: webhook.NewRefusals(fleet.SystemClock{}),
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost && path.Clean(r.URL.Path) == HealthPath {
			s.answerHealthCheck(w, r)
			return
		}
		webhooks.ServeHTTP(w, r)
	})
}

func (s *Server) work(ctx context.Context, dispatcher *dispatch.Dispatcher, done func() bool) {
	ctx, cancel := context.WithCancel(ctx)
	var group sync.WaitGroup
	defer group.Wait()
	defer cancel()
	group.Go(func() { s.queue.Consume(ctx, dispatcher.Handle) })
	for sweep, prune, poll := time.Tick(sweepInterval), time.Tick(time.Hour), time.Tick(drainPoll); !done(); {
		select {
		case <-sweep:
			s.hint(fleet.HintSweep)
		case <-prune:
			s.prune()
		case <-poll:
		}
	}
}

func (s *Server) hint(kind fleet.HintKind) {
	_ = s.queue.Send(context.Background(), fleet.Hint{Kind: kind}) // a full queue already means many looks
}

func (s *Server) prune() {
	now := time.Now()
	if err := s.Folder.Prune(now.Add(-s.settings.KeepHistory)); err != nil {
		s.log.Warn("cannot remove old history", "error", err.Error())
	}
	summer := totals.Keeper{Store: s.Folder}
	if err := summer.Update(context.Background(), now, s.settings.KeepHistory); err != nil {
		s.log.Warn(err.Error())
	}
	if err := cache.Folder(s.Folder).Expire(now); err != nil {
		s.log.Warn("cannot remove unused providers from the cache", "error", err.Error())
	}
}

// dispatcher has no Sweeps, which only a tick would use.
func (s *Server) dispatcher() *dispatch.Dispatcher {
	return &dispatch.Dispatcher{
		Deployment: s.settings.Name,
		Connect: func(ctx context.Context) (dispatch.Connection, error) {
			settings := s.settings
			settings.Draining = s.draining.Load()
			if ctx.Err() != nil {
				stopped := fmt.Errorf("the server is stopping: %w", fleet.ErrNotConnected)
				return dispatch.Connection{Settings: settings}, stopped
			}
			return dispatch.Connection{Settings: settings, TFE: s.client}, nil
		},
		Callbacks: lastingCallbacks{tfe.Callbacks{
			Address: s.settings.Address, Transport: tfe.NewTransport(nil), Timeout: s.settings.CallTimeout,
		}},
		Ledger:    s.Folder,
		Reports:   s.Folder,
		Providers: cache.Folder(s.Folder),
		History:   s.Folder,
		Secrets:   s.Folder,
		Inbox:     &local.Inbox{},
		Tasks:     s.tasks,
		Tickets:   local.Tickets{Folder: s.Folder},
		Compute:   fleet.Processes(),
		Clock:     fleet.SystemClock{},
		NewID:     fleet.NewLaunchID,
		Log:       s.log,
		Measure:   func(fleet.Metrics) {},
	}
}

// lastingCallbacks answers run tasks even while the server stops, as their runs would wait ten minutes.
type lastingCallbacks struct{ tfe.Callbacks }

func (c lastingCallbacks) Pass(ctx context.Context, callback fleet.Callback) error {
	return c.Callbacks.Pass(context.WithoutCancel(ctx), callback)
}
