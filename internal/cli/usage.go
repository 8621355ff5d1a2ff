package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/calendar"
	"github.com/pawl-runtime/pawl/internal/client"
	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/progress"
	"github.com/pawl-runtime/pawl/internal/resource"
)

// A usageRow is the sum for the day, model, project or session that is its id.
type usageRow struct {
	ID    string      `json:"id"`
	Title string      `json:"title,omitempty"`
	Calls int64       `json:"calls"`
	Usage event.Usage `json:"usage"`
}

func recordCommands() []*cobra.Command {
	var asJSON bool
	var by, since, until string
	cmd := &cobra.Command{
		Use: "usage", Short: "Add up model calls, tokens and cost", Args: cobra.NoArgs,
		RunE: withPlace(func(ctx context.Context, p place, _ []string) error {
			period, err := parsePeriod(since, until)
			if err != nil {
				return err
			}
			var rows []usageRow
			if by := strings.ToLower(by); !slices.Contains([]string{"day", "model", "project", "session"}, by) {
				return usagef("--by is day, model, project or session, not %q", by)
			} else if p.server != nil {
				rows, err = usageOnServer(ctx, p.server, by, period)
			} else {
				rows, err = usageBy(ctx, p.home, by, period)
			}
			switch {
			case err != nil:
				return err
			case asJSON:
				return printArray(rows)
			case len(rows) == 0:
				say("No model was called in that time.")
				return nil
			}
			return printUsage(by, rows)
		}),
	}
	cmd.Flags().StringVar(&by, "by", "day", "`what` to add up by: day, model, project or session")
	cmd.Flags().StringVar(&since, "since", "", "from this `time`: a day (2026-01-31), an RFC 3339 time, or a time ago (7d, 12h)")
	cmd.Flags().StringVar(&until, "until", "", "up to this `time`, or the end of this day")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	_ = cmd.RegisterFlagCompletionFunc("by", completeWords("day", "model", "project", "session"))
	return []*cobra.Command{inProject(cmd)}
}

func parsePeriod(since, until string) (p pawl.Period, err error) {
	if p.Since, err = parseTime("--since", since, 0); err != nil {
		return p, err
	}
	if p.Until, err = parseTime("--until", until, 1); err == nil && !p.Until.IsZero() && !p.Until.After(p.Since) {
		err = usagef("--until must be later than --since")
	}
	return p, err
}

// parseTime takes a bare date for the midnight so many days after its start.
func parseTime(flag, text string, days int) (time.Time, error) {
	if day, err := time.ParseInLocation(time.DateOnly, text, time.Local); err == nil {
		return day.AddDate(0, 0, days), nil
	}
	if t, err := time.Parse(time.RFC3339, text); err == nil || text == "" {
		return t, nil
	}
	if count, ok := strings.CutSuffix(strings.ToLower(text), "d"); ok {
		if n, err := strconv.ParseUint(count, 10, 16); err == nil {
			return time.Now().AddDate(0, 0, -int(n)), nil
		}
	}
	if d, err := time.ParseDuration(strings.ToLower(text)); err == nil && d > 0 {
		return time.Now().Add(-d), nil
	}
	return time.Time{}, usagef("%s %q is not a day (2026-01-31), an RFC 3339 time, or a time ago (7d, 12h)", flag, text)
}

// usageBy returns days in order, and anything else with the dearest first.
func usageBy(ctx context.Context, a *app.App, by string, period pawl.Period) (rows []usageRow, err error) {
	projects := map[string]string{"": "(none)"}
	key := map[string]func(pawl.DailyUsage) string{
		"day":     func(u pawl.DailyUsage) string { return u.Day },
		"model":   func(u pawl.DailyUsage) string { return u.Model },
		"session": func(u pawl.DailyUsage) string { return u.Session },
		"project": func(u pawl.DailyUsage) string {
			if projects[u.Dir] == "" {
				project, _ := config.FindProject(a.Paths, u.Dir) // a damaged record of trust leaves the root right
				projects[u.Dir] = project.Root
			}
			return projects[u.Dir]
		},
	}[by]
	daily, err := a.Usage(ctx, period)
	at := map[string]int{}
	for _, u := range daily {
		id := key(u)
		if _, ok := at[id]; !ok {
			row := usageRow{ID: id}
			if by == "session" {
				info, _ := a.Session(id).Info(ctx) // it may have been deleted since
				row.Title = info.Title
			}
			at[id], rows = len(rows), append(rows, row)
		}
		row := &rows[at[id]]
		row.Calls, row.Usage = row.Calls+u.Calls, row.Usage.Add(u.Usage)
	}
	if by != "day" {
		slices.SortStableFunc(rows, func(a, b usageRow) int {
			return cmp.Or(cmp.Compare(b.Usage.Cost, a.Usage.Cost), cmp.Compare(b.Usage.Tokens(), a.Usage.Tokens()))
		})
	}
	return rows, err
}

// usageOnServer takes a project for one of the server's, where usageBy takes it for a directory.
func usageOnServer(ctx context.Context, c *client.Client, by string, period pawl.Period) ([]usageRow, error) {
	stamp := func(t time.Time) string {
		if t.IsZero() {
			return ""
		}
		return t.Format(time.RFC3339Nano)
	}
	rows, err := client.List[usageRow](ctx, c, client.Query("/v1/usage",
		"by", by, "since", stamp(period.Since), "until", stamp(period.Until), "zone", calendar.LocalZone(), "project", c.Project(), "limit", "500"))
	for i := range rows {
		switch row := &rows[i]; {
		case by == "session":
			info, _ := c.Session(row.ID).Info(ctx) // it may have been deleted since
			row.Title = info.Title
		case by == "project" && row.ID == "":
			row.ID = "(none)"
		case by == "project":
			project, _ := client.Call[resource.Project](ctx, c, http.MethodGet, client.Path("/v1/projects", row.ID), nil)
			row.Title = project.Name
		}
	}
	return rows, err
}

func printUsage(by string, rows []usageRow) error {
	total := usageRow{ID: "total"}
	for _, row := range rows {
		total.Calls, total.Usage = total.Calls+row.Calls, total.Usage.Add(row.Usage)
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, strings.ToUpper(by)+"\tCALLS\tINPUT\tCACHE READ\tCACHE WRITE\tOUTPUT\tCOST")
	for _, row := range append(rows, total) {
		u := row.Usage
		label := strings.TrimSpace(plain.Line(row.ID, 200) + "  " + plain.Line(row.Title, 40))
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%d\t%s\n", label, row.Calls, u.Input, u.CacheRead, u.CacheWrite, u.Output, progress.Cost(u))
	}
	return table.Flush()
}
