package agentsim

import (
	"archive/zip"
	"bytes"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// generatedConfig stands for the CLI configuration that the real agent writes for each run.
const generatedConfig = "credentials \"tfe.invalid\" {\n  token = \"run-token\"\n}\n"

// workbench is one job's directory, environment and output.
type workbench struct {
	hooks, home, config string
	env                 []string
	output              bytes.Buffer
}

func (a *agent) do(next job) Result {
	if len(next.Data.Files) == 0 && next.Data.Command == "" {
		time.Sleep(next.Data.Duration)
		return Result{Status: "finished"}
	}
	home := filepath.Join(a.dataDir, "component", "terraform", "runs", next.ID)
	defer os.RemoveAll(home)
	w := &workbench{hooks: filepath.Join(a.dataDir, "hooks"), home: home, config: filepath.Join(home, "config")}
	// The agent hides its own settings from runs.
	w.env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "TFC_") })
	w.env = append(w.env, "HOME="+home, "TFC_RUN_ID="+next.ID, "TFC_WORKSPACE_NAME="+next.Data.Workspace,
		"TFC_AGENT_ENV="+filepath.Join(home, "env"), "TF_IN_AUTOMATION=1", "TF_INPUT=0", "CHECKPOINT_DISABLE=1")

	artifacts, err := w.run(next)
	if err != nil {
		return Result{Status: "errored", Output: w.output.String() + err.Error()}
	}
	return Result{Status: "finished", Output: w.output.String(), Artifacts: artifacts}
}

func (w *workbench) run(next job) (artifacts []byte, err error) {
	if err := w.lay(next.Data); err != nil {
		return nil, err
	}
	if next.Data.Command != "" {
		return nil, w.command("sh", "-c", next.Data.Command)
	}
	if err := w.hook("terraform-pre-" + next.Type); err != nil {
		return nil, err
	}
	step := []string{"plan", "-no-color", "-out=run.tfplan"}
	if next.Type == "apply" {
		step = []string{"apply", "-no-color", "run.tfplan"}
	}
	if err = w.command("terraform", "init", "-no-color"); err == nil {
		err = w.command("terraform", step...)
	}
	if err = errors.Join(err, w.hook("terraform-post-"+next.Type)); err != nil || next.Type == "apply" {
		return nil, err
	}
	return w.pack()
}

// lay writes the configuration, or restores the plan's working files.
func (w *workbench) lay(work Work) error {
	err := errors.Join(os.MkdirAll(w.config, 0o755), os.WriteFile(filepath.Join(w.home, ".terraformrc"), []byte(generatedConfig), 0o600))
	if err != nil {
		return err
	}
	if len(work.Artifacts) > 0 {
		archive, err := zip.NewReader(bytes.NewReader(work.Artifacts), int64(len(work.Artifacts)))
		if err != nil {
			return err
		}
		return os.CopyFS(w.config, archive)
	}
	for name, content := range work.Files {
		path := filepath.Join(w.config, name)
		// A file given as "@path" is copied from that path, for provider binaries.
		data := []byte(content)
		if source, copied := strings.CutPrefix(content, "@"); copied {
			if data, err = os.ReadFile(source); err != nil {
				return err
			}
		}
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, data, 0o755)); err != nil {
			return err
		}
	}
	return nil
}

// pack leaves out what init installed, so the apply must find its providers again.
func (w *workbench) pack() ([]byte, error) {
	if err := os.RemoveAll(filepath.Join(w.config, ".terraform")); err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	err := errors.Join(archive.AddFS(os.DirFS(w.config)), archive.Close())
	return packed.Bytes(), err
}

func (w *workbench) hook(name string) error {
	path := filepath.Join(w.hooks, name)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	log("info", "terraform", "Executing hook", "hook", name)
	if err := w.command(path); err != nil {
		return err
	}
	if exported, err := os.ReadFile(filepath.Join(w.home, "env")); err == nil {
		w.env = append(w.env, strings.FieldsFunc(string(exported), func(r rune) bool { return r == '\n' })...)
	}
	return nil
}

func (w *workbench) command(name string, args ...string) error {
	command := exec.Command(name, args...)
	command.Dir, command.Env, command.Stdout, command.Stderr = w.config, w.env, &w.output, &w.output
	return command.Run()
}
