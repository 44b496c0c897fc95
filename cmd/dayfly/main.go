// Command dayfly runs, connects and operates Dayfly.
package main

import (
	"os"

	"github.com/dayfly/dayfly/internal/cli"
)

func main() { os.Exit(cli.Main()) }
