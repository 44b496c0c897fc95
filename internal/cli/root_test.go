package cli

import (
	"testing"

	"github.com/dayfly/dayfly/internal/fleet"
)

func TestAMistypedCommandGetsAReadableSuggestion(t *testing.T) {
	root := newRoot()
	root.SetArgs([]string{"staus"})
	const want = "unknown command \"staus\" for \"dayfly\"\n  Did you mean this?\n    status"
	if got := fleet.PlainLines(tidy(root.Execute().Error())); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
