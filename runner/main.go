// Command runner is the first process of a Dayfly task.
package main

import (
	"os"

	"github.com/dayfly/dayfly/internal/supervise"
)

func main() {
	runner := supervise.FromEnvironment()
	os.Exit(runner.Run())
}
