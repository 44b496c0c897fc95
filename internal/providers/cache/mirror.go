package cache

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/apparentlymart/go-versions/versions"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/providers"
	"github.com/dayfly/dayfly/internal/providers/cliconfig"
	"github.com/dayfly/dayfly/internal/ticket"
)

// release is where one build's zip is, and what its source says of it.
type release struct {
	zip    *url.URL
	hashes []string // it must match one
	signed []string
}

var errNoBuild = errors.New("the mirror has no build")

// find asks the sources in a job's order: the network mirror, then the public registry. Like Terraform, it goes on
// only if the mirror lists the version without this platform.
func (c Client) find(ctx context.Context, section ticket.Section, version ticket.ProviderVersion) (release, error) {
	if section.Sources.NetworkMirror != "" {
		found, err := c.findInMirror(ctx, section, version)
		if !errors.Is(err, errNoBuild) || !section.AsksRegistry(version) {
			return found, err
		}
	}
	return c.findInRegistry(ctx, version, section.Arch)
}

func (c Client) findInMirror(ctx context.Context, in ticket.Section, version ticket.ProviderVersion) (release, error) {
	var listing struct {
		Archives map[string]struct {
			URL    string   `json:"url"`
			Hashes []string `json:"hashes"`
		} `json:"archives"`
	}
	base, err := c.readMirror(ctx, in.Sources.NetworkMirror, version.Address, version.Version+".json", &listing)
	if err != nil {
		return release{}, err
	}
	archive, listed := listing.Archives["linux_"+string(in.Arch)]
	if !listed {
		return release{}, fmt.Errorf("%w for linux_%s", errNoBuild, in.Arch)
	}
	zip, err := base.Parse(archive.URL)
	return release{zip: zip, hashes: archive.Hashes}, fleet.WithoutURL(err)
}

// MirrorForbids reports whether a network mirror answers 403 when `init` asks it for a provider's versions.
func (c Client) MirrorForbids(ctx context.Context, mirror, address string) bool {
	_, err := c.readMirror(ctx, mirror, address, "index.json", &struct{}{})
	answer, _ := errors.AsType[statusError](err)
	return answer.status == http.StatusForbidden
}

func (c Client) readMirror(ctx context.Context, mirror, address, file string, into any) (*url.URL, error) {
	base, err := url.Parse(mirror)
	if err != nil {
		return nil, fleet.WithoutURL(err)
	}
	host, name, _ := strings.Cut(address, "/")
	return c.ReadJSON(ctx, base.Host, base.JoinPath(cliconfig.Host(host).String(), name, file), into)
}

// Checksums gives those that a version's source has for it now.
func (c Client) Checksums(ctx context.Context, in ticket.Section, version ticket.ProviderVersion) ([]string, error) {
	found, err := c.find(ctx, in, version)
	return append(found.hashes, found.signed...), err
}

// Versions gives all that `init` would choose from: the network mirror's and the public registry's.
func (c Client) Versions(ctx context.Context, in ticket.Section, address string) (list versions.List, err error) {
	name, public := strings.CutPrefix(address, ticket.PublicRegistry+"/")
	if !public && !in.Sources.AirGapped {
		return nil, errors.New("only Terraform asks its registry")
	}
	var index struct{ Versions map[string]struct{} }
	if in.Sources.NetworkMirror != "" {
		if _, err := c.readMirror(ctx, in.Sources.NetworkMirror, address, "index.json", &index); err != nil {
			return nil, err
		}
	}
	numbers := slices.Collect(maps.Keys(index.Versions))
	if !in.Sources.AirGapped {
		released, err := c.versionsInRegistry(ctx, name)
		if err != nil {
			return nil, err
		}
		numbers = append(numbers, released...)
	}
	for _, number := range numbers {
		version, err := providers.ParseVersion(number)
		if err != nil {
			return nil, err
		}
		list = append(list, version)
	}
	return list, nil
}
