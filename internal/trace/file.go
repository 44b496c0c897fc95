package trace

import (
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// ReadFile reads a trace, which is compressed if its name ends in .gz.
func ReadFile(path string) (runs []Run, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the trace: %w", err)
	}
	defer file.Close()
	var from io.Reader = file
	if strings.EqualFold(filepath.Ext(path), ".gz") {
		from, err = gzip.NewReader(file)
	}
	if err == nil {
		runs, err = Read(from)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return runs, nil
}
