package explain

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
)

// Site is the deployment that advice is for.
type Site struct {
	Settings fleet.Settings
	Local    bool
}

// Snapshot is a deployment's ledger at one time.
type Snapshot struct {
	Site
	// State has the latest controls, which the dispatcher may not have read yet.
	State ledger.State
	// Settled is true if the dispatcher obeys those controls, and the ledger knows of every task.
	Settled bool
	// Pending has the requests to the provider cache that the dispatcher has yet to read.
	Pending []ledger.CacheRequest
	Stuck   []StuckTask
	Now     time.Time
}

var bareWord = regexp.MustCompile(`^[\w.:/-]+$`)

// ShellLine joins words into a command to paste, quoting those that a shell would not take as they are.
func ShellLine(words ...string) string {
	words = slices.Clone(words)
	for i, word := range words {
		if !bareWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

// Command words a dayfly command, in backquotes, that reaches the same deployment.
func (s Site) Command(words ...string) string {
	words = append([]string{"dayfly"}, words...)
	if s.Settings.Name != fleet.DefaultName {
		words = append(words, "--name", s.Settings.Name)
	}
	return "`" + ShellLine(words...) + "`"
}

// everyPool is the name of the fleet.InvalidPool that stands for settings which cannot be read at all.
const everyPool = "*"

// Mistake gives what is wrong with a pool's settings, or "".
func (s Site) Mistake(pool string) string {
	for _, invalid := range s.Settings.Invalid {
		if invalid.Name == pool || invalid.Name == everyPool {
			return invalid.Problem
		}
	}
	return ""
}

// PoolNames lists the pools that the settings name, also those that are set aside for a mistake.
func (s Site) PoolNames() (names []string) {
	for _, pool := range s.Settings.Pools {
		names = append(names, pool.Name)
	}
	for _, invalid := range s.Settings.Invalid {
		if invalid.Name != everyPool {
			names = append(names, invalid.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// SetAside reports whether a pool is not served because it has never had valid settings.
func (s Site) SetAside(pool string) bool {
	_, served := s.Settings.Pool(pool)
	return !served && s.Mistake(pool) != ""
}
