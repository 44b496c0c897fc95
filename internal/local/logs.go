package local

import (
	"context"
	"strconv"
	"strings"
)

func (f Folder) logPath(task string) string { return f.path("logs", task+".log") }

// Read gives a task's whole lines after the cursor, which is empty at first, and the cursor to go on from.
func (f Folder) Read(_ context.Context, task, cursor string) (lines []string, next string, err error) {
	body, err := readFile(f.logPath(task))
	offset, _ := strconv.Atoi(cursor)
	for line := range strings.Lines(string(body[min(offset, len(body)):])) {
		if text, whole := strings.CutSuffix(line, "\n"); whole {
			lines, offset = append(lines, text), offset+len(line)
		}
	}
	return lines, strconv.Itoa(offset), err
}
