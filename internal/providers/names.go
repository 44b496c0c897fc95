// Package providers keeps a filesystem mirror of Terraform providers for Linux agents.
package providers

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/apparentlymart/go-versions/versions"
	"github.com/apparentlymart/go-versions/versions/constraints"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ticket"
)

// Platform is an operating system and a CPU, as Terraform spells them in paths: linux_amd64.
type Platform string

// The platforms that agents run on.
const (
	AMD64 Platform = "linux_amd64"
	ARM64 Platform = "linux_arm64"
)

// Arch is the CPU alone.
func (p Platform) Arch() string {
	_, arch, _ := strings.Cut(string(p), "_")
	return arch
}

// RunsOnAgents reports whether any agent can run a build for p.
func (p Platform) RunsOnAgents() bool { return p == AMD64 || p == ARM64 }

// BuildCommand cross-compiles a provider for p.
func (p Platform) BuildCommand() string {
	return "CGO_ENABLED=0 GOOS=linux GOARCH=" + p.Arch() + " go build"
}

// ParseArch reads a CPU as Go, uname, ECS, Docker or Terraform spells it.
func ParseArch(text string) (Platform, error) {
	name := strings.NewReplacer("/", "_", "-", "_").Replace(strings.ToLower(fleet.Clean(text)))
	switch strings.TrimPrefix(name, "linux_") {
	case "amd64", "x86_64":
		return AMD64, nil
	case "arm64", "aarch64":
		return ARM64, nil
	default:
		return "", fmt.Errorf("agents do not run on %.40q: use amd64 or arm64", text)
	}
}

// ParseSource reads a provider's address as people type it.
func ParseSource(text string) (tfaddr.Provider, error) {
	return ParseExactSource(CleanAddress(text))
}

// CleanAddress drops the capitals, scheme and trailing slash that people give a host or an address.
func CleanAddress(text string) string {
	return strings.TrimRight(strings.TrimPrefix(strings.ToLower(fleet.Clean(text)), "https://"), "/")
}

// ParseExactSource reads a provider's address as Terraform does.
func ParseExactSource(text string) (tfaddr.Provider, error) {
	source, err := tfaddr.ParseProviderSource(text)
	if err != nil {
		return source, fmt.Errorf("%.80q is no provider address: "+
			"write HOST/NAMESPACE/TYPE, or NAMESPACE/TYPE for the public registry (%s)",
			text, strings.Join(strings.Fields(err.Error()), " "))
	}
	if !source.HasKnownNamespace() {
		source.Namespace = "hashicorp"
	}
	if !ticket.IsAddress(source.String()) {
		return source, fmt.Errorf("%.80q is no provider address: write HOST/NAMESPACE/TYPE", text)
	}
	return source, nil
}

// hugeNumber finds what makes the versions library panic.
var hugeNumber = regexp.MustCompile(`(^|[^\w.+-]|^v)(\d+\.){0,2}\d{20}`)

// ParseVersion reads a version as people type it: 3.2, 3.2.0 and v3.2.0 are one.
func ParseVersion(text string) (versions.Version, error) {
	bare := fleet.Clean(text)
	if strings.HasPrefix(strings.ToLower(bare), "v") {
		bare = bare[1:]
	}
	if bare != "" && len(bare) <= 100 && !hugeNumber.MatchString(bare) {
		if version, err := versions.ParseVersion(bare); err == nil {
			return version, nil
		}
	}
	return versions.Unspecified, fmt.Errorf("%.40q is no version: write one like 3.2.0 or 3.2.0-patch1", text)
}

// ParseConstraint gives the versions that Terraform accepts for a constraint such as "~> 3.2, != 3.4.0".
func ParseConstraint(text string) (versions.Set, error) {
	if hugeNumber.MatchString(text) {
		return versions.None, fmt.Errorf("%.60q is no version constraint: a number is too large", text)
	}
	spec, err := constraints.ParseRubyStyleMulti(text)
	if err != nil {
		return versions.None, fmt.Errorf("%.60q is no version constraint: %w", text, err)
	}
	return versions.MeetingConstraints(spec), nil
}

// Newest gives the version that Terraform would choose. The library's own way overlooks one such as 0.0.0-dev.
func Newest(available versions.List, allowed versions.Set) (versions.Version, bool) {
	fitting := slices.Clone(available).Filter(allowed)
	if len(fitting) == 0 {
		return versions.Unspecified, false
	}
	fitting.Sort()
	return fitting[len(fitting)-1], true
}

// Core is a version without its suffix.
func Core(v versions.Version) versions.Version {
	return versions.Version{Major: v.Major, Minor: v.Minor, Patch: v.Patch}
}

// FlatLayout reports whether a Terraform version, bundle or not, is from before provider addresses.
func FlatLayout(terraform versions.Version) bool { return terraform.Major == 0 && terraform.Minor < 13 }

const programPrefix = "terraform-provider-"

// ProgramName is the conventional name of a provider's executable, and the one that Terraform 0.12 needs.
func ProgramName(source tfaddr.Provider, version versions.Version) string {
	return programPrefix + source.Type + "_v" + version.String()
}

// namesProgram reports whether Terraform would take a file of this name for the provider's executable.
func namesProgram(name string, source tfaddr.Provider) bool {
	rest, found := strings.CutPrefix(name, programPrefix+source.Type)
	return found && (rest == "" || rest[0] == '_' || rest[0] == '.')
}
