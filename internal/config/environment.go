package config

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ticket"
)

// The rules for the names in a pool's env and secrets.
var (
	VariableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	SecretName   = regexp.MustCompile(
		`(?i)^TF_TOKEN_|(^|_)(TOKEN|PASSWORD|SECRET|(API|APP|ACCESS|PRIVATE|SECRET)_?KEY)$`)
)

// SecretAdvice follows the name of a variable in env that matches SecretName.
const SecretAdvice = "looks like a secret, and env is stored as plain text; " +
	"put its value in Secrets Manager, and name that secret under secrets"

// ReservedVariables lists what a pool cannot set. The promise of one job for each agent rests on them.
func ReservedVariables() []string {
	return append(slices.Sorted(maps.Keys(ticket.Ticket{}.AgentVariables(""))), ticket.URLVariable)
}

func (c *poolCheck) environment(pool fleet.Pool, within deployment) {
	names := slices.AppendSeq(slices.Collect(maps.Keys(pool.Env)), maps.Keys(pool.Secrets))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		value, plain := pool.Env[name]
		source, secret := pool.Secrets[name]
		key := "env"
		if secret {
			key = "secrets"
		}
		exposed := plain && within.target == AWS && SecretName.MatchString(name)
		switch {
		case !VariableName.MatchString(name):
			c.refuse(key, "%s: %.40q is not a variable's name: use letters, digits and underscores", key, name)
		case slices.Contains(ReservedVariables(), strings.ToUpper(name)):
			c.refuse(key, "Dayfly sets %s itself; remove it from %s", name, key)
		case plain && secret:
			c.refuse(key, "%s is in both env and secrets; keep one", name)
		case secret && fleet.Clean(source) == "":
			c.refuse(key, "secrets: %s must name a secret", name)
		case strings.ContainsRune(value, 0):
			c.refuse(key, "env: %s holds a NUL character, which no variable can", name)
		case exposed && within.planned:
			c.refuse(key, "env: %s %s", name, SecretAdvice)
		case exposed:
			// It is stored already, so to stop serving the pool would protect nothing.
			c.warn(key, "env: %s %s", name, SecretAdvice)
		}
	}
}
