package stack

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/lambdamicrovms"
	"github.com/aws/aws-sdk-go-v2/service/servicequotas"

	"github.com/dayfly/dayfly/internal/aws/logs"
	"github.com/dayfly/dayfly/internal/aws/metrics"
	"github.com/dayfly/dayfly/internal/aws/microvm"
	"github.com/dayfly/dayfly/internal/aws/quotas"
	"github.com/dayfly/dayfly/internal/aws/store"
	"github.com/dayfly/dayfly/internal/aws/tasks"
	"github.com/dayfly/dayfly/internal/aws/tickets"
	"github.com/dayfly/dayfly/internal/dispatch"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/tfe"
	"github.com/dayfly/dayfly/internal/ticket"
	"github.com/dayfly/dayfly/internal/totals"
)

// Dispatcher wires a dispatcher that logs to output. It needs only a valid address, so that run tasks
// are answered whatever else is broken.
func (s *Stack) Dispatcher(output io.Writer) (*dispatch.Dispatcher, error) {
	server, err := s.server()
	if err != nil {
		return nil, err
	}
	clock, log, name := fleet.SystemClock{}, slog.New(slog.NewJSONHandler(output, nil)), server.Name
	keeper := &settingsKeeper{stack: s, log: log}
	settings := fleet.Cached(clock, settingsLife, watched(log, "the settings", keeper.load))
	client := fleet.Cached(clock, secretLife, watched(log, "the API token", s.TFE))
	meter := metrics.Writer{Output: output, Deployment: name, ByPool: s.Variables.WantsPoolMetrics()}
	bucket := tickets.New(s.AWS, s.Resources.Bucket)
	vms := microvm.Service{
		API: lambdamicrovms.NewFromConfig(s.AWS), Catalog: microvm.ParseCatalog(s.Resources.MicroVMs),
		LogGroup: s.Resources.TaskLogGroup + ticket.MicroVMLogSuffix, TicketURL: bucket.URL,
	}
	dispatcher := &dispatch.Dispatcher{
		Deployment: name,
		Connect: func(ctx context.Context) (connection dispatch.Connection, err error) {
			if connection.Settings, err = settings(ctx); err == nil {
				connection.TFE, err = client(ctx)
			}
			return connection, err
		},
		Callbacks: tfe.Callbacks{Address: server.Address, Transport: s.Transport, Timeout: server.CallTimeout},
		Ledger:    s.Table,
		Inbox:     s.Table,
		History:   s.Table,
		Secrets:   s.Secrets,
		Sweeps:    s.Queue,
		Tasks: tasks.Fargate{
			ECS: ecs.NewFromConfig(s.AWS), Cluster: s.Resources.Cluster, Deployment: name, Bucket: s.Resources.Bucket,
		},
		MicroVMs:  vms,
		Tickets:   bucket,
		Reports:   logs.Group{Client: cloudwatchlogs.NewFromConfig(s.AWS), Name: s.Resources.TaskLogGroup},
		Providers: store.New(s.AWS, s.Resources.ProviderBucket),
		Compute:   fleet.Fargate(),
		VCPUQuota: s.vCPUQuota(clock),
		Summarize: (&totals.Keeper{Store: s.Table}).Update,
		Clock:     clock,
		NewID:     fleet.NewLaunchID,
		Log:       log,
		Measure: func(counted fleet.Metrics) {
			if err := meter.Write(counted, clock.Now()); err != nil {
				log.Error("cannot write metrics", "error", err.Error())
			}
		},
	}
	return dispatcher, nil
}

// vCPUQuota remembers a failure as it does an answer, so that a network with no route to Service Quotas seldom holds
// up a look. ECS's refusals then show the quota.
func (s *Stack) vCPUQuota(clock fleet.Clock) func(context.Context) float64 {
	const life, timeout = 15 * time.Minute, 2 * time.Second
	account := quotas.Account{Client: servicequotas.NewFromConfig(s.AWS)}
	read := fleet.Cached(clock, life, func(ctx context.Context) (float64, error) {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		quota, _ := account.Value(ctx, quotas.FargateVCPUs)
		return quota, nil
	})
	return func(ctx context.Context) float64 {
		quota, _ := read(ctx)
		return quota
	}
}

// reloadTimeout is shorter than the SDK's retries of a call that hangs, which would hold up a look that could go on
// with the last good value.
const reloadTimeout = 8 * time.Second

// watched limits a load's time and logs its failure, which fleet.Cached hides while it has a good value.
func watched[T any](log *slog.Logger, what string, load fleet.Loader[T]) fleet.Loader[T] {
	return func(ctx context.Context) (T, error) {
		ctx, cancel := context.WithTimeout(ctx, reloadTimeout)
		defer cancel()
		value, err := load(ctx)
		if err != nil && !errors.Is(err, fleet.ErrNotConnected) {
			log.Warn("cannot read "+what, "error", err.Error())
		}
		return value, err
	}
}
