package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/progress"
	"github.com/pawl-runtime/pawl/internal/transcript"
	"github.com/pawl-runtime/pawl/store"
)

// realDir resolves a directory that the user named as a turn's is. The empty name is the current one.
func realDir(dir string) (string, error) {
	resolved, err := (&boundsFlags{settings: event.Settings{Dir: dir}}).dir()
	if err == nil && !isDir(resolved) {
		err = usagef("%s is not a directory", dir)
	}
	return resolved, err
}

// existingDir is realDir in a place.
func existingDir(ctx context.Context, p place, dir string) (string, error) {
	if p.server != nil {
		return p.Dir(ctx, dir)
	}
	return realDir(dir)
}

func searchCommand() *cobra.Command {
	var asJSON bool
	var filter store.Filter
	cmd := &cobra.Command{
		Use: "search WORDS", Short: "Find the sessions that hold all these words, the most recently active first",
		Args: cobra.MinimumNArgs(1), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: withPlace(func(ctx context.Context, p place, args []string) (err error) {
			if filter.Limit < 0 {
				return usagef("--limit is a number of sessions, or 0 for all")
			}
			if filter.Dir != "" {
				if filter.Dir, err = existingDir(ctx, p, filter.Dir); err != nil {
					return err
				}
			}
			hits, err := searchBelow(ctx, p, strings.Join(args, " "), filter)
			switch {
			case err != nil:
				return err
			case asJSON:
				return printArray(hits)
			case len(hits) == 0:
				say("No session holds all of that.")
			}
			for _, hit := range hits {
				name := hit.Name
				if parent := hit.Settings.Parent.Session; parent != "" {
					name = "child of " + parent
				}
				if name != "" {
					name = " (" + plain.Line(name, 40) + ")"
				}
				fmt.Printf("%s%s  %s  %s\n    %s\n", hit.ID, name, progress.Ago(hit.Updated), plain.Line(hit.Title, 50), plain.Line(hit.Snippet, 120))
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	cmd.Flags().StringVarP(&filter.Dir, "dir", "C", "", "only those whose latest turn worked in this `directory` or below it")
	cmd.Flags().IntVarP(&filter.Limit, "limit", "n", 0, "at most this `many`")
	return cmd
}

// searchBelow takes the filter's directory with all below it, and the worktrees that stand in for those.
func searchBelow(ctx context.Context, p place, query string, f store.Filter) ([]store.Hit, error) {
	if f.Dir == "" {
		return p.Search(ctx, query, f)
	}
	isBelow := func(dir string) bool {
		rel, err := filepath.Rel(f.Dir, dir)
		return err == nil && filepath.IsLocal(rel)
	}
	hits, err := p.Search(ctx, query, store.Filter{})
	hits = slices.DeleteFunc(hits, func(h store.Hit) bool { return !isBelow(h.Settings.Dir) && !isBelow(h.Settings.Origin) })
	return hits[:min(len(hits), cmp.Or(f.Limit, len(hits)))], err
}

func titleCommand() *cobra.Command {
	return &cobra.Command{
		Use: "title SESSION [TEXT]", Short: "Set a session's title, or with no TEXT have a model write one",
		Args: cobra.MinimumNArgs(1), ValidArgsFunction: completeSessions,
		RunE: withPlace(func(ctx context.Context, p place, args []string) error {
			session := p.Session(args[0])
			if len(args) > 1 {
				return session.SetTitle(ctx, strings.Join(args[1:], " "))
			}
			title, err := session.GenerateTitle(ctx)
			if err == nil {
				_, err = fmt.Println(plain.Visible(title))
			}
			return err
		}),
	}
}

func exportCommand() *cobra.Command {
	var markdown bool
	cmd := &cobra.Command{
		Use: "export SESSION", Short: "Print a session's log and its children's as JSON lines, for import", Args: cobra.ExactArgs(1), ValidArgsFunction: completeSessions,
		RunE: withPlace(func(ctx context.Context, p place, args []string) error {
			session := p.Session(args[0])
			if !markdown {
				return session.Export(ctx, os.Stdout)
			}
			info, err := session.Info(ctx)
			if err != nil {
				return err
			}
			return transcript.Write(os.Stdout, info, session.Log(ctx, 0))
		}),
	}
	cmd.Flags().BoolVar(&markdown, "markdown", false, "print a transcript for people instead")
	return cmd
}

func importCommand() *cobra.Command {
	var name, dir string
	cmd := &cobra.Command{
		Use: "import FILE", Short: "Make a new session of an export, and print its id; - reads standard input", Args: cobra.ExactArgs(1),
		RunE: withPlace(func(ctx context.Context, p place, args []string) error {
			dir, err := existingDir(ctx, p, dir)
			if err != nil {
				return err
			}
			file := os.Stdin
			if args[0] != "-" {
				if isDir(args[0]) {
					return usagef("%s is a directory: name a file that `pawl sessions export` wrote", args[0])
				}
				if file, err = os.Open(args[0]); err != nil {
					return usageError{err}
				}
				defer file.Close()
			}
			session, err := p.Import(ctx, file, name, dir)
			if err != nil {
				return fmt.Errorf("%s was not imported: %w", file.Name(), err)
			}
			info, err := session.Info(ctx)
			if err == nil {
				_, err = fmt.Println(info.ID)
			}
			return err
		}),
	}
	cmd.Flags().StringVar(&name, "name", "", "the new session's `name`")
	cmd.Flags().StringVarP(&dir, "dir", "C", "", "the `directory` that it will work in; the default is this one")
	return cmd
}
