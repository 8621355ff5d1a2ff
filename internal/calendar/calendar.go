// Package calendar says when a schedule is due. It has no clock.
package calendar

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"
)

const (
	// minEvery is the shortest interval.
	minEvery = time.Second
	century  = 100 * 365 * 24 * time.Hour
)

// When has one of Cron, Every and At.
type When struct {
	Cron  string    `json:"cron,omitempty" maxLength:"256" doc:"Minute, hour, day of the month, month and day of the week; or @hourly, @daily, @weekly, @monthly or @yearly."`
	Zone  string    `json:"zone,omitempty" maxLength:"64" doc:"The time zone of cron, such as Europe/Berlin. By default UTC."`
	Every string    `json:"every,omitempty" maxLength:"32" doc:"An interval, such as 90s, 15m or 24h."`
	At    time.Time `json:"at,omitzero" doc:"The time of the only run."`
}

// Once reports whether there is only one due time.
func (w When) Once() bool { return !w.At.IsZero() }

// Equal reports whether the two are written the same, but for the offset of At.
func (w When) Equal(o When) bool {
	return w.Cron == o.Cron && w.Zone == o.Zone && w.Every == o.Every && w.At.Equal(o.At)
}

// Times words it for a list.
func (w When) Times() string {
	switch {
	case w.Cron != "":
		return w.Cron + " (" + cmp.Or(w.Zone, "UTC") + ")"
	case w.Every != "":
		return "every " + w.Every
	}
	return "once"
}

// First returns the first due time of a schedule that starts now, or what is wrong with it.
func (w When) First(now time.Time) (time.Time, error) {
	switch first, err := w.Next(now, now); {
	case err != nil:
		return first, err
	case first.IsZero() && w.Once():
		return first, fmt.Errorf("%s has passed: it is %s now", w.At.Format(time.RFC3339), now.In(w.At.Location()).Format(time.RFC3339))
	case first.IsZero():
		return first, fmt.Errorf("the cron expression %q is never due", w.Cron)
	case first.Sub(now) > century:
		return first, errors.New("the first run may be at most a century away")
	default:
		return first, nil
	}
}

// Next returns the first due time that is later than after, in UTC, or the zero time if there is none.
// Intervals count from start, so a run that is late moves no other.
func (w When) Next(start, after time.Time) (time.Time, error) {
	switch {
	case w.Zone != "" && w.Cron == "":
		return time.Time{}, errors.New("a time zone is for a cron expression")
	case w.Cron != "" && w.Every == "" && !w.Once():
		c, err := parseCron(w.Cron, w.Zone)
		if err != nil {
			return time.Time{}, err
		}
		return c.next(after), nil
	case w.Cron == "" && w.Every != "" && !w.Once():
		every, err := Interval(w.Every)
		if err != nil {
			return time.Time{}, err
		}
		step := int64(every / time.Second)
		past := ((after.Unix()-start.Unix())%step + step) % step
		return time.Unix(after.Unix()-past+step, 0).UTC(), nil
	case w.Cron != "" || w.Every != "" || !w.Once():
		return time.Time{}, errors.New("say when with one of cron, every and at")
	case w.At.After(after):
		return w.At.UTC(), nil
	}
	return time.Time{}, nil
}

// Interval reads a length of time.
func Interval(text string) (time.Duration, error) {
	d, err := time.ParseDuration(strings.ToLower(strings.TrimSpace(text)))
	switch {
	case err != nil:
		return 0, fmt.Errorf("%.40q is no length of time, such as 90s, 15m or 24h", text)
	case d < minEvery || d%time.Second != 0:
		return 0, fmt.Errorf("%s is too short or too fine: give whole seconds, and at least %s", d, minEvery)
	}
	return d, nil
}

// Zone returns the time zone of a name. The empty name is UTC.
func Zone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err == nil && name != "Local" { // which is another on each machine
		return zone, nil
	}
	if _, err := time.LoadLocation("Europe/Berlin"); err != nil {
		return nil, fmt.Errorf("the time zone %.64q needs zone files, and this machine has none: install tzdata, or use UTC", name)
	}
	return nil, fmt.Errorf("there is no time zone %.64q: give an IANA name, such as Europe/Berlin, America/New_York or UTC", name)
}

// LocalZone returns the name of this machine's time zone, or UTC if it has no name.
func LocalZone() string {
	name, set := os.LookupEnv("TZ")
	if name = strings.TrimPrefix(name, ":"); !set || name == "/etc/localtime" {
		name, _ = os.Readlink("/etc/localtime")
	}
	if _, rest, ok := strings.Cut(name, "zoneinfo/"); ok {
		name = rest
	}
	if _, err := Zone(name); err != nil || name == "" {
		return "UTC"
	}
	return name
}
