package world

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
)

// Service is something that can be down.
type Service string

// The services.
const (
	TFE      Service = "tfe"
	ECS      Service = "ecs"
	S3       Service = "s3"
	DynamoDB Service = "dynamodb"
	SQS      Service = "sqs"
	Secrets  Service = "secretsmanager"
	Lambda   Service = "lambda"
)

// Call is a kind of request that the dispatcher makes.
type Call struct {
	Service Service
	Name    string
}

// Faults are probabilities. The zero value is a world in which nothing goes wrong.
type Faults struct {
	// For each hint. Lateness reorders them.
	LostHints, RepeatedHints, LateHints float64
	// For each call. A failure is a throttle, a 5xx or a timeout. A stall outlasts the lease.
	Crashes, Stalls, Failures, LostAnswers, StaleReads float64
	// For each task.
	BadImages, FailedStarts, NeverRegister, OutOfMemory, DeadTicketURLs float64
	// For each cancelled job.
	HungAgents float64

	Down []Service
}

func (f *Faults) down(service Service) bool { return slices.Contains(f.Down, service) }

func (f *Faults) any() bool {
	return len(f.Down) > 0 || f.LostHints+f.RepeatedHints+f.LateHints+f.Crashes+f.Stalls+f.Failures+f.LostAnswers+f.StaleReads+
		f.BadImages+f.FailedStarts+f.NeverRegister+f.OutOfMemory+f.DeadTicketURLs > 0
}

const (
	callTimeout  = 10 * time.Second
	longestStall = 45 * time.Second
	stalestRead  = 30 * time.Second
)

var (
	errCrashed = errors.New("the process is dead")
	errTimeout = errors.New("timed out")
	errServer  = errors.New("503 service unavailable")
)

// call makes one request for a dispatcher process. Once that has crashed, nothing it does has any effect.
func call[T any](p *process, service Service, name string, do func() (T, error)) (T, error) {
	var none T
	w, faults := p.world, &p.world.Faults
	if w.chance(faults.Crashes) {
		p.crash()
	}
	if w.chance(faults.Stalls) {
		p.wait(w.within(longestStall))
	}
	if !p.wait(CallLatency / 2) {
		return none, errCrashed
	}
	w.Usage.Calls[Call{service, name}]++
	if faults.down(service) || w.chance(faults.Failures) {
		err := []error{fleet.ErrThrottled, errServer, errTimeout}[w.random.IntN(3)]
		if errors.Is(err, errTimeout) {
			p.wait(callTimeout)
		}
		return none, fmt.Errorf("%s: %w", service, err)
	}
	result, err := do()
	if w.chance(faults.LostAnswers) {
		p.wait(w.within(callTimeout))
		return none, fmt.Errorf("%s: %w", service, errTimeout)
	}
	if !p.wait(CallLatency / 2) {
		return none, errCrashed
	}
	return result, err
}

func (p *process) do(service Service, name string, do func() error) error {
	_, err := call(p, service, name, func() (struct{}, error) { return struct{}{}, do() })
	return err
}

// wait reports whether the process is still alive afterwards.
func (p *process) wait(d time.Duration) bool {
	return !p.dead && p.world.Clock.Sleep(context.Background(), d) == nil && !p.dead
}

// replica answers some reads with what the same read gave a little earlier.
type replica[K comparable, T any] struct {
	answers map[K]T
	since   time.Time
}

func (r *replica[K, T]) read(w *World, key K, fresh func() (T, error)) (T, error) {
	if w.Faults.StaleReads == 0 {
		return fresh()
	}
	if now := w.Clock.Now(); now.Sub(r.since) > stalestRead {
		r.answers, r.since = map[K]T{}, now
	}
	if earlier, known := r.answers[key]; known && w.chance(w.Faults.StaleReads) {
		return earlier, nil
	}
	answer, err := fresh()
	if err == nil {
		r.answers[key] = answer
	}
	return answer, err
}

func (w *World) startFailure() string {
	switch {
	case w.chance(w.Faults.BadImages):
		return "CannotPullContainerError: pull image manifest has been retried 5 time(s): failed to resolve ref"
	case w.chance(w.Faults.FailedStarts):
		return []string{
			"Timeout waiting for network interface provisioning to complete.",
			"ResourceInitializationError: failed to download env files: i/o timeout",
		}[w.random.IntN(2)]
	default:
		return ""
	}
}
