package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl-runtime/pawl/internal/client"
	"github.com/pawl-runtime/pawl/internal/crew"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/resource"
)

const teamsWork = "a team's agents work"

func teamPath(team string, parts ...string) string {
	return client.Path("/v1/teams", append([]string{team}, parts...)...)
}

// onTeam makes a command that takes the arguments that use names, of which the first is a team.
func onTeam(use, short string, run func(ctx context.Context, r routes, args []string) error) *cobra.Command {
	return onServer(&cobra.Command{
		Use: use, Short: short, Args: cobra.ExactArgs(len(strings.Fields(use)) - 1), ValidArgsFunction: cobra.NoFileCompletions, RunE: withRoutes(run),
	})
}

func getTeam(ctx context.Context, r routes, team string) (resource.Team, error) {
	return client.Call[resource.Team](ctx, r.Client, http.MethodGet, teamPath(team), nil)
}

func teamCommand() *cobra.Command {
	post := func(action string) func(context.Context, routes, []string) error {
		return func(ctx context.Context, r routes, args []string) error {
			return r.Do(ctx, http.MethodPost, teamPath(args[0], action), nil)
		}
	}
	return group("team", "Have a chart of agents work on tickets, and talk in channels",
		onServer(&cobra.Command{
			Use: "example", Short: "Print a team's file to start from", Args: cobra.NoArgs,
			Run: func(*cobra.Command, []string) { fmt.Print(crew.Example) },
		}),
		applyTeamCommand(), showTeamCommand(), deleteTeamCommand(), ticketsCommand(), sayCommand(), readChannelCommand(), hiresCommand(),
		routesTable("list", "List the teams", "ID NAME STATE AGENTS TICKETS DIRECTORY", func([]string) string { return "/v1/teams" },
			func(t resource.Team) []string {
				return []string{t.ID, t.Name, t.State(), strconv.Itoa(len(t.Agents)), strconv.Itoa(t.Open), t.Cwd}
			}),
		onTeam("export TEAM", "Print a team's file, with those who were hired", func(ctx context.Context, r routes, args []string) error {
			t, err := getTeam(ctx, r, args[0])
			fmt.Print(plain.Visible(t.File))
			return err
		}),
		onTeam("pause TEAM", "Keep a team's agents from being woken; turns under way go on", post("pause")),
		onTeam("resume TEAM", "Let them be woken again, also for what came meanwhile", post("resume")),
	)
}

func applyTeamCommand() *cobra.Command {
	var wish resource.TeamFile
	cmd := onServer(&cobra.Command{
		Use: "apply FILE", Short: "Make a team of a file, or change the one with its name; - reads standard input", Args: cobra.ExactArgs(1),
		RunE: withRoutes(func(ctx context.Context, r routes, args []string) (err error) {
			if wish.File, err = readTeamFile(args[0]); err != nil {
				return usagef("%s: %w", args[0], err)
			}
			if wish.File == "" {
				return usagef("%s is empty; `pawl team example` prints a file to start from", args[0])
			}
			if wish.Cwd != "" && !r.isRemote() {
				wish.Cwd, _ = filepath.Abs(wish.Cwd)
			}
			t, err := client.Call[resource.Team](ctx, r.Client, http.MethodPost, "/v1/teams", wish)
			if err != nil {
				return fmt.Errorf("%s: %w", args[0], err)
			}
			fmt.Println(t.ID)
			say("The team %s works in %s. Give it work with: pawl team say %s '@%s …'", t.Name, t.Cwd, t.Name, t.Agents[0].Name)
			r.desk.sayIfUnserved(ctx, teamsWork)
			return nil
		}),
	})
	cmd.Flags().StringVar(&wish.Project, "project", "", "in the project of this `name`")
	cmd.Flags().StringVarP(&wish.Cwd, "dir", "C", "", "work in this `directory`; by default where the team did, or else in the project's or this one")
	return cmd
}

func readTeamFile(path string) (string, error) {
	from := os.Stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return "", fmt.Errorf("%w; `pawl team example` prints one to start from", err)
		}
		defer file.Close()
		from = file
	}
	return readText(io.LimitReader(from, 4*crew.MaxFile))
}

func showTeamCommand() *cobra.Command {
	var asJSON bool
	cmd := onTeam("show TEAM", "Show a team's chart, what each agent does, and what it has spent this month", func(ctx context.Context, r routes, args []string) error {
		t, err := getTeam(ctx, r, args[0])
		if err != nil {
			return err
		}
		if asJSON {
			return printLine(t)
		}
		r.desk.sayIfUnserved(ctx, teamsWork)
		fmt.Printf("%s, %s, in %s\nChannels: %s\nOpen tickets: %d\n", t.Name, t.State(), plain.Line(t.Cwd, 4096), strings.Join(t.Channels, ", "), t.Open)
		if waiting := len(t.Proposals()); waiting > 0 {
			fmt.Printf("Hires that wait for you: %d; see pawl team hires list %s\n", waiting, t.Name)
		}
		fmt.Println()
		return printRows("AGENT MANAGER NOW SPENT DESK ROLE", t.Agents, func(a resource.TeamAgent) []string {
			return []string{a.Name, a.Manager, a.Doing(), a.Spending(), a.Desk(), plain.Line(a.Role, 50)}
		})
	})
	cmd.Flags().BoolVar(&asJSON, "json", false, "print it as JSON")
	return cmd
}

func deleteTeamCommand() *cobra.Command {
	var sure bool
	cmd := onTeam("delete TEAM", "Delete a team with its tickets and channels; its sessions stay", func(ctx context.Context, r routes, args []string) error {
		t, err := getTeam(ctx, r, args[0])
		if err == nil && !sure {
			if err = confirm(fmt.Sprintf("Delete the team %s, with its tickets and channels?", t.Name)); err != nil {
				return err
			}
		}
		if err != nil {
			return err
		}
		return r.Do(ctx, http.MethodDelete, teamPath(t.ID), nil)
	})
	cmd.Flags().BoolVarP(&sure, "yes", "y", false, "do not ask")
	return cmd
}

// channelPath is that of the first channel, if none is named.
func channelPath(ctx context.Context, r routes, team, channel string) (string, error) {
	t, err := getTeam(ctx, r, team)
	if err != nil {
		return "", err
	}
	return teamPath(t.ID, "channels", cmp.Or(channel, t.Channels[0])), nil
}

func sayCommand() *cobra.Command {
	var channel string
	cmd := onTeam("say TEAM TEXT", "Say something in a channel; @name wakes that agent, and - reads standard input", func(ctx context.Context, r routes, args []string) error {
		path, err := channelPath(ctx, r, args[0], channel)
		if err != nil {
			return err
		}
		text, _, err := readPrompt(args[1:])
		if err != nil {
			return err
		}
		m, err := client.Call[crew.Message](ctx, r.Client, http.MethodPost, path, resource.TeamPost{Text: text})
		if err != nil {
			return err
		}
		if m.Mentions == nil {
			say("Said in #%s. It names no agent of the team after an @, so it wakes nobody.", m.Channel)
			return nil
		}
		say("Said in #%s. It wakes %s.", m.Channel, strings.Join(m.Mentions, ", "))
		r.desk.sayIfUnserved(ctx, teamsWork)
		return nil
	})
	cmd.Args = cobra.MinimumNArgs(2)
	cmd.Flags().StringVar(&channel, "channel", "", "in the channel of this `name`, and not the first")
	return cmd
}

func readChannelCommand() *cobra.Command {
	var channel string
	var most int
	var asJSON bool
	cmd := onTeam("read TEAM", "Print a channel's latest messages, oldest first", func(ctx context.Context, r routes, args []string) error {
		path, err := channelPath(ctx, r, args[0], channel)
		if err != nil {
			return err
		}
		if most < 1 {
			return usagef("--limit is a number above 0")
		}
		var messages []crew.Message
		for m, err := range client.Items[crew.Message](ctx, r.Client, path) {
			if err != nil {
				return err
			}
			if messages = append(messages, m); len(messages) == most {
				break
			}
		}
		slices.Reverse(messages)
		if asJSON {
			return printArray(messages)
		}
		for _, m := range messages {
			var note string
			if m.Muted {
				note = ", too many hops from a person to wake anyone"
			}
			printSaid(fmt.Sprintf("%s  %s%s", localTime(m.Time), m.By, note), m.Text)
		}
		return nil
	})
	cmd.Flags().StringVar(&channel, "channel", "", "the channel of this `name`, and not the first")
	cmd.Flags().IntVarP(&most, "limit", "n", 50, "print at most this `many`")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	return cmd
}

// printSaid indents a text, so that none of it can pass for a heading.
func printSaid(heading, text string) {
	fmt.Println(plain.Line(heading, 400))
	for line := range strings.Lines(plain.Visible(text)) {
		fmt.Println("    " + strings.TrimSuffix(line, "\n"))
	}
}

func hiresCommand() *cobra.Command {
	decide := func(decision string) func(context.Context, routes, []string) error {
		return func(ctx context.Context, r routes, args []string) error {
			return r.Do(ctx, http.MethodPost, teamPath(args[0], "hires", args[1]), resource.HireDecision{Decision: decision})
		}
	}
	return group("hires", "Decide on the agents that managers propose",
		routesTable("list TEAM", "List the proposals, and what became of them", "ID STATE AGENT MANAGER BUDGET ROLE WHY",
			func(args []string) string { return teamPath(args[0], "hires") },
			func(h crew.Hire) []string {
				return []string{fmt.Sprint(h.ID), h.State, h.Member.Name, h.Member.Manager, h.Member.Words(), h.Member.Role, h.Why}
			}),
		onTeam("approve TEAM ID", "Take the agent into the team", decide("approve")),
		onTeam("deny TEAM ID", "Turn a proposal down", decide("deny")),
		onTeam("dismiss TEAM AGENT", "Take out an agent that was hired", func(ctx context.Context, r routes, args []string) error {
			return r.Do(ctx, http.MethodDelete, teamPath(args[0], "agents", args[1]), nil)
		}),
	)
}
