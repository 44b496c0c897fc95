package hooks_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/providers/hooks"
	"github.com/dayfly/dayfly/internal/sim/offline"
)

const credentials = "credentials \"tfe.invalid\" {\n  token = \"run-token\"\n}"

// job is an image, an agent's data directory and one run's home.
type job struct {
	*testing.T
	image, data, home, config string
	env                       []string
}

func newJob(t *testing.T) *job {
	root := t.TempDir()
	j := &job{T: t, image: filepath.Join(root, "it's an image"), data: filepath.Join(root, "data"), home: filepath.Join(root, "run home")}
	j.config = filepath.Join(j.home, "config")
	j.env = append(offline.Env(), "PATH="+os.Getenv("PATH"), "HOME="+j.home, "TFC_AGENT_ENV="+filepath.Join(j.home, "env"))
	j.write(filepath.Join(j.home, ".terraformrc"), credentials)
	j.write(filepath.Join(j.config, "main.tf"), "")
	return j
}

func (j *job) must(err error) {
	j.Helper()
	if err != nil {
		j.Fatal(err)
	}
}

func (j *job) write(path, content string) {
	j.Helper()
	j.must(os.MkdirAll(filepath.Dir(path), 0o755))
	j.must(os.WriteFile(path, []byte(content), 0o755))
}

func (j *job) read(name string) string {
	j.Helper()
	content, err := os.ReadFile(filepath.Join(j.home, name))
	j.must(err)
	return string(content)
}

// file puts a build in a mirror. Terraform's init does not start it.
func (j *job) file(mirror, address, version string) {
	j.write(filepath.Join(mirror, address, version, "linux_"+runtime.GOARCH, "terraform-provider-"+filepath.Base(address)), mirror)
}

func (j *job) bake(address, version string) {
	j.file(filepath.Join(j.image, "providers"), address, version)
}

func (j *job) ownHook(name, script string) {
	j.write(filepath.Join(j.image, "hooks", name), "#!/bin/sh\n"+script+"\n")
}

func (j *job) install(sources fleet.ProviderSources) {
	j.Helper()
	j.must(hooks.Install(j.image, j.data, sources))
}

func (j *job) run(dir, program string, args ...string) (string, error) {
	command := exec.Command(program, args...)
	command.Dir, command.Env = dir, j.env
	output, err := command.CombinedOutput()
	return string(output), err
}

func (j *job) hook(name string) (string, error) {
	return j.run(j.config, filepath.Join(j.data, "hooks", name))
}

func (j *job) pass(name string) string {
	j.Helper()
	output, err := j.hook(name)
	if err != nil {
		j.Fatalf("%s: %v\n%s", name, err, output)
	}
	return output
}

func (j *job) contains(text string, wanted ...string) {
	j.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			j.Errorf("want %q in:\n%s", want, text)
		}
	}
}

func TestAnImageWithNothingInItGetsNoHooks(t *testing.T) {
	j := newJob(t)
	j.install(fleet.ProviderSources{})
	if entries, err := os.ReadDir(filepath.Join(j.data, "hooks")); err != nil || len(entries) != 0 {
		t.Errorf("got %v, %v", entries, err)
	}
}

func TestOwnHooksRunOnceAndFindTheirHelpers(t *testing.T) {
	for _, sources := range []fleet.ProviderSources{{}, {AirGapped: true}} {
		j := newJob(t)
		names := []string{"terraform-pre-plan", "terraform-post-plan", "terraform-pre-apply", "terraform-post-apply"}
		j.ownHook("lib/say", `echo "own $1"`)
		for _, name := range names {
			j.ownHook(name, `"$(dirname "$0")/lib/say" `+name)
		}
		j.install(sources)
		j.install(sources)
		for _, name := range names {
			if got := j.pass(name); got != "own "+name+"\n" {
				t.Errorf("%+v: %s printed %q", sources, name, got)
			}
		}
	}
}

func TestAHookOfTheBaseImageStillRunsAndCanFailTheJob(t *testing.T) {
	j := newJob(t)
	j.write(filepath.Join(j.data, "hooks", "terraform-pre-plan"), "#!/bin/sh\necho refused\nexit 3\n")
	j.install(fleet.ProviderSources{AirGapped: true})
	if output, err := j.hook("terraform-pre-plan"); err == nil || output != "refused\n" {
		t.Errorf("got %q, %v", output, err)
	}
}

func TestAnApplyReplacesThePlansBlockAndKeepsCredentials(t *testing.T) {
	j := newJob(t)
	j.install(fleet.ProviderSources{NetworkMirror: "https://old.invalid/"})
	j.pass("terraform-pre-plan")
	j.install(fleet.ProviderSources{NetworkMirror: "https://new.invalid/"})
	j.pass("terraform-pre-apply")
	got := j.read(".terraformrc")
	j.contains(got, credentials+"\n", "new.invalid")
	if strings.Contains(got, "old.invalid") || strings.Count(got, "provider_installation") != 1 {
		t.Errorf("the plan's block is still there:\n%s", got)
	}
}

func TestTheBlockGoesWhereTerraformWillRead(t *testing.T) {
	j := newJob(t)
	j.write(filepath.Join(j.home, "chosen.tfrc"), "disable_checkpoint = true")
	j.ownHook("terraform-pre-plan", `echo "TF_CLI_CONFIG_FILE=$HOME/chosen.tfrc" >>"$TFC_AGENT_ENV"`)
	j.install(fleet.ProviderSources{AirGapped: true})
	j.pass("terraform-pre-plan")
	j.contains(j.read("chosen.tfrc"), "disable_checkpoint = true\n", "provider_installation")
}

func TestAFileThatCannotBeWrittenIsReplacedByACopy(t *testing.T) {
	j := newJob(t)
	j.env = append(j.env, "TF_CLI_CONFIG_FILE="+filepath.Join(j.home, "no folder", "tfrc"))
	j.install(fleet.ProviderSources{AirGapped: true})
	j.pass("terraform-pre-plan")
	j.contains(j.read("env"), "TF_CLI_CONFIG_FILE="+filepath.Join(j.home, ".dayfly.tfrc"))
	j.contains(j.read(".dayfly.tfrc"), "provider_installation")
}

func TestASecondBlockFailsTheJobWithTheFix(t *testing.T) {
	j := newJob(t)
	j.ownHook("terraform-pre-plan", `printf '\nprovider_installation {\n}\n' >>"$HOME/.terraformrc"`)
	j.install(fleet.ProviderSources{AirGapped: true})
	output, err := j.hook("terraform-pre-plan")
	if err == nil {
		t.Error("the hook passed")
	}
	j.contains(output, "allows only one", "network_mirror")
}

func TestAStrayFolderInTheMirrorIsNamed(t *testing.T) {
	j := newJob(t)
	j.bake("vmc.example/edu/nsxt copy", "3.2.0")
	if err := hooks.Install(j.image, j.data, fleet.ProviderSources{}); err == nil || !strings.Contains(err.Error(), "nsxt copy") {
		t.Errorf("got %v", err)
	}
}
