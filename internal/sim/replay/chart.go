package replay

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"
)

const (
	chartWidth, chartHeight = 720, 420
	left, right, top, floor = 70.0, 590.0, 50.0, 360.0
	labelHeight             = 14
)

// axis is logarithmic, between two of the round values 1, 2, 5, 10 and so on.
type axis struct {
	ticks    []float64
	from, to float64 // in pixels
}

func newAxis(values []float64, from, to float64) axis {
	a, least := axis{from: from, to: to}, slices.Min(values)
	for power := math.Floor(math.Log10(least)); ; power++ {
		for _, step := range []float64{1, 2, 5} {
			tick := step * math.Pow(10, power)
			if tick <= least {
				a.ticks = nil
			}
			if a.ticks = append(a.ticks, tick); tick > slices.Max(values) {
				return a
			}
		}
	}
}

func (a axis) place(value float64) float64 {
	return a.from + (a.to-a.from)*math.Log(value/a.ticks[0])/math.Log(a.ticks[len(a.ticks)-1]/a.ticks[0])
}

// Chart draws mean wait against the agents' monthly cost, as SVG.
func (r Report) Chart() []byte {
	var dollars, waits []float64
	for _, result := range r.Results {
		dollars, waits = append(dollars, max(r.agentDollars(result), 0.01)), append(waits, max(result.WaitMean, 1))
	}
	x, y := newAxis(dollars, left, right), newAxis(waits, floor, top)
	var svg bytes.Buffer
	draw := func(format string, args ...any) { fmt.Fprintf(&svg, format+"\n", args...) }
	draw(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="12" fill="#333">`, chartWidth, chartHeight)
	draw(`<rect width="100%%" height="100%%" fill="#fff"/>`)
	draw(`<text x="%g" y="28" font-size="15">Wait against cost, simulated on %d runs. Lower left is better.</text>`, left, r.Runs)
	for _, tick := range x.ticks {
		draw(`<path d="M%.0f %gV%g" stroke="#e4e4e4"/><text x="%.0[1]f" y="%[4]g" text-anchor="middle">$%.6g</text>`, x.place(tick), top, floor, floor+18, tick)
	}
	for _, tick := range y.ticks {
		draw(`<path d="M%g %.0fH%g" stroke="#e4e4e4"/><text x="%g" y="%.0[2]f" dy="4" text-anchor="end">%.6[5]g s</text>`, left, y.place(tick), right, left-8, tick)
	}
	draw(`<text x="%g" y="%g" text-anchor="middle">Agents, dollars a month</text>`, (left+right)/2, floor+42)
	draw(`<text transform="translate(16 %g) rotate(-90)" text-anchor="middle">Mean wait</text>`, (top+floor)/2)
	var labels [][2]float64
	for i, result := range r.Results {
		px, py, colour := x.place(dollars[i]), y.place(waits[i]), "#666"
		if strings.HasPrefix(result.Policy, "dayfly") {
			colour = "#0b6bcb"
		}
		labelY := py
		for slices.ContainsFunc(labels, func(at [2]float64) bool { return math.Abs(at[0]-px) < 110 && math.Abs(at[1]-labelY) < labelHeight }) {
			labelY--
		}
		labels = append(labels, [2]float64{px, labelY})
		draw(`<g fill="%s"><circle cx="%.0f" cy="%.0f" r="4"/><text x="%.0f" y="%.0f">%s</text></g>`, colour, px, py, px+8, labelY+4, result.Policy)
	}
	draw(`</svg>`)
	return svg.Bytes()
}
