package tfe

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
)

// MaxAnswer is the size limit of an answer's body, in bytes. A full page of a list takes well under 1 MiB.
const MaxAnswer = 8 << 20

const (
	apiPrefix = "/api/v2/"
	pingPath  = apiPrefix + "ping"
)

// NewTransport keeps enough connections open for the dispatcher's concurrent calls. A nil config trusts the
// system's roots.
func NewTransport(config *tls.Config) *http.Transport {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig, transport.MaxIdleConnsPerHost = config, 20
	return transport
}

// guard carries every request to TFE. It limits the time and the answer's size, and makes an error of any status
// from 300 up. That keeps from go-tfe what it handles badly: given a 429 it would retry for minutes, or end the
// process over a garbled header. It would also follow a redirect, taking the token to another port or subdomain,
// and turning a DELETE into a GET that seems to succeed.
type guard struct {
	next    http.RoundTripper
	timeout time.Duration
}

func newGuard(next http.RoundTripper, timeout time.Duration) guard {
	return guard{next, cmp.Or(timeout, fleet.DefaultCallTimeout)}
}

func (g guard) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(request.Context(), g.timeout)
	defer cancel()
	response, body, err := g.exchange(request.WithContext(ctx))
	switch {
	case err != nil && ctx.Err() != nil && request.Context().Err() == nil:
		return nil, &NoAnswerError{Cause: context.DeadlineExceeded, Timeout: g.timeout}
	case err != nil:
		return nil, &NoAnswerError{Cause: err}
	case response.StatusCode >= http.StatusMultipleChoices:
		return nil, &StatusError{Status: response.StatusCode, Detail: errorDetail(body)}
	case len(body) > MaxAnswer:
		return nil, fmt.Errorf("TFE's answer is over the limit of %d MiB", MaxAnswer>>20)
	case readsAPI(request) && !hasData(body):
		return nil, errNoDocument
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

func (g guard) exchange(request *http.Request) (*http.Response, []byte, error) {
	response, err := g.next.RoundTrip(request)
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, MaxAnswer+1))
	return response, body, err
}

// fetch reads a URL that needs no token.
func (c *Client) fetch(ctx context.Context, url string) (http.Header, []byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, nil, fleet.WithoutURL(err)
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return response.Header, body, err
}

func readsAPI(request *http.Request) bool {
	path := request.URL.Path
	return request.Method == http.MethodGet && strings.HasPrefix(path, apiPrefix) && path != pingPath
}

// hasData is false for an answer such as {}, which go-tfe would take for an empty list.
func hasData(body []byte) bool {
	var document struct{ Data *json.RawMessage }
	return json.Unmarshal(body, &document) == nil && document.Data != nil
}

// skipPing answers go-tfe's opening ping. That only sets up go-tfe's own rate limiter, and would make an outage
// an error of construction.
type skipPing struct{ next http.RoundTripper }

func (s skipPing) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Path != pingPath {
		return s.next.RoundTrip(request)
	}
	return noContent(request), nil
}

func noContent(request *http.Request) *http.Response {
	return &http.Response{StatusCode: http.StatusNoContent, Body: http.NoBody, Request: request}
}

// Trusting gives a config that trusts a private CA's certificates, in PEM, besides the system's roots.
func Trusting(certificates string) (*tls.Config, error) {
	roots, err := x509.SystemCertPool()
	if err == nil && !roots.AppendCertsFromPEM([]byte(fleet.Clean(certificates))) {
		err = errors.New("the CA holds no PEM certificate: give the text that begins with -----BEGIN CERTIFICATE-----")
	}
	return &tls.Config{RootCAs: roots}, err
}
