package replay

import (
	"encoding/xml"
	"image"
	"slices"
	"strings"
	"testing"

	"github.com/dayfly/dayfly/internal/trace"
)

// reportOf has a result for each policy, from its mean wait and its billed hours in a week.
func reportOf(waits, hours [7]float64) Report {
	report := Report{runs: []trace.Run{{}}, options: Default(), hourly: 168.0 / 730} // a dollar a month for each hour
	for i, policy := range Policies() {
		report.Results = append(report.Results, Result{Policy: policy, WaitMean: waits[i], Billed: hours[i] * 3600})
	}
	return report
}

type mark struct {
	Dot struct {
		X int `xml:"cx,attr"`
		Y int `xml:"cy,attr"`
	} `xml:"circle"`
	Leader *struct{} `xml:"path"`
	Label  struct {
		X      int    `xml:"x,attr"`
		Y      int    `xml:"y,attr"`
		Anchor string `xml:"text-anchor,attr"`
		Name   string `xml:",chardata"`
	} `xml:"text"`
}

func marksOf(t *testing.T, report Report) []mark {
	t.Helper()
	var chart struct {
		Marks []mark `xml:"g"`
	}
	svg := report.Chart()
	if err := xml.Unmarshal(svg, &chart); err != nil || len(chart.Marks) != 7 || strings.Contains(string(svg), "%!") {
		t.Fatalf("%v in:\n%s", err, svg)
	}
	return chart.Marks
}

func TestNoLabelCoversAnotherOrADotOrStraysFromItsOwn(t *testing.T) {
	for _, report := range []Report{
		reportOf([7]float64{24, 12, 91, 22, 26, 334, 37}, [7]float64{17, 29, 21, 24, 13, 72, 288}),
		reportOf([7]float64{30, 30, 30, 30, 30, 30, 30}, [7]float64{5, 5, 5, 5, 5, 5, 5}),
		reportOf([7]float64{}, [7]float64{0, 0, 0, 0, 0, 72, 4999}),
	} {
		marks := marksOf(t, report)
		var taken []image.Rectangle
		for _, m := range marks {
			taken = append(taken, dotAt(image.Pt(m.Dot.X, m.Dot.Y)))
		}
		for _, m := range marks {
			width := len(m.Label.Name) * letterWidth
			if m.Label.Anchor == "end" {
				width = -width
			}
			box := image.Rect(m.Label.X, m.Label.Y-labelHeight/2, m.Label.X+width, m.Label.Y+labelHeight/2)
			if slices.ContainsFunc(taken, box.Overlaps) || !box.In(image.Rect(left, 0, chartWidth, floor)) || m.Label.Y != m.Dot.Y && m.Leader == nil {
				t.Errorf("%+v cannot be read among %v", m, taken)
			}
			taken = append(taken, box)
		}
	}
}

func TestDayflyIsChargedForItsControlPlane(t *testing.T) {
	report := reportOf([7]float64{24, 12, 91, 22, 26, 334, 37}, [7]float64{12, 23, 21, 24, 13, 72, 288})
	report.Results[0].ControlPlane = 4.5
	if marks := marksOf(t, report); marks[0].Dot.X <= marks[4].Dot.X {
		t.Errorf("dayfly, at $16.50, is drawn as cheaper than operator-lean, at $13: %+v", marks)
	}
	var table strings.Builder
	if err := report.WriteTable(&table); err != nil || !strings.Contains(strings.Join(strings.Fields(table.String()), " "), "$12.00 $4.50 $16.50") {
		t.Errorf("got %v and:\n%s", err, &table)
	}
}

func TestATraceThatLeavesMuchOfItsWeeksEmptyHasACaveat(t *testing.T) {
	for days, want := range map[trace.Seconds]string{1: "1.0 of 7 days", 4.3: "", 6.9: "", 8: "8.0 of 14 days", 11.3: ""} {
		got := Report{runs: []trace.Run{{}, {At: days * 24 * 3600}}}.Caveat()
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%v days: got %q, want %q", days, got, want)
		}
	}
}
