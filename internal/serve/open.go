package serve

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dayfly/dayfly/internal/config"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
	"github.com/dayfly/dayfly/internal/local"
	"github.com/dayfly/dayfly/internal/supervise"
	"github.com/dayfly/dayfly/internal/tfe"
)

// RunnerCommand is the hidden subcommand that a task's process runs.
const RunnerCommand = "runner"

// Open checks everything that can be checked, and claims the state folder and the port.
func Open(ctx context.Context, variables config.Variables, own config.Serve, log *slog.Logger) (*Server, error) {
	s := &Server{key: own.WebhookKey, log: log, queue: local.NewQueue()}
	settings, warnings, settingsErr := variables.Settings(config.Local)
	agent, agentErr := findAgent(own.Agent)
	dir, dirErr := own.Folder(variables.DeploymentName())
	self, selfErr := os.Executable()
	if err := errors.Join(settingsErr, own.Check(), agentErr, dirErr, selfErr, supervise.Conceal()); err != nil {
		return nil, err
	}
	if own.WebhookKey == "" {
		const keyless = "DAYFLY_WEBHOOK_KEY is not set: webhooks are refused, and jobs are found by polling"
		warnings = append(warnings, keyless)
	}
	for _, warning := range warnings {
		log.Warn(warning)
	}
	s.settings, s.Folder = settings, local.Folder(dir)
	s.tasks = &local.Tasks{
		Folder: s.Folder, Command: []string{self, RunnerCommand}, Changed: func() { s.hint(fleet.HintTask) },
		Environment: append(inheritable(own), "DAYFLY_AGENT="+agent),
	}
	err := s.connect(ctx, own.Token)
	if err != nil {
		return nil, err
	}
	if s.unlock, err = s.Folder.Claim(); err != nil {
		return nil, err
	}
	if err = s.resume(ctx, variables); err == nil {
		if s.listener, err = net.Listen("tcp", own.Listen); err != nil {
			err = fmt.Errorf("DAYFLY_LISTEN: give a free HOST:PORT: %w", err)
		}
	}
	if err != nil {
		return nil, errors.Join(err, s.unlock())
	}
	s.prune()
	s.hint(fleet.HintSweep)
	return s, nil
}

// connect refuses a token or an organization that is plainly wrong. Any other failure may pass, and is the
// dispatcher's to report.
func (s *Server) connect(ctx context.Context, token fleet.Secret) (err error) {
	address, organization := s.settings.Address, s.settings.Organization
	if s.client, err = tfe.New(s.settings, token, tfe.NewTransport(nil)); err != nil {
		return err
	}
	switch _, err := s.client.ListPools(ctx, 1); {
	case errors.Is(err, fleet.ErrUnauthorized):
		return fmt.Errorf("TFE_TOKEN: %w; make a new one on %s", err, address)
	case errors.Is(err, fleet.ErrNotFound):
		const advice = "check TFE_ORGANIZATION, and that TFE_TOKEN may manage agent pools"
		return fmt.Errorf("%s shows no agent pools of %q: %s", address, organization, advice)
	default:
		return nil
	}
}

func findAgent(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		const advice = "install HashiCorp's tfc-agent on PATH, or give its path"
		return "", fmt.Errorf("DAYFLY_AGENT: cannot run %q: %s", name, advice)
	}
	return filepath.Abs(path)
}

// inheritable is the server's environment less what no job may read: the pools' settings, which hold other
// pools' variables, and the token and key under any name, such as Terraform's TF_TOKEN_app_terraform_io.
func inheritable(own config.Serve) []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		secret := fleet.Secret(strings.TrimSpace(value))
		return name == "TFE_TOKEN" || name == "DAYFLY_WEBHOOK_KEY" || name == "DAYFLY_POOLS" ||
			secret != "" && (secret == own.Token || secret == own.WebhookKey)
	})
}

// resume takes over the folder's ledger. The claim proves that its last holder is gone.
func (s *Server) resume(ctx context.Context, variables config.Variables) error {
	stored, err := s.Folder.Environment()
	if err != nil && !errors.Is(err, fleet.ErrNotFound) {
		return err
	}
	state, err := s.Folder.Load(ctx)
	if err != nil {
		return err
	}
	if _, err := s.Folder.LoadControls(ctx); err != nil {
		return err
	}
	was := config.FromMap[config.Variables](stored)
	address, _ := was.ServerAddress()
	same := address == s.settings.Address && was.DeploymentName() == s.settings.Name &&
		strings.EqualFold(was.OrganizationName(), s.settings.Organization)
	if stored != nil && !same {
		if len(state.Launches) > 0 {
			const text = "%s holds tasks of deployment %q for %q on %s: " +
				"restore those settings, or set DAYFLY_STATE_DIR to another folder"
			return fmt.Errorf(text, s.Folder, was.DeploymentName(), was.OrganizationName(), address)
		}
		state = ledger.State{Version: state.Version}
		// A pause was meant for the other deployment's pool.
		forget := func(controls *ledger.Controls) { *controls = ledger.Controls{Version: controls.Version} }
		if _, err := ledger.UpdateControls(ctx, s.Folder, forget); err != nil {
			return err
		}
	}
	state.Lease, state.Schedule.PoolsAt = ledger.Lease{}, time.Time{}
	if err := s.Folder.Save(ctx, state); err != nil {
		return err
	}
	return s.Folder.Describe(variables.Map())
}
