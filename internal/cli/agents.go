package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl-runtime/pawl/internal/client"
	"github.com/pawl-runtime/pawl/internal/frontmatter"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/progress"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/textfile"
)

func agentsCommand() *cobra.Command {
	return group("agents", "See, compare, move and roll back the versions of named agents",
		agentVersionsCommand(), agentDiffCommand(), agentExportCommand(), agentImportCommand(), agentRollbackCommand())
}

// A versionsPath returns the route of an agent's versions, with further parts.
type versionsPath func(agent string, parts ...string) string

// versionsCommand makes one that finds agents as a turn here would, or in a project.
func versionsCommand(use, short string, args cobra.PositionalArgs, run func(context.Context, routes, versionsPath, []string) error) *cobra.Command {
	var project, dir string
	cmd := &cobra.Command{Use: use, Short: short, Args: args, RunE: withRoutes(func(ctx context.Context, r routes, args []string) (err error) {
		start := "/v1"
		switch {
		case dir != "" && (project != "" || r.isRemote()):
			return usagef("--dir is a directory of this machine, and goes with neither --project nor --server")
		case project != "":
			start = client.Path("/v1/projects", project)
		case !r.isRemote():
			if dir, err = realDir(dir); err != nil {
				return err
			}
		}
		return run(ctx, r, func(agent string, parts ...string) string {
			return client.Query(client.Path(start, append([]string{"agents", agent, "versions"}, parts...)...), "cwd", dir)
		}, args)
	})}
	cmd.Flags().StringVar(&project, "project", "", "in the project of this `name`")
	cmd.Flags().StringVarP(&dir, "dir", "C", "", "find the agent from this `directory`")
	return onServer(cmd)
}

func agentVersionsCommand() *cobra.Command {
	var asJSON bool
	cmd := versionsCommand("versions AGENT", "List an agent's versions, newest first", cobra.ExactArgs(1),
		func(ctx context.Context, r routes, path versionsPath, args []string) error {
			list, err := client.List[resource.AgentVersion](ctx, r.Client, path(args[0]))
			if err != nil {
				return err
			}
			if asJSON {
				return printArray(list)
			}
			return printRows("VERSION WHEN BY HOW", list, func(v resource.AgentVersion) []string {
				number := strconv.Itoa(v.Number)
				if v.Current {
					number += " (current)"
				}
				return []string{number, progress.Ago(v.Created), v.By, v.Note}
			})
		})
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	return cmd
}

func agentDiffCommand() *cobra.Command {
	return versionsCommand("diff AGENT [FROM [TO]]", "Show the latest change, or all since a version, or those between two", cobra.RangeArgs(1, 3),
		func(ctx context.Context, r routes, path versionsPath, args []string) error {
			args = append(args, "", "")
			if n, _ := strconv.Atoi(args[1]); n < 1 && args[1] != "" {
				return usagef("%q is not the number of a version: see pawl agents versions %s", args[1], args[0])
			}
			v, err := client.Call[resource.AgentVersion](ctx, r.Client, http.MethodGet, client.Query(path(args[0], cmp.Or(args[2], "current")), "from", args[1]), nil)
			printText(v.Diff)
			return err
		})
}

func agentExportCommand() *cobra.Command {
	return versionsCommand("export AGENT [VERSION]", "Print an agent's file, without secrets", cobra.RangeArgs(1, 2),
		func(ctx context.Context, r routes, path versionsPath, args []string) error {
			v, err := client.Call[resource.AgentVersion](ctx, r.Client, http.MethodGet, path(args[0], append(args, "current")[1]), nil)
			printText(v.Text)
			return err
		})
}

// printText leaves a text as it is for a file, and spells out its control characters for a terminal.
func printText(text string) {
	if progress.IsTerminal(os.Stdout) {
		text = plain.Visible(text)
	}
	fmt.Print(text)
}

func agentImportCommand() *cobra.Command {
	var name string
	cmd := versionsCommand("import FILE", "Make a file, or with - standard input, an agent's current version", cobra.ExactArgs(1),
		func(ctx context.Context, r routes, path versionsPath, args []string) error {
			text, err := readNamed("import", args[0])
			if err != nil {
				return err
			}
			doc, _ := frontmatter.Parse(textfile.LF(text)) // the route says what is wrong with it
			if name = cmp.Or(name, doc.Text("name"), strings.TrimSuffix(filepath.Base(args[0]), filepath.Ext(args[0]))); name == "-" {
				return usagef("the text has no name in it: give the agent one with --as")
			}
			return sayVersion(client.Call[resource.AgentVersion](ctx, r.Client, http.MethodPost, path(name), resource.Definition{Text: text}))
		})
	cmd.Flags().StringVar(&name, "as", "", "the agent's `name`, in place of the one in the file")
	return cmd
}

func agentRollbackCommand() *cobra.Command {
	return versionsCommand("rollback AGENT VERSION", "Write what a version said, as a new version", cobra.ExactArgs(2),
		func(ctx context.Context, r routes, path versionsPath, args []string) error {
			return sayVersion(client.Call[resource.AgentVersion](ctx, r.Client, http.MethodPost, path(args[0], args[1], "rollback"), nil))
		})
}

func sayVersion(v resource.AgentVersion, err error) error {
	if err == nil {
		say("The agent %s is at version %d.", v.Agent, v.Number)
	}
	return err
}
