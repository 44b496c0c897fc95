package stack

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/dayfly/dayfly/internal/aws/parameters"
	"github.com/dayfly/dayfly/internal/aws/session"
	"github.com/dayfly/dayfly/internal/config"
	"github.com/dayfly/dayfly/internal/fleet"
)

// Find wires a deployment from its manifest, through the usual AWS profile and region.
func Find(ctx context.Context, name string) (*Stack, fleet.Manifest, error) {
	var manifest fleet.Manifest
	name = config.Variables{Name: name}.DeploymentName()
	loaded, err := session.Load(ctx)
	if err != nil {
		return nil, manifest, err
	}
	if loaded.Region == "" {
		return nil, manifest, errors.New("no AWS region is set: set AWS_REGION or AWS_PROFILE, or DAYFLY_STATE_DIR for a local deployment")
	}
	body, err := parameters.Store{Client: ssm.NewFromConfig(loaded)}.Get(ctx, fleet.ManifestParameter(name))
	switch {
	case errors.Is(err, fleet.ErrNotFound):
		return nil, manifest, fmt.Errorf("there is no deployment %q in %s: check --name, the AWS profile and the region", name, loaded.Region)
	case err != nil:
		return nil, manifest, fmt.Errorf("cannot find deployment %q; check your AWS credentials, or set DAYFLY_STATE_DIR for a local one: %w", name, err)
	case json.Unmarshal([]byte(body), &manifest) != nil || manifest.Format != fleet.ManifestFormat:
		return nil, manifest, fmt.Errorf("the manifest of %q is not in format %d: use the release of dayfly that was deployed", name, fleet.ManifestFormat)
	}
	return New(loaded, config.FromMap[config.Variables](manifest.Environment), config.FromMap[config.Resources](manifest.Environment)), manifest, nil
}
