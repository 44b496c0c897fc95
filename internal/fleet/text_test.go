package fleet

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
)

func TestPlainSpellsOutWhatWouldMoveTheCursor(t *testing.T) {
	for text, want := range map[string]string{
		"naïve 名前 \\n":   "naïve 名前 \\n",
		"\x1b[2Jgone":    `\x1b[2Jgone`,
		"a\r\nb\tc":      `a\r\nb\tc`,
		"\u009b1A":       `\u009b1A`,
		"x\u202ey\u2028": `x\u202ey\u2028`,
	} {
		if got := Plain(text); got != want {
			t.Errorf("Plain(%q) = %q, want %q", text, got, want)
		}
	}
	if got, want := PlainLines("one\ndayfly: two\r"), "one\n  dayfly: two\\r"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSecretsDoNotPrint(t *testing.T) {
	callback := Callback{Token: "s3cret"}
	var out strings.Builder
	fmt.Fprintf(&out, "%v %+v %#v %q", callback, callback, callback, callback.Token)
	slog.New(slog.NewJSONHandler(&out, nil)).Info("", "token", callback.Token)
	if strings.Contains(out.String(), "s3cret") {
		t.Error(out.String())
	}
}
