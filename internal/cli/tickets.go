package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl-runtime/pawl/internal/client"
	"github.com/pawl-runtime/pawl/internal/crew"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/resource"
)

func ticketsCommand() *cobra.Command {
	var state, assignee string
	list := routesTable("list TEAM", "List the tickets", "ID STATE ASSIGNEE PARENT TITLE",
		func(args []string) string {
			return client.Query(teamPath(args[0], "tickets"), "state", crew.Name(state), "assignee", assignee)
		},
		func(t resource.Ticket) []string {
			return []string{strconv.Itoa(t.ID), t.State, t.Assignee, strings.TrimPrefix(strconv.Itoa(t.Parent), "0"), t.Title}
		})
	list.Flags().StringVar(&state, "state", "", "only those in this `state`, or with open all but the done and the dropped")
	list.Flags().StringVar(&assignee, "assignee", "", "only those of this `agent`")

	var edit crew.Edit
	send := func(ctx context.Context, r routes, method, path string) (resource.Ticket, error) {
		t, err := client.Call[resource.Ticket](ctx, r.Client, method, path, edit)
		if err == nil && crew.Name(edit.State) == crew.Doing {
			r.desk.sayIfUnserved(ctx, teamsWork)
		} else if err == nil && edit.Assignee != "" && t.Assignee != "" && t.IsOpen() {
			say("%s hears of it at its next wake. To have it begin now, add --state doing.", t.Assignee)
		}
		return t, err
	}
	open := onTeam("open TEAM TITLE", "Open a ticket, and print its number", func(ctx context.Context, r routes, args []string) error {
		edit.Title = args[1]
		t, err := send(ctx, r, http.MethodPost, teamPath(args[0], "tickets"))
		if err == nil {
			fmt.Println(t.ID)
		}
		return err
	})
	change := onTeam("change TEAM NUMBER", "Change a ticket, or comment on it", func(ctx context.Context, r routes, args []string) error {
		_, err := send(ctx, r, http.MethodPatch, teamPath(args[0], "tickets", args[1]))
		return err
	})
	change.Flags().StringVar(&edit.Title, "title", "", "rename it to this `text`")
	for _, cmd := range []*cobra.Command{open, change} {
		flags := cmd.Flags()
		flags.StringVar(&edit.Body, "body", "", "the `text` that says what is wanted")
		flags.StringVar(&edit.Assignee, "assignee", "", "give it to this `agent`, or with - to nobody")
		flags.StringVar(&edit.State, "state", "", "its `state`: todo, doing (which has the assignee begin), review, blocked, done or dropped")
		flags.IntVar(&edit.Parent, "parent", 0, "make it part of the ticket with this `number`, or with -1 of none")
		flags.StringVar(&edit.Comment, "comment", "", "add this `text` as a comment")
	}
	return group("tickets", "Keep a team's board", list, open, change, showTicketCommand())
}

func showTicketCommand() *cobra.Command {
	var asJSON bool
	cmd := onTeam("show TEAM NUMBER", "Show a ticket, with its history and its sessions", func(ctx context.Context, r routes, args []string) error {
		t, err := client.Call[resource.Ticket](ctx, r.Client, http.MethodGet, teamPath(args[0], "tickets", args[1]), nil)
		if err != nil {
			return err
		} else if asJSON {
			return printLine(t)
		}
		printSaid(t.Line(), t.Body)
		for _, s := range t.Sessions {
			fmt.Printf("Session of %s: %s, %s\n", s.Member, cmp.Or(s.Session, "none yet"), plain.Line(cmp.Or(s.Held, string(s.Status)), 400))
		}
		fmt.Println()
		for i, u := range t.History {
			printSaid(fmt.Sprintf("%s  %s %s", localTime(u.Time), u.By, u.Deeds(i == 0)), u.Comment)
		}
		return nil
	})
	cmd.Flags().BoolVar(&asJSON, "json", false, "print it as JSON")
	return cmd
}
