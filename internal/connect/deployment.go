// Package connect joins a deployment to its organization, and parts them. It surveys what exists, plans
// the difference and applies that, so a second run changes nothing and an interrupted one resumes.
package connect

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
	"github.com/dayfly/dayfly/internal/tfe"
)

// Deployment is what connecting needs of a deployment, on AWS or local.
type Deployment struct {
	Settings   fleet.Settings
	Local      bool
	WebhookURL string // empty if it only polls
	// Transport reaches TFE and the webhook.
	Transport http.RoundTripper
	// Keys holds the webhook's keys, the current one first.
	Token, Keys Vault
	// KeyLife is how long the webhook may go on with the keys it has read.
	KeyLife time.Duration
	// State is the ledger's, which knows a pool that has been renamed in TFE.
	State ledger.State
}

// Vault holds one secret of a deployment.
type Vault interface {
	// Load gives fleet.ErrNotConnected if there is no value.
	Load(ctx context.Context) ([]fleet.Secret, error)
	Store(ctx context.Context, lines []fleet.Secret) error
}

// Stored gives a vault's lines, which may be none.
func Stored(ctx context.Context, vault Vault) ([]fleet.Secret, error) {
	lines, err := vault.Load(ctx)
	if errors.Is(err, fleet.ErrNotConnected) {
		return nil, nil
	}
	return lines, err
}

// Admins gives the API as the dispatcher's token has it, and as the strongest token at hand does.
func (d Deployment) Admins(token, setupToken fleet.Secret) (runtime, setup *tfe.Admin, err error) {
	runtime, err = tfe.NewAdmin(d.Settings, token, d.Transport, tfe.SharedRate)
	if err != nil || setupToken == "" || setupToken == token {
		return runtime, runtime, err
	}
	setup, err = tfe.NewAdmin(d.Settings, setupToken, d.Transport, tfe.OwnRate)
	return runtime, setup, err
}

// hookName names the deployment's run task, and begins the name of its notifications.
func (d Deployment) hookName() string { return "dayfly-" + d.Settings.Name }

// TFE never shows a key again, so a task's description and a notification's name say which one it has.
const (
	taskDescription = "Managed by dayfly connect. Starts agents early, and always passes."
	keyLabel        = " Key "
)

func labelled(text string, key fleet.Secret) string {
	sum := sha256.Sum256([]byte(key))
	return fmt.Sprintf("%s%s%x", text, keyLabel, sum[:4])
}

func (d Deployment) ownsTask(task tfe.RunTask) bool {
	return task.Name == d.hookName() && strings.HasPrefix(task.Description, taskDescription)
}

func (d Deployment) ownsNotification(n tfe.Notification) bool {
	return strings.HasPrefix(n.Name, d.hookName()+keyLabel)
}

// receives reports whether a URL, perhaps pasted by hand, is the deployment's webhook.
func (d Deployment) receives(url string) bool {
	return d.WebhookURL != "" && strings.EqualFold(strings.TrimRight(url, "/"), strings.TrimRight(d.WebhookURL, "/"))
}
