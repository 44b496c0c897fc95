package tfe_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/tfe"
)

func replying(t *testing.T, status int, body string) *tfe.Client {
	return newClient(t, answering(t, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}))
}

func TestRedirectsAreReportedAndNotFollowed(t *testing.T) {
	other := bystander(t)
	for _, status := range redirects {
		server := answering(t, http.RedirectHandler(other, status).ServeHTTP)
		client := newClient(t, server)
		admin := must(tfe.NewAdmin(acmeAt(server.URL), apiToken, tfe.NewTransport(nil), tfe.OwnRate))
		pingErr := errorOf(admin.Server(t.Context()))
		for _, err := range []error{client.DeleteToken(t.Context(), "at-1"), pingErr} {
			if err == nil || !strings.Contains(err.Error(), "TFE_ADDRESS") {
				t.Errorf("%d: got error %v", status, err)
			}
		}
	}
}

func TestAFailedMintIsNotRepeated(t *testing.T) {
	for _, status := range []int{http.StatusTooManyRequests, http.StatusInternalServerError} {
		var requests atomic.Int32
		client := newClient(t, answering(t, func(w http.ResponseWriter, _ *http.Request) {
			requests.Add(1)
			w.WriteHeader(status)
		}))
		if _, err := client.MintToken(t.Context(), "apool-1", "launch"); err == nil || requests.Load() != 1 {
			t.Errorf("%d: got error %v after %d requests", status, err, requests.Load())
		}
	}
}

func TestAnAnswerThatIsNotTFEsIsNeverAnEmptyList(t *testing.T) {
	for _, body := range []string{
		"", "<html>Sign in</html>", `{"data":[{"id":"run-1","type":"ru`, "{}", "null", `{"data":null}`,
		`{"data":[],"included":[null]}`, `{"data":[null]}`, `{"data":[{}]}`, `{"data":{"id":"a","type":"a"}}`,
		`{"data":[],"meta":{"pagination":{"next-page":1}}}`,
	} {
		client, ctx := replying(t, http.StatusOK, body), t.Context()
		_, _, readErr := client.ReadRun(ctx, "run-1")
		for i, err := range []error{
			readErr,
			errorOf(client.ListRuns(ctx, fleet.RunQuery{Page: 1})),
			errorOf(client.ListCurrentRuns(ctx, 1)),
			errorOf(client.ListPools(ctx, 1)),
			errorOf(client.ListAgents(ctx, "apool-1", time.Time{}, 1)),
			errorOf(client.ListTokens(ctx, "apool-1", 1)),
			errorOf(client.MintToken(ctx, "apool-1", "launch")),
			errorOf(client.PolicyQueued(ctx, "run-1")),
			errorOf(client.Ceilings(ctx)),
		} {
			if err == nil || errors.Is(err, fleet.ErrNotFound) {
				t.Errorf("%q, call %d: got error %v", body, i, err)
			}
		}
	}
}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// endless is a body that never ends, and counts what is read of it.
type endless struct{ read int }

func (e *endless) Read(p []byte) (int, error) {
	e.read += len(p)
	return len(p), nil
}

func TestAHugeAnswerIsReadOnlyUpToTheLimit(t *testing.T) {
	body := &endless{}
	huge := transportFunc(func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(body)}, nil
	})
	_, err := must(tfe.New(acmeAt("http://127.0.0.1:1"), apiToken, huge)).ListPools(t.Context(), 1)
	same(t, fmt.Sprint(err), "TFE's answer is over the limit of 8 MiB")
	same(t, body.read, tfe.MaxAnswer+1)
}

func TestAnErrorGivesItsCauseAndNoURL(t *testing.T) {
	closed := httptest.NewServer(http.NotFoundHandler())
	closed.Close()
	silent := answering(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	hurried := fleet.Settings{Address: silent.URL, Organization: "acme", CallTimeout: time.Millisecond}
	impatient := must(tfe.New(hurried, apiToken, tfe.NewTransport(nil)))
	for want, client := range map[string]*tfe.Client{
		"connection refused":            newClient(t, closed),
		"TFE did not answer within 1ms": impatient,
		"or an IP allowlist":            replying(t, http.StatusForbidden, "<html>"),
		`TFE answered 500 Oops\x1b[2J`:  replying(t, 500, `{"errors":[{"title":"Oops\u001b[2J"}]}`),
	} {
		_, err := client.ListRuns(t.Context(), fleet.RunQuery{Scope: fleet.ScopeActive, Page: 1})
		if text := fmt.Sprint(err); !strings.Contains(text, want) || len(text) > 150 {
			t.Errorf("got %q, want a short error with %q", text, want)
		}
		_, blamesNetwork := errors.AsType[*tfe.NoAnswerError](err)
		same(t, blamesNetwork, tfe.StatusOf(err) == 0)
	}
}

func acmeAt(address string) fleet.Settings {
	return fleet.Settings{Address: address, Organization: "acme"}
}
