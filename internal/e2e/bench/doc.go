// Package bench holds the benchmarks of `make bench`. Each fails if it misses its target.
package bench
