package bundle

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/tfe"
)

// ErrNoBundles is what HCP Terraform's users are told.
var ErrNoBundles = errors.New(
	"HCP Terraform has no bundles: put the mirror in the runner image instead, with `provider_mirror`")

// apiTimeout is longer than the dispatcher's, as a person is waiting and nothing else is.
const apiTimeout = 30 * time.Second

// IsHCP reports whether an address is known to be HCP Terraform's.
func IsHCP(address string) bool {
	return address == fleet.HCPAddress || address == "https://app.eu.terraform.io"
}

// Site is the list of Terraform versions of one Terraform Enterprise.
type Site struct{ api *tfe.Admin }

// OpenSite checks that the server is Terraform Enterprise and that the token is a site admin's.
func OpenSite(ctx context.Context, transport http.RoundTripper, address string, token fleet.Secret) (Site, error) {
	if IsHCP(address) {
		return Site{}, fmt.Errorf("%w; for Terraform Enterprise, set TFE_ADDRESS", ErrNoBundles)
	}
	if token == "" {
		return Site{}, errors.New("TFE_TOKEN: set it to a site admin's user token")
	}
	api, err := tfe.NewAdmin(fleet.Settings{Address: address, CallTimeout: apiTimeout}, token, transport, tfe.OwnRate)
	if err != nil {
		return Site{}, err
	}
	switch server, err := api.Server(ctx); {
	case err != nil:
		return Site{}, fmt.Errorf("%w (TFE_ADDRESS is %s)", err, address)
	case server.Cloud:
		return Site{}, ErrNoBundles
	}
	_, _, err = api.FindVersion(ctx, "")
	return Site{api}, explain(err)
}

// Register adds the bundles as one Terraform version, and reports whether it was new. It never changes
// a version, because workspaces may be using it.
func (s Site) Register(ctx context.Context, bundles []Hosted) (bool, error) {
	name := bundles[0].Version.String()
	var downloads []tfe.Download
	for _, b := range bundles {
		arch := fleet.Arch(b.Platform.Arch())
		downloads = append(downloads, tfe.Download{Arch: arch, URL: b.URL.String(), SHA256: b.SHA256})
	}
	present, found, err := s.api.FindVersion(ctx, name)
	if err != nil {
		return false, explain(err)
	}
	if found {
		return false, mustServe(present, downloads)
	}
	err = s.api.AddVersion(ctx, name, downloads)
	hasARM := slices.ContainsFunc(downloads, func(d tfe.Download) bool { return d.Arch == fleet.ARM64 })
	switch status := tfe.StatusOf(err); {
	case err == nil:
		return true, nil
	case hasARM && (status == http.StatusUnprocessableEntity || status == http.StatusBadRequest):
		return false, fmt.Errorf("adding %s: %w; if this Terraform Enterprise predates arm64 versions, "+
			"register the amd64 bundle alone", name, err)
	default:
		return false, fmt.Errorf("adding %s: %w", name, explain(err))
	}
}

// mustServe refuses a registered version that is disabled, or lacks one of the downloads.
func mustServe(present tfe.Version, downloads []tfe.Download) error {
	lacks := func(d tfe.Download) bool { return !slices.Contains(present.Downloads, d) }
	switch {
	case slices.ContainsFunc(downloads, lacks):
		return fmt.Errorf("the server already has %s, with another URL or checksum: "+
			"give a new --version, or delete that one in its admin settings", present.Name)
	case !present.Enabled:
		return fmt.Errorf("the server already has %s, but disabled: enable it in its admin settings", present.Name)
	default:
		return nil
	}
}

func explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fleet.ErrUnauthorized):
		return errors.New("the server refused TFE_TOKEN (401): create a new user token as a site admin")
	case errors.Is(err, fleet.ErrNotFound):
		return errors.New("the admin API answered 404: " +
			"TFE_TOKEN must be a site admin's user token, and TFE_ADDRESS a Terraform Enterprise")
	default:
		return fmt.Errorf("the admin API: %w", err)
	}
}
