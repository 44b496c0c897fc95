// Package clock gives the simulation's models their time: virtual for long runs, real for the demo.
package clock

import (
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
)

// Timers is the clock that a model is given.
type Timers interface {
	Now() time.Time
	// After calls f once d has passed, never before After returns. f must not block: on the real clock
	// it has a goroutine of its own, and on the virtual one it may not sleep.
	After(d time.Duration, f func())
}

// Real is wall-clock time.
type Real struct{ fleet.SystemClock }

// After calls f on its own goroutine.
func (Real) After(d time.Duration, f func()) { time.AfterFunc(d, f) }
