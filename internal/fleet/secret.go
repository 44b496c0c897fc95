package fleet

import "log/slog"

// Secret is text that prints and logs as a placeholder. JSON keeps its value, for tickets and hints.
type Secret string

const redacted = "[redacted]"

func (Secret) String() string { return redacted }

// GoString hides the value from %#v.
func (Secret) GoString() string { return redacted }

// LogValue hides the value from slog.
func (Secret) LogValue() slog.Value { return slog.StringValue(redacted) }
