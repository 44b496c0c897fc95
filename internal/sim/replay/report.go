package replay

import (
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/dayfly/dayfly/internal/cost"
)

// Report is every policy's result on one trace.
type Report struct {
	Results []Result      `json:"results"`
	Runs    int           `json:"-"`
	Span    time.Duration `json:"-"`
	Hourly  float64       `json:"-"` // dollars for an agent
}

// agentDollars is a month of the policy's agents.
func (r Report) agentDollars(result Result) float64 {
	return result.Billed / 3600 * r.Hourly * cost.Month.Hours() / r.Span.Hours()
}

// WriteTable prints it for a person.
func (r Report) WriteTable(to io.Writer) error {
	fmt.Fprintf(to, "Simulated: %d runs, %d jobs and %.1f busy hours in %.0f days.\n\n", r.Runs, r.Results[0].Jobs, r.Results[0].Busy/3600, r.Span.Hours()/24)
	table := tabwriter.NewWriter(to, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintf(table, "%-16s\tMEAN WAIT\tMEDIAN\tP95\tBILLED\tAGENTS/MONTH\tCONTROL/MONTH\t\n", "POLICY")
	for _, result := range r.Results {
		control := "-"
		if result.ControlPlane > 0 {
			control = fmt.Sprintf("$%.2f", result.ControlPlane)
		}
		fmt.Fprintf(table, "%-16s\t%.1f s\t%.1f s\t%.1f s\t%.1f h\t$%.2f\t%s\t\n",
			result.Policy, result.WaitMean, result.WaitP50, result.WaitP95, result.Billed/3600, r.agentDollars(result), control)
	}
	fmt.Fprintln(table, "\nCONTROL is Dayfly's functions, queue, ledger, tickets, secrets and alarms. The operator's cluster is not counted.")
	return table.Flush()
}
