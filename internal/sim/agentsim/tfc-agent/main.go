// Command tfc-agent is a stand-in for HashiCorp's agent, which works only with the simulated server.
package main

import (
	"os"

	"github.com/dayfly/dayfly/internal/sim/agentsim"
)

func main() { os.Exit(agentsim.Main()) }
