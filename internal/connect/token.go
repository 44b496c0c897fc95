package connect

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/tfe"
)

// ParseToken takes a token as it is saved or pasted. Its errors never quote it.
func ParseToken(text string) (fleet.Secret, error) {
	text = fleet.Clean(text)
	foreign := func(r rune) bool { return r <= ' ' || r > unicode.MaxASCII || strings.ContainsRune(`"'{`, r) }
	switch {
	case text == "":
		return "", errors.New("it is empty")
	case strings.ContainsFunc(text, foreign):
		return "", errors.New("it must be the token alone, on one line of UTF-8 text, with no quotes")
	}
	return fleet.Secret(text), nil
}

// MissingRights lists what the dispatcher must do and its token cannot. It only reads, so it takes
// the right to list a pool's tokens for the right to make them.
func MissingRights(ctx context.Context, runtime *tfe.Admin, d Deployment) (missing []string, err error) {
	note := func(right string, failure error) {
		if errors.Is(failure, fleet.ErrNotFound) {
			missing = append(missing, right)
		} else if err == nil {
			err = failure
		}
	}
	pools, failure := runtime.Pools(ctx)
	if note("list agent pools", failure); err != nil {
		return nil, err
	}
	for _, pool := range d.Settings.Pools {
		if found, ok := d.FindPool(pools, pool.Name); ok && pool.AgentTokenSecret == "" {
			note(fmt.Sprintf("manage the agents and tokens of pool %q", pool.Name), runtime.TryPool(ctx, found.ID))
		}
	}
	_, failure = runtime.DefaultPool(ctx, "")
	note("read the organization", failure)
	server, failure := runtime.Server(ctx)
	if note("ping", failure); HasRunsList(server) {
		note("list the organization's runs", runtime.TryRuns(ctx))
	}
	return missing, err
}

// HasRunsList reports whether a server is known to list an organization's runs.
func HasRunsList(server tfe.Server) bool {
	// Versions were named vYYYYMM-N before 1.0.0.
	monthly := strings.HasPrefix(server.Version, "v20")
	return server.Cloud || server.Version != "" && (!monthly || server.Version >= "v202409")
}
