package fleet

import (
	"context"
	"errors"
	"sync"
	"time"
)

// Cached remembers what load gives for a while. Of errors it remembers only ErrNotConnected, and for
// a minute at most, so that an idle deployment makes few calls and still notices `dayfly connect` soon.
func Cached[T any](clock Clock, life time.Duration, load func(context.Context) (T, error)) func(context.Context) (T, error) {
	var mu sync.Mutex
	var value T
	var err error
	var until time.Time
	return func(ctx context.Context) (T, error) {
		mu.Lock()
		defer mu.Unlock()
		if now := clock.Now(); !now.Before(until) {
			switch value, err = load(ctx); {
			case err == nil:
				until = now.Add(life)
			case errors.Is(err, ErrNotConnected):
				until = now.Add(min(life, time.Minute))
			}
		}
		return value, err
	}
}
