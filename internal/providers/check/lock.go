package check

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/apparentlymart/go-versions/versions"
	"github.com/hashicorp/hcl/v2/gohcl"
	"github.com/hashicorp/hcl/v2/hclparse"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/dayfly/dayfly/internal/providers"
)

const lockFile = ".terraform.lock.hcl"

type lock struct {
	version versions.Version
	hashes  []string
}

func readLocks(path string, report *Report) map[tfaddr.Provider]lock {
	var content struct {
		Providers []struct {
			Source      string   `hcl:"source,label"`
			Version     string   `hcl:"version"`
			Constraints string   `hcl:"constraints,optional"`
			Hashes      []string `hcl:"hashes,optional"`
		} `hcl:"provider,block"`
	}
	file, diagnostics := hclparse.NewParser().ParseHCLFile(path)
	if report.invalid(diagnostics) || report.invalid(gohcl.DecodeBody(file.Body, nil, &content)) {
		return nil
	}
	locks := map[tfaddr.Provider]lock{}
	for _, block := range content.Providers {
		source, sourceErr := providers.ParseExactSource(block.Source)
		version, versionErr := providers.ParseVersion(block.Version)
		if sourceErr != nil || versionErr != nil || source.String() != block.Source || version.String() != block.Version {
			report.add(Failure, path, "write both in full, as in vmc.example/edu/nsxt and 3.2.0, or delete the entry",
				"Terraform refuses the entry %q at version %q", block.Source, block.Version)
			continue
		}
		locks[source] = lock{version, block.Hashes}
	}
	return locks
}

// accepts gives the package's checksum, and whether Terraform would install it. A "zh:" checksum is
// of a zip, and so never matches an unpacked package; Terraform lets that pass if there is no other kind.
func (l lock) accepts(p providers.Package) (string, bool, error) {
	hash, err := p.Hash()
	applicable := slices.ContainsFunc(l.hashes, func(h string) bool { return p.Layout == providers.Packed || !strings.HasPrefix(h, "zh:") })
	if accepted := !applicable || slices.Contains(l.hashes, hash); err != nil || accepted || p.Layout != providers.Packed {
		return hash, accepted, err
	}
	file, err := os.Open(p.Path)
	if err != nil {
		return hash, false, err
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return hash, slices.Contains(l.hashes, fmt.Sprintf("zh:%x", sum.Sum(nil))), err
}
