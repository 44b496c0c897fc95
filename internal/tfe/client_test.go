package tfe_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/tfe"
)

func replying(t *testing.T, status int, body string) *tfe.Client {
	return newClient(t, answering(t, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}))
}

func TestRedirectsAreReportedAndNotFollowed(t *testing.T) {
	other := bystander(t)
	for _, status := range redirects {
		err := newClient(t, answering(t, http.RedirectHandler(other, status).ServeHTTP)).DeleteToken(t.Context(), "at-1")
		if err == nil || !strings.Contains(err.Error(), "TFE_ADDRESS") {
			t.Errorf("%d: got error %v", status, err)
		}
	}
}

func TestAFailedMintIsNotRepeated(t *testing.T) {
	for _, status := range []int{http.StatusTooManyRequests, http.StatusInternalServerError} {
		var requests atomic.Int32
		client := newClient(t, answering(t, func(w http.ResponseWriter, _ *http.Request) {
			requests.Add(1)
			w.WriteHeader(status)
		}))
		if _, err := client.MintToken(t.Context(), "apool-1", "launch"); err == nil || requests.Load() != 1 {
			t.Errorf("%d: got error %v after %d requests", status, err, requests.Load())
		}
	}
}

func TestAnAnswerThatIsNotTFEsIsNeverAnEmptyList(t *testing.T) {
	for _, body := range []string{"", "<html>Sign in</html>", `{"data":[{"id":"run-1","type":"ru`} {
		_, err := replying(t, http.StatusOK, body).ListRuns(t.Context(), fleet.RunQuery{Page: 1})
		if err == nil || errors.Is(err, fleet.ErrNotFound) {
			t.Errorf("%q: got error %v", body, err)
		}
	}
}

// HashiCorp's published bodies are not ours to ship. DAYFLY_SAMPLES names a folder of them.
func TestPublishedAnswersDecode(t *testing.T) {
	folder, ctx := os.Getenv("DAYFLY_SAMPLES"), t.Context()
	if folder == "" {
		t.Skip("DAYFLY_SAMPLES is not set")
	}
	read := func(name string) string { return string(must(os.ReadFile(filepath.Join(folder, "api-"+name+".json")))) }
	sample := func(name string) *tfe.Client { return replying(t, http.StatusOK, read(name)) }
	// resource takes the one resource out of a document, to go in a list or beside a run.
	resource := func(name string) string {
		_, data, _ := strings.Cut(read(name), `"data":`)
		return data[:strings.LastIndex(data, "}")]
	}

	agents := must(sample("agent-list").ListAgents(ctx, "apool-1", time.Time{}, 1))
	same(t, agents.Items[0], fleet.Agent{ID: "agent-A726QeosTCpCumAs", Name: "my-cool-agent", Status: fleet.AgentIdle})
	same(t, agents.Items[2], fleet.Agent{ID: "agent-yEJjXQCucpNxtxd2", Status: fleet.AgentErrored})
	same(t, must(sample("agent-pool-list").ListPools(ctx, 1)), fleet.Page[fleet.AgentPool]{
		Items: []fleet.AgentPool{{ID: "apool-yoGUFz5zcRMMz53i", Name: "example-pool", Workspaces: []string{"ws-9EEkcEQSA3XgWyGe"}}},
	})
	same(t, must(sample("agent-token-list").ListTokens(ctx, "apool-1", 1)).Items, []fleet.AgentToken{{ID: "at-bonpPzYqv2bGD7vr", Description: "asdfsdf"}})
	same(t, must(sample("agent-token-created").MintToken(ctx, "apool-1", "api")).Value, "example-token-value")
	wantError(t, errorOf(replying(t, http.StatusTooManyRequests, read("error-429")).ListPools(ctx, 1)), fleet.ErrThrottled)

	runs := must(sample("organization-runs").ListRuns(ctx, fleet.RunQuery{Page: 1}))
	run, _, err := sample("run").ReadRun(ctx, "run-1")
	same(t, runs, fleet.Page[fleet.Run]{Items: []fleet.Run{must(run, err)}, Next: 2})
	same(t, run.Phase, fleet.PhasePending)

	list := fmt.Sprintf(`{"data":[%s,%s]}`, resource("workspace-agent-mode"), resource("workspace-inherited-defaults"))
	workspaces := must(replying(t, http.StatusOK, list).ListWorkspaces(ctx, 1)).Items
	same(t, [2]string{workspaces[0].PoolID, workspaces[1].PoolID}, [2]string{"apool-QxGd2tRjympfMvQc", ""})
	same(t, [2]time.Duration{workspaces[0].PlanDuration, workspaces[0].ApplyDuration}, [2]time.Duration{53 * time.Second, 35 * time.Second})

	withJobs := fmt.Sprintf(`{"data":{"id":"run-1","type":"runs","relationships":{"plan":{"data":%s},"apply":{"data":%s},"workspace":{"data":%s}}},"included":[%s,%s,%s]}`,
		`{"id":"plan-8F5JFydVYAmtTjET","type":"plans"}`, `{"id":"apply-47MBvjwzBG8YKc2v","type":"applies"}`, `{"id":"ws-6jrRyVDv1J8zQMB5","type":"workspaces"}`,
		resource("plan-agent"), resource("apply-agent"), resource("workspace-agent-mode"))
	run, workspace, err := replying(t, http.StatusOK, withJobs).ReadRun(ctx, "run-1")
	done := fleet.Job{Over: true, Agent: "agent_01"}
	same(t, must([2]fleet.Job{run.Plan, run.Apply}, err), [2]fleet.Job{done, done})
	same(t, workspace, workspaces[0])
}
