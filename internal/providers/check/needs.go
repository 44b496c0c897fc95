package check

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apparentlymart/go-versions/versions"
	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"
	svchost "github.com/hashicorp/terraform-svchost"

	"github.com/dayfly/dayfly/internal/providers"
)

// need is everything that a configuration asks of one provider.
type need struct {
	source      tfaddr.Provider
	at          string
	impliedAt   string // where it is used with no source, so that Terraform assumes hashicorp/
	named       bool   // some module gives this very source
	constraints []setting
}

// allowed gives the versions that meet every constraint. A prerelease must be asked for exactly.
func (n need) allowed() versions.Set {
	var all []string
	for _, constraint := range n.constraints {
		all = append(all, constraint.value)
	}
	set, _ := providers.ParseConstraint(strings.Join(all, ",")) // each was parsed when it was read
	return set
}

func (n need) wanted() string {
	var all []string
	for _, constraint := range n.constraints {
		all = append(all, fmt.Sprintf("%q (%s)", constraint.value, constraint.at))
	}
	return cmp.Or(strings.Join(all, " and "), "any release, as a prerelease must be named exactly")
}

// configuration is a root module with its local children, as they reach the run.
type configuration struct {
	needs            []*need
	requiredVersions []setting
	visited          map[string]bool
	root             string // the run's copy of the upload
	report           *Report
	registry         svchost.Hostname // of a source that names none
	bytes, maxBytes  int64            // of all files read, and their limit if there is one
	hasTofuFiles     bool             // which only OpenTofu reads
}

func (c *configuration) visit(path string) error {
	dir, _ := physical(path) // one that does not exist cannot be read
	entries, err := os.ReadDir(dir)
	if err != nil {
		return fmt.Errorf("there is no folder %s in the upload", path)
	}
	if c.visited[dir] {
		return nil
	}
	c.visited[dir] = true
	files := configFiles(dir, entries)
	if len(files) == 0 && len(c.visited) == 1 {
		return fmt.Errorf("%s has no .tf or .tf.json files to upload", path)
	}
	for _, file := range files {
		info, err := os.Stat(file)
		if err != nil {
			return fmt.Errorf("the target of the link %s is not in the upload", file)
		}
		if c.bytes += info.Size(); c.maxBytes > 0 && c.bytes > c.maxBytes {
			return fmt.Errorf("the configuration has over %d bytes", c.maxBytes)
		}
	}
	c.hasTofuFiles = c.hasTofuFiles || slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		return strings.HasSuffix(strings.TrimSuffix(entry.Name(), ".json"), ".tofu")
	})
	m := readModule(files, c.report)
	c.collect(m)
	for _, name := range slices.Sorted(maps.Keys(m.calls)) {
		c.follow(dir, name, m.calls[name])
	}
	return nil
}

// follow visits a module that the one in dir calls.
func (c *configuration) follow(dir, name string, call setting) {
	source := strings.ReplaceAll(call.value, `\`, "/")
	if !strings.HasPrefix(source, "./") && !strings.HasPrefix(source, "../") {
		c.report.add(Unchecked, call.at, "", "the providers of the module %q, whose source is not a local path", name)
		return
	}
	if path := filepath.Join(dir, source); !providers.Within(c.root, path) {
		c.report.add(Failure, call.at,
			"give the workspace a working directory, so that a folder with both is uploaded, and name that with --root",
			"the module %q: its source %s leads outside %s, the folder that is uploaded", name, source, c.root)
	} else if err := c.visit(path); err != nil {
		c.report.add(Failure, call.at, "correct the path, or the rule of "+ignoreFile+" that leaves it out",
			"the module %q: %s", name, err)
	}
}

func (c *configuration) collect(m *module) {
	c.requiredVersions = append(c.requiredVersions, m.requiredVersions...)
	for _, name := range slices.Sorted(maps.Keys(m.entries)) {
		entry := m.entries[name]
		c.require(setting{name, entry.at}, entry.source, entry.version)
	}
	for _, block := range slices.Sorted(maps.Keys(m.uses)) {
		use := m.uses[block]
		c.require(use, m.entries[use.value].source, m.blockVersions[block])
	}
}

func (c *configuration) require(name, source, constraint setting) {
	address, err := providers.ParseExactSource(cmp.Or(source.value, name.value))
	if err != nil {
		c.report.add(Failure, cmp.Or(source.at, name.at), "", "%s", err)
		return
	}
	if address.IsBuiltIn() || source.value == "" && name.value == "terraform" {
		return
	}
	if strings.Count(source.value, "/") < 2 {
		address.Hostname = cmp.Or(c.registry, address.Hostname)
	}
	index := slices.IndexFunc(c.needs, func(n *need) bool { return n.source == address })
	if index < 0 {
		index, c.needs = len(c.needs), append(c.needs, &need{source: address, at: name.at})
	}
	n := c.needs[index]
	if source.value == "" {
		n.impliedAt = cmp.Or(n.impliedAt, name.at)
	} else {
		n.named = true
	}
	if strings.TrimSpace(constraint.value) == "" {
		return
	}
	if _, err := providers.ParseConstraint(constraint.value); err != nil {
		c.report.add(Failure, constraint.at, `write one like "3.2.0" or "~> 3.2"`, "%s", err)
		return
	}
	n.constraints = append(n.constraints, constraint)
}

// refusal gives the first required_version that rules out a Terraform version, whose suffix does not count.
func (c *configuration) refusal(terraform versions.Version) (setting, bool) {
	core := version.Must(version.NewVersion(providers.Core(terraform).String()))
	for _, required := range c.requiredVersions {
		if constraint, err := version.NewConstraint(required.value); err == nil && !constraint.Check(core) {
			return required, true
		}
	}
	return setting{}, false
}

// allowsAny reports whether required_version allows some release of the minor versions from first to last.
func (c *configuration) allowsAny(major, first, last uint64) bool {
	const patches = 40 // the longest series ended at 0.12.31
	for minor := first; minor <= last; minor++ {
		for patch := range uint64(patches) {
			if _, refused := c.refusal(versions.Version{Major: major, Minor: minor, Patch: patch}); !refused {
				return true
			}
		}
	}
	return false
}
