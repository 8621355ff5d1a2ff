package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/calendar"
	"github.com/pawl-runtime/pawl/internal/client"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/schedule"
)

// scheduleFlags have no variables: a schedule outlives the shell that it was made in.
type scheduleFlags struct {
	boundsFlags
	limits limitFlags
	typed  resource.NewSchedule
	at     string
}

func addScheduleCommand() *cobra.Command {
	f := &scheduleFlags{}
	cmd := f.command("add [PROMPT]", "Add a schedule, and print its id", func(ctx context.Context, d desk, args []string) (s resource.Schedule, err error) {
		var wish resource.NewSchedule
		if err := f.apply(ctx, d, &wish); err != nil {
			return s, err
		} else if wish.Prompt.Prompt, _, err = readPrompt(args); err != nil {
			return s, err
		} else if d.server != nil {
			return client.Call[resource.Schedule](ctx, d.server, http.MethodPost, "/v1/schedules", wish)
		}
		return schedule.Of(d.hub).Add(ctx, d.caller, wish)
	})
	cmd.Long = "Add a schedule, and print its id. `pawl serve` runs it, and gives it what the flags leave open.\nEach run has a new session, unless --session names one."
	cmd.Example = `  pawl schedules add --cron "0 9 * * mon-fri" "Summarise yesterday's commits."
  pawl schedules add --every 15m --session watch "Is the deploy healthy?"
  pawl schedules add --at 2h "See whether the backup has finished."`
	return cmd
}

func editScheduleCommand() *cobra.Command {
	f := &scheduleFlags{}
	cmd := f.command("edit SCHEDULE [PROMPT]", "Change what is given of a schedule, which then has your rights", func(ctx context.Context, d desk, args []string) (resource.Schedule, error) {
		s, err := d.schedule(ctx, args[0])
		if err == nil {
			err = f.apply(ctx, d, &s.NewSchedule)
		}
		if err == nil && len(args) > 1 {
			s.Prompt.Prompt, _, err = readPrompt(args[1:])
		}
		if err != nil {
			return s, err
		}
		if d.server != nil {
			return client.Call[resource.Schedule](ctx, d.server, http.MethodPut, client.Path("/v1/schedules", s.ID), s.NewSchedule)
		}
		return schedule.Of(d.hub).Replace(ctx, d.caller, s.ID, s.NewSchedule)
	})
	cmd.Args = cobra.MinimumNArgs(1)
	return cmd
}

func (f *scheduleFlags) command(use, short string, save func(context.Context, desk, []string) (resource.Schedule, error)) *cobra.Command {
	cmd := &cobra.Command{
		Use: use, Short: short, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: withDesk(func(ctx context.Context, d desk, args []string) error {
			s, err := save(ctx, d, args)
			if err == nil {
				fmt.Println(s.ID)
				d.sayNext(ctx, s)
			}
			return err
		}),
	}
	flags, t := cmd.Flags(), &f.typed
	flags.SortFlags = false
	flags.StringVar(&t.Cron, "cron", "", "at the times of this `expression`: minute, hour, day, month and weekday")
	flags.StringVar(&t.Zone, "zone", "", "the time `zone` of --cron or --at, such as Europe/Berlin; by default this machine's")
	flags.StringVar(&t.Every, "every", "", "at this `interval`, such as 15m or 24h")
	flags.StringVar(&f.at, "at", "", "once, at this `time`: 2030-01-31 09:00, RFC 3339, or a wait such as 2h")
	flags.StringVar(&t.Name, "name", "", "its `name` in lists, and the title of its sessions")
	flags.StringVarP(&t.Session, "session", "s", "", "run in the session with this `name` or id, or create it")
	flags.StringVar(&t.Project, "project", "", "in the project of this `name`")
	flags.StringVarP(&t.Model, "model", "m", "", "the model, as `provider/model`")
	flags.StringVar(&t.Effort, "effort", "", "the `level` of reasoning")
	flags.StringVar(&t.Agent, "agent", "", "run as the named agent of this `name`")
	f.register(cmd)
	flags.BoolVar(&t.Worktree, "worktree", false, "give each new session a Git worktree and a branch of its own")
	flags.StringVar(&t.Check, "check", "", "a `command` that must succeed, or the answer is sent back with its output")
	flags.BoolVar(&t.Goal, "goal", false, "go on until the model declares the prompt met")
	flags.IntVar(&t.Priority, "priority", 0, "a `number` from -100 to 100; higher goes first")
	flags.IntVar(&t.Attempts, "attempts", 0, "how many `times` to try a turn that fails")
	f.limits.register(flags)
	return onServer(cmd)
}

// apply changes what a flag was given for.
func (f *scheduleFlags) apply(ctx context.Context, d desk, s *resource.NewSchedule) (err error) {
	t, b := &f.typed, &f.settings
	for name, take := range map[string]func(){
		"name": func() { s.Name = t.Name }, "session": func() { s.Session = t.Session }, "project": func() { s.Project = t.Project },
		"model": func() { s.Model = t.Model }, "effort": func() { s.Effort = t.Effort }, "agent": func() { s.Agent = t.Agent },
		"dir": func() { s.Cwd = b.Dir }, "add-dir": func() { s.AddDirs = b.AddDirs }, "mask": func() { s.Mask = b.Masked },
		"permissions": func() { s.Permissions = b.Mode }, "sandbox": func() { s.Sandbox = b.Sandbox }, "network": func() { s.Network = b.Network },
		"unattended": func() { s.Unattended = &b.Unattended }, "worktree": func() { s.Worktree = t.Worktree },
		"check": func() { s.Check = t.Check }, "goal": func() { s.Goal = t.Goal },
		"priority": func() { s.Priority = t.Priority }, "attempts": func() { s.Attempts = t.Attempts },
	} {
		if f.flags.Changed(name) {
			take()
		}
	}
	if len(f.limits) > 0 {
		s.Limits = new(f.limits.asked(*cmp.Or(s.Limits, &event.Limits{})))
	}
	if s.When, err = f.when(s.When); err != nil {
		return usageError{err}
	}
	if d.server != nil { // whose paths are its own
		return nil
	}
	for i, dir := range s.AddDirs {
		if s.AddDirs[i], err = filepath.Abs(dir); err != nil {
			return err
		}
	}
	// The server may be started anywhere, so a session that has no directory to go by gets this one.
	if _, unknown := d.hub.Find(ctx, d.caller, s.Session); f.flags.Changed("dir") || s.Cwd == "" && s.Project == "" && unknown != nil {
		s.Cwd, err = f.dir()
	}
	return err
}

func (f *scheduleFlags) when(was calendar.When) (calendar.When, error) {
	w := f.typed.When
	if f.flags.Changed("at") {
		at, err := parseAt(f.at, cmp.Or(w.Zone, "Local"))
		return calendar.When{Cron: w.Cron, Every: w.Every, At: at}, err
	}
	if !f.flags.Changed("cron") && !f.flags.Changed("every") {
		w.Cron, w.Every, w.At = was.Cron, was.Every, was.At
	}
	if w == (calendar.When{}) {
		return w, errors.New("say when with --cron, --every or --at")
	}
	if w.Cron != "" && w.Zone == "" {
		w.Zone = was.Zone
		if was.Cron == "" {
			w.Zone = calendar.LocalZone()
		}
	}
	return w, nil
}

func parseAt(text, zoneName string) (_ time.Time, err error) {
	if wait, err := calendar.Interval(text); err == nil {
		return time.Now().Add(wait).Round(time.Second), nil
	}
	zone := time.Local
	if zoneName != "Local" {
		if zone, err = calendar.Zone(zoneName); err != nil {
			return time.Time{}, err
		}
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02 15:04", "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if at, err := time.ParseInLocation(layout, text, zone); err == nil {
			return at, nil
		}
	}
	return time.Time{}, fmt.Errorf(`--at %q is no time, such as "2030-01-31 09:00" or 2030-01-31T09:00:00Z, and no wait, such as 2h`, text)
}

// asked is over for limits as a prompt has them, where 0 leaves one to the server and -1 lifts it.
func (f limitFlags) asked(l event.Limits) event.Limits {
	l = f.over(l)
	given := f.over(event.Limits{Steps: 1, Calls: 1, Tokens: 1, Cost: 1, Seconds: 1, Rounds: 1})
	return event.Limits{
		Steps: liftIfZero(l.Steps, given.Steps), Calls: liftIfZero(l.Calls, given.Calls), Tokens: liftIfZero(l.Tokens, given.Tokens),
		Cost: liftIfZero(l.Cost, given.Cost), Seconds: liftIfZero(l.Seconds, given.Seconds), Rounds: liftIfZero(l.Rounds, given.Rounds),
	}
}

func liftIfZero[T int64 | float64](limit, given T) T {
	if given == 0 {
		return -1
	}
	return limit
}
