package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/client"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/schedule"
	"github.com/pawl-runtime/pawl/internal/timetable"
)

// A scheduleAction is one thing to do to a schedule, as a route and as a method.
type scheduleAction struct {
	method, path string
	local        func(*schedule.Schedules, context.Context, access.Caller, string) (resource.Schedule, error)
}

func (d desk) onSchedule(ctx context.Context, a scheduleAction, id string) (resource.Schedule, error) {
	if d.server != nil {
		return client.Call[resource.Schedule](ctx, d.server, a.method, client.Path("/v1/schedules", id)+a.path, nil)
	}
	return a.local(schedule.Of(d.hub), ctx, d.caller, id)
}

func (d desk) schedule(ctx context.Context, id string) (resource.Schedule, error) {
	return d.onSchedule(ctx, scheduleAction{http.MethodGet, "", (*schedule.Schedules).Get}, id)
}

func schedulesCommand() *cobra.Command {
	list := deskTable("List the schedules", "ID NAME WHEN NEXT LAST PROMPT",
		func(ctx context.Context, d desk) ([]resource.Schedule, error) {
			if d.server != nil {
				return client.List[resource.Schedule](ctx, d.server, "/v1/schedules")
			}
			list, err := schedule.Of(d.hub).List(ctx, d.caller)
			if len(list) > 0 {
				d.sayIfUnserved(ctx, "schedules run")
			}
			return list, err
		},
		func(s resource.Schedule) []string {
			var last timetable.Run
			if len(s.Runs) > 0 {
				last = s.Runs[0]
			}
			return []string{s.ID, plain.Line(s.Name, 30), s.Times(), nextOf(s), string(last.Outcome), plain.Line(s.Prompt.Prompt, 40)}
		})

	var asJSON bool
	show := oneOnDesk("show SCHEDULE", "Show a schedule and its last runs", func(ctx context.Context, d desk, id string) error {
		s, err := d.schedule(ctx, id)
		if err != nil {
			return err
		}
		if asJSON {
			return printLine(s)
		}
		d.sayIfUnserved(ctx, "schedules run")
		return printSchedule(s)
	})
	show.Flags().BoolVar(&asJSON, "json", false, "print it as JSON")

	return group("schedules", "Have a server run prompts at set times", addScheduleCommand(), editScheduleCommand(), list, show,
		oneOnDesk("pause SCHEDULE", "Keep a schedule from running", func(ctx context.Context, d desk, id string) error {
			_, err := d.onSchedule(ctx, scheduleAction{http.MethodPost, "/pause", (*schedule.Schedules).Pause}, id)
			return err
		}),
		oneOnDesk("resume SCHEDULE", "Have a schedule go on from now, with your rights", func(ctx context.Context, d desk, id string) error {
			s, err := d.onSchedule(ctx, scheduleAction{http.MethodPost, "/resume", (*schedule.Schedules).Resume}, id)
			if err == nil {
				d.sayNext(ctx, s)
			}
			return err
		}),
		oneOnDesk("run SCHEDULE", "Run a schedule once more, now, and print the id of its session", runSchedule),
		oneOnDesk("delete SCHEDULE", "Delete a schedule; its sessions stay", func(ctx context.Context, d desk, id string) error {
			if d.server != nil {
				return d.server.Do(ctx, http.MethodDelete, client.Path("/v1/schedules", id), nil)
			}
			return schedule.Of(d.hub).Delete(ctx, d.caller, id)
		}))
}

func runSchedule(ctx context.Context, d desk, id string) error {
	s, err := d.onSchedule(ctx, scheduleAction{http.MethodPost, "/run", (*schedule.Schedules).RunNow}, id)
	if err == nil && !d.isServed(ctx) {
		say("Recorded. No server is running on this home, so it runs when `pawl serve` starts.")
		return nil
	}
	for deadline := time.Now().Add(30 * time.Second); err == nil && time.Now().Before(deadline); {
		for _, r := range s.Runs {
			if s.Pending || !r.Manual {
				continue
			}
			if r.Outcome == timetable.Started {
				fmt.Println(r.Session)
				return nil
			}
			say("pawl: %s: %s", r.Outcome, r.Reason)
			return exitFailed
		}
		time.Sleep(100 * time.Millisecond)
		s, err = d.schedule(ctx, id)
	}
	if err == nil {
		say("Recorded, but the server has yet to start it.")
	}
	return err
}

func (d desk) sayNext(ctx context.Context, s resource.Schedule) {
	say("Next run: %s", nextOf(s))
	d.sayIfUnserved(ctx, "schedules run")
}

func nextOf(s resource.Schedule) string {
	if s.Next.IsZero() && s.Pending {
		return "now"
	}
	return cmp.Or(localTime(s.Next), s.State)
}

func localTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format(time.DateTime + " MST")
}

func printSchedule(s resource.Schedule) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, row := range [][2]string{
		{"Name", s.Name}, {"When", s.Times()}, {"Next", nextOf(s)}, {"Session", cmp.Or(s.Session, "a new one each time")},
		{"Project", s.Project}, {"Directory", s.Cwd}, {"Agent", s.Agent}, {"Model", s.Model}, {"Mode", s.Permissions},
		{"Sandbox", s.Sandbox}, {"Network", s.Network}, {"Check", s.Check}, {"Acts for", strings.TrimSpace(s.Owner.User + " " + s.Owner.Key)}, {"Made in", s.MadeIn},
	} {
		if row[1] != "" {
			fmt.Fprintf(table, "%s:\t%s\n", row[0], plain.Line(row[1], 4096))
		}
	}
	if err := table.Flush(); err != nil {
		return err
	}
	fmt.Printf("\n%s\n", plain.Visible(s.Prompt.Prompt))
	if len(s.Runs) == 0 {
		return nil
	}
	fmt.Println()
	return printRows("DUE RUN SESSION NOTE", s.Runs, func(r timetable.Run) []string {
		note := r.Reason
		switch {
		case r.Repeats > 0:
			note = fmt.Sprintf("%d times: %s", r.Repeats+1, note)
		case note != "":
		case r.Manual:
			note = "asked for"
		case r.Time.Sub(r.Due) >= time.Minute:
			note = "caught up at " + localTime(r.Time)
		}
		return []string{localTime(r.Due), cmp.Or(string(r.Status), string(r.Outcome)), r.Session, note}
	})
}
