package cache

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
	"github.com/hashicorp/terraform-svchost/disco"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ticket"
)

// registryBuild is the registry's description of one platform's zip.
type registryBuild struct {
	Filename     string `json:"filename"`
	DownloadURL  string `json:"download_url"`
	SumsURL      string `json:"shasums_url"`
	SignatureURL string `json:"shasums_signature_url"`
	Sum          string `json:"shasum"`
	SigningKeys  struct {
		Keys []struct {
			Armor string `json:"ascii_armor"`
		} `json:"gpg_public_keys"`
	} `json:"signing_keys"`
}

var sumLine = regexp.MustCompile(`(?m)^([0-9a-f]{64})[ \t]+(\S+)`)

// findInRegistry checks that the zip's checksum is in a list signed by a key that the registry gives for the provider.
func (c Client) findInRegistry(ctx context.Context, version ticket.ProviderVersion, arch fleet.Arch) (release, error) {
	base, err := c.discover(ctx)
	if err != nil {
		return release{}, err
	}
	name := strings.TrimPrefix(version.Address, ticket.PublicRegistry+"/")
	var build registryBuild
	address, err := c.ReadJSON(ctx, ticket.PublicRegistry,
		base.JoinPath(name, version.Version, "download", "linux", string(arch)), &build)
	if err != nil {
		return release{}, err
	}
	sums, sumsErr := c.readLinked(ctx, address, build.SumsURL)
	signature, signatureErr := c.readLinked(ctx, address, build.SignatureURL)
	zip, zipErr := address.Parse(build.DownloadURL)
	if err := errors.Join(sumsErr, signatureErr, fleet.WithoutURL(zipErr)); err != nil {
		return release{}, err
	}
	if !build.signed(sums, signature) {
		return release{}, errors.New("no key that the registry gives for it has signed its checksums")
	}
	found := release{zip: zip}
	for _, line := range sumLine.FindAllStringSubmatch(string(sums), -1) {
		sum, filename := line[1], line[2]
		found.signed = append(found.signed, "zh:"+sum)
		if filename == build.Filename && sum == build.Sum {
			found.hashes = []string{"zh:" + sum}
		}
	}
	if found.hashes == nil {
		return release{}, errors.New("the registry's checksum is not among the signed ones")
	}
	return found, nil
}

func (c Client) versionsInRegistry(ctx context.Context, name string) (numbers []string, err error) {
	base, err := c.discover(ctx)
	if err != nil {
		return nil, err
	}
	var listing struct{ Versions []struct{ Version string } }
	_, err = c.ReadJSON(ctx, ticket.PublicRegistry, base.JoinPath(name, "versions"), &listing)
	for _, released := range listing.Versions {
		numbers = append(numbers, released.Version)
	}
	return numbers, err
}

// discover finds the public registry's provider service, which a host block may have moved.
func (c Client) discover(ctx context.Context) (*url.URL, error) {
	log.SetOutput(io.Discard) // the library's debugging lines would appear in a run's log
	services := disco.New()
	services.Transport = boundTo{ctx, c.http.Transport}
	if given, forced := c.config.Services[ticket.PublicRegistry]; forced {
		services.ForceHostServices(ticket.PublicRegistry, given)
	}
	return services.DiscoverServiceURL(ticket.PublicRegistry, "providers.v1")
}

// boundTo gives a context to a library that takes none.
type boundTo struct {
	ctx       context.Context
	transport http.RoundTripper
}

func (b boundTo) RoundTrip(request *http.Request) (*http.Response, error) {
	return b.transport.RoundTrip(request.WithContext(b.ctx))
}

func (c Client) readLinked(ctx context.Context, base *url.URL, link string) ([]byte, error) {
	address, err := base.Parse(link)
	if err != nil {
		return nil, fleet.WithoutURL(err)
	}
	var body bytes.Buffer
	err = c.copy(ctx, &body, address, maxDocument)
	return body.Bytes(), err
}

// signed accepts a key that has expired since, as Terraform does: old releases are not signed again.
func (b registryBuild) signed(sums, signature []byte) bool {
	for _, key := range b.SigningKeys.Keys {
		ring, err := openpgp.ReadArmoredKeyRing(strings.NewReader(key.Armor))
		if err == nil {
			_, err = openpgp.CheckDetachedSignature(ring, bytes.NewReader(sums), bytes.NewReader(signature), nil)
		}
		if err == nil || errors.Is(err, pgperrors.ErrKeyExpired) {
			return true
		}
	}
	return false
}
