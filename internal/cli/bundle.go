package cli

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/dayfly/dayfly/internal/config"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/providers"
	"github.com/dayfly/dayfly/internal/providers/bundle"
	"github.com/dayfly/dayfly/internal/tfe"
)

const bundleDownloadTimeout = 15 * time.Minute

func newBundle() *cobra.Command {
	request := bundle.Request{Out: "bundles"}
	var spec, name string
	var urls []string
	cmd := &cobra.Command{
		Use:   "bundle RELEASE_ZIP... --mirror DIR",
		Short: "Make a Terraform Enterprise bundle: Terraform with the mirror's providers",
		Long: `Makes one bundle, with its SHA-256, from each Terraform release zip: give one for each CPU.
The same input gives the same bytes and the same name. Nothing is fetched from a registry.

--config takes both forms of terraform-bundle.hcl: in its providers block, write aws = ["~> 5.0"] or
nsxt = { versions = ["3.2.0"], source = "vmc.example/edu/nsxt" }.

Upload the bundles, then run the same command with --register. That downloads them, compares their
checksums and adds the Terraform version. It needs TFE_ADDRESS, and a site admin's token in TFE_TOKEN.

HCP Terraform has no bundles: there, put the mirror in the runner image.`,
		Example: `  dayfly bundle terraform_1.9.8_linux_amd64.zip terraform_1.9.8_linux_arm64.zip --mirror mirror
  dayfly bundle terraform_0.12.28_linux_amd64.zip --mirror mirror --config terraform-bundle.hcl
  dayfly bundle terraform_1.9.8_linux_amd64.zip --mirror mirror --register https://files.example.com/bundles/`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if request.Releases = args; len(args) == 0 {
				return fmt.Errorf("give Terraform's release zip, such as terraform_1.9.8_linux_amd64.zip; "+
					"usage: %s", cmd.UseLine())
			}
			if spec != "" {
				if request.Spec, err = bundle.ReadSpec(spec); err != nil {
					return fmt.Errorf("--config: %w", err)
				}
			}
			if name != "" {
				if request.Version, err = providers.ParseVersion(name); err != nil {
					return fmt.Errorf("--version: %.40q is no version: "+
						"write Terraform's own with a suffix, like 1.9.8-bundle2026010112", name)
				}
			}
			// An interrupt must not leave unpacked releases behind.
			ctx, stop := everySignal(cmd.Context())
			defer stop()
			if len(urls) > 0 {
				return registerBundles(ctx, cmd, request, urls)
			}
			return onlyBuildBundles(ctx, cmd, request)
		},
	}
	flags := cmd.Flags()
	flags.Var((*pathFlag)(&request.Mirror), "mirror", "the mirror's `folder`")
	flags.Var((*pathFlag)(&spec), "config",
		"a terraform-bundle.hcl `file` that picks providers (default: the whole mirror)")
	flags.StringVar(&name, "version", "",
		"the `name` in Terraform Enterprise, such as 1.9.8-bundle2026010112 (default: from the contents)")
	flags.Var((*pathFlag)(&request.Out), "out", "the `folder` to write to")
	flags.StringArrayVar(&urls, "register", nil, "add the version, hosted at this `URL`: each zip's, or their folder's")
	cobra.CheckErr(cmd.MarkFlagRequired("mirror"))
	return cmd
}

func onlyBuildBundles(ctx context.Context, cmd *cobra.Command, request bundle.Request) error {
	if _, err := buildBundles(ctx, cmd, request); err != nil {
		return err
	}
	variables := config.FromEnvironment()
	if address, _ := variables.ServerAddress(); variables.Address != "" && bundle.IsHCP(address) {
		cmd.PrintErrln("note:", bundle.ErrNoBundles)
	} else {
		cmd.PrintErrln("For Terraform Enterprise, upload each zip where agents can download it,",
			"then run this again with --register URL.")
	}
	return nil
}

// registerBundles tries the URLs' form and the token first, as building and downloading take a while.
func registerBundles(ctx context.Context, cmd *cobra.Command, request bundle.Request, typed []string) error {
	var urls []*url.URL
	for _, text := range typed {
		u, err := bundle.ParseURL(text)
		if err != nil {
			return fmt.Errorf("--register: %w", err)
		}
		urls = append(urls, u)
	}
	address, err := config.FromEnvironment().ServerAddress()
	if err != nil {
		return err
	}
	token := fleet.Secret(fleet.Clean(os.Getenv("TFE_TOKEN")))
	site, err := bundle.OpenSite(ctx, tfe.NewTransport(nil), address, token)
	if err != nil {
		return err
	}
	bundles, err := buildBundles(ctx, cmd, request)
	if err != nil {
		return err
	}
	hosted, err := bundle.Locate(ctx, &http.Client{Timeout: bundleDownloadTimeout}, bundles, urls)
	if err != nil {
		return err
	}
	added, err := site.Register(ctx, hosted)
	if err != nil {
		return err
	}
	outcome := "already has"
	if added {
		outcome = "now has"
	}
	fmt.Fprintf(cmd.OutOrStdout(), "%s %s Terraform %s. Choose it in each workspace's settings.\n",
		address, outcome, bundles[0].Version)
	return nil
}

func buildBundles(ctx context.Context, cmd *cobra.Command, request bundle.Request) ([]bundle.Bundle, error) {
	bundles, notes, err := bundle.Build(ctx, request)
	if err != nil {
		return nil, err
	}
	out := cmd.OutOrStdout()
	for _, b := range bundles {
		fmt.Fprintf(out, "%s\n  version   %s\n  sha256    %s\n", fleet.Plain(b.Path), b.Version, b.SHA256)
		for _, p := range b.Providers {
			fmt.Fprintf(out, "  provider  %s %s\n", p.Source.ForDisplay(), p.Version)
		}
	}
	for _, note := range notes {
		cmd.PrintErrln("note:", fleet.Plain(note))
	}
	return bundles, nil
}
