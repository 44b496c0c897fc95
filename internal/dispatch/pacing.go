package dispatch

import (
	"context"
	"errors"
	"sync"

	"golang.org/x/time/rate"

	"github.com/dayfly/dayfly/internal/fleet"
)

// TFE allows 30 calls a second; ours leave room for a burst from the next holder. Fargate allows a
// burst of 20 RunTask calls, and 20 a second after it.
const (
	tfeRate, tfeBurst         = 20, 4
	runTaskRate, runTaskBurst = 19, 15
)

var errLeaseOver = errors.New("the look outlasted its lease")

type pacers struct {
	once         sync.Once
	tfe, runTask *rate.Limiter
}

func (p *pacers) get() *pacers {
	p.once.Do(func() {
		p.tfe, p.runTask = rate.NewLimiter(tfeRate, tfeBurst), rate.NewLimiter(runTaskRate, runTaskBurst)
	})
	return p
}

// pace waits for a turn. Only the lease's holder gets one, which makes this process's pace the deployment's.
func (s *shift) pace(ctx context.Context, limiter *rate.Limiter) error {
	now := s.Clock.Now()
	if err := s.Clock.Sleep(ctx, limiter.ReserveN(now, 1).DelayFrom(now)); err != nil {
		return err
	}
	if s.Clock.Now().After(s.state.Lease.Until) {
		return errLeaseOver
	}
	return nil
}

// paceTFE comes before every call to TFE's API.
func (s *shift) paceTFE(ctx context.Context) error { return s.pace(ctx, s.pacers.get().tfe) }

// allPages reads a whole list. With an error it returns the pages before the one that failed.
func allPages[T any](ctx context.Context, pace func(context.Context) error, read func(page int) (fleet.Page[T], error)) ([]T, error) {
	var items []T
	for number := 1; ; {
		if err := pace(ctx); err != nil {
			return items, err
		}
		page, err := read(number)
		if err != nil {
			return items, err
		}
		items = append(items, page.Items...)
		if page.Next <= number {
			return items, nil
		}
		number = page.Next
	}
}
