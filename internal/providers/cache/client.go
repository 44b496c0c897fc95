package cache

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/bgentry/go-netrc/netrc"
	"golang.org/x/net/http/httpproxy"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/providers/cliconfig"
	"github.com/dayfly/dayfly/internal/ticket"
)

const (
	maxDocument    = 1 << 20
	sourcePatience = 30 * time.Second
)

// Client reaches hosts as a Terraform with the same variables and CLI configuration would.
type Client struct {
	http   *http.Client
	config cliconfig.Config
	netrc  string // the file's path
}

// NewClient makes no request.
func NewClient(env map[string]string, config cliconfig.Config) Client {
	transport := Transport(env)
	transport.ResponseHeaderTimeout = sourcePatience
	return Client{&http.Client{Transport: transport}, config, cmp.Or(env["NETRC"], env["HOME"]+"/.netrc")}
}

// Transport has the proxy and certificates that a job would have. It reads the variables itself, because the pool's
// arrive after the standard library has read the task's.
func Transport(env map[string]string) *http.Transport {
	system, _ := x509.SystemCertPool() // without it, a request names the certificate that is not trusted
	roots := cmp.Or(system, x509.NewCertPool())
	files := []string{env["SSL_CERT_FILE"]}
	for _, folder := range filepath.SplitList(env["SSL_CERT_DIR"]) {
		inside, _ := filepath.Glob(filepath.Join(folder, "*"))
		files = append(files, inside...)
	}
	for _, path := range files {
		certificates, _ := os.ReadFile(path) // Terraform also passes over a file that it cannot read
		roots.AppendCertsFromPEM(certificates)
	}
	eitherCase := func(name string) string { return cmp.Or(env[name], env[strings.ToLower(name)]) }
	proxy := (&httpproxy.Config{
		HTTPProxy:  eitherCase("HTTP_PROXY"),
		HTTPSProxy: eitherCase("HTTPS_PROXY"),
		NoProxy:    eitherCase("NO_PROXY"),
	}).ProxyFunc()
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	transport.Proxy = func(request *http.Request) (*url.URL, error) { return proxy(request.URL) }
	return transport
}

// ReadJSON asks with a host's token. It gives the address after any redirects, against which links are resolved.
func (c Client) ReadJSON(ctx context.Context, host string, address *url.URL, into any) (*url.URL, error) {
	response, err := c.get(ctx, address, c.config.Tokens[cliconfig.Host(host)])
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if err := json.NewDecoder(http.MaxBytesReader(nil, response.Body, maxDocument)).Decode(into); err != nil {
		return nil, fmt.Errorf("the answer of %s: %w", address.Host, err)
	}
	return response.Request.URL, nil
}

// download gives a zip's host no token, but its login from the netrc file.
func (c Client) download(ctx context.Context, to io.Writer, zip url.URL) error {
	if logins, err := netrc.ParseFile(c.netrc); err == nil && zip.User.Username() == "" {
		if machine := logins.FindMachine(zip.Host); machine != nil {
			zip.User = url.UserPassword(machine.Login, machine.Password)
		}
	}
	return c.copy(ctx, to, &zip, ticket.MaxStoredBytes)
}

func (c Client) copy(ctx context.Context, to io.Writer, address *url.URL, limit int64) error {
	response, err := c.get(ctx, address, "")
	if err != nil {
		return err
	}
	defer response.Body.Close()
	size, err := io.Copy(to, io.LimitReader(response.Body, limit+1))
	if size > limit {
		return fmt.Errorf("%s sent more than %d MiB", address.Host, limit>>20)
	}
	return err
}

func (c Client) get(ctx context.Context, address *url.URL, token string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, fleet.WithoutURL(err)
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	return send(c.http, request)
}
