package tfesim

import (
	"strings"
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
)

// object is free-form JSON. The wire format is spelt out by hand, so that it owes nothing to the client's types.
type object = map[string]any

func resource(kind, id string, attributes, relationships object) object {
	return object{"type": kind, "id": id, "attributes": attributes, "relationships": relationships}
}

func relation(kind, id string) object {
	if id == "" {
		return object{"data": nil}
	}
	return object{"data": object{"type": kind, "id": id}}
}

// listDocument has no totals, which the organization's runs list lacks and no caller may rely on.
func listDocument[T any](page fleet.Page[T], p paging, encode func(T) object) object {
	data := make([]object, len(page.Items))
	for i, item := range page.Items {
		data[i] = encode(item)
	}
	pagination := object{"current-page": p.number, "next-page": nil}
	if page.Next > 0 {
		pagination["next-page"] = page.Next
	}
	return object{"data": data, "meta": object{"pagination": pagination}}
}

func runResource(v runView) object {
	timestamps := object{}
	for _, entered := range v.stamps {
		timestamps[strings.ReplaceAll(entered.status, "_", "-")+"-at"] = entered.at.UTC().Format("2006-01-02T15:04:05+00:00")
	}
	return resource("runs", v.ID, object{
		"status": v.Status, "plan-only": v.PlanOnly, "auto-apply": v.AutoApply, "has-changes": v.HasChanges,
		"created-at": v.CreatedAt.UTC().Format("2006-01-02T15:04:05.000Z"), "actions": object{"is-confirmable": v.confirmable}, "status-timestamps": timestamps,
	}, object{
		"workspace": relation("workspaces", v.WorkspaceID), "plan": relation("plans", "plan-"+v.ID), "apply": relation("applies", "apply-"+v.ID),
	})
}

func jobResource(kind, id, status, agent string) object {
	attributes := object{"status": status, "execution-details": nil}
	if agent != "" {
		attributes["execution-details"] = object{"mode": "agent", "agent-name": agent}
	}
	return resource(kind, id, attributes, object{})
}

func workspaceResource(w fleet.Workspace) object {
	attributes := object{"name": w.Name, "execution-mode": "remote", "assessments-enabled": w.Assessments}
	if w.AgentMode {
		attributes["execution-mode"] = "agent"
	}
	for name, duration := range map[string]time.Duration{"plan-duration-average": w.PlanDuration, "apply-duration-average": w.ApplyDuration} {
		if attributes[name] = nil; duration > 0 {
			attributes[name] = duration.Milliseconds()
		}
	}
	return resource("workspaces", w.ID, attributes, object{"agent-pool": relation("agent-pools", w.PoolID), "project": relation("projects", w.ProjectID)})
}

func poolResource(p fleet.AgentPool) object {
	workspaces := make([]object, len(p.Workspaces))
	for i, id := range p.Workspaces {
		workspaces[i] = object{"type": "workspaces", "id": id}
	}
	return resource("agent-pools", p.ID, object{"name": p.Name}, object{"workspaces": object{"data": workspaces}})
}

func agentResource(a fleet.Agent) object {
	return resource("agents", a.ID, object{"name": a.Name, "status": a.Status}, object{})
}

func tokenResource(t fleet.AgentToken) object {
	attributes := object{"description": t.Description, "token": nil}
	if t.Value != "" {
		attributes["token"] = t.Value
	}
	return resource("authentication-tokens", t.ID, attributes, object{})
}
