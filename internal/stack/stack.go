// Package stack wires a deployment on AWS, for its dispatcher function and for commands alike.
package stack

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/dayfly/dayfly/internal/aws/dynamo"
	"github.com/dayfly/dayfly/internal/aws/parameters"
	"github.com/dayfly/dayfly/internal/aws/queue"
	"github.com/dayfly/dayfly/internal/aws/secrets"
	"github.com/dayfly/dayfly/internal/config"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/tfe"
)

// A changed secret or certificate takes effect within secretLife. Reading one costs money; parameters are free.
const secretLife, settingsLife = 5 * time.Minute, time.Minute

// Stack is one deployment's AWS resources. Making one makes no call.
type Stack struct {
	AWS       aws.Config
	Variables config.Variables
	Resources config.Resources

	Table      dynamo.Table
	Queue      queue.Queue
	Secrets    secrets.Manager
	Parameters parameters.Store
	// Transport reaches TFE, trusting the deployment's private CA if it has one.
	Transport http.RoundTripper
}

// New wires the stack that a dispatcher's variables describe.
func New(session aws.Config, variables config.Variables, resources config.Resources) *Stack {
	s := &Stack{
		AWS: session, Variables: variables, Resources: resources,
		Table:      dynamo.Table{Client: dynamodb.NewFromConfig(session), Name: resources.Table},
		Queue:      queue.Queue{Client: sqs.NewFromConfig(session), URL: resources.QueueURL},
		Secrets:    secrets.Manager{Client: secretsmanager.NewFromConfig(session)},
		Parameters: parameters.Store{Client: ssm.NewFromConfig(session)},
		Transport:  tfe.NewTransport(nil),
	}
	if resources.CAParameter != "" {
		s.Transport = lazyTransport(fleet.Cached(fleet.SystemClock{}, secretLife, s.privateTransport))
	}
	return s
}

// TFE makes a client with the stored API token, or gives fleet.ErrNotConnected.
func (s *Stack) TFE(ctx context.Context) (*tfe.Client, error) {
	settings, err := s.server()
	if err != nil {
		return nil, err
	}
	vault := secrets.Vault{Manager: s.Secrets, Name: s.Resources.TokenSecret}
	token, err := vault.Load(ctx)
	if err != nil {
		return nil, err
	}
	return tfe.New(settings, token[0], secrets.Renewing(s.Transport, vault.Load))
}

// server needs only a valid address. A timeout that Settings refuses is 0, which means the default.
func (s *Stack) server() (fleet.Settings, error) {
	settings, err := s.Variables.Server()
	if settings.Address == "" {
		return settings, err
	}
	return settings, nil
}

func (s *Stack) privateTransport(ctx context.Context) (*http.Transport, error) {
	ctx, cancel := context.WithTimeout(ctx, reloadTimeout)
	defer cancel()
	certificates, err := s.Parameters.Get(ctx, s.Resources.CAParameter)
	if err != nil {
		return nil, err
	}
	trusting, err := tfe.Trusting(certificates)
	if err != nil {
		return nil, fmt.Errorf("parameter %s: %w", s.Resources.CAParameter, err)
	}
	return tfe.NewTransport(trusting), nil
}

type lazyTransport func(context.Context) (*http.Transport, error)

func (load lazyTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	transport, err := load(request.Context())
	if err != nil {
		return nil, err
	}
	return transport.RoundTrip(request)
}
