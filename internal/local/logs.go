package local

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ticket"
)

// tailBytes is more than the longest report.
const tailBytes = 128 << 10

func (f Folder) logPath(task string) string { return f.path("logs", task+".log") }

// Read gives a task's whole lines after the cursor, which is empty at first, and the cursor to go on from.
// It gives fleet.ErrNotFound for a task that has no log.
func (f Folder) Read(_ context.Context, task, cursor string) (lines []string, next string, err error) {
	offset, _ := strconv.ParseInt(cursor, 10, 64)
	lines, offset, err = f.readLog(task, func(int64) int64 { return offset })
	return lines, strconv.FormatInt(offset, 10), err
}

// LastLines gives a task's last few lines, oldest first, or fleet.ErrNotFound if it has no log.
func (f Folder) LastLines(_ context.Context, task string) ([]string, error) {
	lines, _, err := f.readLog(task, func(size int64) int64 { return max(size-tailBytes, 0) })
	return lines[max(len(lines)-ticket.ReportLines, 0):], err
}

// readLog gives the whole lines from the offset that start picks for the log's size, and the offset after them.
func (f Folder) readLog(task string, start func(size int64) int64) (lines []string, offset int64, err error) {
	log, err := os.Open(f.logPath(task))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, 0, fleet.ErrNotFound
	}
	if err != nil {
		return nil, 0, err
	}
	defer log.Close()
	size, err := log.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, 0, err
	}
	offset = min(start(size), size)
	body, err := io.ReadAll(io.NewSectionReader(log, offset, size-offset))
	for line := range strings.Lines(string(body)) {
		if text, whole := strings.CutSuffix(line, "\n"); whole {
			lines, offset = append(lines, text), offset+int64(len(line))
		}
	}
	return lines, offset, err
}
