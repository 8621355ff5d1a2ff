package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/worktree"
	"github.com/pawl-runtime/pawl/store"
)

type execFlags struct {
	boundsFlags
	session   string
	latest    bool
	ephemeral bool
	json      bool
	worktree  bool
	attach    []string
}

func execCommand() *cobra.Command {
	var f execFlags
	cmd := &cobra.Command{
		Use:   "exec [PROMPT]",
		Short: "Run one turn",
		Long: `Run one turn. With - or no PROMPT, the prompt is read from standard input;
a - after PROMPT adds standard input to it.

The answer goes to standard output and progress to standard error. Each flag has
a variable, such as PAWL_BASE_URL for --base-url, which wins over config.toml.

Exit codes: 0 completed, 1 failed, 2 wrong usage or a busy session,
3 waiting for a person, 4 paused, 130 cancelled.`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			// These three are one choice, so a flag for one beats a variable for another.
			typed := []string{"session", "continue", "ephemeral"}
			if !slices.ContainsFunc(typed, cmd.Flags().Changed) {
				typed = nil
			}
			if err := fromEnvironment(cmd.Flags(), typed...); err != nil {
				return err
			}
			if cmd.Flags().Changed("session") && f.session == "" {
				return usagef("--session needs a name")
			}
			return f.run(cmd.Context(), args)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVarP(&f.settings.Model, "model", "m", "", "the model, as `provider/model`")
	flags.StringSliceVar(&f.settings.Fallback, "fallback", nil, "`models` to try in order when it fails")
	flags.StringVar(&f.settings.BaseURL, "base-url", "", "the `URL` of the model's server")
	flags.StringVar(&f.settings.Effort, "effort", "", "the `level` of reasoning: none, minimal, low, medium, high, xhigh or max")
	flags.StringVarP(&f.session, "session", "s", "", "continue the session with this `name` or id, or create it")
	flags.BoolVarP(&f.latest, "continue", "c", false, "continue the latest session of this directory")
	flags.BoolVar(&f.ephemeral, "ephemeral", false, "store nothing; the turn cannot be resumed")
	f.register(cmd)
	flags.BoolVar(&f.worktree, "worktree", false, "give a new session a Git worktree and a branch of its own")
	flags.StringArrayVar(&f.attach, "attach", nil, "show the model an image, a PDF or a text `file`; may be repeated")
	flags.BoolVar(&f.json, "json", false, "print events as JSON lines, in place of the answer")

	_ = cmd.RegisterFlagCompletionFunc("session", completeSessions)
	_ = cmd.RegisterFlagCompletionFunc("effort", completeWords("none", "minimal", "low", "medium", "high", "xhigh", "max"))
	return cmd
}

func (f *execFlags) run(ctx context.Context, args []string) error {
	switch {
	case f.session != "" && f.latest, f.ephemeral && (f.latest || f.session != ""):
		return usagef("choose one of --session, --continue and --ephemeral")
	case f.ephemeral && f.worktree:
		return usagef("--ephemeral stores nothing, so it cannot have a --worktree")
	}
	prompt, piped, err := readPrompt(args)
	if err != nil {
		return err
	}
	prompt, files, err := attach(prompt, f.attach)
	if err != nil {
		return err
	}

	a, err := openApp(ctx, f.ephemeral)
	if err != nil {
		return err
	}
	defer a.Close()
	session, before, err := f.choose(ctx, a)
	if err != nil {
		return err
	}
	w := newWatcher(a, f.json)
	defer w.close()
	w.ephemeral, w.pipedPrompt = f.ephemeral, piped
	turn, err := f.start(ctx, a, session, before, prompt, pawl.WithFiles(files...))
	if err != nil {
		return err
	}
	if f.ephemeral {
		defer session.Delete(ctx) //nolint:errcheck // it stops the jobs that nobody could reach again
	}
	return w.see(ctx, turn)
}

// choose finds the session, and describes it if it exists.
func (f *execFlags) choose(ctx context.Context, a *app.App) (_ *pawl.Session, info store.Session, err error) {
	switch {
	case f.latest:
		dir, err := f.dir()
		if err != nil {
			return nil, info, err
		}
		latest, err := a.Sessions(ctx, store.Filter{Dir: dir, Limit: 1})
		if err != nil {
			return nil, info, err
		} else if len(latest) == 0 {
			return nil, info, usagef("there is no session to continue in %s: leave out --continue to start one", dir)
		}
		return a.Session(latest[0].ID), latest[0], nil
	case f.session != "":
		if info, err = a.Session(f.session).Info(ctx); errors.Is(err, store.ErrNotFound) {
			err = nil
		}
		return a.Session(f.session), info, err
	}
	return a.NewSession(), info, nil
}

func (f *execFlags) start(ctx context.Context, a *app.App, session *pawl.Session, before store.Session, prompt string, files pawl.PromptOption) (*pawl.Turn, error) {
	settings, err := f.within(before)
	if err != nil {
		return nil, err
	}
	if settings, err = a.Complete(ctx, settings, before.Settings); err != nil {
		return nil, usageError{err}
	}
	if prompt, err = a.Expand(ctx, settings, prompt); err != nil {
		return nil, usageError{err}
	}
	if !f.worktree || settings.Worktree != "" {
		return session.Prompt(ctx, prompt, pawl.WithSettings(settings), files)
	}

	if before.ID != "" {
		return nil, usagef("--worktree is for a new session, and this one has worked in %s", before.Settings.Dir)
	}
	tree, err := worktree.Add(ctx, settings.Dir, a.Paths.Worktrees())
	if err != nil {
		return nil, usagef("--worktree: %w", err)
	}
	if settings.Origin, settings.Dir, settings.Worktree = settings.Dir, tree.Dir, tree.Root; tree.Dir != tree.Root {
		settings.AddDirs = append(settings.AddDirs, tree.Root)
	}
	turn, err := session.Prompt(ctx, prompt, pawl.WithSettings(settings), files)
	if err != nil {
		tree.Discard(ctx)
		return nil, err
	}
	say("Working in %s, on the branch %s.", tree.Root, tree.Branch)
	return turn, nil
}
