package tfesim

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/tfe"
)

const defaultPageSize = 20

// Handler is the server's HTTP face: the API, the run task callback and the agents' protocol.
func (s *Server) Handler() http.Handler {
	mux := http.NewServeMux()
	api := func(pattern string, kind Call, handle func(*http.Request) (object, error)) {
		method, path, _ := strings.Cut(pattern, " ")
		mux.HandleFunc(method+" /api/v2"+path, func(w http.ResponseWriter, r *http.Request) {
			document, err := call(s, bearer(r), kind, func() (object, error) {
				if name := r.PathValue("organization"); name != "" && !strings.EqualFold(name, s.options.Organization) {
					return nil, notFound()
				}
				return handle(r)
			})
			s.reply(w, r, document, err)
		})
	}
	api("GET /organizations/{organization}/runs", CallListRuns, s.getRuns)
	api("GET /workspaces/{id}/runs", CallListRuns, s.getWorkspaceRuns)
	api("GET /runs/{id}", CallReadRun, s.getRun)
	api("GET /organizations/{organization}/workspaces", CallWorkspaces, s.getWorkspaces)
	api("GET /organizations/{organization}", CallWorkspaces, s.getDefaults)
	api("GET /projects/{id}", CallWorkspaces, s.getDefaults)
	api("GET /organizations/{organization}/agent-pools", CallPools, func(r *http.Request) (object, error) {
		page, err := s.listPools(pagingOf(r))
		return listDocument(page, pagingOf(r), poolResource), err
	})
	api("GET /agent-pools/{id}/agents", CallAgents, s.getAgents)
	api("DELETE /agents/{id}", CallAgents, func(r *http.Request) (object, error) {
		_, err := s.deleteAgent(r.PathValue("id"))
		return nil, err
	})
	api("POST /agent-pools/{id}/authentication-tokens", CallTokens, s.postToken)
	api("GET /agent-pools/{id}/authentication-tokens", CallTokens, func(r *http.Request) (object, error) {
		page, err := s.listTokens(r.PathValue("id"), pagingOf(r))
		return listDocument(page, pagingOf(r), tokenResource), err
	})
	api("DELETE /authentication-tokens/{id}", CallTokens, func(r *http.Request) (object, error) {
		_, err := s.deleteToken(r.PathValue("id"))
		return nil, err
	})
	mux.HandleFunc("PATCH /api/v2/task-results/{id}/callback", s.patchResult)
	s.routeAgents(mux)
	s.routeManagement(mux, api)
	return mux
}

func bearer(r *http.Request) string {
	if token, found := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); found {
		return token
	}
	return ""
}

func pagingOf(r *http.Request) paging {
	number, _ := strconv.Atoi(r.URL.Query().Get("page[number]"))
	size, _ := strconv.Atoi(r.URL.Query().Get("page[size]"))
	return paging{max(number, 1), min(cmp.Or(max(size, 0), defaultPageSize), fleet.PageSize)}
}

func commaList(r *http.Request, name string) []string {
	return strings.FieldsFunc(r.URL.Query().Get(name), func(c rune) bool { return c == ',' })
}

func (s *Server) reply(w http.ResponseWriter, r *http.Request, document object, err error) {
	w.Header().Set("Content-Type", "application/vnd.api+json")
	w.Header().Set("X-RateLimit-Limit", "30")
	status := http.StatusOK
	switch refusal, refused := errors.AsType[*tfe.StatusError](err); {
	case refused:
		status, document = refusal.Status, object{"errors": []object{{"status": strconv.Itoa(refusal.Status), "title": refusal.Detail}}}
	case document == nil:
		w.WriteHeader(http.StatusNoContent)
		return
	case r.Method == http.MethodPost:
		status = http.StatusCreated
	}
	if status == http.StatusTooManyRequests {
		w.Header().Set("X-RateLimit-Reset", "0.8")
		s.Configure(func(options *Options) {
			if options.GarbledReset {
				w.Header().Set("X-RateLimit-Reset", "soon")
			}
		})
	}
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(document) // a client that has gone needs no answer
}

func (s *Server) getRuns(r *http.Request) (object, error) {
	page, err := s.listRuns(runFilter{
		statuses: commaList(r, "filter[status]"), pools: commaList(r, "filter[agent_pool_names]"),
		nonFinal: r.URL.Query().Get("filter[status_group]") == "non_final",
	}, pagingOf(r))
	return listDocument(page, pagingOf(r), runResource), err
}

func (s *Server) getWorkspaceRuns(r *http.Request) (object, error) {
	page, err := s.listWorkspaceRuns(r.PathValue("id"), slices.Contains(commaList(r, "filter[operation]"), "plan_only"), pagingOf(r))
	return listDocument(page, pagingOf(r), runResource), err
}

func (s *Server) getRun(r *http.Request) (object, error) {
	view, err := s.readRun(r.PathValue("id"))
	included := []object{}
	for _, name := range commaList(r, "include") {
		switch name {
		case "workspace":
			included = append(included, workspaceResource(view.workspace))
		case "plan":
			included = append(included, jobResource("plans", "plan-"+view.ID, view.planStatus, view.planAgent))
		case "apply":
			included = append(included, jobResource("applies", "apply-"+view.ID, view.applyStatus, view.applyAgent))
		default:
			return nil, refuse(http.StatusBadRequest, "Invalid include parameter")
		}
	}
	return object{"data": runResource(view), "included": included}, err
}

func (s *Server) getWorkspaces(r *http.Request) (object, error) {
	statuses := commaList(r, "filter[current-run][status]")
	if len(statuses) == 0 {
		page, err := s.listWorkspaces(pagingOf(r))
		return listDocument(page, pagingOf(r), s.versionedWorkspace), err
	}
	page, err := s.listCurrentRuns(statuses, pagingOf(r))
	document := listDocument(page, pagingOf(r), func(run runView) object {
		workspace := workspaceResource(run.workspace)
		workspace["relationships"].(object)["current-run"] = relation("runs", run.ID)
		return workspace
	})
	if slices.Contains(commaList(r, "include"), "current_run") {
		document["included"] = listDocument(page, pagingOf(r), runResource)["data"]
	}
	return document, err
}

func (s *Server) getDefaults(r *http.Request) (object, error) {
	kind, id := "projects", r.PathValue("id")
	poolID, err := s.defaultPool(id)
	if id == "" {
		kind, id = "organizations", s.options.Organization
	}
	return object{"data": resource(kind, id, object{}, object{"default-agent-pool": relation("agent-pools", poolID)})}, err
}

func (s *Server) getAgents(r *http.Request) (object, error) {
	var since time.Time
	if text := r.URL.Query().Get("filter[last-ping-since]"); text != "" && since.UnmarshalText([]byte(text)) != nil {
		return nil, refuse(http.StatusBadRequest, "last-ping-since is not an ISO 8601 time")
	}
	page, err := s.listAgents(r.PathValue("id"), since, pagingOf(r))
	return listDocument(page, pagingOf(r), agentResource), err
}

// request is a JSON:API request body.
type request[Attributes any] struct {
	Data struct {
		Type          string
		Attributes    Attributes
		Relationships map[string]struct{ Data struct{ ID string } }
	}
}

func decode[Attributes any](r *http.Request, types ...string) (body request[Attributes], err error) {
	if r.Header.Get("Content-Type") != "application/vnd.api+json" {
		return body, refuse(http.StatusUnsupportedMediaType, "the content type must be application/vnd.api+json")
	}
	if json.NewDecoder(r.Body).Decode(&body) != nil || !slices.Contains(types, body.Data.Type) {
		return body, refuse(http.StatusUnprocessableEntity, "malformed body")
	}
	return body, nil
}

func (s *Server) postToken(r *http.Request) (object, error) {
	body, err := decode[struct{ Description string }](r, "authentication-tokens", "agent-tokens")
	if err != nil {
		return nil, err
	}
	token, err := s.mintToken(r.PathValue("id"), body.Data.Attributes.Description)
	return object{"data": tokenResource(token)}, err
}

func (s *Server) patchResult(w http.ResponseWriter, r *http.Request) {
	body, err := decode[struct{ Status string }](r, "task-results")
	if err != nil {
		s.reply(w, r, nil, err)
		return
	}
	w.WriteHeader(s.callback(r.PathValue("id"), bearer(r), body.Data.Attributes.Status))
}
