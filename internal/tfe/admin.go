package tfe

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/cenkalti/backoff/v5"
	gotfe "github.com/hashicorp/go-tfe"
	"golang.org/x/time/rate"

	"github.com/dayfly/dayfly/internal/fleet"
)

// TFE allows a user 30 calls a second, and the dispatcher's user may spend 20 of them.
const (
	OwnRate    rate.Limit = 20
	SharedRate rate.Limit = 10
)

// Admin is an organization's API for commands. Unlike Client it paces itself, reads lists to their end
// and retries. It is safe for concurrent use.
type Admin struct {
	client    *Client
	address   string
	transport http.RoundTripper
	limiter   *rate.Limiter
}

// NewAdmin makes an Admin without contacting the server.
func NewAdmin(address, organization string, token fleet.Secret, transport http.RoundTripper, perSecond rate.Limit) (*Admin, error) {
	client, err := New(address, organization, token, transport)
	return &Admin{client: client, address: address, transport: transport, limiter: rate.NewLimiter(perSecond, 1)}, err
}

// StatusOf gives the HTTP status behind an error, or 0 if the server gave none.
func StatusOf(err error) int {
	if refusal, ok := errors.AsType[*StatusError](err); ok {
		return refusal.Status
	}
	return 0
}

// once repeats a call only after a 429, as any other failure may have taken effect.
func once[T any](ctx context.Context, a *Admin, call func() (T, error)) (T, error) {
	return paced(ctx, a, 0, call)
}

// repeatable also repeats a call after a server error or a lost answer.
func repeatable[T any](ctx context.Context, a *Admin, call func() (T, error)) (T, error) {
	return paced(ctx, a, 2, call)
}

func paced[T any](ctx context.Context, a *Admin, faults int, call func() (T, error)) (T, error) {
	result, err := backoff.Retry(ctx, func() (result T, err error) {
		if err = a.limiter.Wait(ctx); err == nil {
			result, err = call()
		}
		switch status := StatusOf(err); {
		case err == nil || status == http.StatusTooManyRequests:
			return result, err
		case faults > 0 && (status == 0 || status >= http.StatusInternalServerError):
			faults--
			return result, err
		default:
			return result, backoff.Permanent(err)
		}
	}, backoff.WithMaxElapsedTime(3*time.Minute))
	return result, brief(err)
}

func every[T any](ctx context.Context, a *Admin, read func(page int) (fleet.Page[T], error)) (items []T, err error) {
	for number := 1; number > 0; {
		page, err := repeatable(ctx, a, func() (fleet.Page[T], error) { return read(number) })
		if err != nil {
			return nil, err
		}
		items, number = append(items, page.Items...), page.Next
	}
	return items, nil
}

func (a *Admin) do(ctx context.Context, call func() error) error {
	_, err := repeatable(ctx, a, func() (struct{}, error) { return struct{}{}, call() })
	return err
}

// Server is the product that answers at an address.
type Server struct {
	Cloud   bool   // HCP Terraform
	Version string // of Terraform Enterprise; some releases do not say
}

// Server pings, which needs no token.
func (a *Admin) Server(ctx context.Context) (Server, error) {
	return repeatable(ctx, a, func() (Server, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, a.address+"/api/v2/ping", nil)
		if err != nil {
			return Server{}, err
		}
		response, err := (&http.Client{Timeout: callTimeout, Transport: a.transport}).Do(request)
		if err != nil {
			return Server{}, err
		}
		defer response.Body.Close()
		header := response.Header
		return Server{
			Cloud:   header.Get("TFP-AppName") == "HCP Terraform" || a.address == fleet.HCPAddress,
			Version: cmp.Or(header.Get("X-TFE-Current-Version"), header.Get("X-TFE-Version")),
		}, nil
	})
}

// Entitlements are what the organization's edition allows. A nil limit is none. go-tfe's type lacks the limits.
type Entitlements struct {
	ID                    string `jsonapi:"primary,entitlement-sets"`
	Agents                bool   `jsonapi:"attr,agents"`
	RunTasks              bool   `jsonapi:"attr,run-tasks"`
	GlobalRunTasks        bool   `jsonapi:"attr,global-run-tasks"`
	RunTaskLimit          *int   `jsonapi:"attr,run-task-limit"`
	RunTaskWorkspaceLimit *int   `jsonapi:"attr,run-task-workspace-limit"`
}

// Entitlements reads the organization's.
func (a *Admin) Entitlements(ctx context.Context) (entitlements Entitlements, err error) {
	err = a.do(ctx, func() error {
		request, err := a.client.api.NewRequest(http.MethodGet, "organizations/"+url.PathEscape(a.client.organization)+"/entitlement-set", nil)
		if err != nil {
			return err
		}
		return request.Do(ctx, &entitlements)
	})
	return entitlements, err
}

// Pools lists the agent pools.
func (a *Admin) Pools(ctx context.Context) ([]fleet.AgentPool, error) {
	return every(ctx, a, func(page int) (fleet.Page[fleet.AgentPool], error) { return a.client.ListPools(ctx, page) })
}

// CreatePool makes a pool that no workspace may use yet, since a pool's users get its AWS roles.
func (a *Admin) CreatePool(ctx context.Context, name string) error {
	_, err := once(ctx, a, func() (*gotfe.AgentPool, error) {
		return a.client.api.AgentPools.Create(ctx, a.client.organization, gotfe.AgentPoolCreateOptions{Name: &name, OrganizationScoped: new(false)})
	})
	return err
}

// DefaultPool is Client.DefaultPool.
func (a *Admin) DefaultPool(ctx context.Context, projectID string) (string, error) {
	return repeatable(ctx, a, func() (string, error) { return a.client.DefaultPool(ctx, projectID) })
}

// Workspace is a workspace with its Terraform version, which may be a constraint or "latest".
type Workspace struct {
	fleet.Workspace
	Terraform string
}

// Workspaces lists those that the token can see.
func (a *Admin) Workspaces(ctx context.Context) ([]Workspace, error) {
	return every(ctx, a, func(page int) (fleet.Page[Workspace], error) {
		list, err := a.client.api.Workspaces.List(ctx, a.client.organization, &gotfe.WorkspaceListOptions{ListOptions: pageOptions(page)})
		if err != nil {
			return fleet.Page[Workspace]{}, err
		}
		return toPage(list.Items, list.Pagination, func(from *gotfe.Workspace) Workspace {
			return Workspace{toWorkspace(from), from.TerraformVersion}
		}), nil
	})
}

// Projects lists those that the token can see.
func (a *Admin) Projects(ctx context.Context) ([]Owner, error) {
	return every(ctx, a, func(page int) (fleet.Page[Owner], error) {
		list, err := a.client.api.Projects.List(ctx, a.client.organization, &gotfe.ProjectListOptions{ListOptions: pageOptions(page)})
		if err != nil {
			return fleet.Page[Owner]{}, err
		}
		return toPage(list.Items, list.Pagination, func(from *gotfe.Project) Owner { return Owner{ID: from.ID, Name: from.Name, Project: true} }), nil
	})
}

// TryRuns reads a page of the organization's runs, as the dispatcher does.
func (a *Admin) TryRuns(ctx context.Context) error {
	return a.do(ctx, func() error {
		_, err := a.client.ListRuns(ctx, fleet.RunQuery{Page: 1})
		return err
	})
}

// TryPool reads a page of a pool's agents and of its tokens.
func (a *Admin) TryPool(ctx context.Context, poolID string) error {
	err := a.do(ctx, func() error {
		_, err := a.client.ListAgents(ctx, poolID, time.Time{}, 1)
		return err
	})
	if err != nil {
		return err
	}
	return a.do(ctx, func() error {
		_, err := a.client.ListTokens(ctx, poolID, 1)
		return err
	})
}

// Release is an enabled Terraform version, and where agents download it.
type Release struct {
	Version string
	URLs    map[fleet.Arch]string
}

// Releases lists Terraform Enterprise's versions of Terraform. It needs a site admin's token.
func (a *Admin) Releases(ctx context.Context) ([]Release, error) {
	return every(ctx, a, func(page int) (fleet.Page[Release], error) {
		list, err := a.client.api.Admin.TerraformVersions.List(ctx, &gotfe.AdminTerraformVersionsListOptions{ListOptions: pageOptions(page)})
		if err != nil {
			return fleet.Page[Release]{}, err
		}
		var enabled []*gotfe.AdminTerraformVersion
		for _, version := range list.Items {
			if version.Enabled {
				enabled = append(enabled, version)
			}
		}
		return toPage(enabled, list.Pagination, toRelease), nil
	})
}

func toRelease(from *gotfe.AdminTerraformVersion) Release {
	if len(from.Archs) == 0 {
		return Release{from.Version, map[fleet.Arch]string{fleet.AMD64: from.URL, fleet.ARM64: from.URL}}
	}
	release := Release{from.Version, map[fleet.Arch]string{}}
	for _, build := range from.Archs {
		if build.OS == "linux" {
			release.URLs[fleet.Arch(build.Arch)] = build.URL
		}
	}
	return release
}
