package fleet

import (
	"strconv"
	"strings"
	"unicode"
)

// Plain spells out whatever in outside text could move a terminal's cursor, reorder a line or start a new one.
func Plain(text string) string {
	var plain strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			plain.WriteRune(r)
			continue
		}
		quoted := strconv.QuoteRune(r)
		plain.WriteString(quoted[1 : len(quoted)-1])
	}
	return plain.String()
}

// PlainLines is Plain for text whose line breaks are our own. Later lines are indented, so that none
// can pass for a message of its own.
func PlainLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Plain(line)
	}
	return strings.Join(lines, "\n  ")
}

// Clean drops what editors and shells leave around a value.
func Clean(text string) string { return strings.TrimSpace(strings.TrimPrefix(text, "\ufeff")) }
