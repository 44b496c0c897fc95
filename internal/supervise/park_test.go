package supervise

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/sim/clock"
)

func TestParking(t *testing.T) {
	const unreadable fleet.Order = "unreadable"
	for name, c := range map[string]struct {
		ticket func(age time.Duration) fleet.Order
		want   fleet.Order
		after  time.Duration
	}{
		"go before boot":       {func(time.Duration) fleet.Order { return fleet.OrderGo }, fleet.OrderGo, 0},
		"dismissed":            {until(time.Minute, fleet.OrderWait, fleet.OrderLeave), fleet.OrderLeave, time.Minute},
		"control plane gone":   {func(time.Duration) fleet.Order { return fleet.OrderWait }, fleet.OrderLeave, fleet.MaxPark},
		"a short store outage": {until(time.Minute, unreadable, fleet.OrderGo), fleet.OrderGo, time.Minute},
		"the URL dies early":   {until(time.Minute+time.Millisecond, fleet.OrderWait, unreadable), "", time.Minute + fleet.TicketPatience},
	} {
		t.Run(name, func(t *testing.T) {
			start := time.Unix(0, 0)
			virtual := clock.NewVirtual(start)
			var got fleet.Ticket
			var err error
			after := time.Duration(-1)
			virtual.Go(func() {
				got, err = park(t.Context(), virtual, func(context.Context) (fleet.Ticket, error) {
					if order := c.ticket(virtual.Now().Sub(start)); order != unreadable {
						return fleet.Ticket{Order: order}, nil
					}
					return fleet.Ticket{}, errors.New("403")
				})
				after = virtual.Now().Sub(start)
			})
			virtual.Advance(time.Hour)
			if got.Order != c.want || after != c.after || (err != nil) != (c.want == "") {
				t.Errorf("got %q, %v after %v; want %q after %v", got.Order, err, after, c.want, c.after)
			}
		})
	}
}

func until(limit time.Duration, before, after fleet.Order) func(time.Duration) fleet.Order {
	return func(age time.Duration) fleet.Order {
		if age < limit {
			return before
		}
		return after
	}
}

func TestTicketErrorsHideTheURL(t *testing.T) {
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { http.Error(w, r.URL.String(), http.StatusForbidden) }))
	defer echo.Close()
	for _, base := range []string{echo.URL, "http://127.0.0.1:1", "http://bad host", "gopher://x"} {
		_, err := ticketReader(base + "/t?X-Amz-Signature=secret")(t.Context())
		if err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v", base, err)
		}
	}
}
