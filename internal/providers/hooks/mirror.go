package hooks

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/dayfly/dayfly/internal/providers"
	"github.com/dayfly/dayfly/internal/providers/lockfile"
	"github.com/dayfly/dayfly/internal/providers/origin"
	"github.com/dayfly/dayfly/internal/ticket"
)

// mirror lists providers as HOST/NAMESPACE/TYPE.
type mirror struct {
	Path       string   `json:"path"`
	Addresses  []string `json:"addresses,omitempty"`
	OnlySource []string `json:"only_source,omitempty"`
}

// readMirror counts a provider that has no build for this CPU too: its host is still not to be asked.
func readMirror(path string) (mirror, error) {
	addresses, misfiled, err := providers.Addresses(path)
	if len(misfiled) > 0 {
		const text = "%q in %s is not HOST/NAMESPACE/TYPE: remove it from the mirror and rebuild the image"
		return mirror{}, fmt.Errorf(text, misfiled[0], path)
	}
	found := mirror{Path: path, Addresses: addresses}
	for _, address := range addresses {
		if _, err := os.Stat(filepath.Join(path, address, providers.OnlySourceFile)); err == nil {
			found.OnlySource = append(found.OnlySource, address)
		}
	}
	return found, err
}

// platform is how Terraform names this machine in a mirror's paths.
const platform = runtime.GOOS + "_" + runtime.GOARCH

// buildsIn lists what Terraform finds in a folder of providers. Like Terraform, it counts every platform's builds.
func buildsIn(folder string) []providers.Package {
	tree, _ := providers.Scan(folder) // most such folders do not exist
	return providers.Where(tree.Packages, func(p providers.Package) bool {
		return p.Layout != providers.Flat && p.Unseen == ""
	})
}

func versionsIn(folder string) (found []ticket.ProviderVersion) {
	for _, build := range buildsIn(folder) {
		found = append(found, ticket.ProviderVersion{Address: build.Source.String(), Version: build.Version.String()})
	}
	return found
}

// addMirrorChecksums gives each lock file the "h1:" of the image's builds whose zips it lists, because Terraform cannot
// check unpacked files against a "zh:". `init` fails without them, so they do not depend on finding the working
// directory. A repository may have thousands of lock files, which is why none is parsed.
func (h *hook) addMirrorChecksums() {
	var builds []origin.Record
	for _, found := range buildsIn(h.Mirror.Path) {
		if build := origin.Read(found.Path); build.Hash != "" && string(found.Platform) == platform {
			builds = append(builds, build)
		}
	}
	if len(builds) == 0 || readOnlyFlag.MatchString(h.initArguments()) {
		return
	}
	for _, folder := range h.files.locked {
		path := filepath.Join(folder, lockfile.Name)
		before, _ := lockfile.Text(path) // Terraform reports a bad one, if it reads it
		text := before
		for _, build := range builds {
			for _, zip := range build.Zips {
				if listed := fmt.Appendf(nil, "%q", zip); !bytes.Contains(text, []byte(build.Hash)) {
					text = bytes.ReplaceAll(text, listed, fmt.Appendf(nil, "%q, %s", build.Hash, listed))
				}
			}
		}
		if info, err := os.Stat(path); err == nil && len(text) != len(before) {
			_ = providers.WriteFile(path, bytes.NewReader(text), info.Mode().Perm()) // `init` reports their lack
		}
	}
}
