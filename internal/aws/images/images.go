// Package images finds the image of a task definition, and the architectures that ECR holds of it.
package images

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecr"
	"github.com/aws/aws-sdk-go-v2/service/ecr/types"
	"github.com/aws/aws-sdk-go-v2/service/ecs"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ticket"
)

// The groups are the account, region, repository, tag and digest.
var ecrImage = regexp.MustCompile(`^(\d{12})\.dkr[.-]ecr(?:-fips)?\.([a-z0-9-]+)\.[a-z0-9.-]+/` +
	`([^:@]+)(?::([^@]+))?(?:@(.+))?$`)

// Registry reads ECS and ECR.
type Registry struct {
	AWS aws.Config
	// Known gives the images of task definitions that need not be read.
	Known map[string]string
}

// Image gives the runner's image in a task definition.
func (r Registry) Image(ctx context.Context, definition string) (string, error) {
	if image, known := r.Known[definition]; known {
		return image, nil
	}
	input := &ecs.DescribeTaskDefinitionInput{TaskDefinition: &definition}
	output, err := ecs.NewFromConfig(r.AWS).DescribeTaskDefinition(ctx, input)
	if err != nil {
		return "", err
	}
	for _, container := range output.TaskDefinition.ContainerDefinitions {
		if aws.ToString(container.Name) == ticket.RunnerContainer {
			return aws.ToString(container.Image), nil
		}
	}
	return "", fmt.Errorf("task definition %s: container %q %w", definition, ticket.RunnerContainer, fleet.ErrNotFound)
}

type platform struct {
	OS           string
	Architecture fleet.Arch
}

// manifest is an index, which has Manifests, or one image, which has a Config.
type manifest struct {
	Manifests []struct{ Platform platform }
	Config    struct{ Digest string }
}

// Architectures lists an image's Linux builds. It gives fleet.ErrNotFound if ECR lacks the image.
func (r Registry) Architectures(ctx context.Context, image string) (architectures []fleet.Arch, err error) {
	parts := ecrImage.FindStringSubmatch(image)
	if parts == nil {
		return nil, errors.New("the image is not in a private ECR repository")
	}
	account, region, repository, tag, digest := parts[1], parts[2], parts[3], parts[4], parts[5]
	id := types.ImageIdentifier{ImageTag: new("latest")}
	if digest != "" {
		id = types.ImageIdentifier{ImageDigest: &digest}
	} else if tag != "" {
		id.ImageTag = &tag
	}
	client := ecr.NewFromConfig(r.AWS, func(options *ecr.Options) { options.Region = region })
	output, err := client.BatchGetImage(ctx, &ecr.BatchGetImageInput{
		RegistryId: &account, RepositoryName: &repository, ImageIds: []types.ImageIdentifier{id},
	})
	_, noRepository := errors.AsType[*types.RepositoryNotFoundException](err)
	if noRepository || err == nil && len(output.Images) == 0 {
		return nil, fmt.Errorf("image %s: %w", image, fleet.ErrNotFound)
	}
	var stored manifest
	if err == nil {
		err = json.Unmarshal([]byte(aws.ToString(output.Images[0].ImageManifest)), &stored)
	}
	if err != nil {
		return nil, err
	}
	if len(stored.Manifests) == 0 {
		layer, err := client.GetDownloadUrlForLayer(ctx, &ecr.GetDownloadUrlForLayerInput{
			RegistryId: &account, RepositoryName: &repository, LayerDigest: &stored.Config.Digest,
		})
		if err != nil {
			return nil, err
		}
		only, err := r.readConfig(ctx, aws.ToString(layer.DownloadUrl))
		if err != nil {
			return nil, fmt.Errorf("cannot download the image's configuration: %w", err)
		}
		stored.Manifests = append(stored.Manifests, struct{ Platform platform }{only})
	}
	for _, build := range stored.Manifests {
		if build.Platform.OS == "linux" {
			architectures = append(architectures, build.Platform.Architecture)
		}
	}
	return architectures, nil
}

func (r Registry) readConfig(ctx context.Context, signedURL string) (config platform, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, signedURL, nil)
	if err != nil {
		return config, errors.New("ECR gave no valid URL")
	}
	response, err := r.AWS.HTTPClient.Do(request)
	if err != nil {
		return config, fleet.WithoutURL(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return config, errors.New(response.Status)
	}
	err = json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&config)
	return config, err
}
