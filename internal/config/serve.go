package config

import (
	"cmp"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unicode"

	"github.com/kelseyhightower/envconfig"

	"github.com/dayfly/dayfly/internal/fleet"
)

// Serve holds the variables that only local mode reads. The comment above a field is its row in the reference.
type Serve struct {
	// The API token. Required.
	Token fleet.Secret `envconfig:"TFE_TOKEN"`
	// The webhooks' HMAC key. With none, every webhook is refused.
	WebhookKey fleet.Secret `envconfig:"DAYFLY_WEBHOOK_KEY"`
	// Where `dayfly serve` takes webhooks and health checks, by default `127.0.0.1:8080`.
	Listen string `envconfig:"DAYFLY_LISTEN"`
	// The agent that `dayfly serve` starts, by default `tfc-agent` on `PATH`.
	Agent string `envconfig:"DAYFLY_AGENT"`
	// The local state folder, by default `dayfly/NAME` under `XDG_STATE_HOME` or `~/.local/state`.
	StateDir string `envconfig:"DAYFLY_STATE_DIR"`
}

// ServeFromEnvironment reads them, and fills in the defaults of Listen and Agent.
func ServeFromEnvironment() Serve {
	var s Serve
	envconfig.MustProcess("", &s) // optional text cannot fail
	s.Token, s.WebhookKey = fleet.Secret(fleet.Clean(string(s.Token))), fleet.Secret(fleet.Clean(string(s.WebhookKey)))
	s.Listen, s.Agent = cmp.Or(fleet.Clean(s.Listen), "127.0.0.1:8080"), cmp.Or(fleet.Clean(s.Agent), "tfc-agent")
	s.StateDir = fleet.Clean(s.StateDir)
	return s
}

// Check gives one line for each mistake.
func (s Serve) Check() error {
	var f findings
	switch {
	case s.Token == "":
		f.mistake("TFE_TOKEN: set it to an API token that can read runs and manage agent pools")
	case strings.ContainsFunc(string(s.Token), func(r rune) bool { return r <= ' ' || r > unicode.MaxASCII }):
		f.mistake("TFE_TOKEN: it holds a space, a line break or a character that no token has; copy it again")
	}
	_, port, _ := net.SplitHostPort(s.Listen)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		f.mistake("DAYFLY_LISTEN: give HOST:PORT, such as 127.0.0.1:8080, got %.60q", s.Listen)
	}
	return f.err()
}

// Folder is the absolute path of a deployment's state: StateDir, or one under the user's state home.
func (s Serve) Folder(deployment string) (string, error) {
	home := cmp.Or(os.Getenv("XDG_STATE_HOME"), filepath.Join(os.Getenv("HOME"), ".local", "state"))
	return filepath.Abs(cmp.Or(s.StateDir, filepath.Join(home, "dayfly", deployment)))
}
