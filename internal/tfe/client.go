// Package tfe talks to HCP Terraform and Terraform Enterprise, through go-tfe.
package tfe

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	gotfe "github.com/hashicorp/go-tfe"

	"github.com/dayfly/dayfly/internal/fleet"
)

const callTimeout = 10 * time.Second

// Client is one organization's API. Each method makes one request and never retries.
type Client struct {
	api          *gotfe.Client
	organization string
}

// New makes a client without contacting the server.
func New(address, organization string, token fleet.Secret, transport http.RoundTripper) (*Client, error) {
	// go-tfe would fill a blank from the environment, or reach for HCP Terraform.
	if address == "" || token == "" {
		return nil, errors.New("the server's address and an API token are both needed")
	}
	api, err := gotfe.NewClient(&gotfe.Config{
		Address:    address,
		Token:      string(token),
		HTTPClient: &http.Client{Timeout: callTimeout, Transport: guard{transport}},
	})
	return &Client{api: api, organization: organization}, err
}

// NewTransport keeps enough connections open for a look's concurrent calls. A nil config trusts the system's roots.
func NewTransport(config *tls.Config) *http.Transport {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig, transport.MaxIdleConnsPerHost = config, 20
	return transport
}

// guard keeps from go-tfe what it handles badly. Given a 429 it would retry for minutes, or end the
// process over a garbled header; and its opening ping, which only sets up its own rate limiter, would
// make an outage an error of construction. It would also follow a redirect, taking the token to another
// port or subdomain, and turning a DELETE into a GET that seems to succeed.
type guard struct{ next http.RoundTripper }

func (g guard) RoundTrip(request *http.Request) (*http.Response, error) {
	if strings.HasSuffix(request.URL.Path, "/api/v2/ping") {
		return &http.Response{StatusCode: http.StatusNoContent, Header: http.Header{}, Body: http.NoBody, Request: request}, nil
	}
	response, err := g.next.RoundTrip(request)
	if err != nil || response.StatusCode < http.StatusMultipleChoices {
		return response, err
	}
	defer response.Body.Close()
	return nil, &StatusError{Status: response.StatusCode, Detail: errorDetail(response.Body)}
}

func errorDetail(body io.Reader) string {
	var document struct {
		Errors []struct{ Title, Detail string }
	}
	if json.NewDecoder(io.LimitReader(body, 1<<16)).Decode(&document) != nil || len(document.Errors) == 0 {
		return ""
	}
	return strings.TrimSpace(document.Errors[0].Title + " " + document.Errors[0].Detail)
}

// StatusError is an answer of 300 or above.
type StatusError struct {
	Status int
	Detail string
}

func (e *StatusError) Error() string {
	switch e.Status {
	case http.StatusUnauthorized:
		return "TFE refused the token (401): it has expired or been revoked"
	case http.StatusNotFound:
		return "TFE answered 404: the thing does not exist, or the API token lacks the permission"
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		return fmt.Sprintf("TFE answered with a redirect (%d): set TFE_ADDRESS to the server's own host name", e.Status)
	default:
		return strings.TrimSpace(fmt.Sprintf("TFE answered %d %s", e.Status, e.Detail))
	}
}

// Unwrap gives the fleet error that the status stands for.
func (e *StatusError) Unwrap() error {
	switch e.Status {
	case http.StatusUnauthorized:
		return fleet.ErrUnauthorized
	case http.StatusNotFound:
		return fleet.ErrNotFound
	case http.StatusTooManyRequests:
		return fleet.ErrThrottled
	case http.StatusPreconditionFailed:
		return fleet.ErrAgentLive
	default:
		return nil
	}
}

// brief drops the request's long URL from an error that has a status to show.
func brief(err error) error {
	if status, ok := errors.AsType[*StatusError](err); ok {
		return status
	}
	return err
}

func pageOptions(page int) gotfe.ListOptions {
	return gotfe.ListOptions{PageNumber: page, PageSize: fleet.PageSize}
}

func toPage[From, To any](items []*From, pagination *gotfe.Pagination, convert func(*From) To) fleet.Page[To] {
	page := fleet.Page[To]{Items: make([]To, len(items))}
	for i, item := range items {
		page.Items[i] = convert(item)
	}
	if pagination != nil {
		page.Next = pagination.NextPage
	}
	return page
}
