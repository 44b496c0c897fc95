package tfesim

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/dayfly/dayfly/internal/fleet"
)

// The calls that set an organization up.
const (
	CallRunTasks      Call = "run tasks"
	CallAttach        Call = "workspace run tasks"
	CallNotifications Call = "notifications"
	CallSiteAdmin     Call = "site admin"
)

// Edition says what the server offers. The zero value is HCP Terraform with everything.
type Edition struct {
	Enterprise string // the release of Terraform Enterprise, such as v202409-1 or 1.1.0

	NoAgents, NoRunTasks, NoGlobalRunTasks, NoProjectNotifications bool
	RunTaskLimit, RunTaskWorkspaceLimit                            int // 0 is unlimited

	// Terraform gives the URL of each version that a site admin sees.
	Terraform map[string]string
}

// managed is what has been set up through the API.
type managed struct {
	tasks         []*task
	notifications []*notifier
	verifications window
}

// endpoint is where a webhook goes, and what signs it.
type endpoint struct{ url, key string }

type apiRoute func(pattern string, kind Call, handle func(*http.Request) (object, error))

func (s *Server) routeManagement(mux *http.ServeMux, api apiRoute) {
	mux.HandleFunc("GET /api/v2/ping", s.getPing)
	api("GET /organizations/{organization}/entitlement-set", CallWorkspaces, s.getEntitlements)
	api("GET /organizations/{organization}/projects", CallWorkspaces, s.getProjects)
	api("POST /organizations/{organization}/agent-pools", CallPools, s.postPool)
	api("GET /admin/terraform-versions", CallSiteAdmin, s.getTerraformVersions)
	s.routeRunTasks(api)
	s.routeNotifications(api)
}

func (s *Server) getPing(w http.ResponseWriter, _ *http.Request) {
	s.mu.Lock()
	defer s.unlock()
	w.Header().Set("TFP-AppName", "Terraform Enterprise")
	switch release := s.options.Edition.Enterprise; {
	case release == "":
		w.Header().Set("TFP-AppName", "HCP Terraform")
	case strings.HasPrefix(release, "v"):
		w.Header().Set("X-TFE-Version", release)
	default:
		w.Header().Set("X-TFE-Current-Version", release)
	}
	w.WriteHeader(http.StatusNoContent)
}

func (s *Server) getEntitlements(*http.Request) (object, error) {
	edition := s.options.Edition
	attributes := object{"agents": !edition.NoAgents, "run-tasks": !edition.NoRunTasks, "global-run-tasks": !edition.NoRunTasks && !edition.NoGlobalRunTasks}
	for name, limit := range map[string]int{"run-task-limit": edition.RunTaskLimit, "run-task-workspace-limit": edition.RunTaskWorkspaceLimit} {
		if attributes[name] = nil; limit > 0 {
			attributes[name] = limit
		}
	}
	return object{"data": resource("entitlement-sets", "org-1", attributes, object{})}, nil
}

func listOf[T any](r *http.Request, items []T, encode func(T) object) object {
	return listDocument(paginate(items, pagingOf(r), func(item T) T { return item }), pagingOf(r), encode)
}

func (s *Server) getProjects(r *http.Request) (object, error) {
	return listOf(r, slices.Sorted(maps.Keys(s.projects)), func(id string) object {
		return resource("projects", id, object{"name": id}, object{"default-agent-pool": relation("agent-pools", s.projects[id])})
	}), nil
}

func (s *Server) postPool(r *http.Request) (object, error) {
	body, err := decode[struct{ Name string }](r, "agent-pools")
	switch name := body.Data.Attributes.Name; {
	case err != nil:
		return nil, err
	case s.options.Edition.NoAgents:
		return nil, notFound()
	case name == "" || slices.ContainsFunc(s.pools, func(p *pool) bool { return p.name == name }):
		return nil, invalid("Name is blank or has already been taken")
	default:
		return object{"data": poolResource(fleet.AgentPool{ID: s.addPool(name).id, Name: name})}, nil
	}
}

func (s *Server) getTerraformVersions(r *http.Request) (object, error) {
	edition := s.options.Edition
	if edition.Enterprise == "" {
		return nil, notFound()
	}
	return listOf(r, slices.Sorted(maps.Keys(edition.Terraform)), func(version string) object {
		return resource("terraform-versions", "tool-"+version, object{"version": version, "url": edition.Terraform[version], "enabled": true}, object{})
	}), nil
}

func (s *Server) versionedWorkspace(w fleet.Workspace) object {
	encoded := workspaceResource(w)
	encoded["attributes"].(object)["terraform-version"] = cmp.Or(s.byID[w.ID].Terraform, "latest")
	return encoded
}

func invalid(detail string) error { return refuse(http.StatusUnprocessableEntity, detail) }

// try sends a test webhook and returns the reply's status. It frees the lock meanwhile.
func (s *Server) try(to endpoint, header, body string) int {
	if s.options.Deliver == nil {
		return 0
	}
	reply := make(chan int, 1)
	s.deliver(Delivery{URL: to.url, Header: header, Body: []byte(body), What: "test"}, to.key, func(status int) { reply <- status })
	s.unlock()
	defer s.mu.Lock()
	return <-reply
}

// patch overwrites a field with an attribute that the request gave.
func patch[T any](field, given *T) {
	if given != nil {
		*field = *given
	}
}
