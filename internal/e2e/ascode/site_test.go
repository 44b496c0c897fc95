//go:build check

package ascode

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"github.com/dayfly/dayfly/internal/aws/secrets"
	"github.com/dayfly/dayfly/internal/connect"
	"github.com/dayfly/dayfly/internal/e2e/rig"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/sim/offline"
	"github.com/dayfly/dayfly/internal/sim/tfesim"
	"github.com/dayfly/dayfly/internal/tfe"
	"github.com/dayfly/dayfly/internal/webhook"
)

func TestMain(m *testing.M) {
	offline.Apply()
	os.Exit(m.Run())
}

// site is real Terraform with the real providers, against moto and the simulated TFE. Of the stack it has the secrets,
// the setup function and the webhook's handler.
type site struct {
	rig.Workspace
	*rig.TFE
	ids         map[string]string // of the projects, pools and workspaces that exist at the start, by name
	token, keys secrets.Vault
	webhookURL  string
	// Webhooks count by how they were answered.
	taken, refused atomic.Int64
}

// newSite has two projects. In "apps" all workspaces but "laptop" inherit remote execution.
func newSite(t *testing.T, files ...string) *site {
	t.Parallel()
	moto := rig.Moto(t)
	s := &site{Workspace: rig.NewWorkspace(t, "terraform", moto, files...)}
	s.TFE = rig.NewTFE(t, s.Workspace)
	s.token, s.keys = newSecret(t, moto, "token"), newSecret(t, moto, "key")
	s.serveWebhook(t)
	s.serveSetup(t, moto)

	s.ids = map[string]string{"legacy": s.AddPool("legacy"), "apps": s.AddProject(""), "others": s.AddProject("")}
	s.RenameProject(s.ids["apps"], "apps")
	for _, spec := range []tfesim.WorkspaceSpec{
		{Name: "web", ProjectID: s.ids["apps"], Inherits: true},
		{Name: "api", ProjectID: s.ids["apps"], Inherits: true},
		{Name: "laptop", ProjectID: s.ids["apps"], Remote: true, Local: true},
		{Name: "coded", ProjectID: s.ids["others"], PoolID: s.ids["legacy"]},
		{Name: "shadowed", ProjectID: s.ids["others"], PoolID: s.ids["legacy"]},
	} {
		s.ids[spec.Name] = s.AddWorkspace(spec)
	}
	s.setVariables(t, "site.auto.tfvars.json", object{"ids": s.ids, "deployment": object{
		"name": "main", "tfe_address": s.Address, "webhook_url": s.webhookURL,
		"token_secret_arn": s.token.Name, "webhook_key_secret_arn": s.keys.Name,
	}})
	return s
}

type object = map[string]any

func (s *site) setVariables(t *testing.T, file string, variables object) {
	body, err := json.Marshal(variables)
	rig.Must(t, err)
	s.Write(t, file, string(body))
}

func newSecret(t *testing.T, moto, name string) secrets.Vault {
	client := secretsmanager.NewFromConfig(rig.Session(moto, rig.Admin))
	created, err := client.CreateSecret(t.Context(), &secretsmanager.CreateSecretInput{Name: &name})
	rig.Must(t, err)
	return secrets.Vault{Manager: secrets.Manager{Client: client}, Name: *created.ARN}
}

func (s *site) serveWebhook(t *testing.T) {
	server := httptest.NewServer(webhook.Handler{
		Log:   slog.New(slog.DiscardHandler),
		Queue: func(context.Context, fleet.Hint) error { return nil },
		Keys:  fleet.Cached(fleet.SystemClock{}, webhook.KeyLife, s.keys.Load),
	})
	t.Cleanup(server.Close)
	s.webhookURL = server.URL + "/"
	post := tfesim.Post("")
	s.Configure(func(options *tfesim.Options) {
		options.Deliver = func(delivery tfesim.Delivery, done func(int)) {
			post(delivery, func(status int) {
				if status == http.StatusOK {
					s.taken.Add(1)
				} else {
					s.refused.Add(1)
				}
				done(status)
			})
		}
	})
}

func (s *site) serveSetup(t *testing.T, moto string) {
	function := rig.StartFunction(t, rig.Build(t, "./functions/setup", "bootstrap"), rig.Setup, []string{
		"DAYFLY_NAME=main", "TFE_ORGANIZATION=acme", "TFE_ADDRESS=" + s.Address, "SSL_CERT_FILE=" + s.CAFile,
		"DAYFLY_TOKEN_SECRET=" + s.token.Name, "DAYFLY_WEBHOOK_KEY_SECRET=" + s.keys.Name,
	}, moto)
	routes := http.NewServeMux()
	routes.HandleFunc("POST /2015-03-31/functions/dayfly-main-setup/invocations",
		func(w http.ResponseWriter, r *http.Request) {
			var event, answer json.RawMessage
			err := json.NewDecoder(r.Body).Decode(&event)
			if err == nil {
				answer, err = rig.Invoke[json.RawMessage](function, event)
			}
			if err != nil {
				w.Header().Set("X-Amz-Function-Error", "Unhandled")
				answer = fmt.Appendf(nil, `{"errorMessage": %q}`, err)
			}
			_, _ = w.Write(answer)
		})
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	s.Setenv("AWS_ENDPOINT_URL_LAMBDA", server.URL)
}

// stored gives the only line of a secret.
func stored(t *testing.T, vault secrets.Vault) string {
	t.Helper()
	lines, err := vault.Load(t.Context())
	if err != nil || len(lines) != 1 {
		t.Fatalf("%s has %d lines, want 1: %v", vault.Name, len(lines), err)
	}
	return string(lines[0])
}

func (s *site) owner(t *testing.T) *tfe.Admin {
	acme := fleet.Settings{Address: s.Address, Organization: "acme"}
	admin, err := tfe.NewAdmin(acme, rig.OwnerToken, s.Transport, tfe.SharedRate)
	rig.Must(t, err)
	return admin
}

func (s *site) deployment() connect.Deployment {
	return connect.Deployment{
		Settings: fleet.Settings{
			Name: "main", Address: s.Address, Organization: "acme", CallTimeout: fleet.DefaultCallTimeout,
			Pools: []fleet.Pool{
				{Name: "legacy", Arch: fleet.AMD64, Shadow: true},
				{Name: "prod", Arch: fleet.AMD64},
				{Name: "large", Arch: fleet.AMD64},
			},
		},
		WebhookURL: s.webhookURL, Transport: s.Transport, Token: s.token, Keys: s.keys,
	}
}

// expectFailure runs a command that must fail, and say these things.
func (s *site) expectFailure(t *testing.T, args []string, sayings ...string) {
	t.Helper()
	output, err := s.Command(append(args, "-no-color")...).CombinedOutput()
	s.keep(t, "output", output)
	for _, saying := range sayings {
		if err == nil || !strings.Contains(strings.Join(strings.Fields(string(output)), " "), saying) {
			t.Fatalf("want a failure that says %q, got %v:\n%s", saying, err, output)
		}
	}
}

// expectTokens checks which tokens of any team still work.
func (s *site) expectTokens(t *testing.T, want ...string) {
	t.Helper()
	var got, described []string
	for _, token := range s.TeamTokens() {
		if !token.Revoked {
			got, described = append(got, token.Value), append(described, token.Description)
		}
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("these tokens work: %q (%q), want %q", got, described, want)
	}
}

// expectPools checks the pool of each workspace named, where "" is none.
func (s *site) expectPools(t *testing.T, want map[string]string) {
	t.Helper()
	for workspace, pool := range want {
		if got := s.PoolOf(s.ids[workspace]); got != pool {
			t.Errorf("%s is on pool %q, want %q", workspace, got, pool)
		}
	}
	if runs := s.Disturbed(); len(runs) > 0 {
		t.Errorf("these runs were unfinished when their workspace moved: %v", runs)
	}
}
