//go:build check

package providertest

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/dayfly/dayfly/internal/sim/offline"
)

// Host is the platform of the programs that a test can run.
const Host = "linux_" + runtime.GOARCH

// RealProvider compiles the provider of the resource nsxt_segment, and gives the program.
func RealProvider(t testing.TB) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "provider")
	output, err := exec.CommandContext(t.Context(), "go", "build", "-tags", "check", "-ldflags", "-s -w", "-o", path,
		"github.com/dayfly/dayfly/internal/sim/terraform-provider-nsxt").CombinedOutput()
	if err != nil {
		t.Fatalf("building the provider: %v\n%s", err, output)
	}
	program, err := os.ReadFile(path)
	Must(t, err)
	return string(program)
}

// Tools is the folder of the pinned Terraform.
func Tools(t testing.TB) string {
	t.Helper()
	dir := filepath.Join(os.Getenv("DAYFLY_TOOLS"), "bin")
	if _, err := os.Stat(filepath.Join(dir, "terraform")); err != nil {
		t.Fatalf("%v: run this through `make check`", err)
	}
	return dir
}

// Shell runs a script in dir, with a run's own HOME. Whatever asks a registry meets a closed port.
func Shell(t testing.TB, home, dir, script string) (string, error) {
	t.Helper()
	command := exec.CommandContext(t.Context(), "sh", "-c", script)
	command.Dir = dir
	command.Env = append(offline.Env(), "HOME="+home, "PATH="+Tools(t)+":/usr/bin:/bin",
		"TF_INPUT=0", "TF_CLI_ARGS=-no-color", "HTTPS_PROXY=http://127.0.0.1:1", "HTTP_PROXY=http://127.0.0.1:1")
	output, err := command.CombinedOutput()
	return string(output), err
}
