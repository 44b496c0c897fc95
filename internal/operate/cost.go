package operate

import (
	"encoding/csv"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dayfly/dayfly/internal/cost"
	"github.com/dayfly/dayfly/internal/fleet"
)

// CostTable is the report for a terminal.
func CostTable(report cost.Report) string {
	var p page
	total := report.Total
	if len(report.Rows) == 0 {
		p.line("No task has ended since %s.", stamp(report.Since))
		return p.String()
	}
	span := func(seconds float64) string {
		if seconds == 0 {
			return "-"
		}
		return Span(duration(seconds))
	}
	dollars := "$%.2f"
	if total.Dollars < 1 {
		dollars = "$%.4f"
	}
	header := []string{strings.ToUpper(string(report.By)), "JOBS", "MEAN WAIT", "MAX WAIT", "JOB TIME", "PARKED", "UNUSED", "COST", "WOULD START"}
	if total.WouldStart == 0 {
		header = header[:len(header)-1]
	}
	rows := [][]string{header}
	for _, r := range append(report.Rows, total) {
		mean, longest := "-", "-"
		if r.Waits > 0 {
			mean, longest = Span(duration(r.MeanWait)), Span(duration(r.MaxWait))
		}
		rows = append(rows, []string{
			r.Name, strconv.Itoa(r.Jobs), mean, longest, span(r.JobTime), span(r.Parked), span(r.Unused),
			fmt.Sprintf(dollars, r.Dollars), strconv.Itoa(r.WouldStart),
		}[:len(header)])
	}
	p.table("", rows)
	p.line("")
	p.line("Of the total, parked time cost "+dollars+" and tasks that got no job "+dollars+".", total.ParkedDollars, total.UnusedDollars)
	p.line("Estimated at Fargate's prices and one-minute minimum, for tasks that ended since %s.", stamp(report.Since))
	return p.String()
}

func duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }

// CostCSV is the report's rows for a spreadsheet, with no total to be summed twice.
func CostCSV(report cost.Report) string {
	rows := [][]string{{
		string(report.By), "jobs", "mean_wait_s", "max_wait_s", "job_s", "parked_s", "unused_s", "dollars", "parked_dollars", "unused_dollars", "would_start",
	}}
	for _, r := range report.Rows {
		row := []string{asText(r.Name), strconv.Itoa(r.Jobs)}
		for _, seconds := range []float64{r.MeanWait, r.MaxWait, r.JobTime, r.Parked, r.Unused} {
			row = append(row, fmt.Sprintf("%.1f", seconds))
		}
		for _, dollars := range []float64{r.Dollars, r.ParkedDollars, r.UnusedDollars} {
			row = append(row, fmt.Sprintf("%.6f", dollars))
		}
		rows = append(rows, append(row, strconv.Itoa(r.WouldStart)))
	}
	var text strings.Builder
	_ = csv.NewWriter(&text).WriteAll(rows) // a Builder cannot fail
	return text.String()
}

// asText keeps a spreadsheet from taking a name for a formula.
func asText(name string) string {
	if name = fleet.Plain(name); strings.IndexAny(strings.TrimSpace(name), "=+-@") == 0 {
		return "'" + name
	}
	return name
}
