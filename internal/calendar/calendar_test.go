package calendar

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata" // for a machine that has no zone files
)

func at(text string) time.Time {
	t, err := time.Parse("2006-01-02 15:04 -0700", text)
	if err != nil {
		panic(err)
	}
	return t.UTC()
}

func TestEachDueTimeComesOnceThroughAChangeOfTheClocks(t *testing.T) {
	const newYork = "America/New_York"
	for _, c := range []struct{ cron, zone, after, want string }{
		{"30 2 * * *", newYork, "2026-03-07 12:00 -0500", "03-08 03:00 -04, 03-09 02:30 -04"},
		{"0,30 2,3 * * *", newYork, "2026-03-08 01:00 -0500", "03-08 03:00 -04, 03-08 03:30 -04, 03-09 02:00 -04"},
		{"30 1 * * *", newYork, "2026-10-31 12:00 -0400", "11-01 01:30 -04, 11-02 01:30 -05"},
		{"30 1 * * *", newYork, "2026-11-01 01:10 -0500", "11-02 01:30 -05"},
		{"30 * * * *", newYork, "2026-11-01 01:00 -0400", "11-01 01:30 -04, 11-01 01:30 -05, 11-01 02:30 -05"},
		{"30 * * * *", newYork, "2026-03-08 01:00 -0500", "03-08 01:30 -05, 03-08 03:30 -04"},
		{"* * * * *", newYork, "2026-11-01 01:58 -0400", "11-01 01:59 -04, 11-01 01:00 -05, 11-01 01:01 -05"},
		{"@daily", "America/Sao_Paulo", "2018-11-03 12:00 -0300", "11-04 01:00 -02, 11-05 00:00 -02"},
		{"0 9 * * *", "Pacific/Apia", "2011-12-29 12:00 -1000", "12-31 00:00 +14, 12-31 09:00 +14"},
		{"0 9 * * *", newYork, "2040-12-30 12:00 -0500", "12-31 09:00 -05, 01-01 09:00 -05"},
		{"0 9 * * 6-7", "", "2026-01-01 00:00 +0000", "01-03 09:00 +00, 01-04 09:00 +00, 01-10 09:00 +00"},
		{" 0 0 29 FEB * ", "Europe/Berlin", "2026-01-01 00:00 +0000", "02-29 00:00 +01"},
	} {
		zone, _ := Zone(c.zone)
		var got []string
		for due := at(c.after); len(got) <= strings.Count(c.want, ","); {
			var err error
			if due, err = (When{Cron: c.cron, Zone: c.zone}).Next(time.Time{}, due); err != nil {
				t.Fatal(err)
			}
			got = append(got, due.In(zone).Format("01-02 15:04 -07"))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

// watch finds the due times as a person would who looked at the wall clock each minute.
func watch(c crontab, from, to time.Time) (due []time.Time) {
	matches := func(shown time.Time) bool {
		return (c.spec.Minute>>shown.Minute())&(c.spec.Hour>>shown.Hour())&(c.spec.Dow>>shown.Weekday())&1 == 1
	}
	highest := from.Add(c.offset(from))
	for t := from.Add(time.Minute); !t.After(to); t = t.Add(time.Minute) {
		shown, passed := t.Add(c.offset(t)), false
		for highest.Before(shown) {
			highest = highest.Add(time.Minute)
			passed = passed || matches(highest)
		}
		if everyHour := c.spec.Hour&allHours == allHours; everyHour && matches(shown) || !everyHour && passed {
			due = append(due, t)
		}
	}
	return due
}

func TestCronAgreesWithWatchingTheClock(t *testing.T) {
	random := rand.New(rand.NewPCG(36, 1))
	pick := func(of ...string) string { return of[random.IntN(len(of))] }
	for range 400 {
		w := When{
			Cron: fmt.Sprint(pick("*", "0", "30", "*/20", "15,45", "59"), " ", pick("*", "0", "1", "2", "23", "0-3", "*/2", "2,3"), " * * ", pick("*", "*", "0", "5-7")),
			Zone: pick("America/New_York", "Europe/Dublin", "Australia/Lord_Howe", "America/Havana", "America/Santiago", "Antarctica/Troll", "Pacific/Chatham"),
		}
		c, err := parseCron(w.Cron, w.Zone)
		if err != nil {
			t.Fatal(err)
		}
		_, change := time.Date(2020+random.IntN(30), time.Month(1+random.IntN(12)), 1, 0, 0, 0, 0, c.zone).ZoneBounds()
		from := change.UTC().Truncate(time.Minute).Add(-36 * time.Hour)
		want := watch(c, from, from.Add(72*time.Hour))
		// From any moment, the next is the first of those that is later.
		moments := append(slices.Clone(want), from, change, change.Add(-time.Second), change.Add(-time.Nanosecond))
		for range 50 {
			moments = append(moments, change.Add(time.Duration(random.Int64N(int64(6*time.Hour)))-3*time.Hour))
		}
		for _, moment := range moments {
			i, found := slices.BinarySearchFunc(want, moment, time.Time.Compare)
			if found {
				i++
			}
			if got := c.next(moment); i < len(want) && !got.Equal(want[i]) || !got.After(moment) {
				t.Fatalf("%v after %v: got %v, want the first of %v", w, moment, got, want[i:])
			}
		}
	}
}

func TestAnIntervalDoesNotDrift(t *testing.T) {
	start := at("2026-01-01 00:00 +0000")
	for after, want := range map[time.Duration]time.Duration{0: 7 * time.Minute, 7 * time.Minute: 14 * time.Minute, 701*time.Minute + 1: 707 * time.Minute, -8 * time.Minute: -7 * time.Minute} {
		if got, err := (When{Every: "7m"}).Next(start, start.Add(after)); err != nil || got.Sub(start) != want {
			t.Errorf("after %v: %v, %v", after, got, err)
		}
	}
}

func TestWhatCannotRunIsRefused(t *testing.T) {
	now := at("2026-01-01 00:00 +0000")
	for w, want := range map[When]string{
		{}:                               "one of",
		{Cron: "* * * * *", Every: "1h"}: "one of",
		{Cron: "* * * *"}:                "exactly 5 fields",
		{Cron: "61 * * * *"}:             "above maximum",
		{Cron: ", * * * *"}:              "empty",
		{Cron: "0 0 30 2 *"}:             "never due",
		{Cron: "TZ=UTC"}:                 "apart",
		{Cron: "@every 1s"}:              "interval",
		{Cron: "@daily", Zone: "Mars"}:   "IANA",
		{Cron: "@daily", Zone: "Local"}:  "IANA",
		{Every: "1h", Zone: "UTC"}:       "for a cron",
		{Every: "10ms"}:                  "too short",
		{Every: "-1h"}:                   "too short",
		{Every: "daily"}:                 "no length of time",
		{At: now}:                        "has passed",
		{At: now.AddDate(500, 0, 0)}:     "century",
	} {
		if _, err := w.First(now); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: %v, want %q", w, err, want)
		}
	}
}

func FuzzCron(f *testing.F) {
	f.Add("*/5 1-3 ? jan,feb 1-7", int64(1_800_000_000))
	f.Fuzz(func(t *testing.T, text string, seconds int64) {
		now := time.Unix(seconds%(1<<33), 0)
		if first, err := (When{Cron: text, Zone: "Europe/Berlin"}).First(now); err == nil && !first.After(now) {
			t.Fatal(first)
		}
	})
}
