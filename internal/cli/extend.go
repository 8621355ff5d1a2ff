package cli

import (
	"context"
	"fmt"
	"os"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/extend"
	"github.com/pawl-runtime/pawl/internal/plain"
)

func extensionCommands() []*cobra.Command {
	return []*cobra.Command{skillsCommand(), agentsCommand(), pluginsCommand(), workbenchCommand()}
}

type libraryItem struct {
	ID           string      `json:"id"`
	Kind         extend.Kind `json:"kind"`
	Name         string      `json:"name"`
	Description  string      `json:"description"`
	ArgumentHint string      `json:"argument_hint,omitempty"`
	Source       string      `json:"source"`
	Path         string      `json:"path"`
}

func itemsOf(l extend.Library) (items []libraryItem) {
	entries := append(l.Find(extend.Skill), l.Find(extend.Command)...)
	for _, agent := range l.Agents() {
		entries = append(entries, agent.Entry)
	}
	for _, e := range entries {
		items = append(items, libraryItem{string(e.Kind) + "/" + e.Name, e.Kind, e.Name, e.Description(), e.Text("argument-hint"), e.Source, e.Path})
	}
	return items
}

func skillsCommand() *cobra.Command {
	var asJSON bool
	var bounds boundsFlags
	run := withApp(func(_ context.Context, a *app.App, _ []string) error {
		dir, err := bounds.dir()
		if err != nil {
			return err
		}
		l, err := a.Library(event.Settings{Dir: dir})
		if err != nil {
			return err
		}
		items := itemsOf(l)
		if asJSON {
			return printArray(items)
		}
		if len(items) == 0 {
			say("There are no skills, commands or agents. A skill is a file such as .agents/skills/NAME/SKILL.md.")
		}
		w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		for _, item := range items {
			fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", item.Kind, plain.Line(item.Name+" "+item.ArgumentHint, 80), item.Source, plain.Line(item.Description, 70))
		}
		return w.Flush()
	})
	cmd := &cobra.Command{Use: "skills", Short: "List the skills, slash commands and named agents that a turn has here", Args: cobra.NoArgs, RunE: run}
	cmd.AddCommand(&cobra.Command{Use: "list", Hidden: true, Args: cobra.NoArgs, RunE: run}) // as the other listings are called
	cmd.PersistentFlags().BoolVar(&asJSON, "json", false, "print a JSON array")
	cmd.PersistentFlags().StringVarP(&bounds.settings.Dir, "dir", "C", "", "look in this `directory`")
	return cmd
}
