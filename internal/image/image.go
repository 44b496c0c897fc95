// Package image makes the runner image with no container engine: HashiCorp's agent image, and one layer for each CPU.
// The same recipe, base and runner give the same digest.
package image

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/providers"
)

const (
	defaultBase         = "docker.io/hashicorp/tfc-agent"
	defaultAgentVersion = "1.34.0"
)

// Recipe is what users choose, as they typed it. Only Architectures is required.
type Recipe struct {
	Base, AgentVersion        string
	Architectures             []string
	KnownHosts, SSHConfig, CA string // text
	Hooks, Mirror             string // folders
	Compression               string
}

// Build is a recipe whose mistakes have been ruled out.
type Build struct {
	Base          name.Reference
	Architectures []string
	// Runners is a folder with a program for each CPU: runner-amd64, runner-arm64.
	Runners string
	// Packages may be nil.
	Packages Packages
	// Warnings grows while the image is made.
	Warnings []string

	knownHosts, sshConfig, ca string
	hooks                     files
	mirrors                   map[string]files // by CPU
	zstd                      bool
}

// Packages gives an image whose layers go between a base and the runner.
type Packages func(ctx context.Context, base Base) (v1.Image, error)

// Check reads a recipe, and calls nothing.
func (r Recipe) Check() (*Build, error) {
	b := &Build{knownHosts: unixText(r.KnownHosts), sshConfig: unixText(r.SSHConfig), ca: unixText(r.CA)}
	for _, typed := range r.Architectures {
		platform, err := providers.ParseArch(typed)
		if err != nil {
			return nil, err
		}
		b.Architectures = append(b.Architectures, platform.Arch())
	}
	slices.Sort(b.Architectures)
	if b.Architectures = slices.Compact(b.Architectures); len(b.Architectures) == 0 {
		return nil, errors.New("no CPU is named: give amd64, arm64 or both")
	}
	compression := cmp.Or(strings.ToLower(fleet.Clean(r.Compression)), "gzip")
	if b.zstd = compression == "zstd"; !b.zstd && compression != "gzip" {
		return nil, fmt.Errorf("compression: Fargate reads gzip and zstd, not %.40q", compression)
	}
	var baseErr, hooksErr error
	b.Base, baseErr = baseReference(fleet.Clean(r.Base), fleet.Clean(r.AgentVersion))
	b.hooks, hooksErr = readHooks(r.Hooks)
	return b, errors.Join(baseErr, hooksErr, b.readMirror(r.Mirror), b.checkTexts())
}

func baseReference(base, version string) (name.Reference, error) {
	base = cmp.Or(strings.TrimRight(strings.TrimPrefix(base, "https://"), "/"), defaultBase)
	if !strings.ContainsAny(path.Base(base), ":@") {
		base += ":" + strings.TrimLeft(cmp.Or(version, defaultAgentVersion), "vV")
	} else if version != "" {
		return nil, errors.New("the base image already has a tag or digest: leave out the agent's version")
	}
	reference, err := name.ParseReference(base)
	if err != nil {
		return nil, fmt.Errorf("the base image %.200q is not REGISTRY/NAME:TAG: check it and the agent's version", base)
	}
	return reference, nil
}

// Push makes the image, and gives its reference by digest. It changes no image that exists.
func (b *Build) Push(ctx context.Context, to *Repository, tag string, log *slog.Logger) (string, error) {
	scratch, err := os.MkdirTemp("", "dayfly-layers")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	index := mutate.IndexMediaType(empty.Index, types.OCIImageIndex)
	for _, arch := range b.Architectures {
		log.Info("reading the base image", "base", b.Base.String(), "cpu", arch)
		base, err := to.Base(ctx, b.Base, arch)
		if err != nil {
			return "", err
		}
		image, err := b.assemble(ctx, base, compressor{scratch, b.zstd})
		if err != nil {
			return "", err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{
			Add: image, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: arch}},
		})
	}
	log.Info("pushing the image", "repository", to.url)
	return to.push(ctx, index, tag)
}

// assemble starts from an empty image, as a manifest in Docker's format cannot name a zstd layer.
func (b *Build) assemble(ctx context.Context, base Base, compress compressor) (v1.Image, error) {
	layers, err := base.image.Layers()
	if err != nil {
		return nil, err
	}
	if b.Packages != nil {
		packages, err := b.Packages(ctx, base)
		if err != nil {
			return nil, err
		}
		added, err := packages.Layers()
		if err = errors.Join(err, base.read(mutate.Extract(packages))); err != nil {
			return nil, err
		}
		layers = append(layers, added...)
	}
	contents, err := b.contents(base)
	if err != nil {
		return nil, err
	}
	if layers, err = compress.convert(layers); err != nil {
		return nil, err
	}
	own, err := compress.layer(contents.write)
	if err != nil {
		return nil, err
	}
	image := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	// Some versions of Podman cannot build on an image unless its history has an entry for each layer.
	entry := v1.History{Created: base.config.Created}
	for _, layer := range append(layers, own) {
		addition := mutate.Addendum{Layer: layer, MediaType: compress.mediaType(), History: entry}
		image, err = mutate.Append(image, addition)
		if err != nil {
			return nil, err
		}
	}
	stacked, err := image.ConfigFile()
	if err != nil {
		return nil, err
	}
	config := base.config.DeepCopy()
	config.RootFS, config.History = stacked.RootFS, stacked.History
	startRunner(&config.Config)
	return mutate.ConfigFile(image, config)
}

func startRunner(config *v1.Config) {
	config.User, config.Entrypoint, config.Cmd = agentUser, []string{runnerPath}, nil
	const variable = "TFC_AGENT_DATA_DIR="
	config.Env = slices.DeleteFunc(config.Env, func(entry string) bool { return strings.HasPrefix(entry, variable) })
	config.Env = append(config.Env, variable+dataFolder)
	// Fargate gives a mount the owner and contents of the image's folder only if it is a volume.
	volumes := map[string]struct{}{"/tmp": {}, dataFolder: {}}
	maps.Copy(volumes, config.Volumes)
	config.Volumes = volumes
}

func (b *Build) warn(format string, args ...any) {
	b.Warnings = append(b.Warnings, fmt.Sprintf(format, args...))
}
