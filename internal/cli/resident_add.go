package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/calendar"
	"github.com/pawl-runtime/pawl/internal/client"
	"github.com/pawl-runtime/pawl/internal/resource"
)

type residentFlags struct {
	choiceFlags
	limits limitFlags
	typed  resource.NewResident
}

func addResidentCommand() *cobra.Command {
	f := &residentFlags{}
	cmd := f.command("add [OBJECTIVE]", "Add a resident, and print its id", func(ctx context.Context, r routes, args []string) (_ resource.Resident, err error) {
		wish := resource.NewResident{Zone: calendar.LocalZone()}
		if wish.Choices, err = f.choices(r); err == nil {
			wish.Objective, _, err = readPrompt(args)
		}
		if err != nil {
			return resource.Resident{}, err
		}
		f.apply(&wish, wish.Choices)
		return client.Call[resource.Resident](ctx, r.Client, http.MethodPost, residentsPath, wish)
	})
	cmd.Long = "Add a resident, and print its id. `pawl serve` runs its steps, each in a new session.\nIt can only read, unless --permissions says otherwise. The limits are those of one step."
	cmd.Example = `  pawl resident add --name docs --cron @daily "Find where the docs disagree with the code."
  pawl resident add --permissions edit --check "go test ./..." --daily-cost 5 "Make the tests pass."`
	return cmd
}

func editResidentCommand() *cobra.Command {
	f := &residentFlags{}
	cmd := f.command("edit RESIDENT [OBJECTIVE]", "Change what is given of a resident, which then has your rights", func(ctx context.Context, r routes, args []string) (resource.Resident, error) {
		resident, err := client.Call[resource.Resident](ctx, r.Client, http.MethodGet, client.Path(residentsPath, args[0]), nil)
		if err == nil && len(args) > 1 {
			resident.Objective, _, err = readPrompt(args[1:])
		}
		choices, errChoices := f.choices(r)
		if err = cmp.Or(err, errChoices); err != nil {
			return resident, err
		}
		f.apply(&resident.NewResident, choices)
		return client.Call[resource.Resident](ctx, r.Client, http.MethodPut, client.Path(residentsPath, resident.ID), resident.NewResident)
	})
	cmd.Args = cobra.MinimumNArgs(1)
	return cmd
}

func (f *residentFlags) command(use, short string, save func(context.Context, routes, []string) (resource.Resident, error)) *cobra.Command {
	cmd := &cobra.Command{
		Use: use, Short: short, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: withRoutes(func(ctx context.Context, r routes, args []string) error {
			resident, err := save(ctx, r, args)
			if err == nil {
				fmt.Println(resident.ID)
				sayState(ctx, r, resident)
			}
			return err
		}),
	}
	flags, t := cmd.Flags(), &f.typed
	flags.SortFlags = false
	flags.StringVar(&t.Name, "name", "", "a `name` that works wherever its id does")
	flags.StringVar(&t.Cron, "cron", "", "also wake it at the times of this `expression`: minute, hour, day, month and weekday")
	flags.StringVar(&t.Every, "every", "", "also wake it at this `interval`, such as 6h")
	flags.StringVar(&t.Zone, "zone", "", "the time `zone` of --cron and of the budget's day; by default this machine's")
	flags.StringVar(&t.Rest, "rest", "", "the least `time` between two steps; by default 1m")
	flags.StringVar(&t.Check, "check", "", "a `command` that must succeed for the objective to be complete")
	flags.StringVar(&t.Judge, "judge", "", "a `model` that must agree that it is; with neither, the resident's own")
	flags.Int64Var(&t.Daily.Steps, "daily-steps", 0, "take at most this `many` steps a day; by default 48")
	flags.Int64Var(&t.Daily.Tokens, "daily-tokens", 0, "spend at most this `many` tokens a day; by default 2000000, unless there is a --daily-cost")
	flags.Float64Var(&t.Daily.Cost, "daily-cost", 0, "spend at most this many US `dollars` a day")
	f.register(cmd)
	flags.Lookup("permissions").Usage = "the `mode`: plan (the default, which only reads), ask, edit or all"
	flags.Lookup("unattended").Usage = "deny what would have been asked (the default); with =false, approvals wait for you"
	f.limits.register(flags)
	rewordLimits(flags, "fail a step")
	cmd.MarkFlagsMutuallyExclusive("cron", "every")
	return onServer(cmd)
}

// apply changes what a flag was given for.
func (f *residentFlags) apply(w *resource.NewResident, c resource.Choices) {
	t := &f.typed
	when := func() { w.Cron, w.Every = t.Cron, t.Every }
	for name, take := range map[string]func(){
		"name": func() { w.Name = t.Name }, "project": func() { w.Project = f.project },
		"cron": when, "every": when, "zone": func() { w.Zone = t.Zone }, "rest": func() { w.Rest = t.Rest },
		"check": func() { w.Check = t.Check }, "judge": func() { w.Judge = t.Judge },
		"daily-steps": func() { w.Daily.Steps = t.Daily.Steps }, "daily-tokens": func() { w.Daily.Tokens = t.Daily.Tokens },
		"daily-cost": func() { w.Daily.Cost = t.Daily.Cost },
		"model":      func() { w.Model = c.Model }, "effort": func() { w.Effort = c.Effort }, "agent": func() { w.Agent = c.Agent },
		"dir": func() { w.Cwd = c.Cwd }, "add-dir": func() { w.AddDirs = c.AddDirs }, "mask": func() { w.Mask = c.Mask },
		"permissions": func() { w.Permissions = c.Permissions }, "sandbox": func() { w.Sandbox = c.Sandbox },
		"network": func() { w.Network = c.Network }, "unattended": func() { w.Unattended = c.Unattended },
	} {
		if f.flags.Changed(name) {
			take()
		}
	}
	if len(f.limits) > 0 {
		w.Limits = new(f.limits.asked(*cmp.Or(w.Limits, &event.Limits{})))
	}
}
