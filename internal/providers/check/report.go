package check

import (
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"
)

// Level is how a finding bears on a run.
type Level int

// The levels, in the order of a report.
const (
	Passed Level = iota
	Unchecked
	Warning
	Failure
)

func (l Level) String() string { return [...]string{"ok", "not checked", "warning", "error"}[l] }

// Finding is one thing to tell the user.
type Finding struct {
	Level Level
	About string // a provider, or a file and line
	Text  string
	Fix   string
}

// Report is the findings of a check.
type Report []Finding

// Count gives the number of findings at a level.
func (r Report) Count(level Level) int {
	n := 0
	for _, finding := range r {
		if finding.Level == level {
			n++
		}
	}
	return n
}

func (r *Report) add(level Level, about, fix, format string, args ...any) {
	if finding := (Finding{level, about, fmt.Sprintf(format, args...), fix}); !slices.Contains(*r, finding) {
		*r = append(*r, finding)
	}
}

// invalid records the first error among diagnostics, as later ones tend to follow from it.
func (r *Report) invalid(diagnostics hcl.Diagnostics) bool {
	for _, d := range diagnostics {
		if d.Severity != hcl.DiagError {
			continue
		}
		about := "configuration"
		if d.Subject != nil {
			about = place(*d.Subject)
		}
		r.add(Failure, about, "", "%s: %s", d.Summary, d.Detail)
		return true
	}
	return false
}
