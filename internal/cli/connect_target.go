package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/servicequotas"
	"github.com/spf13/cobra"

	"github.com/dayfly/dayfly/internal/aws/images"
	"github.com/dayfly/dayfly/internal/aws/quotas"
	"github.com/dayfly/dayfly/internal/aws/secrets"
	"github.com/dayfly/dayfly/internal/config"
	"github.com/dayfly/dayfly/internal/connect"
	"github.com/dayfly/dayfly/internal/doctor"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/stack"
	"github.com/dayfly/dayfly/internal/tfe"
	"github.com/dayfly/dayfly/internal/webhook"
)

// setupFlags are those that connect, disconnect and doctor share.
type setupFlags struct {
	name, webhookURL, setupTokenFile string
	json, yes                        bool
}

func (f *setupFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.name, "name", "", "the deployment's `name` (default: DAYFLY_NAME, or dayfly)")
	flags.StringVar(&f.webhookURL, "webhook-url", "", "the `URL` at which TFE reaches a local deployment")
	flags.StringVar(&f.setupTokenFile, "setup-token-file", "", "a `file` with a stronger token that is never stored (default: DAYFLY_SETUP_TOKEN)")
	flags.BoolVar(&f.json, "json", false, "print the result as JSON")
	flags.BoolVarP(&f.yes, "yes", "y", false, "do not ask first")
}

func (f *setupFlags) deploymentName() string { return chosenName(f.name) }

// setupTarget is a deployment, opened for those commands.
type setupTarget struct {
	connect.Deployment
	place     string
	keySecret string // empty for a local deployment
	warnings  []string
	account   *doctor.Account
	trial     doctor.Trial
}

func (f *setupFlags) open(ctx context.Context) (target setupTarget, err error) {
	if own := config.ServeFromEnvironment(); own.StateDir != "" {
		target, err = f.openLocal(own)
	} else {
		target, err = f.openStack(ctx)
	}
	if err != nil {
		return target, err
	}
	target.trial.Settings, target.trial.Clock = target.Settings, fleet.SystemClock{}
	if target.State, err = target.trial.Records.Load(ctx); err != nil {
		return target, fmt.Errorf("cannot read the deployment's ledger; check that you may: %w", err)
	}
	return target, nil
}

func (f *setupFlags) openStack(ctx context.Context) (setupTarget, error) {
	if f.webhookURL != "" {
		return setupTarget{}, errors.New("--webhook-url is for a local deployment: set DAYFLY_STATE_DIR, or leave it out")
	}
	s, manifest, err := stack.Find(ctx, f.deploymentName())
	if err != nil {
		return setupTarget{}, err
	}
	d, err := stackDeployment(ctx, s, manifest)
	return setupTarget{
		Deployment: connect.Deployment{
			Settings: d.settings, WebhookURL: manifest.WebhookURL, Transport: s.Transport, KeyLife: webhook.KeyLife,
			Token: managedVault{s.Secrets, s.Resources.TokenSecret}, Keys: managedVault{s.Secrets, manifest.WebhookKeySecret},
		},
		place: s.AWS.Region, keySecret: manifest.WebhookKeySecret, warnings: d.warnings,
		account: &doctor.Account{
			Images: images.Registry{AWS: s.AWS, Known: manifest.Images}, AlarmTopic: manifest.AlarmTopic,
			VCPUs: quotas.Account{Client: servicequotas.NewFromConfig(s.AWS)}.VCPUs,
		},
		trial: doctor.Trial{Records: d.records, Logs: d.logs, Nudge: d.nudge},
	}, err
}

func (f *setupFlags) openLocal(own config.Serve) (setupTarget, error) {
	d, dir, err := localDeployment(own, f.name)
	address := strings.TrimSpace(f.webhookURL)
	switch u, invalid := url.Parse(address); {
	case err != nil:
		return setupTarget{}, err
	case address != "" && (invalid != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http"):
		return setupTarget{}, errors.New("--webhook-url: give a whole URL, such as https://dayfly.example.com/")
	case own.Token == "" || address != "" && own.WebhookKey == "":
		return setupTarget{}, errors.New("a local deployment stores no secrets: set TFE_TOKEN, and for webhooks DAYFLY_WEBHOOK_KEY, as for `dayfly serve`")
	}
	return setupTarget{
		Deployment: connect.Deployment{
			Settings: d.settings, WebhookURL: address, Transport: tfe.NewTransport(nil),
			Token: variableVault{"TFE_TOKEN", own.Token}, Keys: variableVault{"DAYFLY_WEBHOOK_KEY", own.WebhookKey},
		},
		place: dir, warnings: d.warnings, trial: doctor.Trial{Records: d.records, Logs: d.logs},
	}, nil
}

type managedVault struct {
	manager secrets.Manager
	name    string
}

func (v managedVault) Load(ctx context.Context) ([]fleet.Secret, error) {
	lines, err := v.manager.Credentials(ctx, v.name)
	if err != nil && !errors.Is(err, fleet.ErrNotConnected) {
		err = fmt.Errorf("cannot read secret %s; check that you may: %w", v.name, err)
	}
	return lines, err
}

func (v managedVault) Store(ctx context.Context, lines []fleet.Secret) error {
	var value fleet.Secret
	for _, line := range lines {
		value += line + "\n"
	}
	// Secrets Manager takes no empty value, and a single line is easier to copy with no break after it.
	return v.manager.Store(ctx, v.name, cmp.Or(value[:max(0, len(value)-1)], "\n"))
}

// variableVault is a local deployment's secret, which only its user can change.
type variableVault struct {
	variable string
	value    fleet.Secret
}

func (v variableVault) Load(context.Context) ([]fleet.Secret, error) {
	return []fleet.Secret{v.value}, nil
}

func (v variableVault) Store(context.Context, []fleet.Secret) error {
	return fmt.Errorf("a local deployment reads it from %s: change that, and restart `dayfly serve`", v.variable)
}
