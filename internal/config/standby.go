package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // Lambda has no time zone database

	"github.com/dayfly/dayfly/internal/fleet"
)

func (c *poolCheck) standby(entries []json.RawMessage, poolMax int) []fleet.Standby {
	var spans []fleet.Standby
	for i, entry := range entries {
		var d spanDraft
		before := len(c.mistakes)
		refuse := func(_, format string, args ...any) {
			c.refuse("standby", "standby entry %d: %s", i+1, fmt.Sprintf(format, args...))
		}
		written := readObject(entry, d.settings(), refuse)
		if written == nil && len(c.mistakes) > before {
			continue
		}
		for _, setting := range d.settings() {
			if err := setting.fill(written); err != nil {
				refuse(setting.Key, "%s %v", setting.Key, err)
			}
		}
		zone, known := parseZone(d.zone)
		if !known {
			refuse("zone", "zone must be %s, got %.40q", WantZone, d.zone)
		}
		if len(c.mistakes) > before {
			continue
		}
		from, to := sinceMidnight(d.from), sinceMidnight(d.to)
		if length := 24*time.Hour - from + to; to <= from && to > 0 && length > 12*time.Hour {
			c.warn("standby",
				"standby entry %d lasts %s, from %s to %s on the next day; times are on the 24-hour clock",
				i+1, brief(length), d.from, d.to)
		}
		if d.tasks > poolMax && !c.refused("max") {
			c.warn("standby", "standby entry %d asks for %d tasks, but max allows %d", i+1, d.tasks, poolMax)
		}
		spans = append(spans, fleet.Standby{
			Days: parseDays(d.days), From: timeOfDay(from), To: timeOfDay(to), Zone: zone, Tasks: d.tasks,
		})
	}
	return spans
}

// parseDays reads days and ranges of days that have matched their pattern.
func parseDays(text string) []time.Weekday {
	weekday := func(name string) time.Weekday {
		names := []string{"sun", "mon", "tue", "wed", "thu", "fri", "sat"}
		start := string([]rune(strings.TrimSpace(name))[:3])
		return time.Weekday(slices.IndexFunc(names, func(day string) bool { return strings.EqualFold(day, start) }))
	}
	var days []time.Weekday
	for part := range strings.SplitSeq(text, ",") {
		first, last, _ := strings.Cut(part, "-")
		end := weekday(cmp.Or(last, first))
		for day := weekday(first); day != end; day = (day + 1) % 7 {
			days = append(days, day)
		}
		days = append(days, end)
	}
	slices.Sort(days)
	return slices.Compact(days)
}

// sinceMidnight reads a time that has matched its pattern. It takes 24:00 for 0:00, which as an end is on the next day.
func sinceMidnight(clock string) time.Duration {
	span, _ := time.ParseDuration(strings.Replace(clock, ":", "h", 1) + "m")
	return span % (24 * time.Hour)
}

func timeOfDay(sinceMidnight time.Duration) fleet.TimeOfDay {
	return fleet.TimeOfDay{Hour: int(sinceMidnight.Hours()), Minute: int(sinceMidnight.Minutes()) % 60}
}

// WantZone completes the sentence "zone must be".
const WantZone = `the name of a time zone, such as "Europe/Berlin" or "UTC"`

var wordStart = regexp.MustCompile(`(^|[/_-])[a-z]`)

// parseZone also finds "europe/berlin" and "utc", though the database's names are case-sensitive.
func parseZone(text string) (*time.Location, bool) {
	text = cmp.Or(fleet.Clean(text), "UTC")
	lower := strings.ToLower(text)
	if strings.HasPrefix(lower, "local") {
		return nil, false // it would mean one zone to the dispatcher and another to a command
	}
	for _, name := range []string{text, wordStart.ReplaceAllStringFunc(lower, strings.ToUpper), strings.ToUpper(text)} {
		if zone, err := time.LoadLocation(name); err == nil {
			return zone, true
		}
	}
	return nil, false
}
