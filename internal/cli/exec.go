package cli

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/store"
)

type execFlags struct {
	settings  event.Settings
	session   string
	latest    bool
	ephemeral bool
	json      bool
	sandbox   string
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
	flags.StringVarP(&f.settings.Dir, "dir", "C", "", "work in this `directory`")
	flags.StringVarP(&f.session, "session", "s", "", "continue the session with this `name` or id, or create it")
	flags.BoolVarP(&f.latest, "continue", "c", false, "continue the latest session of this directory")
	flags.BoolVar(&f.ephemeral, "ephemeral", false, "store nothing; the turn cannot be resumed")
	flags.StringVar(&f.settings.Mode, "permissions", "", "the `mode`: ask, edit (the default: commands ask) or all")
	flags.StringVar(&f.sandbox, "sandbox", "off", "the `kind` of sandbox; this build has only off")
	flags.StringArrayVar(&f.attach, "attach", nil, "show the model an image, a PDF or a text `file`; may be repeated")
	flags.BoolVar(&f.json, "json", false, "print events as JSON lines, in place of the answer")

	_ = cmd.MarkFlagDirname("dir")
	_ = cmd.RegisterFlagCompletionFunc("session", completeSessions)
	_ = cmd.RegisterFlagCompletionFunc("permissions", completeWords("ask", "edit", "all"))
	_ = cmd.RegisterFlagCompletionFunc("effort", completeWords("none", "minimal", "low", "medium", "high", "xhigh", "max"))
	return cmd
}

func (f *execFlags) run(ctx context.Context, args []string) error {
	switch {
	case f.session != "" && f.latest, f.ephemeral && (f.latest || f.session != ""):
		return usagef("choose one of --session, --continue and --ephemeral")
	case !strings.EqualFold(f.sandbox, "off"):
		return usagef("this build has no sandbox, so it cannot honour --sandbox %s: use off, and let commands ask", f.sandbox)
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
	session, settings, err := f.choose(ctx, a)
	if err != nil {
		return err
	}
	w := newWatcher(a, f.json)
	defer w.close()
	w.ephemeral, w.pipedPrompt = f.ephemeral, piped
	turn, err := session.Prompt(ctx, prompt, pawl.WithSettings(settings), pawl.WithFiles(files...))
	if err != nil {
		return err
	}
	if f.ephemeral {
		defer session.Delete(ctx) //nolint:errcheck // it stops the jobs that nobody could reach again
	}
	return w.see(ctx, turn)
}

// choose finds the session, and the settings for its next turn.
func (f *execFlags) choose(ctx context.Context, a *app.App) (*pawl.Session, event.Settings, error) {
	settings, session := f.settings, a.NewSession()
	dir, err := filepath.Abs(settings.Dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, settings, usagef("working directory: %w", err)
	}

	var before store.Session
	switch {
	case f.latest:
		latest, err := a.Sessions(ctx, store.Filter{Dir: dir, Limit: 1})
		if err != nil {
			return nil, settings, err
		} else if len(latest) == 0 {
			return nil, settings, usagef("there is no session to continue in %s: leave out --continue to start one", dir)
		}
		session, before = a.Session(latest[0].ID), latest[0]
	case f.session != "":
		session = a.Session(f.session)
		if before, err = session.Info(ctx); err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, settings, err
		}
	}
	// A conversation is full of paths, so it stays in its directory while that exists.
	if old := before.Settings.Dir; settings.Dir == "" && old != dir && isDir(old) {
		say("The session works in %s; use -C to move it.", old)
		dir = old
	}
	settings.Dir = dir
	if settings, err = a.Complete(ctx, settings, before.Settings); err != nil {
		return nil, settings, usageError{err}
	}
	return session, settings, nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
