// Package supervise is the runner: it parks on a ticket, then runs one agent for one job.
package supervise

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/dayfly/dayfly/internal/fleet"
)

// Runner is one task's first process. Run takes over the process's signals and children.
type Runner struct {
	TicketURL string
	Agent     string // path of tfc-agent
	DataDir   string
	ImageDir  string // holds the image's hooks and providers
	Output    io.Writer
	// Prepare, if set, readies DataDir before the agent starts.
	Prepare func(imageDir, dataDir string, sources fleet.ProviderSources) error
	// Started, if set, is told the agent's process id.
	Started func(pid int)

	log *slog.Logger
}

// FromEnvironment makes the runner that this process's variables describe.
func FromEnvironment() *Runner {
	return &Runner{
		TicketURL: os.Getenv(fleet.TicketURLVariable),
		Agent:     cmp.Or(os.Getenv("DAYFLY_AGENT"), "/home/tfc-agent/bin/tfc-agent"),
		DataDir:   cmp.Or(os.Getenv("TFC_AGENT_DATA_DIR"), filepath.Join(os.Getenv("HOME"), ".tfc-agent")),
		ImageDir:  cmp.Or(os.Getenv("DAYFLY_IMAGE_DIR"), "/opt/dayfly"),
		Output:    os.Stdout,
	}
}

// Run returns one of fleet's exit codes.
func (r *Runner) Run() int {
	r.log = slog.New(slog.NewJSONHandler(r.Output, nil))
	var peak usage
	code := r.run(&peak)
	r.log.Info(fleet.LogFinished, "exit_code", code, "peak_memory_mib", mebibytes(peak.memory), "peak_disk_mib", mebibytes(peak.disk))
	return code
}

func (r *Runner) run(peak *usage) int {
	if err := harden(); err != nil {
		r.log.Error("cannot hide the ticket's URL from jobs", "error", err.Error())
		return fleet.ExitTicketUnreadable
	}
	// A log that has gone away must not end the job.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	stopped, release := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGHUP)
	defer release()

	r.log.Info("parked")
	ticket, err := park(stopped, fleet.SystemClock{}, ticketReader(r.TicketURL))
	if err != nil {
		r.log.Error("cannot read the ticket", "error", err.Error())
		return fleet.ExitTicketUnreadable
	}
	if ticket.Order != fleet.OrderGo {
		return fleet.ExitDismissed
	}
	r.log = r.log.With("pool", ticket.Pool, "launch", ticket.Launch)
	r.log.Info("released", "accept", ticket.Accept)
	tryURLs(stopped, r.log, ticket.TryURLs)

	if err = os.MkdirAll(r.DataDir, 0o700); err == nil && r.Prepare != nil {
		err = r.Prepare(r.ImageDir, r.DataDir, ticket.Providers)
	}
	if err != nil {
		r.log.Error("cannot prepare the agent's folder", "error", err.Error())
		return fleet.ExitUnregistered
	}
	return r.supervise(stopped, ticket, peak)
}
