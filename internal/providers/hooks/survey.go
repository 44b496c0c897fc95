package hooks

import (
	"bytes"
	"cmp"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dayfly/dayfly/internal/providers"
	"github.com/dayfly/dayfly/internal/providers/hclfile"
	"github.com/dayfly/dayfly/internal/providers/lockfile"
	"github.com/dayfly/dayfly/internal/ticket"
)

// shippedDir is where a configuration keeps providers of its own, relative to the working directory.
const shippedDir = "terraform.d/plugins"

// runFiles is what a run has on disk. Any module may be the working directory.
type runFiles struct {
	modules   map[string]*module       // by folder
	locked    []string                 // folders with a lock file
	implied   []string                 // folders of providers that Terraform searches in every working directory
	installed []ticket.ProviderVersion // what those hold, such as a bundle's providers
}

type module struct {
	files   []string
	shipped []ticket.ProviderVersion
}

func (h *hook) survey() runFiles {
	found := runFiles{modules: map[string]*module{}}
	_ = filepath.WalkDir(h.dir, func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // Terraform could not read it either.
		}
		switch name, folder := entry.Name(), filepath.Dir(file); {
		case entry.IsDir() && (name == ".git" || name == ".terraform"):
			return filepath.SkipDir
		case name == lockfile.Name:
			found.locked = append(found.locked, folder)
		case isConfiguration(file):
			if found.modules[folder] == nil {
				found.modules[folder] = &module{shipped: versionsIn(filepath.Join(folder, shippedDir))}
			}
			found.modules[folder].files = append(found.modules[folder].files, file)
		}
		return nil
	})
	found.locked = slices.DeleteFunc(found.locked, func(folder string) bool { return found.modules[folder] == nil })
	for _, folder := range h.impliedFolders() {
		if versions := versionsIn(folder); len(versions) > 0 {
			found.implied, found.installed = append(found.implied, folder), append(found.installed, versions...)
		}
	}
	return found
}

// isConfiguration reports whether Terraform or OpenTofu reads a file when it runs in that file's folder.
func isConfiguration(file string) bool {
	name := filepath.Base(file)
	kind := filepath.Ext(strings.TrimSuffix(name, ".json"))
	if strings.HasPrefix(name, ".") || kind != ".tf" && kind != ".tofu" {
		return false
	}
	info, err := os.Stat(file)
	return err == nil && info.Mode().IsRegular()
}

// impliedFolders are the ones that Terraform searches, in its order, where there is no provider_installation block.
func (h *hook) impliedFolders() []string {
	home := h.env["HOME"]
	folders := []string{filepath.Join(home, ".terraform.d/plugins")}
	own := cmp.Or(h.env["XDG_DATA_HOME"], filepath.Join(home, ".local/share"))
	shared := filepath.SplitList(cmp.Or(h.env["XDG_DATA_DIRS"], "/usr/local/share:/usr/share"))
	for _, data := range append([]string{own}, shared...) {
		if filepath.IsAbs(data) {
			folders = append(folders, filepath.Join(data, "terraform/plugins"))
		}
	}
	return folders
}

// shippers gives, for each address that a module ships, the folders of those that do.
func (f runFiles) shippers() map[string][]string {
	shippers := map[string][]string{}
	for _, folder := range slices.Sorted(maps.Keys(f.modules)) {
		for _, version := range f.modules[folder].shipped {
			shippers[version.Address] = append(shippers[version.Address], folder)
		}
	}
	return shippers
}

// neededElsewhere reports whether a module outside the given folders names a provider's type. It may be another
// workspace of the same repository, which gets the provider from its registry.
func (f runFiles) neededElsewhere(address string, folders []string) bool {
	mentions := func(file string) bool {
		text, _ := hclfile.Read(file) // Terraform reports a file that it cannot read
		return bytes.Contains(bytes.ToLower(text), []byte(path.Base(address)))
	}
	for folder, other := range f.modules {
		inside := slices.ContainsFunc(folders, func(shipper string) bool { return providers.Within(shipper, folder) })
		if !inside && slices.ContainsFunc(other.files, mentions) {
			return true
		}
	}
	return false
}
