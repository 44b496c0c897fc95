package tfe_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/tfe"
)

var redirects = []int{http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect}

// bystander is the URL of a server that must get no request.
func bystander(t *testing.T) string {
	return answering(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the other host got %s %s", r.Method, r.URL) }).URL
}

func pass(t *testing.T, address, url string) error {
	return tfe.Callbacks{Address: address, Transport: tfe.NewTransport(nil)}.Pass(t.Context(), fleet.Callback{URL: url, Token: "s3cret"})
}

func TestScenario16ACallbackOnAnotherHostGetsNoToken(t *testing.T) {
	ours, other := bystander(t), strings.TrimPrefix(bystander(t), "http://")
	for _, url := range []string{"http://" + other + "/callback?url_code=s3cret", ours + "@" + other + "/callback", "http://" + other + "/#" + ours, "//" + other} {
		if err := pass(t, ours, url); !errors.Is(err, fleet.ErrRejected) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: got error %v", url, err)
		}
	}
}

func TestScenario16ARedirectedCallbackIsNotFollowed(t *testing.T) {
	other := bystander(t)
	for _, status := range redirects {
		ours := answering(t, http.RedirectHandler(other, status).ServeHTTP).URL
		wantError(t, pass(t, ours, ours+"/callback"), fleet.ErrRejected)
	}
}

func TestCallbackURLsAreComparedByOrigin(t *testing.T) {
	for url, want := range map[string]error{
		"https://tfe.example/cb": nil, "HTTPS://TFE.example:443/cb": nil,
		"http://tfe.example/cb": fleet.ErrRejected, "http://tfe.example:443/cb": fleet.ErrRejected, "https://tfe.example:8443/cb": fleet.ErrRejected,
		"https://a.tfe.example/cb": fleet.ErrRejected, "https://tfe.example.example/cb": fleet.ErrRejected, "/cb": fleet.ErrRejected, "%": fleet.ErrRejected,
	} {
		if err := tfe.CheckCallbackURL("https://tfe.example", url); !errors.Is(err, want) {
			t.Errorf("%s: got error %v, want %v", url, err, want)
		}
	}
}

func TestCallbackUsesItsWholeURLAndIsRetriedOnlyIfThatCanHelp(t *testing.T) {
	for status, want := range map[int]string{200: "done", 409: "done", 401: "rejected", 422: "rejected", 408: "retry", 429: "retry", 502: "retry"} {
		ours := answering(t, func(w http.ResponseWriter, r *http.Request) {
			same(t, r.Method+" "+r.RequestURI+" "+r.Header.Get("Authorization"), "PATCH /callback?url_code=a%2Fb Bearer s3cret")
			w.WriteHeader(status)
		}).URL
		got := "retry"
		switch err := pass(t, ours, ours+"/callback?url_code=a%2Fb"); {
		case err == nil:
			got = "done"
		case errors.Is(err, fleet.ErrRejected):
			got = "rejected"
		}
		if got != want {
			t.Errorf("%d: got %s, want %s", status, got, want)
		}
	}
}
