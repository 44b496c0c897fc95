package providers_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/dayfly/dayfly/internal/providers"
)

// The runner, `make image` and `providers check` all go by this, so an empty folder counts for each of them.
func TestAMirrorsFoldersAreAddressesOrMisfiled(t *testing.T) {
	mirror := t.TempDir()
	for _, folder := range []string{"vmc.example/edu/nsxt", "edu/nsxt/3.2.0", ".changing-1/a/b"} {
		if err := os.MkdirAll(filepath.Join(mirror, folder), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.WriteFile(filepath.Join(mirror, "vmc.example/edu/READ ME"), nil, 0o644); err != nil {
		t.Fatal(err)
	}
	valid, misfiled, err := providers.Addresses(mirror)
	if err != nil || !slices.Equal(valid, []string{"vmc.example/edu/nsxt"}) {
		t.Errorf("got the addresses %q and %v", valid, err)
	}
	if !slices.Equal(misfiled, []string{"edu/nsxt/3.2.0"}) {
		t.Errorf("got %q as misfiled", misfiled)
	}
}
