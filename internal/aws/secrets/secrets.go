// Package secrets reads and writes Secrets Manager.
package secrets

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager/types"

	"github.com/dayfly/dayfly/internal/fleet"
)

// Manager is the account's secrets.
type Manager struct{ Client *secretsmanager.Client }

// Secret gives a secret's exact value, or fleet.ErrNotFound if it has none.
func (m Manager) Secret(ctx context.Context, name string) (fleet.Secret, error) {
	output, err := m.Client.GetSecretValue(ctx, &secretsmanager.GetSecretValueInput{SecretId: &name})
	_, missing := errors.AsType[*types.ResourceNotFoundException](err)
	if missing || err == nil && output.SecretString == nil {
		return "", fmt.Errorf("secret %q has no text value: %w", name, fleet.ErrNotFound)
	}
	if err != nil {
		return "", err
	}
	return fleet.Secret(aws.ToString(output.SecretString)), nil
}

// Credentials gives the lines of a secret that `dayfly connect` fills, or fleet.ErrNotConnected if it has none.
func (m Manager) Credentials(ctx context.Context, name string) ([]fleet.Secret, error) {
	value, err := m.Secret(ctx, name)
	if err != nil && !errors.Is(err, fleet.ErrNotFound) {
		return nil, err
	}
	var lines []fleet.Secret
	for line := range strings.Lines(fleet.Clean(string(value))) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, fleet.Secret(line))
		}
	}
	if len(lines) == 0 {
		return nil, fleet.ErrNotConnected
	}
	return lines, nil
}

// Store replaces a secret's value.
func (m Manager) Store(ctx context.Context, name string, value fleet.Secret) error {
	input := &secretsmanager.PutSecretValueInput{SecretId: &name, SecretString: new(string(value))}
	_, err := m.Client.PutSecretValue(ctx, input)
	return err
}
