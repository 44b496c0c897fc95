package setup

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/image"
)

type imageProperties struct {
	Repository         string
	Base, AgentVersion string
	// The module lists the pools' CPUs. The template cannot read JSON, so it gives the pools.
	Architectures             []string
	Pools                     string
	KnownHosts, SSHConfig, CA string
	Hooks, Mirror             string // s3://BUCKET/PREFIX
}

type imageAnswer struct{ Image, Warnings string }

// makeImage pushes the runner image. Deleting the repository is what removes it.
func makeImage(ctx context.Context, request Request) (any, error) {
	if request.Change == Delete {
		return imageAnswer{}, nil
	}
	var given imageProperties
	if err := json.Unmarshal(request.Properties, &given); err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "dayfly-inputs")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	recipe, err := given.recipe(ctx, request, scratch)
	if err != nil {
		return nil, err
	}
	build, err := recipe.Check()
	if err != nil {
		return nil, err
	}
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	build.Runners = filepath.Dir(program)
	repository, err := image.Open(ctx, request.AWS, request.Transport, given.Repository, build.Base)
	if err != nil {
		return nil, err
	}
	reference, err := build.Push(ctx, repository, "", request.Log)
	if err != nil {
		return nil, err
	}
	request.Log.Info("made the image", "image", reference, "warnings", build.Warnings)
	// CloudFormation takes an answer of 4,096 bytes at most.
	return imageAnswer{Image: reference, Warnings: fmt.Sprintf("%.800s", strings.Join(build.Warnings, " "))}, nil
}

func (p imageProperties) recipe(ctx context.Context, request Request, scratch string) (recipe image.Recipe, err error) {
	// A parameter of a template is one line.
	lines := strings.NewReplacer(`\n`, "\n")
	recipe = image.Recipe{
		Base: p.Base, AgentVersion: p.AgentVersion, Architectures: p.Architectures,
		KnownHosts: lines.Replace(p.KnownHosts), SSHConfig: lines.Replace(p.SSHConfig), CA: p.CA,
	}
	if p.Pools != "" {
		if recipe.Architectures, err = architecturesOf(p.Pools); err != nil {
			return recipe, err
		}
	}
	// The stack's task definitions need an image even when every pool has its own.
	if len(recipe.Architectures) == 0 {
		recipe.Architectures = []string{"amd64"}
	}
	if recipe.Hooks, err = download(ctx, request, p.Hooks, filepath.Join(scratch, "hooks")); err != nil {
		return recipe, err
	}
	recipe.Mirror, err = download(ctx, request, p.Mirror, filepath.Join(scratch, "mirror"))
	return recipe, err
}

// architecturesOf lists the CPUs of the pools that run the stack's image. Judging the rest is the dispatcher's job.
func architecturesOf(poolsJSON string) (architectures []string, err error) {
	var pools map[string]struct {
		Arch           string `json:"arch"`
		TaskDefinition string `json:"task_definition"`
	}
	if err := json.Unmarshal([]byte(fleet.Clean(poolsJSON)), &pools); err != nil {
		return nil, fmt.Errorf(`the pools are not JSON such as {"my-pool":{}}: run dayfly validate (%w)`, err)
	}
	shared := pools["*"]
	delete(pools, "*")
	for _, pool := range pools {
		if cmp.Or(pool.TaskDefinition, shared.TaskDefinition) == "" {
			architectures = append(architectures, cmp.Or(pool.Arch, shared.Arch, "amd64"))
		}
	}
	return architectures, nil
}
