package replay

import (
	"github.com/dayfly/dayfly/internal/cost"
	"github.com/dayfly/dayfly/internal/sim/world"
)

// Dollars in us-east-1, with no free allowance.
const (
	perInvocation    = 0.20 / 1e6
	perFunctionHour  = 0.0000133334 * 3600 / 8 // ARM, 128 MB
	perQueueRequest  = 0.40 / 1e6
	perWriteUnit     = 0.625 / 1e6
	perReadUnit      = 0.125 / 1e6
	perObjectWrite   = 0.005 / 1e3
	perObjectRead    = 0.0004 / 1e3
	perSecretRead    = 0.05 / 1e4
	perLogByte       = 0.50 / 1e9
	perMetricHour    = 0.30 / 730
	perSecret        = 0.40
	perAlarm         = 0.10
	imageStorage     = 0.05 // half a gigabyte
	emptyReceives    = 657_000
	secrets, alarms  = 2, 5
	platformLogBytes = 500 // for each invocation: Lambda's own lines and the heartbeat
)

// Bill is dollars a month.
type Bill struct {
	Functions, Queue, Ledger, Tickets, Logs, Metrics, Fixed float64
}

// Total adds it up.
func (b Bill) Total() float64 {
	return b.Functions + b.Queue + b.Ledger + b.Tickets + b.Logs + b.Metrics + b.Fixed
}

// ControlPlane prices the calls that were counted in a world, scaled to a month.
func ControlPlane(w *world.World) Bill {
	usage, scale := w.Usage, cost.Month.Hours()/w.Clock.Now().Sub(world.Start).Hours()
	calls := func(service world.Service, name string) int {
		return usage.Calls[world.Call{Service: service, Name: name}]
	}
	monthly := func(count int, price float64) float64 { return float64(count) * price * scale }
	invocations, logged := usage.Invocations+usage.Webhooks, 0
	for _, line := range w.Log {
		logged += 100 + len(line.Message) + len(line.Fields)
	}
	// A batch is one receive and one deletion. Taking hints from the inbox is a write for each post, at most.
	inboxWrites, historyWrites := 2*calls(world.DynamoDB, "Post"), 2*calls(world.DynamoDB, "Archive")
	return Bill{
		Functions: monthly(invocations, perInvocation) + (usage.Running.Hours()+float64(usage.Webhooks)*world.CallLatency.Hours())*perFunctionHour*scale,
		Queue:     monthly(usage.Messages+2*usage.Invocations, perQueueRequest) + emptyReceives*perQueueRequest,
		Ledger:    monthly(usage.WriteUnits+inboxWrites+historyWrites, perWriteUnit) + monthly(usage.ReadUnits+calls(world.DynamoDB, "Take"), perReadUnit),
		Tickets: monthly(2*calls(world.S3, "Create")+calls(world.S3, "Settle")+calls(world.S3, "List"), perObjectWrite) +
			monthly(usage.TicketPolls+calls(world.S3, "Create")+calls(world.S3, "Settle"), perObjectRead),
		Logs:    monthly(logged+invocations*platformLogBytes, perLogByte),
		Metrics: 730*perMetricHour + monthly(usage.MetricHours, perMetricHour),
		Fixed:   secrets*perSecret + alarms*perAlarm + imageStorage + monthly(usage.SecretReads, perSecretRead),
	}
}
