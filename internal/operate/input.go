package operate

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
)

var (
	// A workspace may be named run-something, so in a URL only what follows runs/ counts.
	runInURL = regexp.MustCompile(`^\S*/(?i:runs/run)-([[:alnum:]]+)(?:[/?#]\S*)?$`)
	runAlone = regexp.MustCompile(`^#?(?i:run)-([[:alnum:]]+)/?$`)
	longSpan = regexp.MustCompile(`^(\d{1,4}) ?(d|days?|w|weeks?)$`)
)

// ParseRun finds the id in a run's id or URL, as pasted.
func ParseRun(text string) (string, error) {
	text = strings.Trim(text, " \t\r\n\u00a0\ufeff<>\"'`.,")
	for _, form := range []*regexp.Regexp{runAlone, runInURL} {
		if match := form.FindStringSubmatch(text); match != nil {
			return "run-" + match[1], nil
		}
	}
	return "", fmt.Errorf("%q is not a run: give its id, such as run-CZcmD7eagjhyX0vN, or the URL of its page", text)
}

// ParseSince reads a span before now, such as 30d, or a date in UTC.
func ParseSince(text string, now time.Time) (time.Time, error) {
	text = strings.ToLower(strings.TrimSpace(text))
	span, err := time.ParseDuration(text)
	if match := longSpan.FindStringSubmatch(text); match != nil {
		days, _ := strconv.Atoi(match[1]) // at most four digits
		if match[2][0] == 'w' {
			days *= 7
		}
		span, err = time.Duration(days)*24*time.Hour, nil
	}
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if at, invalid := time.Parse(layout, strings.ToUpper(text)); invalid == nil {
			span, err = now.Sub(at), nil
		}
	}
	if err != nil || span <= 0 {
		return time.Time{}, fmt.Errorf("--since %q: give a span such as 30d, 2w or 12h, or a past date such as %s", text, now.AddDate(0, 0, -7).Format(time.DateOnly))
	}
	return now.Add(-span), nil
}

// ChoosePools gives the settings' names for the pools that were typed, or for all.
func ChoosePools(settings fleet.Settings, typed []string, all bool) ([]string, error) {
	var served, chosen []string
	for _, pool := range settings.Pools {
		served = append(served, pool.Name)
	}
	switch {
	case all && len(typed) > 0:
		return nil, errors.New("give pool names or --all, not both")
	case all:
		return served, nil
	case len(typed) == 0:
		return nil, fmt.Errorf("name a pool, or add --all; this deployment serves: %s", strings.Join(served, ", "))
	}
	for _, name := range typed {
		name = strings.TrimSpace(name)
		matches := slices.DeleteFunc(slices.Clone(served), func(pool string) bool { return !strings.EqualFold(pool, name) })
		if len(matches) == 1 {
			name = matches[0]
		}
		if !slices.Contains(served, name) {
			return nil, fmt.Errorf("there is no pool %q, so nothing was changed; this deployment serves: %s", name, strings.Join(served, ", "))
		}
		if !slices.Contains(chosen, name) {
			chosen = append(chosen, name)
		}
	}
	return chosen, nil
}

var bareWord = regexp.MustCompile(`^\w[\w.-]*$`)

// Command words a command to paste, which reaches the same deployment.
func Command(settings fleet.Settings, verb string, args ...string) string {
	line := "dayfly " + verb
	for _, arg := range args {
		if !bareWord.MatchString(arg) {
			arg = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
		line += " " + arg
	}
	if settings.Name != "dayfly" {
		line += " --name " + settings.Name
	}
	return "`" + line + "`"
}
