package providers

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apparentlymart/go-versions/versions"
	tfaddr "github.com/hashicorp/terraform-registry-address"
)

// Mirror is a folder in the unpacked layout. It changes wholly or not at all.
type Mirror struct {
	Dir        string
	Replace    bool // whether a different build may take the place of one already there
	OnlySource bool // whether runs are to get the filed providers from nowhere else
}

// Add files the Linux builds at path: a program, a release zip, or a folder holding either.
func (m Mirror) Add(
	ctx context.Context, source tfaddr.Provider, version versions.Version, path string,
) (Outcome, error) {
	if version == versions.Unspecified {
		return Outcome{}, errors.New("version 0.0.0 is one that Terraform never installs: use another, such as 0.0.1")
	}
	inputs, err := findInputs(Package{Source: source, Version: version, Path: path})
	if err != nil {
		return Outcome{}, err
	}
	return m.change(ctx, func(c *change) error {
		for _, input := range inputs {
			// goreleaser leaves each build both zipped and bare. The zip is what lock files know.
			if input.Layout == Flat && c.hasZipped(input.Platform) {
				continue
			}
			switch err := c.stage(ctx, input); {
			case errors.Is(err, errNoProgram) && input.Path != path:
				c.note("skipped %s", err)
			case errors.Is(err, errNoProgram):
				return fmt.Errorf("%w: give what `%s` makes, and unpack any other kind of archive first",
					err, AMD64.BuildCommand())
			case err != nil:
				return err
			}
		}
		// A source folder, given before it was built, may hold some tool.
		for _, ready := range c.staged {
			if ready.from.Path != path && !isNamedAfterProvider(ready.from) {
				c.note("took %s for the provider; check that you meant this one", ready.from.Path)
			}
		}
		return c.fileStaged(ctx)
	})
}

// Import files the Linux builds of a plugins folder or another mirror.
func (m Mirror) Import(ctx context.Context, dir string) (Outcome, error) {
	tree, err := Scan(dir)
	if err != nil {
		return Outcome{}, err
	}
	if len(tree.Packages) == 0 {
		return Outcome{}, fmt.Errorf("%s holds no providers under HOST/NAMESPACE/TYPE: "+
			"give the folder above the hosts, such as ~/.terraform.d/plugins, "+
			"or use `dayfly providers add` for one provider", dir)
	}
	return m.change(ctx, func(c *change) error {
		c.imported = dir
		for _, stray := range tree.Strays {
			c.note("skipped %s: its path gives no address and version; use `dayfly providers add`", stray)
		}
		for _, found := range tree.Packages {
			if found.Version == versions.Unspecified {
				c.note("skipped %s: its name gives no version above 0.0.0; use `dayfly providers add`", found.Path)
				continue
			}
			if found.Layout == Flat {
				c.note("%s has no address, so it counts as %s; use `dayfly providers add` to give it another",
					found.Path, found.Source.ForDisplay())
			}
			if err := c.stage(ctx, found); errors.Is(err, errNoProgram) {
				c.note("skipped %s", err)
			} else if err != nil {
				return err
			}
		}
		return c.fileStaged(ctx)
	})
}

// findInputs lists the zips, and then the bare programs, at given.Path.
func findInputs(given Package) ([]Package, error) {
	info, err := os.Stat(given.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("there is no %s: give a compiled provider, a release zip or a dist folder",
			given.Path)
	case err != nil:
		return nil, err
	case info.Mode().IsRegular():
		given.Layout = Flat
		if strings.HasPrefix(StartOf(given.Path), "PK") {
			given.Layout = Packed
		}
		return []Package{given}, nil
	case !info.IsDir():
		return nil, fmt.Errorf("%s is not a file or a folder: save the provider to a file first", given.Path)
	}
	names, err := Files(given.Path)
	if err != nil {
		return nil, err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, ".") })
	programs, err := findPrograms(given, names)
	if err != nil {
		return nil, err
	}
	var zips []Package
	for _, name := range names {
		if strings.EqualFold(filepath.Ext(name), ".zip") {
			packed := given
			packed.Layout, packed.Path = Packed, filepath.Join(given.Path, name)
			zips = append(zips, packed)
		}
	}
	if len(zips)+len(programs) == 0 {
		return nil, fmt.Errorf("%s holds no compiled program and no zip: build the provider with `%s`",
			given.Path, AMD64.BuildCommand())
	}
	return preferNamed(append(zips, programs...)), nil
}

// findPrograms picks the programs from the files of the folder in.Path. A script has no platform, and counts only if
// it is named as the provider and nothing is compiled.
func findPrograms(in Package, names []string) ([]Package, error) {
	var programs, scripts []Package
	for _, name := range names {
		found := Package{Source: in.Source, Version: in.Version, Layout: Flat, Path: filepath.Join(in.Path, name)}
		platform, err := PlatformOf(found.Path)
		if errors.Is(err, errNotExecutable) {
			if namesProgram(filepath.Base(name), in.Source) && isScript(found.Path) {
				scripts = append(scripts, found)
			}
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		found.Platform = platform
		programs = append(programs, found)
	}
	if len(programs) == 0 {
		return scripts, nil
	}
	return programs, nil
}

// preferNamed drops the other files when some are named after the provider.
func preferNamed(files []Package) []Package {
	if named := Where(files, isNamedAfterProvider); len(named) > 0 {
		return named
	}
	return files
}

func isNamedAfterProvider(file Package) bool {
	return strings.HasPrefix(strings.ToLower(filepath.Base(file.Path)), programPrefix+file.Source.Type)
}
