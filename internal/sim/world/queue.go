package world

import (
	"bytes"
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/sim/tfesim"
	"github.com/dayfly/dayfly/internal/webhook"
)

// The queue and the dispatcher function, as both deployments set them up.
const (
	batchSize       = 10
	concurrency     = 5
	functionTimeout = 120 * time.Second
	visibility      = 150 * time.Second
	maxReceives     = 5

	latestHint = 2 * time.Minute
)

type message struct {
	hint     fleet.Hint
	receives int
}

type queue struct {
	ready   []message
	running int
	warm    []*process
}

// tick fires somewhere within each minute.
func (w *World) tick() {
	w.send(fleet.Hint{Kind: fleet.HintTick}, w.within(time.Minute))
	w.Clock.After(time.Minute, w.tick)
}

// deliver passes a webhook through the real handler.
func (w *World) deliver(delivery tfesim.Delivery, done func(int)) {
	request := &http.Request{Method: http.MethodPost, Header: http.Header{}, Body: readCloser{bytes.NewReader(delivery.Body)}}
	request.Header.Set(delivery.Header, delivery.Signature)
	reply := httptest.NewRecorder()
	w.Usage.Webhooks++
	w.meterSecret(&w.meter.keyReadAt, webhook.KeyLife)
	webhook.Handler{
		Keys: func(context.Context) ([]fleet.Secret, error) { return []fleet.Secret{WebhookKey}, nil },
		Queue: func(_ context.Context, hint fleet.Hint) error {
			if w.Faults.down(SQS) || w.Faults.down(Lambda) || w.chance(w.Faults.Failures) {
				return errServer
			}
			w.send(hint, HintDelay)
			return nil
		},
		Log: slog.New(recorder{world: w}),
	}.ServeHTTP(reply, request)
	done(reply.Code)
}

type readCloser struct{ *bytes.Reader }

func (readCloser) Close() error { return nil }

func (w *World) send(hint fleet.Hint, delay time.Duration) {
	if w.chance(w.Faults.LostHints) {
		return
	}
	copies := 1
	if w.chance(w.Faults.RepeatedHints) {
		copies = 3
	}
	for range copies {
		late := time.Duration(0)
		if w.chance(w.Faults.LateHints) {
			late = w.within(latestHint)
		}
		w.Usage.Messages++
		w.enqueue(message{hint: hint}, delay+late)
	}
}

func (w *World) enqueue(m message, delay time.Duration) {
	w.Clock.After(delay, func() {
		w.queue.ready = append(w.queue.ready, m)
		w.poll()
	})
}

func (w *World) poll() {
	q := &w.queue
	for len(q.ready) > 0 && q.running < concurrency && !w.Faults.down(Lambda) && !w.Faults.down(SQS) {
		batch := slices.Clone(q.ready[:min(len(q.ready), batchSize)])
		q.ready = q.ready[len(batch):]
		q.running++
		w.Clock.Go(func() {
			w.invoke(batch)
			q.running--
			w.poll()
		})
	}
}

// invoke picks any warm process, so that their caches and pacers differ as on Lambda.
func (w *World) invoke(batch []message) {
	q, began := &w.queue, w.Clock.Now()
	if len(q.warm) == 0 {
		q.warm = append(q.warm, w.newProcess())
	}
	i := w.random.IntN(len(q.warm))
	p := q.warm[i]
	q.warm = slices.Delete(q.warm, i, i+1)

	hints := make([]fleet.Hint, len(batch))
	for i := range batch {
		hints[i] = batch[i].hint
	}
	returned := false
	w.Clock.After(functionTimeout, func() {
		if !returned {
			p.crash()
		}
	})
	retry := p.Handle(p.life, hints)
	returned = true
	w.Usage.Invocations++
	w.Usage.Running += w.Clock.Now().Sub(began)
	for i, m := range batch {
		if m.receives++; m.receives < maxReceives && (p.dead || slices.Contains(retry, i)) {
			w.enqueue(m, visibility-w.Clock.Now().Sub(began))
		}
	}
	if !p.dead {
		q.warm = append(q.warm, p)
	}
}
