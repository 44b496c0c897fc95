package stack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/dayfly/dayfly/internal/aws/parameters"
	"github.com/dayfly/dayfly/internal/aws/secrets"
	"github.com/dayfly/dayfly/internal/aws/session"
	"github.com/dayfly/dayfly/internal/config"
	"github.com/dayfly/dayfly/internal/fleet"
)

const orLocal = "or set DAYFLY_STATE_DIR for a local deployment"

// Find wires a deployment from its manifest, through the usual AWS profile and region.
func Find(ctx context.Context, name string) (*Stack, fleet.Manifest, error) {
	var manifest fleet.Manifest
	name = config.Variables{Name: name}.DeploymentName()
	loaded, err := session.Load(ctx)
	if err != nil {
		return nil, manifest, err
	}
	if loaded.Region == "" {
		return nil, manifest, errors.New("no AWS region is set: set AWS_REGION or AWS_PROFILE, " + orLocal)
	}
	store := parameters.Store{Client: ssm.NewFromConfig(loaded)}
	body, err := store.Get(ctx, fleet.ManifestParameter(name))
	switch {
	case errors.Is(err, fleet.ErrNotFound):
		err = fmt.Errorf("there is no deployment %q in %s: %s", name, loaded.Region, adviseOnName(ctx, store))
	case err != nil:
		err = fmt.Errorf("cannot find deployment %q; check your AWS credentials, %s: %w", name, orLocal, err)
	default:
		body, err = documentIn(ctx, secrets.Manager{Client: secretsmanager.NewFromConfig(loaded)}, body)
	}
	if err != nil {
		return nil, manifest, err
	}
	if json.Unmarshal([]byte(body), &manifest) != nil || manifest.Format != fleet.ManifestFormat {
		return nil, manifest, fmt.Errorf(
			"the manifest of %q is not in format %d: use the release of dayfly that was deployed",
			name, fleet.ManifestFormat)
	}
	resources := config.FromMap[config.Resources](manifest.Environment)
	// The first manifests have the log group only outside their environment.
	resources.TaskLogGroup = cmp.Or(resources.TaskLogGroup, manifest.TaskLogGroup)
	return New(loaded, config.FromMap[config.Variables](manifest.Environment), resources), manifest, nil
}

// adviseOnName names the deployments that do exist, if the caller may list them.
func adviseOnName(ctx context.Context, store parameters.Store) string {
	all, err := store.Names(ctx, "/dayfly")
	var deployments []string
	for _, parameter := range all {
		if name := path.Base(path.Dir(parameter)); parameter == fleet.ManifestParameter(name) {
			deployments = append(deployments, name)
		}
	}
	slices.Sort(deployments)
	switch {
	case err != nil:
		return "check --name, the AWS profile and the region, " + orLocal
	case len(deployments) == 0:
		return "it has none at all; check the AWS profile and the region, " + orLocal
	default:
		return "it has " + strings.Join(deployments, ", ") + "; choose with --name or DAYFLY_NAME"
	}
}
