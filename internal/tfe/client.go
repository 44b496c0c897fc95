// Package tfe talks to HCP Terraform and Terraform Enterprise. It is the only package that uses go-tfe.
package tfe

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	gotfe "github.com/hashicorp/go-tfe"

	"github.com/dayfly/dayfly/internal/fleet"
)

// Client is one organization's API. A method makes one request unless it says otherwise. It repeats none,
// unless it is an Admin's.
type Client struct {
	api                   *gotfe.Client
	transport             http.RoundTripper
	address, organization string
}

// New makes a client for the settings' server and organization, without contacting the server.
func New(settings fleet.Settings, token fleet.Secret, transport http.RoundTripper) (*Client, error) {
	return newClient(settings, token, newGuard(transport, settings.CallTimeout))
}

func newClient(settings fleet.Settings, token fleet.Secret, transport http.RoundTripper) (*Client, error) {
	// go-tfe would fill a blank from the environment, or reach for HCP Terraform.
	if settings.Address == "" || token == "" {
		return nil, errors.New("the server's address and an API token are both needed")
	}
	api, err := gotfe.NewClient(&gotfe.Config{
		Address:    settings.Address,
		Token:      string(token),
		HTTPClient: &http.Client{Transport: skipPing{transport}},
	})
	return &Client{api, transport, settings.Address, settings.Organization}, err
}

func (c *Client) organizationPath(rest string) string {
	return pathOf("organizations", c.organization) + rest
}

func pathOf(collection, id string) string { return collection + "/" + url.PathEscape(id) }

// safely makes a call through go-tfe, whose decoder panics on a null where it expects a resource.
func safely[T any](call func() (T, error)) (result T, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("TFE's answer is malformed: decoding it failed with %v", cause)
		}
	}()
	result, err = call()
	return result, fleet.WithoutURL(err)
}

// send makes one request, and decodes its answer as a T.
func send[T any](ctx context.Context, c *Client, method, path string, query url.Values, body any) (*T, error) {
	return safely(func() (*T, error) {
		request, err := c.api.NewRequestWithAdditionalQueryParams(method, path, body, query)
		if err != nil {
			return nil, err
		}
		answer := new(T)
		return answer, request.Do(ctx, answer)
	})
}

func get[T any](ctx context.Context, c *Client, path string, query url.Values) (*T, error) {
	return send[T](ctx, c, http.MethodGet, path, query, nil)
}

// write makes a change that TFE answers with the changed thing. A firewall may refuse it with a 200 and a page of its
// own, so the status does not show that it was made.
func (c *Client) write(ctx context.Context, method, path string, body any) error {
	answer, err := send[bytes.Buffer](ctx, c, method, path, nil, body)
	if err == nil && !hasData(answer.Bytes()) {
		return errNoDocument
	}
	return err
}

func (c *Client) delete(ctx context.Context, path string) error {
	request, err := c.api.NewRequest(http.MethodDelete, path, nil)
	if err != nil {
		return err
	}
	return fleet.WithoutURL(request.Do(ctx, nil))
}

// list is how go-tfe wants a page to be described.
type list[T any] struct {
	*gotfe.PaginationNextPrev
	Items []*T
}

// getPage reads one page of a list. It builds the query itself, since some of go-tfe's options add stray
// parameters, kilobytes of them, which a web firewall may refuse.
func getPage[From, To any](
	ctx context.Context, c *Client, path string, filters map[string]string, number int, convert func(*From) To,
) (fleet.Page[To], error) {
	query := url.Values{"page[number]": {strconv.Itoa(number)}, "page[size]": {strconv.Itoa(fleet.PageSize)}}
	for name, value := range filters {
		if value != "" {
			query.Set(name, value)
		}
	}
	answer, err := get[list[From]](ctx, c, path, query)
	if err != nil {
		return fleet.Page[To]{}, err
	}
	if next := answer.NextPage; next != 0 && next <= number {
		return fleet.Page[To]{}, fmt.Errorf("TFE's answer is malformed: it says that page %d follows %d", next, number)
	}
	page := fleet.Page[To]{Items: make([]To, len(answer.Items)), Next: answer.NextPage}
	for i, item := range answer.Items {
		page.Items[i] = convert(item)
	}
	return page, nil
}

func itself[T any](item *T) *T { return item }
