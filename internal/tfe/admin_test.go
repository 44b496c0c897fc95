package tfe_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/sim/clock"
	"github.com/dayfly/dayfly/internal/sim/tfesim"
	"github.com/dayfly/dayfly/internal/tfe"
)

// site is a simulated server with one pool, and an Admin that reaches it with no socket.
type site struct {
	*tfe.Admin
	server       *tfesim.Server
	pool         string
	webhookReply int
	// statuses, while it lasts, replaces the answers. Each request still takes effect.
	statuses []int
	requests int
}

// onSite runs on a fake clock, so pacing and retries take no time.
func onSite(t *testing.T, test func(*testing.T, *site)) {
	synctest.Test(t, func(t *testing.T) {
		const address = "https://tfe.example"
		s := &site{webhookReply: http.StatusOK}
		s.server = tfesim.New(clock.Real{}, tfesim.Options{
			Address: address, Organization: "acme", Token: apiToken,
			Deliver: func(_ tfesim.Delivery, done func(int)) { done(s.webhookReply) },
		})
		s.pool = s.server.AddPool("prod")
		api := s.server.Handler()
		transport := transportFunc(func(request *http.Request) (*http.Response, error) {
			reply := httptest.NewRecorder()
			api.ServeHTTP(reply, request)
			if s.requests++; len(s.statuses) > 0 {
				reply.Code, s.statuses = s.statuses[0], s.statuses[1:]
			}
			return reply.Result(), nil
		})
		s.Admin = must(tfe.NewAdmin(acmeAt(address), apiToken, transport, tfe.OwnRate))
		test(t, s)
	})
}

func TestAFirewallsPageIsNotTakenForASavedChange(t *testing.T) {
	server := answering(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>Rejected</html>") })
	admin, ctx := must(tfe.NewAdmin(acmeAt(server.URL), apiToken, tfe.NewTransport(nil), 1000)), t.Context()
	for name, err := range map[string]error{
		"lock":   admin.Lock(ctx, "ws-1", "moving"),
		"unlock": admin.Unlock(ctx, "ws-1"),
		"move":   admin.UsePool(ctx, "ws-1", "apool-1"),
		"notify": admin.SaveNotification(ctx, tfe.Owner{ID: "ws-1"}, tfe.Notification{}, "key"),
		"rekey":  admin.RekeyNotification(ctx, "nc-1", "key"),
		"verify": admin.VerifyNotification(ctx, "nc-1"),
		"scope":  admin.SaveTaskScope(ctx, "task-1", tfe.TaskScope{}),
	} {
		if err == nil || !strings.Contains(err.Error(), "any proxy") {
			t.Errorf("%s: got error %v", name, err)
		}
	}
}

func TestCommandsRepeatOnlyWhatIsSafeToRepeat(t *testing.T) {
	onSite(t, func(t *testing.T, s *site) {
		count := func(statuses []int, call func() error) string {
			s.statuses, s.requests = statuses, 0
			err := call()
			return fmt.Sprint(s.requests, " requests, status ", tfe.StatusOf(err))
		}
		read := func() error { return errorOf(s.Pools(t.Context())) }
		create := func() error { return s.CreatePool(t.Context(), "new") }
		same(t, count([]int{429, 502, 429, 500}, read), "5 requests, status 0")
		same(t, count([]int{500, 500, 500}, read), "3 requests, status 500")
		same(t, count([]int{403}, read), "1 requests, status 403")
		same(t, count([]int{502}, create), "1 requests, status 502")

		workspace := s.server.AddWorkspace(tfesim.WorkspaceSpec{})
		remove := func() error { return s.DeleteWorkspace(t.Context(), workspace) }
		same(t, count([]int{502}, remove), "2 requests, status 0")
		same(t, count(nil, remove), "1 requests, status 404")
		same(t, count([]int{429}, remove), "2 requests, status 404")

		workspace = s.server.AddWorkspace(tfesim.WorkspaceSpec{})
		move := func() error { return s.SetMode(t.Context(), workspace, tfe.Agent, s.pool) }
		same(t, count([]int{502}, move), "2 requests, status 0")
		same(t, count([]int{400}, move), "1 requests, status 400")

		s.webhookReply = http.StatusUnauthorized
		notify := func() error {
			ours := tfe.Notification{Name: "ours", URL: "https://hook.example"}
			return s.SaveNotification(t.Context(), tfe.Owner{ID: workspace}, ours, "key")
		}
		same(t, count(nil, notify), "5 requests, status 400")
		same(t, count([]int{502}, notify), "1 requests, status 502")
	})
}

func TestAttachmentsAreReadInPagesWhereTheServerHasThem(t *testing.T) {
	for edition, attached := range map[*tfesim.Edition]int{{}: 150, {NoAttachmentsList: true}: 3} {
		onSite(t, func(t *testing.T, s *site) {
			s.server.Configure(func(o *tfesim.Options) { o.Edition = *edition })
			ours := tfe.RunTask{Name: "ours", URL: "https://hook.example"}
			task := must(s.SaveRunTask(t.Context(), ours, "key", false))
			var last string
			for range attached {
				last = s.server.AddWorkspace(tfesim.WorkspaceSpec{})
				wantError(t, s.Attach(t.Context(), task, tfe.Attachment{WorkspaceID: last}), nil)
			}
			got := must(s.Attachments(t.Context(), task))
			same(t, len(got), attached)
			same(t, got[attached-1].WorkspaceID, last)
			same(t, got[attached-1].Enforcement, tfe.Advisory)
		})
	}
}

func TestANotificationKeepsItsLatestDelivery(t *testing.T) {
	onSite(t, func(t *testing.T, s *site) {
		owner := tfe.Owner{ID: s.server.AddWorkspace(tfesim.WorkspaceSpec{PoolID: s.pool})}
		notification := tfe.Notification{Name: "ours", URL: "https://hook.example"}
		wantError(t, s.SaveNotification(t.Context(), owner, notification, "key"), nil)
		for reply, failed := range map[int]bool{http.StatusOK: false, http.StatusUnauthorized: true, 0: true} {
			time.Sleep(time.Hour)
			s.webhookReply = reply
			s.server.Cancel(s.server.CreateRun(tfesim.RunSpec{WorkspaceID: owner.ID}))
			want := tfe.Delivery{SentAt: time.Now().Truncate(time.Second), Status: reply, Failed: failed}
			same(t, must(s.Notifications(t.Context(), owner))[0].Latest, want)
		}
	})
}

func TestLimitsAllowlistsAndTheTokensExpiry(t *testing.T) {
	onSite(t, func(t *testing.T, s *site) {
		ctx := t.Context()
		same(t, must(s.TokenExpiry(ctx)), time.Time{})
		s.server.Configure(func(o *tfesim.Options) {
			o.AgentLimit, o.Concurrency, o.TokenExpiry = 10, 3, start
			o.IPAllowlists = []tfesim.IPAllowlist{
				{Name: "office", Scope: "organization"},
				{Name: "agents", Scope: "all_agent_pools"},
				{Name: "prod", Scope: "selected_agent_pools", PoolIDs: []string{s.pool}},
			}
		})
		same(t, must(s.Ceilings(ctx)), fleet.Ceilings{Agents: 10, Runs: 3})
		same(t, must(s.TokenExpiry(ctx)), start)
		same(t, must(s.IPAllowlists(ctx)), []tfe.IPAllowlist{
			{Name: "office", API: true}, {Name: "agents", AllPools: true}, {Name: "prod", PoolIDs: []string{s.pool}},
		})

		s.server.Configure(func(o *tfesim.Options) { o.Edition.Enterprise, o.Edition.NoTokenLink = "1.1.0", true })
		wantError(t, errorOf(s.Ceilings(ctx)), fleet.ErrNotFound)
		wantError(t, errorOf(s.IPAllowlists(ctx)), fleet.ErrNotFound)
		wantError(t, errorOf(s.TokenExpiry(ctx)), fleet.ErrNotFound)
	})
}

func TestPolicySetsSayWhereTheyRunAndWhatTheyCover(t *testing.T) {
	onSite(t, func(t *testing.T, s *site) {
		s.server.Configure(func(o *tfesim.Options) {
			o.PolicySets = []tfesim.PolicySet{
				{Name: "legacy", Kind: "sentinel", Global: true},
				{Name: "sentinel", Kind: "sentinel", AgentEnabled: true, ProjectIDs: []string{"prj-1"}},
				{Name: "opa", Kind: "opa", WorkspaceIDs: []string{"ws-2"}},
			}
		})
		got, workspace := map[string][2]bool{}, fleet.Workspace{ID: "ws-1", ProjectID: "prj-1"}
		for _, set := range must(s.PolicySets(t.Context())) {
			got[set.Name] = [2]bool{set.OnAgents, set.MayCover(workspace)}
		}
		same(t, got, map[string][2]bool{"legacy": {false, true}, "sentinel": {true, true}, "opa": {true, false}})
		same(t, tfe.PolicySet{Global: true, ExcludedWorkspaceIDs: []string{"ws-1"}}.MayCover(workspace), false)
	})
}

func TestAWorkspaceShowsItsCurrentRunAndWhoHoldsItsLock(t *testing.T) {
	onSite(t, func(t *testing.T, s *site) {
		id := s.server.AddWorkspace(tfesim.WorkspaceSpec{Name: "app", PoolID: s.pool})
		find := func(name string) (tfe.Workspace, error) { return s.FindWorkspace(t.Context(), name) }
		expect := func(run, status string, locked bool, holder string) {
			t.Helper()
			time.Sleep(time.Second)
			got := must(find("App"))
			same(t, []string{got.ID, got.CurrentRun.ID, got.CurrentRun.Status, got.LockRunID},
				[]string{id, run, status, holder})
			same(t, got.Locked, locked)
		}
		s.server.SetLocked(id, true)
		spec := tfesim.RunSpec{WorkspaceID: id}
		first, second := s.server.CreateRun(spec), s.server.CreateRun(spec)
		expect("", "", true, "")
		s.server.SetLocked(id, false)
		expect(first, "plan_queued", true, first)
		s.server.Cancel(second)
		s.server.Cancel(first)
		expect(first, "canceled", false, "")
		wantError(t, errorOf(find("other/../app")), fleet.ErrNotFound)
	})
}
