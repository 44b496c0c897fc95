package stack

import (
	"context"
	"io"
	"log/slog"
	"sync"

	"github.com/aws/aws-sdk-go-v2/service/ecs"

	"github.com/dayfly/dayfly/internal/aws/metrics"
	"github.com/dayfly/dayfly/internal/aws/tasks"
	"github.com/dayfly/dayfly/internal/aws/tickets"
	"github.com/dayfly/dayfly/internal/dispatch"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/tfe"
)

// Dispatcher wires a dispatcher that logs to output. It needs only a valid address, so that run tasks
// are answered whatever else is broken.
func (s *Stack) Dispatcher(output io.Writer) (*dispatch.Dispatcher, error) {
	address, err := s.Variables.ServerAddress()
	if err != nil {
		return nil, err
	}
	clock, log, name := fleet.SystemClock{}, slog.New(slog.NewJSONHandler(output, nil)), s.Variables.DeploymentName()
	var warned sync.Map
	settings := fleet.Cached(clock, settingsLife, func(ctx context.Context) (fleet.Settings, error) {
		settings, warnings, err := s.Settings(ctx)
		for _, warning := range warnings {
			if _, repeated := warned.LoadOrStore(warning, true); !repeated {
				log.Warn(warning)
			}
		}
		return settings, err
	})
	client := fleet.Cached(clock, secretLife, s.TFE)
	return &dispatch.Dispatcher{
		Connect: func(ctx context.Context) (connection dispatch.Connection, err error) {
			if connection.Settings, err = settings(ctx); err == nil {
				connection.TFE, err = client(ctx)
			}
			return connection, err
		},
		Callbacks: tfe.Callbacks{Address: address, Transport: s.Transport},
		Ledger:    s.Table, Inbox: s.Table, History: s.Table, Secrets: s.Secrets, Sweeps: s.Queue,
		Tasks:   tasks.Fargate{ECS: ecs.NewFromConfig(s.AWS), Cluster: s.Resources.Cluster, Deployment: name, Bucket: s.Resources.Bucket},
		Tickets: tickets.New(s.AWS, s.Resources.Bucket),
		Clock:   clock, NewID: fleet.NewLaunchID, Log: log,
		Measure: func(counted fleet.Metrics) {
			if err := metrics.Write(output, name, counted, clock.Now()); err != nil {
				log.Error("cannot write metrics", "error", err.Error())
			}
		},
	}, nil
}
