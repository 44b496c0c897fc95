package check_test

import (
	"fmt"

	"github.com/dayfly/dayfly/internal/providers/check"
	pt "github.com/dayfly/dayfly/internal/providers/providertest"
)

// Stand-ins for the content of a file. In paths and messages, CPU is the pool's platform and OTHER is the other one.
const (
	build      = "a build for the pool's CPU"
	otherBuild = "a build for the other CPU"
	noRunBit   = "a build without its run bit"
	linkTo     = "a link to " // followed by its target
)

const (
	nsxt     = "vmc.example/edu/nsxt"
	public   = "registry.terraform.io/acme/nsxt"
	mirror   = "mirror/"
	shipped  = "config/terraform.d/plugins/"
	mainFile = "config/main.tf"
	lockFile = "config/.terraform.lock.hcl"
	ignore   = "config/.terraformignore"
	resource = "resource \"nsxt_segment\" \"a\" {}\n"
	wrongSum = `"h1:47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU="`
	zipSum   = `"` + zip + `"`
	zip      = "zh:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
	record   = mirror + nsxt + "/3.2.0/.CPU.origin"
	wrapper  = "#!/bin/sh\nexec \"${0%/*}/real\" \"$@\"\n"
)

const inJSON = `{
  "terraform": {"required_providers": {"nsxt": {"source": "vmc.example/edu/nsxt"}}},
  "resource": {"nsxt_segment": {"a": {}}}
}`

const renamed = `terraform {
  required_providers {
    net = { source = "vmc.example/edu/nsxt" }
  }
}
resource "nsxt_segment" "a" { provider = net }
`

func at(root, source, version, platform string) string {
	return root + source + "/" + version + "/" + platform + "/terraform-provider-nsxt"
}

func entry(text string) string {
	return "terraform {\n  required_providers {\n    nsxt = " + text + "\n  }\n}\n" + resource
}

func needs(source, version string) string {
	return entry(fmt.Sprintf("{ source = %q, version = %q }", source, version))
}

func locked(version, hashes string) string {
	return fmt.Sprintf("provider %q {\n  version = %q\n  hashes = [%s]\n}\n", nsxt, version, hashes)
}

func calls(source string) string {
	return fmt.Sprintf("module \"child\" {\n  source = %q\n}\n", source)
}

// baked adds version 3.2.0 to the mirror.
func baked(files pt.Files) pt.Files {
	files[at(mirror, nsxt, "3.2.0", "CPU")] = build
	return files
}

// situation is a configuration and a mirror, with a finding that they must draw. Only a situation
// whose level is Failure may draw any failure.
type situation struct {
	files pt.Files
	level check.Level
	want  string
}

// situations are also put to real Terraform, which must fail exactly where the check does.
var situations = map[string]situation{
	"in the mirror": {baked(pt.Files{mainFile: needs(nsxt, "3.2")}), check.Passed, "3.2.0 from mirror/"},
	"capitals": {
		baked(pt.Files{mainFile: needs("VMC.example/Edu/nsxt", "~> 3.1")}), check.Passed, "3.2.0 from mirror/",
	},
	"the newest allowed": {
		baked(pt.Files{
			mainFile:                          needs(nsxt, "< 4"),
			at(mirror, nsxt, "3.10.0", "CPU"): build,
			at(mirror, nsxt, "4.0.0", "CPU"):  build,
		}),
		check.Passed, "3.10.0 from",
	},
	"JSON": {
		baked(pt.Files{"config/main.tf.json": inJSON}),
		check.Passed, "3.2.0 from",
	},
	"an override file": {
		baked(pt.Files{mainFile: needs(nsxt, "9.0"), "config/override.tf": needs(nsxt, "3.2")}),
		check.Passed, "3.2.0 from",
	},
	"built in": {
		baked(pt.Files{mainFile: needs(nsxt, "3.2") + `resource "terraform_data" "a" {}`}), check.Passed, "3.2.0 from",
	},
	"another local name": {
		baked(pt.Files{mainFile: renamed}),
		check.Passed, "3.2.0 from",
	},

	"missing": {
		pt.Files{mainFile: needs(nsxt, "3.2")},
		check.Failure, "missing: config/main.tf:3 needs it, and neither the mirror nor the upload has it; " +
			"dayfly providers add vmc.example/edu/nsxt VERSION PATH --mirror mirror",
	},
	"a misspelt host": {
		baked(pt.Files{mainFile: needs("vcm.example/edu/nsxt", "3.2")}),
		check.Failure, "missing, but there is vmc.example/edu/nsxt; correct the source at config/main.tf:3",
	},
	"wrong version": {
		baked(pt.Files{mainFile: needs(nsxt, "~> 4.0")}),
		check.Failure, `wrong version: found 3.2.0, but the run needs "~> 4.0" (config/main.tf:3)`,
	},
	"a prerelease": {
		pt.Files{mainFile: needs(nsxt, ">= 3.0"), at(mirror, nsxt, "3.2.0-patch1", "CPU"): build},
		check.Failure, "wrong version: found 3.2.0-patch1",
	},
	"an exact prerelease": {
		pt.Files{
			mainFile: needs(nsxt, "3.2.0-patch1"), at(mirror, nsxt, "3.2.0-patch1", "CPU"): build,
		}, check.Passed, "3.2.0-patch1 from",
	},
	"a prerelease of 0.0.0": {
		pt.Files{mainFile: needs(nsxt, "0.0.0-dev"), at(mirror, nsxt, "0.0.0-dev", "CPU"): build},
		check.Passed, "0.0.0-dev from",
	},
	"the other CPU": {
		pt.Files{mainFile: needs(nsxt, "3.2"), at(mirror, nsxt, "3.2.0", "OTHER"): otherBuild},
		check.Failure, "3.2.0 has no build for CPU; build it with `CGO_ENABLED=0 GOOS=linux",
	},
	"newer only for the other": {
		baked(pt.Files{mainFile: needs(nsxt, ">= 3"), at(mirror, nsxt, "3.3.0", "OTHER"): otherBuild}),
		check.Warning, "3.3.0 has no CPU build",
	},
	"filed under the wrong CPU": {
		pt.Files{mainFile: needs(nsxt, "3.2"), at(mirror, nsxt, "3.2.0", "CPU"): pt.Program("darwin_arm64", "")},
		check.Failure, "is built for darwin_arm64",
	},
	"a misnamed program": {
		pt.Files{mainFile: needs(nsxt, "3.2"), mirror + nsxt + "/3.2.0/CPU/nsxt": build},
		check.Failure, "no file is named terraform-provider-nsxt",
	},
	"a v in the folder": {
		pt.Files{mainFile: needs(nsxt, "3.2"), at(mirror, nsxt, "v3.2.0", "CPU"): build}, check.Failure, "missing",
	},
	"no host in the path": {
		baked(pt.Files{mainFile: needs(nsxt, "3.2"), at(mirror, "edu/nsxt", "3.2.0", "CPU"): build}),
		check.Failure, "mirror/edu/nsxt/3.2.0: this is not HOST/NAMESPACE/TYPE",
	},
	"a folder too high": {
		pt.Files{mainFile: needs(nsxt, "3.2"), at(mirror+"plugins/", nsxt, "3.2.0", "CPU"): build},
		check.Failure, "give --mirror the folder just above the hosts",
	},
	"a broken link in the mirror": {
		baked(pt.Files{mainFile: needs(nsxt, "3.2"), mirror + "a.example/ns/x": linkTo + "nowhere"}),
		check.Failure, "stat a.example/ns/x",
	},
	"shipped with no host": {
		baked(pt.Files{mainFile: needs(nsxt, "3.2"), at(shipped, "edu/nsxt", "3.2.0", "CPU"): build}),
		check.Warning, "Terraform will not find it",
	},

	"versions": {
		baked(pt.Files{mainFile: entry(`{ source = "` + nsxt + `", versions = ["3.2"] }`)}),
		check.Failure, `nsxt has "versions", which belongs in terraform-bundle.hcl; Terraform wants "version"`,
	},
	"an unknown key": {
		baked(pt.Files{mainFile: entry(`{ source = "` + nsxt + `", pin = "3.2" }`)}),
		check.Failure, `unknown key "pin"`,
	},
	"a bad source": {baked(pt.Files{mainFile: needs("https://"+nsxt, "3.2")}), check.Failure, "is no provider address"},
	"a bad version": {
		baked(pt.Files{mainFile: needs(nsxt, "latest")}), check.Failure, `"latest" is no version constraint`,
	},
	"a v in version": {
		baked(pt.Files{mainFile: needs(nsxt, "v3.2.0")}), check.Failure, `"v3.2.0" is no version constraint`,
	},
	"bad syntax": {
		baked(pt.Files{mainFile: "terraform {\n"}), check.Failure, "config/main.tf:1: Unclosed configuration block",
	},

	"implied": {
		baked(pt.Files{mainFile: resource}), check.Failure, "looks for hashicorp/nsxt and not for vmc.example/edu/nsxt",
	},
	"implied in a child": {
		baked(pt.Files{mainFile: needs(nsxt, "3.2") + calls("./child"), "config/child/main.tf": resource}),
		check.Failure, "config/child/main.tf:1: this module gives nsxt no source",
	},
	"a child's version": {
		baked(pt.Files{mainFile: needs(nsxt, "3.2") + calls("./child"), "config/child/main.tf": needs(nsxt, "> 3.2")}),
		check.Failure, `"> 3.2" (config/child/main.tf:3)`,
	},
	"a missing child": {
		baked(pt.Files{mainFile: calls("./child")}), check.Failure, `the module "child": there is no folder`,
	},

	"an import": {
		baked(pt.Files{mainFile: "import {\n to = nsxt_segment.a\n id = 1\n}"}),
		check.Failure, "main.tf:1: this module gives nsxt no source",
	},
	"a child outside the upload": {
		pt.Files{mainFile: calls("../modules/pet"), "modules/pet/main.tf": ""},
		check.Failure, `the module "child": its source ../modules/pet leads outside config`,
	},
	"a child that is ignored": {
		pt.Files{mainFile: calls("./modules/pet"), "config/modules/pet/main.tf": "", ignore: "modules/"},
		check.Failure, `the module "child": there is no folder config/modules/pet in the upload`,
	},
	"a child behind a link": {
		baked(pt.Files{mainFile: calls("./pet"), "config/pet": linkTo + "../pet", "pet/main.tf": needs(nsxt, "3.2")}),
		check.Passed, "3.2.0 from",
	},
	"a child behind two links": {
		baked(pt.Files{
			mainFile:         calls("./pet"),
			"config/pet":     linkTo + "../current/pet",
			"current":        linkTo + "v2",
			"v2/pet/main.tf": needs(nsxt, "3.2"),
		}),
		check.Passed, "3.2.0 from",
	},
	"an ignored file": {
		baked(pt.Files{mainFile: needs(nsxt, "3.2"), "config/override.tf": needs(nsxt, "9.0"), ignore: "override.tf"}),
		check.Passed, "3.2.0 from",
	},
	"a script": {
		pt.Files{
			mainFile:                          needs(nsxt, "3.2"),
			at(mirror, nsxt, "3.2.0", "CPU"):  wrapper,
			mirror + nsxt + "/3.2.0/CPU/real": build,
		},
		check.Passed, "3.2.0 from",
	},
	"a script with CRLF": {
		pt.Files{mainFile: needs(nsxt, "3.2"), at(mirror, nsxt, "3.2.0", "CPU"): "#!/bin/sh\r\n"},
		check.Failure, "save it with LF",
	},

	"locked on a Mac": {
		baked(pt.Files{
			mainFile: needs(nsxt, "3.2"), lockFile: locked("3.2.0", wrongSum+","+zipSum), record: "HASH\n" + zip,
		}),
		check.Passed, "3.2.0 from",
	},
	"locked on a Mac, to other zips": {
		baked(pt.Files{
			mainFile: needs(nsxt, "3.2"), lockFile: locked("3.2.0", wrongSum+","+zipSum), record: "HASH\nzh:00",
		}),
		check.Failure, "the lock file rejects",
	},
	"locked on a Mac, with the build swapped": {
		baked(pt.Files{
			mainFile: needs(nsxt, "3.2"), lockFile: locked("3.2.0", wrongSum+","+zipSum), record: "h1:old\n" + zip,
		}),
		check.Failure, "the lock file rejects",
	},
	"locked to an older version": {
		baked(pt.Files{
			mainFile: needs(nsxt, ">= 3"), at(mirror, nsxt, "3.3.0", "CPU"): build, lockFile: locked("3.2.0", `"HASH"`),
		}),
		check.Passed, "3.2.0 from",
	},
	"locked to another build": {
		baked(pt.Files{mainFile: needs(nsxt, "3.2"), lockFile: locked("3.2.0", wrongSum+","+zipSum)}),
		check.Failure, `none of its checksums is of this build; if you trust this build, add "HASH"`,
	},
	"locked to zips": {
		baked(pt.Files{mainFile: needs(nsxt, "3.2"), lockFile: locked("3.2.0", zipSum)}), check.Passed, "3.2.0 from",
	},
	"locked to an absent one": {
		baked(pt.Files{mainFile: needs(nsxt, ">= 3"), lockFile: locked("3.1.0", wrongSum)}),
		check.Failure, "needs 3.1.0, which the lock file has",
	},
	"locked against version": {
		baked(pt.Files{mainFile: needs(nsxt, "3.2"), lockFile: locked("3.1.0", wrongSum)}),
		check.Failure, "terraform init -upgrade",
	},
	"a misspelt key in the lock file": {
		baked(pt.Files{
			mainFile: needs(nsxt, "3.2"), lockFile: "provider \"" + nsxt + "\" {\nversion = \"3.2.0\"\nhashs = []\n}",
		}),
		check.Failure, "Unsupported argument",
	},
	"a misspelt block in the lock file": {
		baked(pt.Files{mainFile: needs(nsxt, "3.2"), lockFile: "providers \"" + nsxt + "\" {}"}),
		check.Failure, `Did you mean "provider"?`,
	},
	"a lock file typed by hand": {
		baked(pt.Files{mainFile: needs(nsxt, "3.2"), lockFile: locked("3.2", `"HASH"`)}),
		check.Failure, "Terraform refuses the entry",
	},

	"shipped": {
		pt.Files{mainFile: needs(nsxt, "3.2"), at(shipped, nsxt, "3.2", "CPU"): build},
		check.Passed, "3.2.0 from config/terraform.d",
	},
	"shipped with no run bit": {
		pt.Files{mainFile: needs(nsxt, "3.2"), at(shipped, nsxt, "3.2.0", "CPU"): noRunBit},
		check.Failure, "lacks the run bit (chmod +x)",
	},
	"shipped, newer for the other CPU": {
		pt.Files{
			mainFile:                            needs(nsxt, ">= 3"),
			at(shipped, nsxt, "3.2.0", "CPU"):   build,
			at(shipped, nsxt, "3.3.0", "OTHER"): otherBuild,
		},
		check.Failure, "3.3.0 has no build for CPU",
	},
	"shipped flat": {
		pt.Files{mainFile: needs(nsxt, "3.2"), shipped + "CPU/terraform-provider-nsxt_v3.2.0": build},
		check.Failure, "in the flat layout of 0.12; dayfly providers add vmc.example/edu/nsxt 3.2.0 config/",
	},
	"shipped but ignored": {
		pt.Files{
			mainFile: needs(nsxt, "3.2"), at(shipped, nsxt, "3.2.0", "CPU"): build, ignore: "terraform.d/\r\n",
		}, check.Failure, "missing",
	},
	"ignored, with a copy in the mirror": {
		baked(pt.Files{
			mainFile: needs(nsxt, "3.2"), at(shipped, nsxt, "3.2.0", "CPU"): build, ignore: "terraform-provider-*\n",
		}),
		check.Warning, ".terraformignore keeps this provider, or some of its files, out of the upload; " +
			"end config/.terraformignore with the line !**/terraform.d/**",
	},
	"ignored and let back in": {
		pt.Files{
			mainFile:                          needs(nsxt, "3.2"),
			at(shipped, nsxt, "3.2.0", "CPU"): build,
			ignore:                            "terraform.d/\n!**/terraform.d/**\n",
		}, check.Passed, "3.2.0 from config/",
	},
	"shipped without its program": {
		baked(pt.Files{
			mainFile:                              needs(nsxt, "3.2"),
			at(shipped, nsxt, "3.2.0", "CPU"):     build,
			shipped + nsxt + "/3.2.0/CPU/LICENSE": "",
			ignore:                                "terraform-provider-*",
		}),
		check.Failure, "no file is named terraform-provider-nsxt",
	},
	"shipped behind a link": {
		baked(pt.Files{
			mainFile: needs(nsxt, "3.2"),
			at("config/vendor/", nsxt, "3.2.0", "CPU"): build,
			shipped + "vmc.example":                    linkTo + "../../vendor/vmc.example",
		}),
		check.Warning, "it follows no link",
	},
	"local state": {
		baked(pt.Files{mainFile: needs(nsxt, "3.2"), "config/terraform.tfstate.backup": "{}"}),
		check.Warning, "would be uploaded with the configuration; add *.tfstate* to config/.terraformignore",
	},
}
