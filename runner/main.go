// Command runner is the first process of a Dayfly task.
package main

import (
	"os"

	"github.com/dayfly/dayfly/internal/providers/hooks"
	"github.com/dayfly/dayfly/internal/supervise"
)

func main() {
	runner := supervise.FromEnvironment()
	runner.Prepare = hooks.Install
	os.Exit(runner.Run())
}
