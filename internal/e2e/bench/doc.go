// Package bench holds the simulated benchmarks of `make bench`. Each fails if it misses its target.
package bench
