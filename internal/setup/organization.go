package setup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/dayfly/dayfly/internal/aws/parameters"
	"github.com/dayfly/dayfly/internal/aws/secrets"
	"github.com/dayfly/dayfly/internal/config"
	"github.com/dayfly/dayfly/internal/connect"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/tfe"
	"github.com/dayfly/dayfly/internal/webhook"
)

// organization is the deployment's side in TFE, for the actions that infra/modules/tfe invokes. The server and the
// secrets come from the function's own variables, so that no caller can have a token sent elsewhere.
type organization struct {
	connect.Deployment
	tokens versionedVault // the same secret as Token
	log    *slog.Logger
}

type versionedVault interface {
	StoreVersion(ctx context.Context, id string, value fleet.Secret) error
	HasVersion(ctx context.Context, id string) (bool, error)
}

// inOrganization makes an action of a step that has no answer.
func inOrganization[Input any](step func(organization, context.Context, Input) error) Action {
	return func(ctx context.Context, request Request) (any, error) {
		var input Input
		if err := json.Unmarshal(request.Properties, &input); err != nil {
			return nil, err
		}
		o, err := openOrganization(ctx, request)
		if err != nil {
			return nil, err
		}
		return struct{}{}, step(o, ctx, input)
	}
}

func openOrganization(ctx context.Context, request Request) (o organization, err error) {
	if name := os.Getenv("DAYFLY_CA_PARAMETER"); name != "" {
		certificates, err := parameters.Store{Client: ssm.NewFromConfig(request.AWS)}.Get(ctx, name)
		if err = errors.Join(err, trust(request.Transport, certificates)); err != nil {
			return o, err
		}
	}
	manager := secrets.Manager{Client: secretsmanager.NewFromConfig(request.AWS)}
	token := secrets.Vault{Manager: manager, Name: os.Getenv("DAYFLY_TOKEN_SECRET")}
	o.Token, o.tokens = token, token
	o.Keys = secrets.Vault{Manager: manager, Name: os.Getenv("DAYFLY_WEBHOOK_KEY_SECRET")}
	o.Transport, o.KeyLife, o.log = request.Transport, webhook.KeyLife, request.Log

	o.Settings, err = config.FromEnvironment().Server()
	return o, err
}

// admin calls TFE with a token, or with the dispatcher's if that is empty.
func (o organization) admin(ctx context.Context, token fleet.Secret) (*tfe.Admin, error) {
	if token == "" {
		stored, err := o.Token.Load(ctx)
		if err != nil {
			return nil, fmt.Errorf("cannot read the dispatcher's API token: %w", err)
		}
		token = stored[0]
	}
	admin, _, err := o.Admins(token, "")
	return admin, err
}
