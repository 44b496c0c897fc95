//go:build check

package check_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/hashicorp/go-slug"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/providers"
	"github.com/dayfly/dayfly/internal/providers/check"
	"github.com/dayfly/dayfly/internal/providers/hooks"
	pt "github.com/dayfly/dayfly/internal/providers/providertest"
)

func TestCheckTerraformFailsExactlyWherePredicted(t *testing.T) {
	p := newPool(t, providers.Platform(pt.Host), pt.RealProvider(t))
	for name, s := range situations {
		t.Run(name, func(t *testing.T) {
			p.expect(t, s, check.Options{AirGapped: true})
			home, image, data := t.TempDir(), t.TempDir(), t.TempDir()
			config := upload(t, home)

			// An image has only its own CPU's builds.
			foreign, err := filepath.Glob("mirror/*/*/*/*/" + string(p.other))
			pt.Must(t, err)
			for _, folder := range foreign {
				pt.Must(t, os.RemoveAll(folder))
			}
			pt.Must(t, os.Rename("mirror", filepath.Join(image, "providers")))

			output := ""
			if err = hooks.Install(image, data, fleet.ProviderSources{AirGapped: true}); err == nil {
				output, err = pt.Shell(t, home, config, "'"+filepath.Join(data, "hooks", "terraform-pre-plan")+"' && terraform init && terraform plan")
			}
			if (err != nil) != (s.level == check.Failure) {
				t.Errorf("the check said %s, but the run ended with %v:\n%s", s.level, err, output)
			}
		})
	}
}

// upload sends the configuration to a run's home, with the packer that Terraform uses.
func upload(t *testing.T, home string) string {
	var packed bytes.Buffer
	_, err := slug.Pack("config", &packed, true)
	pt.Must(t, err)
	config := filepath.Join(home, "config")
	pt.Must(t, slug.Unpack(&packed, config))
	return config
}
