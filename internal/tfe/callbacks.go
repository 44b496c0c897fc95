package tfe

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
)

// MaxCallbackMessage is the most characters of a run task's message that are sent. TFE documents no limit.
const MaxCallbackMessage = 500

// plainMessage is for a callback that has no message of its own.
const plainMessage = "Dayfly has been told of this run"

// Callbacks answers run tasks on one server.
type Callbacks struct {
	Address   string
	Transport http.RoundTripper
	Timeout   time.Duration // of one request; 0 is fleet.DefaultCallTimeout
}

// Pass answers "passed". If TFE refuses the body, it asks once more with a plain message: no wording is worth
// holding the run for ten minutes.
func (c Callbacks) Pass(ctx context.Context, callback fleet.Callback) error {
	target, err := CallbackTarget(c.Address, callback.URL)
	if err != nil {
		return err
	}
	message := CallbackMessage(callback)
	err = c.patch(ctx, target, callback.Token, message)
	if StatusOf(err) == http.StatusUnprocessableEntity && message != plainMessage {
		err = c.patch(ctx, target, callback.Token, plainMessage)
	}
	if status := StatusOf(err); status != 0 {
		return CallbackError(status)
	}
	return err
}

type taskResult struct {
	Data struct {
		Type       string `json:"type"`
		Attributes struct {
			Status  string `json:"status"`
			Message string `json:"message"`
		} `json:"attributes"`
	} `json:"data"`
}

func (c Callbacks) patch(ctx context.Context, target *url.URL, token fleet.Secret, message string) error {
	var result taskResult
	result.Data.Type = "task-results"
	result.Data.Attributes.Status, result.Data.Attributes.Message = "passed", message
	body, err := json.Marshal(result)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPatch, target.String(), bytes.NewReader(body))
	if err != nil {
		return errMalformedCallback
	}
	request.Header.Set("Authorization", "Bearer "+string(token))
	request.Header.Set("Content-Type", "application/vnd.api+json")
	response, err := newGuard(c.Transport, c.Timeout).RoundTrip(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

// CallbackMessage is what the run's page will show for a callback.
func CallbackMessage(callback fleet.Callback) string {
	message := cmp.Or(callback.Message, plainMessage)
	if len(message) <= MaxCallbackMessage {
		return message
	}
	return fmt.Sprintf("%.*s", MaxCallbackMessage, message)
}

// CallbackError says what the status of a callback's answer means. A conflict is a result that is already in.
func CallbackError(status int) error {
	mayPass := status == http.StatusTooManyRequests || status == http.StatusRequestTimeout
	switch {
	case status < http.StatusMultipleChoices || status == http.StatusConflict:
		return nil
	case status >= http.StatusInternalServerError || mayPass:
		return &StatusError{Status: status}
	case status == http.StatusForbidden:
		return fmt.Errorf("%w: TFE answered the callback with 403, as an IP allowlist would", fleet.ErrRejected)
	default:
		return fmt.Errorf("%w: TFE answered the callback with %d", fleet.ErrRejected, status)
	}
}

var errMalformedCallback = fmt.Errorf("%w: the callback's URL is malformed", fleet.ErrRejected)

// CallbackTarget is where a callback is sent: its path and query, on the server at address. A server can name
// itself by another host name, and the run task's token must go to no host but the one that Dayfly was given.
func CallbackTarget(address, callbackURL string) (*url.URL, error) {
	server, serverErr := url.Parse(address)
	given, givenErr := url.Parse(callbackURL)
	if serverErr != nil || givenErr != nil || !strings.HasPrefix(given.Path, "/") {
		return nil, errMalformedCallback
	}
	return &url.URL{
		Scheme:   server.Scheme,
		Host:     server.Host,
		Path:     given.Path,
		RawPath:  given.RawPath,
		RawQuery: given.RawQuery,
	}, nil
}
