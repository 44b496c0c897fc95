// Package hooks sets up the agent's hooks, so that Terraform finds the image's providers and the
// user's own hooks still run.
package hooks

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/dayfly/dayfly/internal/fleet"
)

// preHook is a shell script because the CLI configuration that it extends exists only once a job has begun.
//
//go:embed pre.sh
var preHook string

// Install fills dataDir/hooks from imageDir/hooks and imageDir/providers, either of which may be missing.
func Install(imageDir, dataDir string, sources fleet.ProviderSources) error {
	if err := install(imageDir, dataDir, sources); err != nil {
		return fmt.Errorf("setting up the agent's hooks: %w", err)
	}
	return nil
}

func install(imageDir, dataDir string, sources fleet.ProviderSources) error {
	// Hooks run in another directory.
	imageDir, err := filepath.Abs(imageDir)
	if err != nil {
		return err
	}
	own, installed := filepath.Join(imageDir, "hooks"), filepath.Join(dataDir, "hooks")
	mirror, err := readMirror(filepath.Join(imageDir, "providers"))
	if err != nil {
		return err
	}
	if err := link(own, installed); err != nil {
		return err
	}
	if len(mirror.addresses) == 0 && sources == (fleet.ProviderSources{}) {
		return nil
	}
	for _, name := range []string{"terraform-pre-plan", "terraform-pre-apply"} {
		if err := wrap(filepath.Join(installed, name), mirror, sources); err != nil {
			return err
		}
	}
	return nil
}

// link makes everything among the user's hooks, helper files included, appear where the agent looks.
func link(own, installed string) error {
	entries, err := os.ReadDir(own)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(installed, 0o755); err != nil {
		return fmt.Errorf("%w: the agent's data directory must be a volume that its user owns", err)
	}
	for _, entry := range entries {
		path := filepath.Join(installed, entry.Name())
		if err := errors.Join(os.RemoveAll(path), os.Symlink(filepath.Join(own, entry.Name()), path)); err != nil {
			return err
		}
	}
	return nil
}

// wrap puts preHook at path. The hook that was there, linked or left by the base image, moves aside
// and is called first.
func wrap(path string, mirror mirror, sources fleet.ProviderSources) error {
	interpreter, body, _ := strings.Cut(preHook, "\n")
	head := interpreter + "\n# Written by dayfly-runner.\n"
	if present, err := os.ReadFile(path); err == nil && !strings.HasPrefix(string(present), head) {
		if err := os.Rename(path, path+".own"); err != nil {
			return err
		}
	}
	script := head +
		assign("mirror", mirror.path) +
		assign("mirrored", strings.Join(mirror.addresses, " ")) +
		assign("only_source", strings.Join(mirror.onlySource, " ")) +
		assign("network_mirror", sources.NetworkMirror) +
		assign("air_gapped", fmt.Sprint(sources.AirGapped))
	return os.WriteFile(path, []byte(script+body), 0o755)
}

func assign(name, value string) string {
	return name + "='" + strings.ReplaceAll(value, "'", `'\''`) + "'\n"
}
