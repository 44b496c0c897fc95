package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dayfly/dayfly/internal/fleet"
)

// draft is a pool as written, before it is checked.
type draft struct {
	fleet.Pool
	arch, idleTimeout, scoutInterval string
	background                       []string
}

// key is where a key's value goes, and what it must look like.
type key struct {
	into any
	want string
}

func (d *draft) keys() map[string]key {
	const text, number, list, boolean, object = "a string", "a whole number, with no quotes, point or unit", "a list of strings", "true or false", "an object of strings"
	const duration = `a duration such as "90s"`
	return map[string]key{
		"arch": {&d.arch, text}, "cpu": {&d.CPU, number}, "memory": {&d.Memory, number},
		"disk": {&d.Disk, number}, "max": {&d.Max, number},
		"subnets": {&d.Subnets, list}, "security_groups": {&d.SecurityGroups, list}, "public_ip": {&d.PublicIP, boolean},
		"plan_role": {&d.PlanRole, text}, "apply_role": {&d.ApplyRole, text}, "task_definition": {&d.TaskDefinition, text},
		"env": {&d.Env, object}, "secrets": {&d.Secrets, object}, "agent_token_secret": {&d.AgentTokenSecret, text},
		"idle_timeout": {&d.idleTimeout, duration}, "scout_interval": {&d.scoutInterval, duration},
		"background": {&d.background, list}, "warm": {&d.Warm, boolean}, "shadow": {&d.Shadow, boolean},
		"network_mirror": {&d.Providers.NetworkMirror, text}, "air_gapped": {&d.Providers.AirGapped, boolean},
	}
}

// with lays a JSON object over a copy of the draft. Objects merge by key, and null keeps what was there.
func (d draft) with(raw json.RawMessage, mistake func(string, ...any)) draft {
	d.Subnets, d.SecurityGroups, d.background = slices.Clone(d.Subnets), slices.Clone(d.SecurityGroups), slices.Clone(d.background)
	d.Env, d.Secrets = maps.Clone(d.Env), maps.Clone(d.Secrets)
	values, err := members(raw, mistake)
	if err != nil {
		mistake("%v", err)
	}
	keys := d.keys()
	for _, name := range slices.Sorted(maps.Keys(values)) {
		k, known := keys[name]
		switch {
		case !known:
			mistake("unknown key %.40q; %s", name, suggest(name, slices.Sorted(maps.Keys(keys))))
		case string(values[name]) == "null":
		case json.Unmarshal(values[name], k.into) != nil:
			mistake("%s must be %s", name, k.want)
		case name == "env" || name == "secrets":
			_, _ = members(values[name], mistake) // it is an object; this finds repeated variables
		}
	}
	return d
}

// members splits a JSON object. It reports repeated keys, of which json.Unmarshal would silently keep the last.
func members(raw []byte, mistake func(string, ...any)) (map[string]json.RawMessage, error) {
	var values map[string]json.RawMessage
	if err := json.Unmarshal(raw, &values); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, fmt.Errorf("not valid JSON at byte %d: %w", syntax.Offset, err)
		}
		return nil, errors.New("must be a JSON object")
	}
	decoder, seen := json.NewDecoder(bytes.NewReader(raw)), map[json.Token]bool{}
	_, err := decoder.Token()
	for err == nil && decoder.More() {
		var name json.Token
		if name, err = decoder.Token(); err == nil {
			err = decoder.Decode(new(json.RawMessage))
		}
		if seen[name] {
			mistake("%.40q appears twice; keep one", name)
		}
		seen[name] = true
	}
	return values, err
}

func suggest(word string, known []string) string {
	squash := strings.NewReplacer("_", "", "-", "", " ", "")
	typed := squash.Replace(strings.ToLower(word))
	for _, candidate := range known {
		if plain := squash.Replace(candidate); len(typed) > 2 && (strings.HasPrefix(plain, typed) || strings.HasPrefix(typed, plain)) {
			return fmt.Sprintf("did you mean %q?", candidate)
		}
	}
	return "use one of " + strings.Join(known, ", ")
}
