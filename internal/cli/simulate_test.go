package cli

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/dayfly/dayfly/internal/sim/replay"
)

const oneRunTrace = `{"at":5,"workspace":"a","fetch":3,"plan":60,"outcome":"changes","approval":500,"apply":30}` + "\n"

// withFile moves to an empty folder, and saves a file there.
func (s setupSession) withFile(name, text string) {
	s.Chdir(s.TempDir())
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		s.Fatal(err)
	}
}

func TestSimulatePrintsATableAndDrawsAChart(t *testing.T) {
	s := newSetupSession(t)
	s.withFile("week.jsonl", oneRunTrace)
	table := s.run("simulate --trace week.jsonl --chart week.SVG --max 7 --vcpu-price 0.5 --memory-price 0.25", "", true, "Warning: The runs cover 0.0 of 7 days")
	for _, want := range []string{"Runs: 1. Jobs: 2.", "Max: 7 (a pool's default is 5)", "336.0 h $1460.00 - $1460.00"} {
		if !strings.Contains(strings.Join(strings.Fields(table), " "), want) {
			t.Errorf("want %q in:\n%s", want, table)
		}
	}
	if chart, err := os.ReadFile("week.SVG"); err != nil || !strings.Contains(string(chart), ">operator-lean<") {
		t.Errorf("got %s, %v", chart, err)
	}
}

func TestSimulateGivesEveryPolicyTheSameBoot(t *testing.T) {
	s := newSetupSession(t)
	s.withFile("week.jsonl", oneRunTrace)
	var report replay.Report
	if err := json.Unmarshal([]byte(s.run("simulate --trace week.jsonl --json --boot 2m --idle-poll 1s --webhooks None", "", true, "")), &report); err != nil {
		t.Fatal(err)
	}
	var policies []string
	for _, result := range report.Results {
		policies = append(policies, result.Policy)
		if standing := strings.HasPrefix(result.Policy, "always-on"); result.Jobs != 2 || standing && result.WaitP95 > 1 || !standing && result.WaitP95 < 90 {
			t.Errorf("got %+v", result)
		}
	}
	if !slices.Equal(policies, replay.Policies()) {
		t.Errorf("got %v", policies)
	}
}

func TestSimulateNamesEachMistake(t *testing.T) {
	s := newSetupSession(t)
	s.withFile("bad.jsonl", oneRunTrace+`{"at":"noon"}`)
	for args, want := range map[string]string{
		"":                            "`dayfly trace` exports yours",
		"bad.jsonl":                   "--trace FILE",
		"--trace bad.jsonl":           "bad.jsonl: line 2: at cannot be a JSON string",
		"--trace none.jsonl":          "cannot read the trace",
		"--trace a --chart bad.jsonl": "ends in .svg",
		"--trace a --vcpu-price 0":    "must be above 0",
		"--trace a --vcpu-price NaN":  "a price must be",
		"--trace a --webhooks some":   "all, run-tasks, notifications or none",
		"--trace a --boot 1h":         "--boot must be",
		"--trace a --idle-poll 0s":    "--idle-poll must be",
		"--trace a --max 0":           "--max must be",
	} {
		s.run("simulate "+args, "", false, want)
	}
}
