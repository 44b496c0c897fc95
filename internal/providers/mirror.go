package providers

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/apparentlymart/go-versions/versions"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/dayfly/dayfly/internal/ticket"
)

// Layout is one of the ways in which Terraform finds a provider on disk.
type Layout int

// The layouts.
const (
	Unpacked Layout = iota // HOST/NAMESPACE/TYPE/VERSION/OS_ARCH/
	Packed                 // HOST/NAMESPACE/TYPE/terraform-provider-TYPE_VERSION_OS_ARCH.zip
	Flat                   // OS_ARCH/terraform-provider-TYPE_vVERSION, for Terraform 0.12
)

// Package is one version of a provider for one platform.
type Package struct {
	Source   tfaddr.Provider // a flat package names only its type, which implies the namespace hashicorp
	Version  versions.Version
	Platform Platform // as the path claims; empty for a flat package outside a platform's folder
	Layout   Layout
	Path     string
	Unseen   string // why Terraform would overlook it
}

func (p Package) String() string { return strings.TrimSpace(p.Release() + " " + string(p.Platform)) }

// Release is the address and the version, which the builds for all platforms share.
func (p Package) Release() string { return p.Source.ForDisplay() + " " + p.Version.String() }

// Folder is the package's place in an unpacked mirror.
func (p Package) Folder() string {
	address := path.Join(p.Source.Hostname.ForDisplay(), p.Source.Namespace, p.Source.Type)
	return path.Join(address, p.Version.String(), string(p.Platform))
}

// Tree is what a folder of providers holds.
type Tree struct {
	Packages []Package
	Strays   []string // files named like a provider, in a place that fits no layout
}

// Scan reads a mirror or a plugins folder, in any of the layouts.
func Scan(dir string) (Tree, error) {
	var tree Tree
	if info, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) || err == nil && !info.IsDir() {
		return tree, fmt.Errorf("there is no folder %s: check the path; `dayfly providers add` creates a mirror", dir)
	}
	err := tree.scan(dir, nil)
	slices.SortStableFunc(tree.Packages, comparePackages)
	return tree, err
}

func comparePackages(a, b Package) int {
	order := 0
	if a.Version.LessThan(b.Version) {
		order = -1
	} else if b.Version.LessThan(a.Version) {
		order = 1
	}
	return cmp.Or(cmp.Compare(a.Source.String(), b.Source.String()), order, cmp.Compare(a.Platform, b.Platform))
}

// Addresses lists the folders of a mirror that should be named HOST/NAMESPACE/TYPE, by whether they are. The runner
// refuses a mirror with one that is misfiled.
func Addresses(mirror string) (valid, misfiled []string, _ error) {
	files := os.DirFS(mirror)
	candidates, _ := fs.Glob(files, "[^.]*/[^.]*/[^.]*") // the pattern is valid
	for _, folder := range candidates {
		switch info, err := fs.Stat(files, folder); {
		case err != nil:
			return nil, nil, fmt.Errorf("reading the mirror %s: %w", mirror, err)
		case !info.IsDir():
		case ticket.IsAddress(folder):
			valid = append(valid, folder)
		default:
			misfiled = append(misfiled, folder)
		}
	}
	return valid, misfiled, nil
}

// Versions lists the versions among packages, oldest first.
func Versions(packages []Package) versions.List {
	var list versions.List
	for _, p := range packages {
		if !slices.Contains(list, p.Version) {
			list = append(list, p.Version)
		}
	}
	list.Sort()
	return list
}

// ListVersions spells out the versions among packages, for a message.
func ListVersions(packages []Package) string {
	var names []string
	for _, version := range Versions(packages) {
		names = append(names, version.String())
	}
	return strings.Join(names, ", ")
}

// Where keeps the packages that pass a test.
func Where(packages []Package, keep func(Package) bool) []Package {
	return slices.DeleteFunc(slices.Clone(packages), func(p Package) bool { return !keep(p) })
}

// maxDepth ends the search for strays, and any loop of links.
const maxDepth = 7

func (t *Tree) scan(dir string, above []string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		place, parts := filepath.Join(dir, entry.Name()), append(slices.Clip(above), entry.Name())
		info, err := os.Stat(place)
		if err != nil {
			t.Strays = append(t.Strays, place)
			continue
		}
		found, ok := identify(parts, info.IsDir())
		switch {
		case ok:
			found.Path = place
			t.Packages = append(t.Packages, found)
		case info.IsDir() && len(parts) < maxDepth:
			if err := t.scan(place, parts); err != nil {
				return err
			}
		case strings.HasPrefix(entry.Name(), programPrefix):
			t.Strays = append(t.Strays, place)
		}
	}
	return nil
}

var (
	platformName = regexp.MustCompile(`^[a-z0-9]+_[a-z0-9]+$`)
	packedName   = regexp.MustCompile(`^terraform-provider-([^_]+)_([^_]+)_([a-z0-9]+_[a-z0-9]+)\.zip$`)
	flatName     = regexp.MustCompile(`^terraform-provider-([^_.]+)(?:_v([^_]+?)(?:_x\d+)?)?(?:\.exe)?$`)
)

// identify reads a package from its path alone.
func identify(parts []string, isDir bool) (Package, bool) {
	var found Package
	var source, version string
	name := parts[len(parts)-1]
	packed, flat := packedName.FindStringSubmatch(name), flatName.FindStringSubmatch(name)
	switch {
	case isDir && len(parts) == 5 && platformName.MatchString(name):
		source, version, found.Platform = path.Join(parts[:3]...), parts[3], Platform(name)
	case !isDir && len(parts) == 4 && packed != nil && strings.EqualFold(packed[1], parts[2]):
		source, version = path.Join(parts[:3]...), packed[2]
		found.Platform, found.Layout = Platform(packed[3]), Packed
	case !isDir && len(parts) == 2 && flat != nil && platformName.MatchString(parts[0]):
		source, version, found.Platform, found.Layout = flat[1], cmp.Or(flat[2], "0"), Platform(parts[0]), Flat
	case !isDir && len(parts) == 1 && flat != nil:
		source, version, found.Layout = flat[1], cmp.Or(flat[2], "0"), Flat
	default:
		return found, false
	}
	var sourceErr, versionErr error
	found.Source, sourceErr = ParseExactSource(source)
	found.Version, versionErr = ParseVersion(version)
	if strings.HasPrefix(strings.ToLower(version), "v") {
		found.Unseen = fmt.Sprintf("Terraform does not read %q as a version, because of the v", version)
	}
	return found, sourceErr == nil && versionErr == nil
}
