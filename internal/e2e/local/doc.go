// Package local tests `dayfly serve` and `dayfly demo` as real processes. It needs only Go.
package local
