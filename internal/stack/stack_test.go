package stack

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dayfly/dayfly/internal/aws/awstest"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/sim/tfesim"
)

func TestChangesTakeEffectWithoutARedeploy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAccount(t)
		var output strings.Builder
		dispatcher, err := a.Dispatcher(&output)
		must(t, err)
		// The heartbeat's absence is what raises the alarm.
		expect := func(after time.Duration, heartbeat bool, logged string) {
			t.Helper()
			time.Sleep(after)
			output.Reset()
			dispatcher.Handle(t.Context(), []fleet.Hint{{Kind: fleet.HintTick}})
			if got := output.String(); strings.Contains(got, `"ReadTFE":1`) != heartbeat || !strings.Contains(got, logged) {
				t.Fatalf("want heartbeat=%t and %q, got:\n%s", heartbeat, logged, got)
			}
		}
		delete(a.values, "token")
		expect(0, true, "not connected")
		a.values["token"] = "first\n"
		expect(time.Minute, true, "")
		if state, err := a.Table.Load(t.Context()); state.Health.SweepAt.IsZero() {
			t.Fatalf("a minute after connecting, no runs have been read (%v)", err)
		}

		a.tfe.Configure(func(options *tfesim.Options) { options.Token = "second" })
		expect(time.Minute, false, "401")
		a.values["token"] = "second"
		expect(secretLife, true, "")

		a.values["/pools"] = `{"prod":{"memroy":4096}}`
		expect(settingsLife, false, "memroy")
		a.values["/pools"] = `{"prod":{"cpu":256,"memory":512}}`
		expect(time.Minute, true, "the agent needs 2048 MiB")
	})
}

func TestOnlyThePrivateCAMakesTheServerTrusted(t *testing.T) {
	a := newAccount(t)
	server := httptest.NewUnstartedServer(a.tfe.Handler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	ca := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	a.Variables.Address, a.values["/ca"], a.values["/crlf"], a.values["/text"] = server.URL, ca, "\ufeff"+strings.ReplaceAll(ca, "\n", "\r\n"), "ca.pem"

	for parameter, failure := range map[string]string{"/ca": "", "/crlf": "", "": "unknown authority", "/text": "no PEM certificate", "/missing": "/missing: not found"} {
		a.Resources.CAParameter = parameter
		client, err := New(a.AWS, a.Variables, a.Resources).TFE(t.Context())
		must(t, err)
		if _, err = client.ListPools(t.Context(), 1); (err == nil) != (failure == "") || err != nil && !strings.Contains(err.Error(), failure) {
			t.Errorf("with %q: got %v, want %q", parameter, err, failure)
		}
	}
}

func TestFind(t *testing.T) {
	server := httptest.NewServer(awstest.Values{
		"/dayfly/prod/manifest":  `{"v":1,"webhook_url":"https://example.com/","environment":{"DAYFLY_NAME":"prod","DAYFLY_TABLE":"dayfly-prod"}}`,
		"/dayfly/newer/manifest": `{"v":2}`,
	})
	defer server.Close()
	t.Setenv("AWS_ENDPOINT_URL", server.URL)
	for _, name := range []string{"prod", " Prod\n"} {
		found, manifest, err := Find(t.Context(), name)
		must(t, err)
		if found.Table.Name != "dayfly-prod" || found.Variables.Name != "prod" || manifest.WebhookURL != "https://example.com/" {
			t.Errorf("got %+v and %+v", found.Resources, manifest)
		}
	}

	expectAdvice := func(name, advice string) {
		t.Helper()
		if _, _, err := Find(t.Context(), name); err == nil || !strings.Contains(err.Error(), advice) {
			t.Errorf("%s: got %v, want %q", name, err, advice)
		}
	}
	expectAdvice("staging", `no deployment "staging" in us-east-1`)
	expectAdvice("newer", "use the release of dayfly that was deployed")
	denying := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { awstest.Refuse(w, "ExpiredTokenException", "") }))
	defer denying.Close()
	t.Setenv("AWS_ENDPOINT_URL", denying.URL)
	expectAdvice("prod", "check your AWS credentials")
	t.Setenv("AWS_REGION", "")
	t.Setenv("AWS_DEFAULT_REGION", "")
	expectAdvice("prod", "set AWS_REGION")
}

// Terraform silently drops an attribute that the variable's type lacks.
func TestTheModulePassesOnEveryPoolKey(t *testing.T) {
	a := newAccount(t)
	a.values["/pools"] = `{"prod":{"?":1}}`
	_, _, err := a.Settings(t.Context())
	if err == nil {
		t.Fatal("an unknown key was accepted")
	}
	_, keys, _ := strings.Cut(err.Error(), "use one of ")
	module, err := os.ReadFile("../../infra/pools.tf")
	must(t, err)
	for key := range strings.SplitSeq(keys, ", ") {
		if !regexp.MustCompile(`(?m)^    ` + key + ` += optional\(`).Match(module) {
			t.Errorf("infra/pools.tf lacks the key %q", key)
		}
	}
}
