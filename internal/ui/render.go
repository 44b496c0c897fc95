package ui

import (
	"embed"
	"fmt"
	"html/template"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/dayfly/dayfly/internal/deployment"
	"github.com/dayfly/dayfly/internal/explain"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
)

const (
	quickRefresh = 5 * time.Second
	// slowRefresh is for pages that call TFE, whose rate limit the dispatcher needs, or read more than the ledger.
	slowRefresh = 10 * time.Second
	// rareRefresh is for sums over days.
	rareRefresh = 5 * time.Minute
)

//go:embed templates assets
var files embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"ago":     explain.Ago,
	"count":   explain.Count,
	"seconds": explain.Seconds,
	"span":    explain.Span,
	"words":   func(value any) string { return explain.Words(fmt.Sprint(value)) },
	"between": func(from, to time.Time) string { return explain.Seconds(float64(to.Unix() - from.Unix())) },
	"clock":   func(t time.Time) string { return t.UTC().Format(time.TimeOnly) },
	"percent": func(value float64) string { return fmt.Sprintf("%.2f%%", value) },
	"dollars": dollars,
	"runLink": runLink,
	"link":    link,
	"home":    workspaceLink,
	"around":  func(at time.Time) string { return window{}.Around(at).Link() },
	"hide":    withoutTokens,
	"prose":   prose,
	"gauge":   newGauge,
}).ParseFS(files, "templates/*.html"))

// frame is what the templates take.
type frame struct {
	view
	Site   explain.Site
	Notice string
	// Age is how long ago the view was read.
	Age time.Duration
	// Content is the view, rendered.
	Content template.HTML
}

func render(w http.ResponseWriter, status int, d *deployment.Deployment, content view) {
	page := frame{view: content, Site: d.Site, Notice: d.Notice, Age: d.Clock.Now().Sub(content.At)}
	var inner, whole strings.Builder
	err := templates.ExecuteTemplate(&inner, content.Template, page)
	if err == nil {
		page.Content = template.HTML(inner.String())
		err = templates.ExecuteTemplate(&whole, "layout", page)
	}
	if err != nil {
		http.Error(w, "Dayfly cannot draw this page, which is a bug: "+err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	// HTML escaping leaves the characters that hide or reorder text. Here no template can forget them.
	for line := range strings.SplitSeq(whole.String(), "\n") {
		_, _ = io.WriteString(w, fleet.Plain(line)+"\n") // the browser may have left
	}
}

var tfeToken = regexp.MustCompile(`[[:alnum:]]+\.atlasv1\.[\w-]+`)

// withoutTokens hides what has the form of a TFE token. The runner hides its own, but a hook may print another.
func withoutTokens(text string) string { return tfeToken.ReplaceAllString(text, "[token hidden]") }

// phrase is a part of a sentence.
type phrase struct {
	Text string
	Code bool
}

// prose finds the commands in a sentence, which stand between backquotes.
func prose(text string) (phrases []phrase) {
	parts := strings.Split(withoutTokens(text), "`")
	if len(parts)%2 == 0 {
		return []phrase{{Text: strings.Join(parts, "`")}}
	}
	for i, part := range parts {
		phrases = append(phrases, phrase{Text: part, Code: i%2 == 1})
	}
	return phrases
}

// link is the path of a run's page or, if no run is known, of its task's.
func link(run string, launch fleet.LaunchID) string {
	if !fleet.IsRun(run) {
		return "/tasks/" + url.PathEscape(string(launch))
	}
	return runLink(run)
}

func runLink(id string) string { return "/runs/" + url.PathEscape(id) }

func workspaceLink(name string) string { return "/workspaces/" + url.PathEscape(name) }

func dollars(amount float64) string {
	if 0 < amount && amount < 1 {
		return fmt.Sprintf("$%.4f", amount)
	}
	return fmt.Sprintf("$%.2f", amount)
}

// gauge is memory against its limit.
type gauge struct {
	Percent int
	High    bool
}

// Warning is the percentage above which it is high.
func (gauge) Warning() int { return ledger.MemoryWarningPercent }

func newGauge(usedMiB, limitMiB int) gauge {
	return gauge{
		Percent: min(usedMiB*100/max(limitMiB, 1), 100),
		High:    usedMiB*100 > limitMiB*ledger.MemoryWarningPercent,
	}
}

// choice is one link of a set, such as the periods that a chart can show.
type choice struct {
	Label, Link string
	Chosen      bool
}
