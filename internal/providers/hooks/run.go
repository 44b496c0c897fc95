package hooks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/providers"
	"github.com/dayfly/dayfly/internal/providers/cache"
	"github.com/dayfly/dayfly/internal/providers/cliconfig"
)

// Argument is the first argument of a program that is run as a hook. The hook's file follows.
const Argument = "agent-hook"

// RunIfHook acts as a hook and exits, if the program was started as one.
func RunIfHook() {
	if len(os.Args) > 2 && os.Args[1] == Argument {
		os.Exit(Run(os.Args[2], os.Args[3:]))
	}
}

// hook is one run of one hook.
type hook struct {
	settings
	name     string
	dir      string            // the configuration's top folder. Terraform may run in any folder below it
	env      map[string]string // the variables that Terraform will get
	deadline time.Time         // for waiting on the store

	files     runFiles
	configs   []cliconfig.Config
	configErr error // with which there is one, perhaps half read
	client    func() cache.Client
}

// Run acts as the hook whose file is script, and returns its exit code.
func Run(script string, args []string) int {
	err := run(script, args)
	if own, ok := errors.AsType[*exec.ExitError](err); ok {
		if status, ok := own.Sys().(syscall.WaitStatus); ok && status.Signaled() {
			return 128 + int(status.Signal())
		}
		return own.ExitCode()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "dayfly:", fleet.PlainLines(err.Error()))
		return 1
	}
	return 0
}

// run lets the user's pre hook go first, so that it does not see Dayfly's preparations.
func run(script string, args []string) error {
	began := time.Now()
	given, err := readSettings(script)
	if err != nil {
		return err
	}
	h := &hook{settings: given, name: filepath.Base(script), deadline: began.Add(given.Timeout * 2 / 3)}
	if h.dir, err = syscall.Getwd(); err != nil { // unlike os.Getwd, it gives a path without links
		return err
	}
	own := filepath.Join(h.DataDir, ownDir, h.name)
	if h.name == postPlan || h.name == postApply {
		if !exists(own) {
			return nil
		}
		err := syscall.Exec(own, append([]string{own}, args...), os.Environ())
		return fmt.Errorf("cannot run %s: %w", own, err)
	}
	nested, leave := enterPreHook(h.DataDir)
	defer leave()
	if exists(own) {
		err = runOwn(own, args)
	}
	if nested {
		return err // the outer hook prepares the job, once the user's has ended
	}
	if h.readJob(); err == nil && h.addsSources() {
		err = h.addSources() // its failure fails the job, because Terraform would ask other sources
	}
	if err != nil {
		h.report(hookReport{})
		return err
	}
	h.addMirrorChecksums()
	h.report(h.useCache())
	return nil
}

// readJob reads what Terraform will find.
func (h *hook) readJob() {
	h.env = jobEnvironment()
	h.files = h.survey()
	h.configs, h.configErr = h.readConfigs()
	h.client = sync.OnceValue(func() cache.Client { return cache.NewClient(h.env, h.configs[0]) })
}

// grace is how long the runner, TFE or a source may take to answer, besides any wait for the store.
func (h *hook) grace() time.Duration { return min(h.Timeout/20, 3*time.Second) }

// briefly bounds one question. However many are asked, they leave the agent's timeout a margin.
func (h *hook) briefly() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), min(h.grace(), time.Until(h.deadline)+2*h.grace()))
}

func (h *hook) server() *url.URL {
	address, _ := url.Parse(h.Server) // the dispatcher has checked it
	return cmp.Or(address, &url.URL{})
}

// serverHost is the host of the server's private registry.
func (h *hook) serverHost() string { return hostOf(h.server().Host) }

// enterPreHook reports whether another pre hook is running, as when the user's pre-apply calls their pre-plan. It uses
// a lock on the folder of the user's hooks, because they would see a variable.
func enterPreHook(dataDir string) (nested bool, leave func()) {
	folder, err := os.Open(filepath.Join(dataDir, ownDir))
	if err != nil {
		return false, func() {}
	}
	err = syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	return errors.Is(err, syscall.EWOULDBLOCK), func() { folder.Close() }
}

func runOwn(path string, args []string) error {
	runtime.LockOSThread() // the child ends with the thread that started it
	own := exec.Command(path, args...)
	own.Stdin, own.Stdout, own.Stderr, own.SysProcAttr = os.Stdin, os.Stdout, os.Stderr, endsWithParent()
	return own.Run()
}

// report tells the runner what the job is, and what became of its providers.
func (h *hook) report(found hookReport) {
	found.HookRan, found.RunID, found.JobType = true, h.env["TFC_RUN_ID"], fleet.JobPlan
	if h.name == preApply {
		found.JobType = fleet.JobApply
	}
	_ = call(h.Runner+reportPath, time.Second, found, &struct{}{}) // a missing report is normal
}

// jobEnvironment lays what hooks have exported for the job over this process's variables.
func jobEnvironment() map[string]string {
	exported, _ := os.ReadFile(os.Getenv("TFC_AGENT_ENV")) // there may be none
	env := map[string]string{}
	for _, entry := range append(os.Environ(), strings.Split(string(exported), "\n")...) {
		if name, value, ok := strings.Cut(strings.TrimSuffix(entry, "\r"), "="); ok {
			env[name] = value
		}
	}
	return env
}

// export sets a variable for the rest of the job.
func export(name, value string) error {
	path := os.Getenv("TFC_AGENT_ENV")
	if path == "" {
		return fmt.Errorf("cannot set %s, because the agent gave no TFC_AGENT_ENV: use agent 1.9.0 or later", name)
	}
	lines, _ := os.ReadFile(path) // there may be none
	if len(lines) > 0 && lines[len(lines)-1] != '\n' {
		lines = append(lines, '\n')
	}
	return os.WriteFile(path, fmt.Appendf(lines, "%s=%s\n", name, value), 0o600)
}

// inRun reports whether a path belongs to this run alone, so that changing it affects no other job.
func (h *hook) inRun(path string) bool {
	home, _ := filepath.EvalSymlinks(os.Getenv("HOME"))
	path = resolve(path)
	return providers.Within(h.dir, path) || providers.Within(cmp.Or(home, h.dir), path)
}

// resolve follows the links of a path whose last part may be missing.
func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		return filepath.Join(parent, filepath.Base(path))
	}
	return path
}
