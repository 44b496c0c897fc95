package tfe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/dayfly/dayfly/internal/fleet"
)

const passedBody = `{"data":{"type":"task-results","attributes":{"status":"passed","message":"Dayfly has been told of this run"}}}`

// Callbacks answers run tasks on one server.
type Callbacks struct {
	Address   string
	Transport http.RoundTripper
}

// Pass answers "passed". It uses the transport directly, which follows no redirect.
func (c Callbacks) Pass(ctx context.Context, callback fleet.Callback) error {
	if err := CheckCallbackURL(c.Address, callback.URL); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPatch, callback.URL, strings.NewReader(passedBody))
	if err != nil {
		return fmt.Errorf("%w: the callback's URL is malformed", fleet.ErrRejected)
	}
	request.Header.Set("Authorization", "Bearer "+string(callback.Token))
	request.Header.Set("Content-Type", "application/vnd.api+json")
	response, err := c.Transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return CallbackError(response.StatusCode)
}

// CallbackError says what the status of a callback's answer means. A conflict is a result that is already in.
func CallbackError(status int) error {
	switch {
	case status < http.StatusMultipleChoices || status == http.StatusConflict:
		return nil
	case status >= http.StatusInternalServerError || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout:
		return &StatusError{Status: status}
	default:
		return fmt.Errorf("%w: TFE answered the callback with %d", fleet.ErrRejected, status)
	}
}

// CheckCallbackURL refuses a URL that is not on the server.
func CheckCallbackURL(address, callbackURL string) error {
	server, serverErr := url.Parse(address)
	target, targetErr := url.Parse(callbackURL)
	if errors.Join(serverErr, targetErr) != nil {
		return fmt.Errorf("%w: the callback's URL is malformed", fleet.ErrRejected)
	}
	if origin(target) != origin(server) {
		return fmt.Errorf("%w: the callback is on %q, and TFE_ADDRESS is %q", fleet.ErrRejected, target.Scheme+"://"+target.Host, address)
	}
	return nil
}

func origin(u *url.URL) string {
	standardPort := "443"
	if u.Scheme == "http" {
		standardPort = "80"
	}
	return u.Scheme + "://" + strings.ToLower(u.Hostname()) + ":" + cmp.Or(u.Port(), standardPort)
}
