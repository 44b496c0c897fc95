package doctor_test

import (
	"cmp"
	"context"
	"encoding/json"
	"iter"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"github.com/dayfly/dayfly/internal/config"
	"github.com/dayfly/dayfly/internal/deployment"
	"github.com/dayfly/dayfly/internal/dispatch"
	"github.com/dayfly/dayfly/internal/explain"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
	"github.com/dayfly/dayfly/internal/sim/world"
	"github.com/dayfly/dayfly/internal/tfe"
	"github.com/dayfly/dayfly/internal/ticket"
)

// ward is a simulated deployment, whose time passes while a command sleeps or calls TFE. Its runners log no hosts,
// so it answers for them from the URLs that the dispatcher put in their tickets.
type ward struct {
	*world.World
	fleet.SystemClock
	deployment.Platform

	api     http.Handler
	local   bool
	tried   []string
	blocked string
	// meanwhile, if set, is called each time that a command sleeps.
	meanwhile func()
	// intercept, if set, may answer a request to TFE, and reports whether it has.
	intercept func(http.ResponseWriter, *http.Request) bool
	// amend, if set, changes each launch as commands read it.
	amend func(*ledger.Launch)
}

func newWard(t *testing.T, options world.Options) *ward {
	t.Helper()
	w := &ward{}
	options.Alter = func(d *dispatch.Dispatcher) { d.Tickets = ticketSpy{d.Tickets, w} }
	var err error
	if w.World, err = world.New(options); err == nil {
		err = w.Advance(2 * time.Minute)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(w.Close)
	w.api = w.TFE.Handler()
	return w
}

func (w *ward) open() *deployment.Deployment {
	return &deployment.Deployment{
		Site:    explain.Site{Settings: w.Settings, Local: w.local},
		Records: records{w.Store, w}, TaskLogs: w, Platform: w, Clock: w,
	}
}

func (w *ward) Now() time.Time { return w.Clock.Now() }

func (w *ward) Sleep(ctx context.Context, d time.Duration) error {
	if w.meanwhile != nil {
		w.meanwhile()
	}
	return cmp.Or(ctx.Err(), w.Advance(d))
}

func (w *ward) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := cmp.Or(request.Context().Err(), w.Advance(world.CallLatency)); err != nil {
		return nil, err
	}
	answer := httptest.NewRecorder()
	if w.intercept == nil || !w.intercept(answer, request) {
		w.api.ServeHTTP(answer, request)
	}
	return answer.Result(), nil
}

func (w *ward) API(context.Context) (*tfe.Admin, error) {
	settings := fleet.Settings{Address: world.Address, Organization: world.Organization}
	return tfe.NewAdmin(settings, world.APIToken, w, rate.Inf)
}

func (*ward) Nudge(context.Context)     {}
func (*ward) StopCommand(string) string { return "" }

type ticketSpy struct {
	dispatch.Tickets
	ward *ward
}

func (s ticketSpy) Settle(ctx context.Context, launch fleet.LaunchID, issued ticket.Ticket) (ticket.Order, error) {
	if issued.Order == ticket.Go && issued.Accept[0] == fleet.JobNone {
		s.ward.tried = issued.TryURLs
	}
	return s.Tickets.Settle(ctx, launch, issued)
}

func (w *ward) Read(context.Context, string, string) (lines []string, next string, err error) {
	for _, url := range w.tried {
		line := ticket.RunnerLine{Message: ticket.LogTriedURL, URL: url}
		if url == w.blocked {
			line.Error = "i/o timeout"
		}
		encoded, err := json.Marshal(line)
		if err != nil {
			return nil, "", err
		}
		lines = append(lines, "not JSON", string(encoded))
	}
	return lines, "end", nil
}

type records struct {
	*world.Store
	ward *ward
}

func (r records) amended(launches []ledger.Launch) []ledger.Launch {
	launches = slices.Clone(launches)
	for i := range launches {
		if r.ward.amend != nil {
			r.ward.amend(&launches[i])
		}
	}
	return launches
}

func (r records) Load(ctx context.Context) (ledger.State, error) {
	state, err := r.Store.Load(ctx)
	state.Launches = r.amended(state.Launches)
	return state, err
}

func (r records) OfRun(_ context.Context, run string) ([]ledger.Launch, error) {
	return r.History(func(l ledger.Launch) bool { return l.Job.Run == run }), nil
}

func (r records) EndedOn(_ context.Context, day time.Time, _ int) iter.Seq2[ledger.Launch, error] {
	return r.each(func(l ledger.Launch) bool { return l.EndedAt.Truncate(24 * time.Hour).Equal(day) })
}

func (r records) Marked(_ context.Context, mark ledger.Mark, _ int) iter.Seq2[ledger.Launch, error] {
	return r.each(func(l ledger.Launch) bool { return slices.Contains(l.Marks(), mark) })
}

func (r records) each(match func(ledger.Launch) bool) iter.Seq2[ledger.Launch, error] {
	launches := r.amended(r.History(match))
	slices.SortFunc(launches, ledger.NewestFirst)
	return func(yield func(ledger.Launch, error) bool) {
		for _, launch := range launches {
			if !yield(launch, nil) {
				return
			}
		}
	}
}

func withPools(pools string) world.Options {
	return world.Options{Variables: config.Variables{Pools: pools}}
}
