package supervise

import (
	"maps"
	"slices"
	"strings"

	"github.com/dayfly/dayfly/internal/fleet"
)

// agentEnvironment lays the pool's variables over the task's, and Dayfly's own over both. The task's
// include the one through which providers reach the task role.
func agentEnvironment(inherited []string, ticket fleet.Ticket, dataDir string) []string {
	values := map[string]string{}
	for _, entry := range inherited {
		name, value, _ := strings.Cut(entry, "=")
		values[name] = value
	}
	for name, value := range ticket.Env {
		values[name] = string(value)
	}
	accept := make([]string, len(ticket.Accept))
	for i, job := range ticket.Accept {
		accept[i] = string(job)
	}
	maps.Copy(values, map[string]string{
		"TFC_ADDRESS":           ticket.Address,
		"TFC_AGENT_TOKEN":       string(ticket.Token),
		"TFC_AGENT_NAME":        ticket.Name,
		"TFC_AGENT_ACCEPT":      strings.Join(accept, ","),
		"TFC_AGENT_SINGLE":      "true",
		"TFC_AGENT_AUTO_UPDATE": "disabled",
		"TFC_AGENT_DATA_DIR":    dataDir,
	})
	delete(values, fleet.TicketURLVariable)

	var environment []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		environment = append(environment, name+"="+values[name])
	}
	return environment
}
