package calendar

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

const (
	maxCron  = 256
	allHours = 1<<24 - 1
)

// A crontab matches readings of a wall clock, which are written here as times in UTC. The
// library's own way with zones misses a time that is skipped, and has one that is repeated twice.
type crontab struct {
	spec *cron.SpecSchedule
	zone *time.Location
}

func parseCron(text, zone string) (c crontab, err error) {
	if c.spec, err = parseSpec(text); err != nil {
		return c, fmt.Errorf(`the cron expression %.60q: %w; write minute, hour, day, month and weekday, as in "30 9 * * mon-fri"`, text, err)
	}
	c.zone, err = Zone(zone)
	return c, err
}

func parseSpec(text string) (*cron.SpecSchedule, error) {
	if len(text) > maxCron {
		return nil, fmt.Errorf("it is over %d bytes", maxCron)
	}
	if strings.Contains(text, "=") {
		return nil, errors.New("the time zone is given apart from it")
	}
	fields := strings.Fields(strings.ToLower(text))
	if len(fields) == 5 {
		fields[4] = sundayAsZero(fields[4])
	}
	parsed, err := cron.ParseStandard(strings.Join(fields, " "))
	spec, ok := parsed.(*cron.SpecSchedule)
	switch {
	case err != nil:
		return nil, err
	case !ok:
		return nil, errors.New("an interval is given as every")
	case min(spec.Minute, spec.Hour, spec.Dom, spec.Month, spec.Dow) == 0:
		return nil, errors.New("a field is empty")
	}
	spec.Location = time.UTC
	return spec, nil
}

// sundayAsZero rewrites the 7 that crontabs allow and the library does not.
func sundayAsZero(weekdays string) string {
	parts := strings.Split(weekdays, ",")
	for i, part := range parts {
		if part == "7" {
			parts[i] = "0"
		} else if from, ok := strings.CutSuffix(part, "-7"); ok {
			parts[i] = from + "-6,0"
		}
	}
	return strings.Join(parts, ",")
}

// next goes through the spans in which the zone keeps one offset. An expression that names hours is due
// once for each reading that it matches, when the clock first reaches or passes that. One for every hour
// is due whenever the clock shows a match, so it keeps its pace through a change.
func (c crontab) next(after time.Time) time.Time {
	namesHours := c.spec.Hour&allHours != allHours
	after = after.UTC().Truncate(time.Second)
	for within := after; ; {
		start, end := within.In(c.zone).ZoneBounds()
		if !end.IsZero() && !end.After(within) { // as on the last day of a leap year that the zone has only a rule for
			end = within.Add(time.Hour)
		}
		offset := c.offset(within)
		shown := after.Add(offset)
		if before := start.Add(-time.Second).UTC(); namesHours && !start.IsZero() && before.Add(c.offset(before)).After(shown) {
			shown = before.Add(c.offset(before))
		}
		match := c.spec.Next(shown)
		if match.IsZero() {
			return match
		}
		if due := match.Add(-offset); end.IsZero() || due.Before(end) {
			return due
		}
		if namesHours && match.Before(end.Add(c.offset(end))) {
			return end.UTC()
		}
		within, after = end, end.UTC().Add(-time.Second)
	}
}

func (c crontab) offset(t time.Time) time.Duration {
	_, seconds := t.In(c.zone).Zone()
	return time.Duration(seconds) * time.Second
}
