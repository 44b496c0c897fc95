package bundle

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/providers"
)

// Hosted is a bundle that its URL has been seen to serve.
type Hosted struct {
	Bundle
	URL *url.URL
}

// ParseURL reads the address of a hosted bundle, or of the folder that holds them.
func ParseURL(text string) (*url.URL, error) {
	u, err := url.Parse(fleet.Clean(text))
	if err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http" {
		// The value is not quoted back, as it may hold a password.
		return nil, errors.New("give the http or https URL that agents download from, " +
			"such as https://files.example.com/bundles/")
	}
	return u, nil
}

// Locate downloads each URL and finds its bundle by checksum, so their order does not matter.
func Locate(ctx context.Context, client *http.Client, bundles []Bundle, urls []*url.URL) ([]Hosted, error) {
	var hosted []Hosted
	isHosted := func(b Bundle) bool {
		return slices.ContainsFunc(hosted, func(h Hosted) bool { return h.Platform == b.Platform })
	}
	for _, u := range zipURLs(bundles, urls) {
		sum, err := downloadSum(ctx, client, u)
		if err != nil {
			return nil, fmt.Errorf("downloading %s: %w; "+
				"upload the bundle there, readable with no login, and run this again", withoutSecrets(u), err)
		}
		index := slices.IndexFunc(bundles, func(b Bundle) bool { return b.SHA256 == sum })
		if index < 0 {
			return nil, fmt.Errorf("%s has the SHA-256 %s, which is not that of a bundle built here: "+
				"upload the zip again, unchanged", withoutSecrets(u), sum)
		}
		if isHosted(bundles[index]) {
			return nil, fmt.Errorf("%s is a second URL of the %s bundle: give one for each",
				withoutSecrets(u), bundles[index].Platform)
		}
		hosted = append(hosted, Hosted{bundles[index], u})
	}
	for _, b := range bundles {
		if !isHosted(b) {
			return nil, fmt.Errorf(
				"no URL serves %s: give --register once for each bundle, or their folder's URL", b.Path)
		}
	}
	return hosted, nil
}

// zipURLs replaces a folder's URL with those of the bundles in it.
func zipURLs(bundles []Bundle, urls []*url.URL) []*url.URL {
	var zips []*url.URL
	for _, u := range urls {
		if strings.EqualFold(path.Ext(u.Path), ".zip") || u.RawQuery != "" && !strings.HasSuffix(u.Path, "/") {
			zips = append(zips, u)
			continue
		}
		for _, b := range bundles {
			zips = append(zips, u.JoinPath(filepath.Base(b.Path)))
		}
	}
	return zips
}

func downloadSum(ctx context.Context, client *http.Client, u *url.URL) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return "", err
	}
	response, err := client.Do(request)
	if err != nil {
		return "", fleet.WithoutURL(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("the server answered %s", response.Status)
	}
	return providers.Sum(response.Body)
}

func withoutSecrets(u *url.URL) string {
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}
