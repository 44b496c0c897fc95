package tfesim

import (
	"net/http"
	"regexp"
	"slices"
)

const testRequest = `{"payload_version":1,"access_token":"test-token","task_result_enforcement_level":"test","run_id":"run-xxxxxxxxxxxxxxxx"}`

var taskName = regexp.MustCompile(`^[\w-]+$`)

type task struct {
	endpoint
	id, name, description string
	enabled, global       bool
	everywhere            enforcement
	attachments           []*attachment
}

type enforcement struct {
	level  string
	stages []string
}

type attachment struct {
	enforcement
	id, workspace string
}

type enforcementBody struct {
	Enabled *bool
	Level   *string `json:"enforcement-level"`
	Stages  *[]string
}

type taskBody struct {
	Name, URL, Description, Category *string
	Key                              *string `json:"hmac-key"`
	Enabled                          *bool
	Global                           *enforcementBody `json:"global-configuration"`
}

func (e enforcement) with(body enforcementBody) (enforcement, error) {
	patch(&e.level, body.Level)
	patch(&e.stages, body.Stages)
	unknown := func(stage string) bool {
		return !slices.Contains([]string{"pre_plan", "post_plan", "pre_apply", "post_apply"}, stage)
	}
	if e.level != "advisory" && e.level != "mandatory" || slices.ContainsFunc(e.stages, unknown) {
		return e, invalid("Enforcement level or stage is not included in the list")
	}
	return e, nil
}

func (s *Server) routeRunTasks(api apiRoute) {
	entitled := func(pattern string, kind Call, handle func(*http.Request) (object, error)) {
		api(pattern, kind, func(r *http.Request) (object, error) {
			if s.options.Edition.NoRunTasks {
				return nil, notFound()
			}
			return handle(r)
		})
	}
	ofTask := func(pattern string, handle func(*http.Request, *task) (object, error)) {
		entitled(pattern, CallRunTasks, func(r *http.Request) (object, error) {
			if t := s.task(r.PathValue("id")); t != nil {
				return handle(r, t)
			}
			return nil, notFound()
		})
	}
	entitled("GET /organizations/{organization}/tasks", CallRunTasks, func(r *http.Request) (object, error) {
		return listOf(r, s.managed.tasks, taskResource), nil
	})
	entitled("POST /organizations/{organization}/tasks", CallRunTasks, func(r *http.Request) (object, error) {
		return s.saveTask(r, &task{enabled: true, everywhere: enforcement{level: "advisory"}})
	})
	ofTask("GET /tasks/{id}", getTask)
	ofTask("PATCH /tasks/{id}", s.saveTask)
	ofTask("DELETE /tasks/{id}", func(_ *http.Request, t *task) (object, error) {
		if len(t.attachments) > 0 {
			return nil, invalid("The task is still attached to workspaces")
		}
		s.managed.tasks = without(s.managed.tasks, t)
		return nil, nil
	})
	entitled("POST /workspaces/{workspace}/tasks", CallAttach, s.postAttachment)
	entitled("PATCH /workspaces/{workspace}/tasks/{id}", CallAttach, s.changeAttachment)
	entitled("DELETE /workspaces/{workspace}/tasks/{id}", CallAttach, s.changeAttachment)
}

func (s *Server) task(id string) *task {
	if i := slices.IndexFunc(s.managed.tasks, func(t *task) bool { return t.id == id }); i >= 0 {
		return s.managed.tasks[i]
	}
	return nil
}

func getTask(r *http.Request, t *task) (object, error) {
	included := []object{}
	if slices.Contains(commaList(r, "include"), "workspace_tasks") {
		for _, a := range t.attachments {
			included = append(included, attachmentResource(t, a))
		}
	}
	return object{"data": taskResource(t), "included": included}, nil
}

func (s *Server) saveTask(r *http.Request, t *task) (object, error) {
	body, err := decode[taskBody](r, "tasks")
	if err != nil {
		return nil, err
	}
	given, next, edition, isNew := body.Data.Attributes, *t, s.options.Edition, t.id == ""
	patch(&next.name, given.Name)
	patch(&next.url, given.URL)
	patch(&next.key, given.Key)
	patch(&next.description, given.Description)
	patch(&next.enabled, given.Enabled)
	if given.Global != nil {
		patch(&next.global, given.Global.Enabled)
		next.everywhere, err = next.everywhere.with(*given.Global)
	}
	switch {
	case err != nil:
		return nil, err
	case !taskName.MatchString(next.name) || len(next.description) > 300 || isNew && (given.Category == nil || *given.Category != "task"):
		return nil, invalid("Name, description or category is invalid")
	case next.global && edition.NoGlobalRunTasks:
		return nil, invalid("The organization is not entitled to global run tasks")
	case isNew && s.try(next.endpoint, "X-TFC-Task-Signature", testRequest) != http.StatusOK:
		return nil, invalid("Url did not answer the test request with 200")
	case slices.ContainsFunc(s.managed.tasks, func(other *task) bool { return other != t && other.name == next.name }):
		return nil, invalid("Name has already been taken")
	case isNew && edition.RunTaskLimit > 0 && len(s.managed.tasks) >= edition.RunTaskLimit:
		return nil, invalid("The organization has reached its limit on run tasks")
	case isNew:
		next.id, s.managed.tasks = s.newID("task"), append(s.managed.tasks, t)
	}
	*t = next
	return object{"data": taskResource(t)}, nil
}

func (s *Server) postAttachment(r *http.Request) (object, error) {
	body, err := decode[enforcementBody](r, "workspace-tasks")
	if err != nil {
		return nil, err
	}
	t, a := s.task(body.Data.Relationships["task"].Data.ID), &attachment{workspace: r.PathValue("workspace")}
	a.enforcement, err = enforcement{stages: []string{"post_plan"}}.with(body.Data.Attributes)
	switch limit := s.options.Edition.RunTaskWorkspaceLimit; {
	case t == nil || s.byID[a.workspace] == nil:
		return nil, notFound()
	case err != nil:
		return nil, err
	case slices.ContainsFunc(t.attachments, func(other *attachment) bool { return other.workspace == a.workspace }):
		return nil, invalid("The task is already attached to this workspace")
	case limit > 0 && len(t.attachments) >= limit:
		return nil, invalid("The organization has reached its limit on workspaces with run tasks")
	}
	a.id, t.attachments = s.newID("wstask"), append(t.attachments, a)
	return object{"data": attachmentResource(t, a)}, nil
}

func (s *Server) changeAttachment(r *http.Request) (object, error) {
	for _, t := range s.managed.tasks {
		for _, a := range t.attachments {
			if a.id != r.PathValue("id") || a.workspace != r.PathValue("workspace") {
				continue
			}
			if r.Method == http.MethodDelete {
				t.attachments = without(t.attachments, a)
				return nil, nil
			}
			body, err := decode[enforcementBody](r, "workspace-tasks")
			if err != nil {
				return nil, err
			}
			next, err := a.with(body.Data.Attributes)
			if err == nil {
				a.enforcement = next
			}
			return object{"data": attachmentResource(t, a)}, err
		}
	}
	return nil, notFound()
}

// taskEndpoint finds the first run task of a workspace's stage. The model runs no more than one.
func (s *Server) taskEndpoint(w *workspace, stage string) (endpoint, bool) {
	for _, t := range s.managed.tasks {
		attached := slices.ContainsFunc(t.attachments, func(a *attachment) bool { return a.workspace == w.id && slices.Contains(a.stages, stage) })
		if t.enabled && (attached || t.global && slices.Contains(t.everywhere.stages, stage)) {
			return t.endpoint, true
		}
	}
	return endpoint{key: s.options.WebhookKey}, w.RunTask
}

func taskResource(t *task) object {
	attachments := make([]object, len(t.attachments))
	for i, a := range t.attachments {
		attachments[i] = object{"type": "workspace-tasks", "id": a.id}
	}
	return resource("tasks", t.id, object{
		"category": "task", "name": t.name, "url": t.url, "description": t.description, "enabled": t.enabled, "hmac-key": nil,
		"global-configuration": object{"enabled": t.global, "stages": t.everywhere.stages, "enforcement-level": t.everywhere.level},
	}, object{"workspace-tasks": object{"data": attachments}})
}

func attachmentResource(t *task, a *attachment) object {
	return resource("workspace-tasks", a.id, object{"enforcement-level": a.level, "stages": a.stages},
		object{"task": relation("tasks", t.id), "workspace": relation("workspaces", a.workspace)})
}
