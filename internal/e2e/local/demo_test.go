package local

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// failJobs makes the demo's agent one that fails its job.
const failJobs = "FAIL_JOBS"

func failOneJob() {
	var id string
	call := func(method, path, body string) []byte {
		request, _ := http.NewRequest(method, os.Getenv("TFC_ADDRESS")+"/api/agent/"+path, strings.NewReader(body))
		request.Header = http.Header{"Authorization": {"Bearer " + os.Getenv("TFC_AGENT_TOKEN")}, "Tfc-Agent-Id": {id}, "Tfc-Agent-Accept": {"plan"}}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			panic(err)
		}
		defer response.Body.Close()
		reply, _ := io.ReadAll(response.Body)
		return reply
	}
	registered := call(http.MethodPost, "register", `{"name":"`+os.Getenv("TFC_AGENT_NAME")+`"}`)
	id = string(regexp.MustCompile(`agent-\d+`).Find(registered))
	call(http.MethodGet, "jobs", "")
	call(http.MethodPut, "status", `{"status":"exited","job":{"status":"errored"}}`)
}

func TestDemoServesEveryJobAndLeavesNothing(t *testing.T) {
	t.Parallel()
	temporary := t.TempDir()
	start(t, "demo", "TMPDIR="+temporary).wantExit(0, "Simulated:", "pre_plan, signed: 200",
		"5 of 5 jobs were served, by 5 single-use agents", "Left behind: 0 tasks, 0 agents, 0 tokens, 0 tickets")
	if left, err := os.ReadDir(temporary); err != nil || len(left) > 0 {
		t.Errorf("left %v, error %v", left, err)
	}
}

func TestDemoFailsIfAJobIsNotServed(t *testing.T) {
	t.Parallel()
	start(t, "demo", "TMPDIR="+t.TempDir(), failJobs+"=1").wantExit(1, "0 of 5 jobs", "the demo failed: a job was not served")
}

func TestDemoFailsIfSomethingIsLeft(t *testing.T) {
	t.Parallel()
	temporary := t.TempDir()
	demo := start(t, "demo", "TMPDIR="+temporary)
	demo.awaitText("created a speculative plan")
	folders, _ := filepath.Glob(filepath.Join(temporary, "*", "state", "tickets"))
	if len(folders) != 1 {
		t.Fatalf("got ticket folders %v", folders)
	}
	check(t, os.WriteFile(filepath.Join(folders[0], "0123456789ab.json"), []byte(`{"v":1,"order":"wait"}`), 0o600))
	demo.wantExit(1, "1 tickets", "the demo failed: something was left behind")
}
