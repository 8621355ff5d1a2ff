package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/pawl-runtime/pawl/internal/calendar"
	"github.com/pawl-runtime/pawl/internal/client"
	"github.com/pawl-runtime/pawl/internal/diary"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/resource"
)

const residentsPath = "/v1/residents"

func residentCommand() *cobra.Command {
	list := routesTable("list", "List the residents", "ID NAME STATE NEXT STEPS NOTE", func([]string) string { return residentsPath },
		func(r resource.Resident) []string {
			return []string{r.ID, plain.Line(r.Name, 30), string(r.State), localTime(r.Next), strconv.Itoa(r.Steps), plain.Line(cmp.Or(r.Note, r.Summary, r.Objective), 60)}
		})
	steps := routesTable("steps RESIDENT", "List the steps that a resident has ended, newest first", stepsHeader,
		func(args []string) string { return client.Path(residentsPath, args[0], "history") }, stepRow)

	wake := residentAction("wake RESIDENT [MESSAGE]", "Have a resident take its next step now, and tell it something")
	wake.Args = cobra.MinimumNArgs(1)
	remove := residentOne("remove RESIDENT", "Stop a resident and remove it with its memory; its sessions stay", func(ctx context.Context, r routes, args []string) error {
		return r.Do(ctx, http.MethodDelete, client.Path(residentsPath, args[0]), nil)
	})
	remove.Aliases = []string{"delete"}

	cmd := group("resident", "Keep an agent at work on a standing objective", addResidentCommand(), editResidentCommand(), list, showResidentCommand(), steps, wake,
		residentAction("pause RESIDENT", "Let a resident's step end, and start no other"),
		residentAction("stop RESIDENT", "Cancel a resident's step, and start no other"),
		residentAction("resume RESIDENT", "Have a resident go on, with your rights"), remove)
	cmd.Aliases = []string{"residents"}
	return cmd
}

func residentOne(use, short string, run func(context.Context, routes, []string) error) *cobra.Command {
	return onServer(&cobra.Command{Use: use, Short: short, Args: cobra.ExactArgs(1), ValidArgsFunction: cobra.NoFileCompletions, RunE: withRoutes(run)})
}

// residentAction posts to the route that is named as the command is. Words after the resident are a message.
func residentAction(use, short string) *cobra.Command {
	verb, _, _ := strings.Cut(use, " ")
	return residentOne(use, short, func(ctx context.Context, r routes, args []string) error {
		var body any
		if verb == "wake" {
			body = resource.Waking{Message: strings.Join(args[1:], " ")}
		}
		resident, err := client.Call[resource.Resident](ctx, r.Client, http.MethodPost, client.Path(residentsPath, args[0], verb), body)
		if err == nil && verb == "wake" && resident.Step != nil {
			say("Next step: once step %d has ended", resident.Step.Number)
		} else if err == nil {
			sayState(ctx, r, resident)
		}
		return err
	})
}

func sayState(ctx context.Context, r routes, resident resource.Resident) {
	switch next := resident.Next; {
	case resident.State == resource.ResidentPaused && resident.Step != nil:
		say("It is paused once step %d has ended.", resident.Step.Number)
	case next.IsZero():
		say("It is %s.", resident.State)
	case time.Until(next) < time.Second:
		say("Next step: now")
	case resident.Note != "":
		say("Next step: %s (%s)", localTime(next), plain.Line(resident.Note, 200))
	default:
		say("Next step: %s", localTime(next))
	}
	if !resident.Next.IsZero() {
		r.desk.sayIfUnserved(ctx, "residents work")
	}
}

func showResidentCommand() *cobra.Command {
	var asJSON bool
	cmd := residentOne("show RESIDENT", "Show a resident, its summary and its last steps", func(ctx context.Context, r routes, args []string) error {
		resident, err := client.Call[resource.Resident](ctx, r.Client, http.MethodGet, client.Path(residentsPath, args[0]), nil)
		if err != nil {
			return err
		}
		if asJSON {
			return printLine(resident)
		}
		steps, err := client.Call[resource.Page[diary.Entry]](ctx, r.Client, http.MethodGet, client.Query(client.Path(residentsPath, resident.ID, "history"), "limit", "10"), nil)
		if err != nil {
			return err
		}
		r.desk.sayIfUnserved(ctx, "residents work")
		return printResident(resident, steps.Items)
	})
	cmd.Flags().BoolVar(&asJSON, "json", false, "print it as JSON")
	return cmd
}

func printResident(r resource.Resident, steps []diary.Entry) error {
	var schedule, underWay string
	if r.Cron != "" || r.Every != "" {
		schedule = calendar.When{Cron: r.Cron, Every: r.Every, Zone: r.Zone}.Times()
	}
	if r.Step != nil {
		underWay = strings.TrimSuffix(fmt.Sprintf("step %d, in %s", r.Step.Number, r.Step.Session), ", in ")
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, row := range [][2]string{
		{"Id", r.ID}, {"Name", r.Name}, {"State", string(r.State)}, {"Note", r.Note}, {"Request", r.Request}, {"Under way", underWay},
		{"Next", localTime(r.Next)}, {"Schedule", schedule}, {"Rest", r.Rest}, {"Today", r.Today.Of(r.Budget)},
		{"Project", r.Project}, {"Directory", r.Cwd}, {"Agent", r.Agent}, {"Model", r.Model}, {"Mode", r.Permissions}, {"Sandbox", r.Sandbox},
		{"Network", r.Network}, {"Check", r.Check}, {"Judge", r.Judge}, {"Acts for", strings.TrimSpace(r.Owner.User + " " + r.Owner.Key)},
	} {
		if row[1] != "" {
			fmt.Fprintf(table, "%s:\t%s\n", row[0], plain.Line(row[1], 4096))
		}
	}
	if err := table.Flush(); err != nil {
		return err
	}
	fmt.Printf("\nObjective:\n%s\n", plain.Visible(strings.TrimSpace(r.Objective)))
	if r.Summary != "" {
		fmt.Printf("\nSummary:\n%s\n", plain.Visible(r.Summary))
	}
	if len(steps) == 0 {
		return nil
	}
	fmt.Println()
	return printRows(stepsHeader, steps, stepRow)
}

const stepsHeader = "STEP STARTED OUTCOME TOKENS SESSION NOTE"

func stepRow(e diary.Entry) []string {
	return []string{strconv.Itoa(e.Number), localTime(e.Started), string(e.Outcome), strconv.FormatInt(e.Tokens, 10), e.Session, plain.Line(cmp.Or(e.Problem, e.Summary), 60)}
}
