package config

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/kelseyhightower/envconfig"

	"github.com/dayfly/dayfly/internal/fleet"
)

// Serve holds the variables that only local mode reads.
type Serve struct {
	Token      fleet.Secret `envconfig:"TFE_TOKEN"`
	WebhookKey fleet.Secret `envconfig:"DAYFLY_WEBHOOK_KEY"`
	Listen     string       `envconfig:"DAYFLY_LISTEN"`
	Agent      string       `envconfig:"DAYFLY_AGENT"`
	StateDir   string       `envconfig:"DAYFLY_STATE_DIR"`
}

// ServeFromEnvironment reads them, and fills in the defaults of Listen and Agent.
func ServeFromEnvironment() Serve {
	var s Serve
	envconfig.MustProcess("", &s) // optional text cannot fail
	s.Token, s.WebhookKey = fleet.Secret(clean(string(s.Token))), fleet.Secret(clean(string(s.WebhookKey)))
	s.Listen, s.Agent = cmp.Or(clean(s.Listen), "127.0.0.1:8080"), cmp.Or(clean(s.Agent), "tfc-agent")
	s.StateDir = clean(s.StateDir)
	return s
}

// Folder is the absolute path of a deployment's state: StateDir, or one under the user's state home.
func (s Serve) Folder(deployment string) (string, error) {
	home := cmp.Or(os.Getenv("XDG_STATE_HOME"), filepath.Join(os.Getenv("HOME"), ".local", "state"))
	return filepath.Abs(cmp.Or(s.StateDir, filepath.Join(home, "dayfly", deployment)))
}
