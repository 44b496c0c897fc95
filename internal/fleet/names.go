package fleet

import (
	"crypto/rand"
	"strings"
)

// LaunchID names a launch's task, ticket, agent and token. It is twelve lower-case letters and digits.
type LaunchID string

const launchIDLength = 12

// NewLaunchID makes a random LaunchID.
func NewLaunchID() LaunchID {
	return LaunchID(strings.ToLower(rand.Text()[:launchIDLength]))
}

// ParseLaunchID reports whether text has the form of a LaunchID.
func ParseLaunchID(text string) (LaunchID, bool) {
	if len(text) != launchIDLength || strings.Trim(text, "abcdefghijklmnopqrstuvwxyz0123456789") != "" {
		return "", false
	}
	return LaunchID(text), true
}

// AgentName is the name of a launch's agent and the description of its token.
func AgentName(deployment string, launch LaunchID) string {
	return agentPrefix(deployment) + string(launch)
}

// ParseAgentName finds the launch behind an agent's name or a token's description. An id holds no
// dash, so deployment "prod" never claims what "prod-eu" made.
func ParseAgentName(deployment, name string) (LaunchID, bool) {
	rest, ours := strings.CutPrefix(name, agentPrefix(deployment))
	if !ours {
		return "", false
	}
	return ParseLaunchID(rest)
}

func agentPrefix(deployment string) string { return "dayfly-" + deployment + "-" }

// IsRun is false for the id of any other job, such as a stack's step or a module's test.
func IsRun(id string) bool { return strings.HasPrefix(id, "run-") }
