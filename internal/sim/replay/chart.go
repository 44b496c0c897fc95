package replay

import (
	"bytes"
	"fmt"
	"image"
	"math"
	"slices"
	"strings"
)

const (
	chartWidth, chartHeight = 720, 420
	left, right, top, floor = 70.0, 590.0, 50.0, 360.0
	mostTicks               = 12 // whose prices fit side by side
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

// Chart draws mean wait against the monthly cost, Dayfly's control plane included, as SVG.
func (r Report) Chart() []byte {
	var dollars, waits []float64
	for _, result := range r.Results {
		dollars, waits = append(dollars, max(r.agentDollars(result)+result.ControlPlane, 0.01)), append(waits, max(result.WaitMean, 1))
	}
	x, y := newAxis(dollars, left, right), newAxis(waits, floor, top)
	var svg bytes.Buffer
	draw := func(format string, args ...any) { fmt.Fprintf(&svg, format+"\n", args...) }
	draw(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="12" fill="#333">`, chartWidth, chartHeight)
	draw(`<rect width="100%%" height="100%%" fill="#fff"/>`)
	draw(`<text x="%g" y="28" font-size="15">Wait against cost, simulated on %d runs. Lower left is better.</text>`, left, len(r.runs))
	for i, tick := range x.ticks {
		if len(x.ticks) > mostTicks && i%2 == 1 {
			continue
		}
		draw(`<path d="M%.0f %gV%g" stroke="#e4e4e4"/><text x="%.0[1]f" y="%[4]g" text-anchor="middle">$%.6g</text>`, x.place(tick), top, floor, floor+18, tick)
	}
	for _, tick := range y.ticks {
		draw(`<path d="M%g %.0fH%g" stroke="#e4e4e4"/><text x="%g" y="%.0[2]f" dy="4" text-anchor="end">%.6[5]g s</text>`, left, y.place(tick), right, left-8, tick)
	}
	draw(`<text x="%g" y="%g" text-anchor="middle">Dollars a month: agents and Dayfly's own stack, but not the operator's cluster</text>`, (left+right)/2, floor+42)
	draw(`<text transform="translate(16 %g) rotate(-90)" text-anchor="middle">Mean wait</text>`, (top+floor)/2)
	var dots []image.Point
	var taken []image.Rectangle
	for i := range r.Results {
		dots = append(dots, image.Pt(int(math.Round(x.place(dollars[i]))), int(math.Round(y.place(waits[i])))))
		taken = append(taken, dotAt(dots[i]))
	}
	for i, result := range r.Results {
		colour := "#666"
		if strings.HasPrefix(result.Policy, "dayfly") {
			colour = "#0b6bcb"
		}
		label, needsLeader := placeLabel(result.Policy, dots[i], taken)
		taken = append(taken, label)
		near, anchor := image.Pt(label.Min.X, label.Min.Y+labelHeight/2), "start"
		if near.X < dots[i].X {
			near.X, anchor = label.Max.X, "end"
		}
		draw(`<g fill="%s"><circle cx="%d" cy="%d" r="%d"/>`, colour, dots[i].X, dots[i].Y, dotRadius)
		if needsLeader {
			draw(`<path d="M%d %dL%d %d" stroke="%s"/>`, dots[i].X, dots[i].Y, near.X, near.Y, colour)
		}
		draw(`<text x="%d" y="%d" dy="4" text-anchor="%s">%s</text></g>`, near.X, near.Y, anchor, result.Policy)
	}
	draw(`</svg>`)
	return svg.Bytes()
}
