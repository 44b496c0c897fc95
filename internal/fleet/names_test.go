package fleet

import "testing"

func TestADeploymentClaimsOnlyItsOwnNames(t *testing.T) {
	id := NewLaunchID()
	deployments := []string{"prod", "prod-eu", "prod-0123456789ab", "pro", "dayfly-prod"}
	for _, maker := range deployments {
		for _, reader := range deployments {
			got, ours := ParseAgentName(reader, AgentName(maker, id))
			if ours != (maker == reader) || ours && got != id {
				t.Errorf("%q reading %q's name: got %q, %v", reader, maker, got, ours)
			}
		}
	}
	for _, name := range []string{"", "dayfly-prod-", "dayfly-prod-eu-123456789", "dayfly-prod-0123456789AB", "dayfly-prod-0123456789abc"} {
		if _, ours := ParseAgentName("prod", name); ours {
			t.Errorf("claimed %q", name)
		}
	}
}

func TestTaskGroupKeepsAPoolNameWithColons(t *testing.T) {
	launch, pool, ok := ParseTaskGroup(TaskGroup("0123456789ab", "eu: prod"))
	if launch != "0123456789ab" || pool != "eu: prod" || !ok {
		t.Errorf("got %q, %q, %v", launch, pool, ok)
	}
	if _, _, ok := ParseTaskGroup("family:dayfly"); ok {
		t.Error("claimed ECS's default group")
	}
}
