package bundle

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	gotfe "github.com/hashicorp/go-tfe"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/providers"
)

// ErrNoBundles is what HCP Terraform's users are told.
var ErrNoBundles = errors.New("HCP Terraform has no bundles: put the mirror in the runner image instead, with `make image MIRROR=DIR`")

// IsHCP reports whether an address is known to be HCP Terraform's.
func IsHCP(address string) bool {
	return address == fleet.HCPAddress || address == "https://app.eu.terraform.io"
}

// Site is the list of Terraform versions of one Terraform Enterprise.
type Site struct{ versions gotfe.AdminTerraformVersions }

// OpenSite checks that the server is Terraform Enterprise and that the token is a site admin's.
func OpenSite(ctx context.Context, client *http.Client, address string, token fleet.Secret) (Site, error) {
	if IsHCP(address) {
		return Site{}, fmt.Errorf("%w; for Terraform Enterprise, set TFE_ADDRESS", ErrNoBundles)
	}
	if token == "" {
		return Site{}, errors.New("TFE_TOKEN: set it to a site admin's user token")
	}
	api, err := gotfe.NewClient(&gotfe.Config{Address: address, Token: string(token), HTTPClient: client})
	if err != nil {
		return Site{}, fmt.Errorf("reaching %s: %w; check TFE_ADDRESS", address, err)
	}
	if api.IsCloud() {
		return Site{}, ErrNoBundles
	}
	site := Site{api.Admin.TerraformVersions}
	_, err = site.versions.List(ctx, nil)
	return site, explain(err)
}

// Register adds the bundles as one Terraform version, and reports whether it was new. It never changes
// a version, because workspaces may be using it.
func (s Site) Register(ctx context.Context, bundles []Hosted) (bool, error) {
	version := bundles[0].Version.String()
	present, err := s.versions.List(ctx, &gotfe.AdminTerraformVersionsListOptions{Filter: version})
	if err != nil {
		return false, explain(err)
	}
	for _, other := range present.Items {
		switch {
		case other.Version != version:
		case !serves(other, bundles):
			return false, fmt.Errorf("the server already has %s, with another URL or checksum: give a new --version, or delete that one in its admin settings", version)
		case !other.Enabled:
			return false, fmt.Errorf("the server already has %s, but disabled: enable it in its admin settings", version)
		default:
			return false, nil
		}
	}
	options := gotfe.AdminTerraformVersionCreateOptions{Version: &version, Enabled: new(true), Official: new(false)}
	hint := ""
	// Older servers know only this form, which means amd64.
	if len(bundles) == 1 && bundles[0].Platform == providers.AMD64 {
		options.URL, options.Sha = new(bundles[0].URL.String()), &bundles[0].SHA256
	} else {
		hint = "; if this Terraform Enterprise predates arm64 versions, register the amd64 bundle alone"
		for _, b := range bundles {
			options.Archs = append(options.Archs, &gotfe.ToolVersionArchitecture{URL: b.URL.String(), Sha: b.SHA256, OS: "linux", Arch: b.Platform.Arch()})
		}
	}
	if _, err := s.versions.Create(ctx, options); err != nil {
		return false, fmt.Errorf("adding %s: %w%s", version, explain(err), hint)
	}
	return true, nil
}

// serves reports whether a registered version points at every one of the bundles.
func serves(version *gotfe.AdminTerraformVersion, bundles []Hosted) bool {
	archs := append(slices.Clip(version.Archs), &gotfe.ToolVersionArchitecture{URL: version.URL, Sha: version.Sha, Arch: providers.AMD64.Arch()})
	for _, b := range bundles {
		if !slices.ContainsFunc(archs, func(a *gotfe.ToolVersionArchitecture) bool {
			return a.Arch == b.Platform.Arch() && a.Sha == b.SHA256 && a.URL == b.URL.String()
		}) {
			return false
		}
	}
	return true
}

func explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, gotfe.ErrUnauthorized):
		return errors.New("the server refused TFE_TOKEN (401): create a new user token as a site admin")
	case errors.Is(err, gotfe.ErrResourceNotFound):
		return errors.New("the admin API answered 404: TFE_TOKEN must be a site admin's user token, and TFE_ADDRESS a Terraform Enterprise")
	default:
		return fmt.Errorf("the admin API at TFE_ADDRESS: %w", err)
	}
}
