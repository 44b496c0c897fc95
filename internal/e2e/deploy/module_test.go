//go:build check

package deploy

import (
	"strings"
	"testing"

	"github.com/dayfly/dayfly/internal/e2e/rig"
)

func TestCheckModuleLintsAndPassesItsTests(t *testing.T) {
	t.Parallel()
	workspace := rig.NewWorkspace(t, "terraform", "http://127.0.0.1:1", "testdata/stacks.tf", "testdata/sources.tf")
	workspace.Run(t, "fmt", "-check", "-diff", "-recursive")
	rig.Output(t, rig.Command(workspace.Dir, rig.Tool(t, "bin/tflint"), "--chdir=dayfly", "--recursive", "--call-module-type=none"))
	workspace.Run(t, "-chdir=dayfly", "validate")
	if report := string(workspace.Run(t, "-chdir=dayfly", "test", "-no-color")); !strings.Contains(report, " passed, 0 failed") || strings.Contains(report, " 0 passed") {
		t.Errorf("no test ran:\n%s", report)
	}
}
