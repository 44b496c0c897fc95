package fleet

import (
	"errors"
	"net/url"
)

// Errors that adapters wrap, so that policy above them can tell outcomes apart. Any other error means
// that the call may or may not have taken effect.
var (
	// ErrNotFound is a 404. From TFE it can also mean a missing permission.
	ErrNotFound = errors.New("not found")
	// ErrUnauthorized means the token was refused.
	ErrUnauthorized = errors.New("the token was refused")
	// ErrThrottled means a rate limit was hit.
	ErrThrottled = errors.New("rate limited")
	// ErrConflict means a conditional write lost to another writer.
	ErrConflict = errors.New("changed by another writer")
	// ErrTooLarge means a record does not fit where it is stored.
	ErrTooLarge = errors.New("too large to store")
	// ErrAgentLive means TFE will not delete an agent that it still takes for idle or busy.
	ErrAgentLive = errors.New("the agent is still live")
	// ErrRejected means the request is unacceptable, and repeating it cannot help.
	ErrRejected = errors.New("rejected")
	// ErrNotConnected means the deployment has no API token yet.
	ErrNotConnected = errors.New("not connected: run `dayfly connect`")
)

// Refusal is AWS's "no" to a request for a task.
type Refusal struct {
	Reason  EndReason // such as EndNoCapacity, EndQuota or EndLaunchRejected
	Message string
	// Recorded is true for an entry of failures[], which ECS repeats for every replay of the client token.
	// An exception says nothing about other attempts with that token.
	Recorded bool
}

func (r *Refusal) Error() string { return "AWS refused the task: " + r.Message }

// WithoutURL drops the URL from the error of an HTTP request. It may be a credential, and would push the cause out of
// a short message.
func WithoutURL(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		return wrapper.Err
	}
	return err
}
