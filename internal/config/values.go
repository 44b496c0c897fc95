package config

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
)

// Value is the type of a setting, with its rule. Patterns are Go's, as Terraform's are, and see trimmed text.
type Value interface {
	// Want completes the sentence "KEY must be".
	Want() string
	// set stores a JSON value that keeps the rule. An error completes a sentence that begins with the key.
	set(raw json.RawMessage) error
}

func unwanted(value Value, raw json.RawMessage) error {
	oneLine := strings.Join(strings.Fields(string(raw)), " ")
	return fmt.Errorf("must be %s, got %.80s", value.Want(), fleet.Plain(oneLine))
}

// Switch is true or false.
type Switch struct{ into *bool }

// Want implements Value.
func (Switch) Want() string { return "true or false" }

func (s Switch) set(raw json.RawMessage) error {
	if json.Unmarshal(raw, s.into) != nil {
		return unwanted(s, raw)
	}
	return nil
}

// Number is a whole number in a range.
type Number struct {
	into        *int
	Least, Most int
	OrZero      bool // 0 stands for the default
	Unit        string
}

// Want implements Value.
func (n Number) Want() string {
	return strings.TrimSuffix(fmt.Sprintf("a whole number from %d to %d (%s)", n.Least, n.Most, n.Unit), " ()")
}

func (n Number) set(raw json.RawMessage) error {
	if json.Unmarshal(raw, n.into) != nil {
		return fmt.Errorf("must be %s, with no quotes, point or unit", n.Want())
	}
	if got := *n.into; (got < n.Least || got > n.Most) && (got != 0 || !n.OrZero) {
		return unwanted(n, raw)
	}
	return nil
}

// Duration is text such as "90s". Empty text stands for the default.
type Duration struct {
	into        *time.Duration
	Least, Most time.Duration
}

// Want implements Value.
func (d Duration) Want() string {
	return fmt.Sprintf(`a duration from %s to %s, such as "90s"`, brief(d.Least), brief(d.Most))
}

func (d Duration) set(raw json.RawMessage) error {
	var text string
	err := json.Unmarshal(raw, &text)
	if err == nil && text != "" {
		*d.into, err = time.ParseDuration(strings.ToLower(fleet.Clean(text)))
	}
	if err != nil || text != "" && (*d.into < d.Least || *d.into > d.Most) {
		return unwanted(d, raw)
	}
	return nil
}

// brief writes 1h for 1h0m0s.
func brief(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}

// Text is a string that matches a pattern, if there is one.
type Text struct {
	into           *string
	Pattern, Words string
	Hidden         bool // a wrong value may hold a password, and is not quoted back
}

// Want implements Value.
func (t Text) Want() string {
	if t.Pattern == "" {
		return "a string"
	}
	return t.Words
}

func (t Text) set(raw json.RawMessage) error {
	var text string
	switch err := json.Unmarshal(raw, &text); {
	case err == nil && regexp.MustCompile(t.Pattern).MatchString(fleet.Clean(text)):
		*t.into = fleet.Clean(text)
		return nil
	case t.Hidden:
		return fmt.Errorf("must be %s", t.Want())
	default:
		return unwanted(t, raw)
	}
}

// ModuleText is a string that the Terraform module acts on, and does not pass to the dispatcher.
type ModuleText struct{ Instead string }

// Want implements Value.
func (ModuleText) Want() string { return "a string" }

func (m ModuleText) set(json.RawMessage) error {
	return fmt.Errorf("is a key of the Terraform module only; here, %s", m.Instead)
}

// List is a list of strings that each match a pattern.
type List struct {
	into           *[]string
	Pattern, Words string
	Least, Most    int // of its length; a Most of 0 is no limit
}

// Want implements Value.
func (l List) Want() string { return l.Words }

func (l List) set(raw json.RawMessage) error {
	var items []string
	if json.Unmarshal(raw, &items) != nil {
		return unwanted(l, raw)
	}
	if l.Most > 0 && (len(items) < l.Least || len(items) > l.Most) {
		return fmt.Errorf("must be %s, got %d", l.Want(), len(items))
	}
	pattern := regexp.MustCompile(l.Pattern)
	for i, item := range items {
		if items[i] = fleet.Clean(item); !pattern.MatchString(items[i]) {
			return fmt.Errorf("must be %s, got %.60q", l.Want(), item)
		}
	}
	*l.into = items
	return nil
}

// ByName is an object of strings. A pool's own merges with the shared one by name.
type ByName struct{ into *map[string]string }

// Want implements Value.
func (ByName) Want() string { return "an object of strings" }

func (b ByName) set(raw json.RawMessage) error {
	if json.Unmarshal(raw, b.into) != nil {
		return fmt.Errorf("must be %s", b.Want()) // its values may be secret
	}
	if _, repeated, _ := members(raw); len(repeated) > 0 {
		return fmt.Errorf("has a name that appears twice, %.40q; keep one", repeated[0])
	}
	return nil
}

// Spans is a list of objects with the keys of StandbySettings.
type Spans struct{ into *[]json.RawMessage }

// Want implements Value.
func (Spans) Want() string { return `a list of spans, such as [{"from": "08:00", "to": "18:00"}]` }

func (s Spans) set(raw json.RawMessage) error {
	if json.Unmarshal(raw, s.into) != nil {
		return unwanted(s, raw)
	}
	return nil
}
