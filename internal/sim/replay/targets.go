package replay

import "fmt"

// Misses lists the targets that the results of All do not meet. warmMean is the most that a warm pool's mean
// wait may be, as a multiple of the tuned operator's.
func Misses(results []Result, warmMean float64) (misses []string) {
	cold, warm, stock, tuned, lean := results[0], results[1], results[2], results[3], results[4]
	for _, target := range []struct {
		what       string
		got, limit float64
	}{
		{"dayfly's median wait", cold.WaitP50, 28},
		{"dayfly's mean wait", cold.WaitMean, 26},
		{"dayfly's p95 wait", cold.WaitP95, min(tuned.WaitP95+3, stock.WaitP95/7)},
		{"dayfly's billed time", cold.Billed, min(0.6*tuned.Billed, lean.Billed)},
		{"dayfly-warm's median wait", warm.WaitP50, 6},
		{"dayfly-warm's mean wait", warm.WaitMean, warmMean * tuned.WaitMean},
		{"dayfly-warm's p95 wait", warm.WaitP95, tuned.WaitP95},
		{"dayfly-warm's billed time", warm.Billed, 1.05 * tuned.Billed},
	} {
		if target.got > target.limit {
			misses = append(misses, fmt.Sprintf("%s is %.1f s, and the target is %.1f s", target.what, target.got, target.limit))
		}
	}
	return misses
}
