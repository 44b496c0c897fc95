// Package setup does the steps of a deployment that no AWS resource does. Terraform invokes it with a flat object,
// and CloudFormation sends the same object as a custom resource's properties.
package setup

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"

	"github.com/dayfly/dayfly/internal/aws/session"
	"github.com/dayfly/dayfly/internal/tfe"
)

// Change is what happens to the resource that an action stands for.
type Change string

// The changes.
const (
	Create Change = "create"
	Update Change = "update"
	Delete Change = "delete"
)

// Request is one call of an action. Its properties and the answer are kept in Terraform's state, so hold no secret.
type Request struct {
	Change     Change
	Properties json.RawMessage

	AWS aws.Config
	// Transport follows the proxy variables, and trusts the property CA.
	Transport *http.Transport
	Log       *slog.Logger
}

// Action answers with a struct of strings, which become the custom resource's attributes.
type Action func(context.Context, Request) (answer any, err error)

// Handler is the function.
type Handler struct {
	Actions map[string]Action
	Log     *slog.Logger
}

// answerTime is kept back from the function's time, to say that it ran out.
const answerTime = 20 * time.Second

// Handle serves one invocation.
func (h Handler) Handle(ctx context.Context, payload json.RawMessage) (any, error) {
	var event struct {
		customResource
		// Terraform adds this to an invocation whose lifecycle_scope is CRUD.
		Terraform struct {
			Action Change `json:"action"`
		} `json:"tf"`
	}
	if err := json.Unmarshal(payload, &event); err != nil {
		return nil, fmt.Errorf("the input must be a JSON object: %w", err)
	}
	request := Request{Change: cmp.Or(event.Terraform.Action, Create), Properties: payload}
	if event.ResponseURL != "" {
		request.Change, request.Properties = Change(strings.ToLower(event.RequestType)), event.ResourceProperties
	}
	request.Transport = http.DefaultTransport.(*http.Transport).Clone()
	request.Transport.ResponseHeaderTimeout = 2 * time.Minute
	defer request.Transport.CloseIdleConnections()

	answer, err := h.run(ctx, request)
	if err != nil {
		h.Log.Error("setup failed", "error", err)
	}
	if event.ResponseURL != "" {
		return nil, event.reply(ctx, request.Transport, answer, err)
	}
	return answer, err
}

func (h Handler) run(ctx context.Context, request Request) (any, error) {
	var common struct{ Action, CA string }
	if err := json.Unmarshal(request.Properties, &common); err != nil {
		return nil, err
	}
	action, known := h.Actions[common.Action]
	if !known {
		return nil, fmt.Errorf("there is no action %.40q: deploy functions of the stack's own version", common.Action)
	}
	// A resource that a bad CA kept from being created must still be deleted.
	if err := trust(request.Transport, common.CA); err != nil && request.Change != Delete {
		return nil, err
	}
	var err error
	if request.AWS, err = session.Load(ctx); err != nil {
		return nil, err
	}
	request.AWS.HTTPClient = &http.Client{Transport: request.Transport}
	request.AWS.Retryer = awaitingRights
	request.Log = h.Log.With("action", common.Action, "change", request.Change)
	return finishInTime(ctx, action, request)
}

// awaitingRights also repeats a call that was denied, for half a minute. The function is invoked as soon as its
// role has been given a right, and IAM takes some seconds to show that everywhere.
func awaitingRights() aws.Retryer {
	patient := retry.NewStandard(func(options *retry.StandardOptions) {
		options.MaxAttempts = 6
		options.Backoff = retry.BackoffDelayerFunc(func(attempt int, _ error) (time.Duration, error) {
			return time.Duration(attempt) * 2 * time.Second, nil
		})
	})
	return retry.AddWithErrorCodes(patient, "AccessDenied", "AccessDeniedException")
}

func trust(transport *http.Transport, certificates string) (err error) {
	if strings.TrimSpace(certificates) != "" {
		transport.TLSClientConfig, err = tfe.Trusting(certificates)
	}
	return err
}

// finishInTime returns before Lambda ends the function, even if the action hangs or panics.
func finishInTime(ctx context.Context, action Action, request Request) (any, error) {
	if deadline, limited := ctx.Deadline(); limited {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline.Add(-answerTime))
		defer cancel()
	}
	type result struct {
		answer any
		err    error
	}
	done := make(chan result, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				request.Log.Error("panic", "stack", string(debug.Stack()))
				done <- result{err: fmt.Errorf("the setup function has a bug, and its log has the details: %v", cause)}
			}
		}()
		answer, err := action(ctx, request)
		done <- result{answer, err}
	}()
	select {
	case finished := <-done:
		return finished.answer, finished.err
	case <-ctx.Done():
		return nil, errors.New("the setup function ran out of time: its log shows the last step. " +
			"Check its route and proxy, and deploy again")
	}
}
