package tfe

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
)

// ErrForbidden is a 403: the token lacks a right, or the caller's address is not on an IP allowlist.
var ErrForbidden = errors.New("forbidden")

var errNoDocument = errors.New("the answer is no TFE API document: check TFE_ADDRESS, and any proxy in front of it")

// StatusError is an answer of 300 or above.
type StatusError struct {
	Status int
	Detail string
}

func (e *StatusError) Error() string {
	switch {
	case e.Status == http.StatusUnauthorized:
		return "TFE refused the token (401): it has expired or been revoked"
	case e.Status == http.StatusForbidden:
		return "TFE refused the request (403): the token lacks a right, " +
			"or an IP allowlist or firewall does not admit the caller's address"
	case e.Status == http.StatusNotFound:
		return "TFE answered 404: the thing does not exist, or the API token lacks the permission"
	case e.Status < http.StatusBadRequest:
		return fmt.Sprintf("TFE answered with a redirect (%d): set TFE_ADDRESS to the server's own host name", e.Status)
	default:
		return strings.TrimSpace(fmt.Sprintf("TFE answered %d %s", e.Status, e.Detail))
	}
}

// Unwrap gives the error that the status stands for.
func (e *StatusError) Unwrap() error {
	switch e.Status {
	case http.StatusUnauthorized:
		return fleet.ErrUnauthorized
	case http.StatusForbidden:
		return ErrForbidden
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

// StatusOf gives the HTTP status behind an error, or 0 if the server gave none.
func StatusOf(err error) int {
	if refusal, ok := errors.AsType[*StatusError](err); ok {
		return refusal.Status
	}
	return 0
}

// UnlessNotFound drops the error of a 404, for a thing that not every server has.
func UnlessNotFound(err error) error {
	if errors.Is(err, fleet.ErrNotFound) {
		return nil
	}
	return err
}

// NoAnswerError is a request that got no whole answer. Only this error points at the network.
type NoAnswerError struct {
	Cause   error
	Timeout time.Duration // set if the call ran out of its own time
}

func (e *NoAnswerError) Error() string {
	if e.Timeout > 0 {
		return fmt.Sprintf("TFE did not answer within %s, the limit for one call", e.Timeout)
	}
	return "no answer from TFE: " + e.Cause.Error()
}

func (e *NoAnswerError) Unwrap() error { return e.Cause }

// errorDetail is the server's own account of a refusal, as one short line.
func errorDetail(body []byte) string {
	var document struct {
		Errors []struct{ Title, Detail string }
	}
	if json.Unmarshal(body, &document) != nil || len(document.Errors) == 0 {
		return ""
	}
	first := document.Errors[0]
	return fleet.Plain(fmt.Sprintf("%.200s", strings.TrimSpace(first.Title+" "+first.Detail)))
}
