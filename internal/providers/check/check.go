// Package check predicts whether an agent will find the providers of a configuration. It uses no network.
package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apparentlymart/go-versions/versions"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/dayfly/dayfly/internal/providers"
	"github.com/dayfly/dayfly/internal/providers/hclfile"
	"github.com/dayfly/dayfly/internal/providers/lockfile"
)

// Options describe a run.
type Options struct {
	Dir           string // the root module
	Root          string // the folder that is uploaded, if that is above Dir
	Mirror        string // the image's mirror, if it has one
	Platform      providers.Platform
	Terraform     versions.Version // unspecified: judged from the configuration
	AirGapped     bool
	NetworkMirror bool
	Registries    []string // private registries that the run can use
}

type checker struct {
	Options
	*configuration
	dir      string // the root module, in the run's copy of the upload
	mirrored []providers.Package
	shipped  []providers.Package // in the configuration's own folder
	locks    map[tfaddr.Provider]lock
}

type lock struct {
	version versions.Version
	hashes  []string
}

// Run checks a configuration. An error means that it could not, not that the run would fail.
func Run(ctx context.Context, options Options) (Report, error) {
	root := filepath.Clean(cmp.Or(options.Root, options.Dir))
	absoluteRoot, rootErr := filepath.Abs(root)
	absoluteDir, dirErr := filepath.Abs(options.Dir)
	if errors.Join(rootErr, dirErr) != nil || !providers.Within(absoluteRoot, absoluteDir) {
		return nil, fmt.Errorf("%s is not inside %s: give --root the folder that is uploaded", options.Dir, root)
	}
	temporary, err := os.MkdirTemp("", "dayfly-upload-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(temporary)
	received, err := physical(temporary)
	if err != nil {
		return nil, err
	}
	var report Report
	if err := upload(ctx, root, received, &report); err != nil {
		return nil, err
	}
	c := &checker{
		Options: options, dir: filepath.Join(received, strings.TrimPrefix(absoluteDir, absoluteRoot)),
		configuration: &configuration{root: received, visited: map[string]bool{}, report: &report},
	}
	err = c.check(ctx)

	// The user knows these files by their own paths.
	own := strings.NewReplacer(received+"/", strings.TrimPrefix(root+"/", "./"), received, root).Replace
	if err != nil {
		return nil, errors.New(own(err.Error()))
	}
	for i, finding := range report {
		report[i] = Finding{finding.Level, own(finding.About), own(finding.Text), own(finding.Fix)}
	}
	slices.SortStableFunc(report, func(a, b Finding) int { return cmp.Compare(a.Level, b.Level) })
	return report, nil
}

func (c *checker) check(ctx context.Context) (err error) {
	if err := c.visit(c.dir); err != nil {
		return fmt.Errorf("%w: give the folder in which Terraform runs", err)
	}
	slices.SortFunc(c.needs, func(a, b *need) int { return cmp.Compare(a.source.String(), b.source.String()) })
	if c.Mirror != "" {
		if c.mirrored, err = c.scan(c.Mirror); err != nil {
			return err
		}
		c.findMisfiled()
	}
	if err := errors.Join(c.findStates(), c.readShipped()); err != nil {
		return err
	}
	if path := filepath.Join(c.dir, lockfile.Name); exists(path) && !c.isOlderThan(0, 14) {
		c.readLocks(path)
	}
	judge := c.judge
	if c.isFlat() {
		judge = c.judgeFlat
	}
	for _, n := range c.needs {
		judge(ctx, *n)
	}
	c.report.add(Unchecked, "state and tests", "", "providers that only the workspace's state or test files name")
	return nil
}

func (c *checker) readLocks(path string) {
	text, err := hclfile.Read(path)
	if err != nil {
		c.report.add(Failure, path, "", "%s", err)
		return
	}
	file, problems := lockfile.Parse(text, path)
	if c.report.invalid(problems) || c.report.invalid(file.Unknown) {
		return
	}
	c.locks = map[tfaddr.Provider]lock{}
	for _, entry := range file.Entries {
		source, sourceErr := providers.ParseExactSource(entry.Address)
		version, versionErr := providers.ParseVersion(entry.Version)
		isValid := sourceErr == nil && versionErr == nil
		if !isValid || source.String() != entry.Address || version.String() != entry.Version {
			c.report.add(Failure, path, "write both in full, as in vmc.example/edu/nsxt and 3.2.0, or delete the entry",
				"Terraform refuses the entry %q at version %q", entry.Address, entry.Version)
			continue
		}
		c.locks[source] = lock{version, entry.Hashes}
	}
}

func (c *checker) scan(dir string) ([]providers.Package, error) {
	tree, err := providers.Scan(dir)
	for _, stray := range tree.Strays {
		c.report.add(Warning, stray, "dayfly providers add SOURCE VERSION "+stray+" --mirror "+dir,
			"Terraform will not find it, as it is not under HOST/NAMESPACE/TYPE/VERSION/OS_ARCH/")
	}
	return providers.Where(tree.Packages, func(p providers.Package) bool {
		if p.Unseen != "" {
			c.report.add(Warning, p.Path, "remove the v", "%s", p.Unseen)
		}
		return p.Unseen == ""
	}), err
}

// findMisfiled flags what `make image` refuses, such as a path with no host, or a mirror given one folder too high.
func (c *checker) findMisfiled() {
	_, misfiled, err := providers.Addresses(c.Mirror)
	if err != nil {
		c.report.add(Failure, c.Mirror, "mend or remove that entry, as `make image` refuses such a mirror", "%s", err)
	}
	for _, folder := range misfiled {
		c.report.add(Failure, filepath.Join(c.Mirror, folder), "give --mirror the folder just above the hosts, "+
			"or file these builds with `dayfly providers add` and delete this folder",
			"this is not HOST/NAMESPACE/TYPE, and `make image` refuses a mirror with such a folder")
	}
}

func (c *checker) findStates() error {
	names, err := providers.Files(c.root)
	for _, name := range names {
		if strings.Contains(path.Base(name)+".", ".tfstate.") {
			c.report.add(Warning, filepath.Join(c.root, name), "add *.tfstate* to "+filepath.Join(c.root, ignoreFile),
				"this local state, with any secrets in it, would be uploaded with the configuration")
		}
	}
	return err
}

// isOlderThan is false if the run's Terraform version was not given.
func (c *checker) isOlderThan(major, minor uint64) bool {
	first := versions.Version{Major: major, Minor: minor}
	return c.Terraform != versions.Unspecified && providers.Core(c.Terraform).LessThan(first)
}

// isFlat reports whether the run's Terraform is 0.12 or older.
func (c *checker) isFlat() bool {
	if c.Terraform != versions.Unspecified {
		if required, refused := c.refusal(c.Terraform); refused {
			c.report.add(Failure, required.at, "change it, or the workspace's Terraform version",
				"required_version %q rules out Terraform %s", required.value, c.Terraform)
		}
		return providers.FlatLayout(c.Terraform)
	}
	if !c.allowsAny(0, 11, 12) {
		return false
	}
	if !c.allowsAny(0, 13, 15) && !c.allowsAny(1, 0, 40) {
		return true
	}
	onlyFlat := len(c.shipped) > 0 && !slices.ContainsFunc(c.shipped, hasAddress)
	namesSources := slices.ContainsFunc(c.needs, func(n *need) bool { return n.named })
	if onlyFlat && !namesSources && c.locks == nil {
		c.report.add(Warning, c.plugins(), "give the workspace's version with --terraform",
			"only Terraform 0.12 and older read this flat layout, so the check assumes 0.12")
		return true
	}
	return false
}

// usesBundle reports whether the workspace's Terraform brings providers, which the check cannot see.
func (c *checker) usesBundle() bool {
	return strings.HasPrefix(string(c.Terraform.Prerelease), "bundle")
}

func hasAddress(p providers.Package) bool { return p.Layout != providers.Flat }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
