package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/frontmatter"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/textfile"
	"github.com/pawl-runtime/pawl/tool/memory"
)

// notes is what the memory commands share: their flags, and what those open.
type notes struct {
	dir, agent string
	json       bool
	draft      memory.Note

	app    *app.App
	memory memory.Memory
}

func memoryCommands() []*cobra.Command {
	n := &notes{}
	list := n.command("list", "List the notes that hold here", cobra.NoArgs, n.search)
	search := n.command("search WORDS", "List the notes that hold all these words", cobra.MinimumNArgs(1), n.search)
	show := n.command("show ID", "Print a note", cobra.ExactArgs(1), n.show)
	for _, cmd := range []*cobra.Command{list, search, show} {
		cmd.Flags().BoolVar(&n.json, "json", false, "print JSON")
	}
	add := n.command("add ID [TEXT]", "Save a note, such as user/style or project/deploys; with no TEXT, of standard input", cobra.MinimumNArgs(1), n.add)
	add.Flags().StringVar(&n.draft.Type, "type", "", "its `type`: user, feedback, project (the default) or reference")
	add.Flags().StringVar(&n.draft.Description, "description", "", "its `line` in the model's index; the default is its first")
	forget := n.command("forget ID", "Remove a note", cobra.ExactArgs(1), func(_ context.Context, args []string) error { return n.app.Forget(n.memory, args[0]) })
	path := n.command("path SCOPE|ID", "Print the directory of a scope, or the file of a note", cobra.ExactArgs(1), n.path)

	cmd := group("memory", "List, add and remove the notes that outlast a session", list, search, show, add, forget, path)
	cmd.PersistentFlags().StringVarP(&n.dir, "dir", "C", "", "the project's `directory`; the default is this one")
	cmd.PersistentFlags().StringVar(&n.agent, "agent", "", "add the scope of the named agent of this `name`")
	return []*cobra.Command{cmd}
}

func (n *notes) command(use, short string, args cobra.PositionalArgs, run func(context.Context, []string) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: args, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: withApp(func(ctx context.Context, a *app.App, args []string) (err error) {
			if n.dir, err = realDir(n.dir); err != nil {
				return err
			}
			if n.memory, err = a.Memory(n.dir, n.agent); err != nil {
				return usageError{err}
			}
			n.app = a
			if err = run(ctx, args); errors.Is(err, memory.ErrInvalid) {
				return usageError{err}
			}
			return err
		}),
	}
}

func (n *notes) search(_ context.Context, args []string) error {
	found, err := n.memory.Search(strings.Join(args, " "))
	if errors.Is(err, memory.ErrInvalid) {
		return err
	}
	if err != nil {
		warn(err)
	}
	if n.json {
		return printArray(found)
	}
	if len(found) == 0 {
		say("No note was found. Add one with: pawl memory add ID TEXT")
		return nil
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tTYPE\tDESCRIPTION")
	for _, note := range found {
		fmt.Fprintf(table, "%s\t%s\t%s\n", plain.Line(note.ID, 100), note.Type, note.Description)
	}
	return table.Flush()
}

func (n *notes) show(_ context.Context, args []string) error {
	note, err := n.memory.Read(args[0])
	if err != nil {
		return err
	}
	if n.json {
		return printLine(note)
	}
	_, err = fmt.Println(plain.Visible(note.Text))
	return err
}

func (n *notes) add(ctx context.Context, args []string) (err error) {
	n.draft.ID, n.draft.Text = args[0], strings.Join(args[1:], " ")
	if len(args) == 1 || n.draft.Text == "-" {
		if n.draft.Text, err = readText(os.Stdin); err != nil {
			return usagef("standard input %w", err)
		}
		// Front matter that says nothing of a note is part of its text.
		if doc, err := frontmatter.Parse(textfile.LF(n.draft.Text)); err == nil && (doc.Has("type") || doc.Has("description")) {
			n.draft.Type, n.draft.Description = cmp.Or(n.draft.Type, doc.Text("type")), cmp.Or(n.draft.Description, doc.Text("description"))
			n.draft.Text = doc.Body
		}
	}
	note, err := n.app.Remember(ctx, n.memory, n.dir, n.agent, n.draft)
	if err == nil {
		_, err = fmt.Println(plain.Visible(note.ID))
	}
	return err
}

func (n *notes) path(_ context.Context, args []string) error {
	if i := slices.IndexFunc(n.memory, func(s memory.Scope) bool { return strings.EqualFold(s.Name, args[0]) }); i >= 0 {
		fmt.Println(n.memory[i].Dir)
		return os.MkdirAll(n.memory[i].Dir, 0o700) // for the file that the user may write next
	}
	note, err := n.memory.Read(args[0])
	if err == nil {
		_, err = fmt.Println(note.Path)
	}
	return err
}
