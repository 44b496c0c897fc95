package tfe

import (
	"context"
	"net/http"

	"golang.org/x/time/rate"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/retry"
)

// TFE allows a user 30 calls a second, and the dispatcher's user may spend 20 of them.
const (
	OwnRate    rate.Limit = 20
	SharedRate rate.Limit = 10
)

// Admin is an organization's API for commands. Its Client paces itself and retries, and its own methods read lists
// to their end. It is safe for concurrent use.
type Admin struct{ *Client }

// NewAdmin makes an Admin without contacting the server.
func NewAdmin(settings fleet.Settings, token fleet.Secret, through http.RoundTripper, pace rate.Limit) (*Admin, error) {
	paced := patient{newGuard(through, settings.CallTimeout), rate.NewLimiter(pace, 1)}
	client, err := newClient(settings, token, paced)
	if err != nil {
		return nil, err
	}
	return &Admin{client}, nil
}

// writeKind is the key of a context's mark, which says when its POST or PATCH is repeated. One with no mark is
// repeated only after a 429, as any other failure may have taken effect.
type writeKind int

const (
	// repeatable is a write that does no harm twice.
	repeatable writeKind = iota
	// tested is a write that makes TFE test a webhook. If the test fails, TFE answers 400 and saves nothing.
	tested
)

func (k writeKind) mark(ctx context.Context) context.Context { return context.WithValue(ctx, k, true) }

func (k writeKind) marks(request *http.Request) bool { return request.Context().Value(k) != nil }

// patient carries an Admin's requests within its rate, and repeats those that failed for a cause that may pass.
type patient struct {
	next    guard
	limiter *rate.Limiter
}

func (p patient) RoundTrip(request *http.Request) (response *http.Response, err error) {
	ctx, mayHaveWorked := request.Context(), false
	safe := request.Method != http.MethodPost && request.Method != http.MethodPatch || repeatable.marks(request)
	err = retry.Call(ctx, func() error {
		if err := p.limiter.Wait(ctx); err != nil {
			return err
		}
		response, err = p.send(request) //nolint:bodyclose // it is the caller's
		switch status := StatusOf(err); {
		case status == http.StatusTooManyRequests:
			return retry.Busy.Mark(err)
		case status == http.StatusBadRequest && tested.marks(request):
			return retry.TestByTFE.Mark(err)
		case safe && (status == 0 || status >= http.StatusInternalServerError):
			mayHaveWorked = true
			return retry.Fault.Mark(err)
		case status == http.StatusNotFound && request.Method == http.MethodDelete && mayHaveWorked:
			response = noContent(request) //nolint:bodyclose // the first try's answer may be all that was lost
			return nil
		default:
			return err
		}
	})
	return response, err
}

// send gives each try a body of its own.
func (p patient) send(request *http.Request) (_ *http.Response, err error) {
	if request.Body != nil {
		request = request.Clone(request.Context())
		if request.Body, err = request.GetBody(); err != nil {
			return nil, err
		}
	}
	return p.next.RoundTrip(request)
}

// readAll reads a whole list.
func readAll[From, To any](
	ctx context.Context, a *Admin, path string, filters map[string]string, convert func(*From) To,
) ([]To, error) {
	return fleet.AllPages(func(number int) (fleet.Page[To], error) {
		return getPage(ctx, a.Client, path, filters, number, convert)
	})
}
