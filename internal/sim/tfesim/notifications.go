package tfesim

import (
	"net/http"
	"slices"
	"strconv"
	"time"
)

const (
	notificationLimit = 20
	verification      = `{"payload_version":1,"run_id":null,"notifications":[{"message":"Verification","trigger":"verification","run_status":null}]}`
)

// notifier is a notification configuration of a workspace or a project.
type notifier struct {
	endpoint
	id, name, kind, owner string
	enabled               bool
	triggers              []string
}

type notifierBody struct {
	Name, URL, Token *string
	Destination      string `json:"destination-type"`
	Enabled          *bool
	Triggers         *[]string
}

func (s *Server) routeNotifications(api apiRoute) {
	s.managed.verifications = window{limit: 10, span: time.Minute}
	for _, kind := range []string{"workspaces", "projects"} {
		owned := func(r *http.Request) (object, error) {
			owner := r.PathValue("id")
			_, isProject := s.projects[owner]
			switch {
			case kind == "workspaces" && s.byID[owner] == nil, kind == "projects" && (!isProject || s.options.Edition.NoProjectNotifications):
				return nil, notFound()
			case r.Method == http.MethodPost:
				return s.saveNotifier(r, &notifier{kind: kind, owner: owner})
			default:
				return listOf(r, s.notifiersOf(owner), notifierResource), nil
			}
		}
		api("GET /"+kind+"/{id}/notification-configurations", CallNotifications, owned)
		api("POST /"+kind+"/{id}/notification-configurations", CallNotifications, owned)
	}
	ofNotifier := func(pattern string, handle func(*http.Request, *notifier) (object, error)) {
		api(pattern, CallNotifications, func(r *http.Request) (object, error) {
			for _, n := range s.managed.notifications {
				if n.id == r.PathValue("id") {
					return handle(r, n)
				}
			}
			return nil, notFound()
		})
	}
	ofNotifier("PATCH /notification-configurations/{id}", s.saveNotifier)
	ofNotifier("DELETE /notification-configurations/{id}", func(_ *http.Request, n *notifier) (object, error) {
		s.managed.notifications = without(s.managed.notifications, n)
		return nil, nil
	})
	ofNotifier("POST /notification-configurations/{id}/actions/verify", func(_ *http.Request, n *notifier) (object, error) {
		if !s.managed.verifications.allow(s.clock.Now()) {
			return nil, refuse(http.StatusTooManyRequests, "Too many requests")
		}
		return object{"data": notifierResource(n)}, s.verify(n.endpoint)
	})
}

func (s *Server) notifiersOf(owners ...string) (found []*notifier) {
	for _, n := range s.managed.notifications {
		if slices.Contains(owners, n.owner) {
			found = append(found, n)
		}
	}
	return found
}

func (s *Server) verify(to endpoint) error {
	if status := s.try(to, "X-TFE-Notification-Signature", verification); status/100 != 2 {
		return refuse(http.StatusBadRequest, "Verification failed with the status "+strconv.Itoa(status))
	}
	return nil
}

func (s *Server) saveNotifier(r *http.Request, n *notifier) (object, error) {
	body, err := decode[notifierBody](r, "notification-configurations")
	if err != nil {
		return nil, err
	}
	given, next, isNew := body.Data.Attributes, *n, n.id == ""
	patch(&next.name, given.Name)
	patch(&next.url, given.URL)
	patch(&next.key, given.Token)
	patch(&next.enabled, given.Enabled)
	patch(&next.triggers, given.Triggers)
	switch {
	case next.name == "" || next.url == "" || isNew && given.Destination != "generic":
		return nil, invalid("Name, url or destination type is invalid")
	case isNew && len(s.notifiersOf(n.owner)) >= notificationLimit:
		return nil, invalid("At most 20 notification configurations are allowed")
	case next.enabled:
		if err := s.verify(next.endpoint); err != nil {
			return nil, err
		}
	}
	if isNew {
		next.id, s.managed.notifications = s.newID("nc"), append(s.managed.notifications, n)
	}
	*n = next
	return object{"data": notifierResource(n)}, nil
}

// subscribers lists who is notified of a run's trigger.
func (s *Server) subscribers(r *run, trigger string) (found []endpoint) {
	if r.Speculative {
		return nil
	}
	if r.workspace.Notify {
		found = append(found, endpoint{key: s.options.WebhookKey})
	}
	for _, n := range s.notifiersOf(r.workspace.id, r.workspace.ProjectID) {
		if n.enabled && slices.Contains(n.triggers, trigger) {
			found = append(found, n.endpoint)
		}
	}
	return found
}

func notifierResource(n *notifier) object {
	return resource("notification-configurations", n.id,
		object{"name": n.name, "url": n.url, "destination-type": "generic", "enabled": n.enabled, "triggers": n.triggers, "token": nil},
		object{"subscribable": relation(n.kind, n.owner)})
}
