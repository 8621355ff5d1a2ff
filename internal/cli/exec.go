package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/front"
	"github.com/pawl-runtime/pawl/internal/worktree"
	"github.com/pawl-runtime/pawl/store"
)

// checkRetries is how many times a failing check sends an answer back.
const checkRetries = 3

// execFlags are those of the commands that start a turn.
type execFlags struct {
	boundsFlags
	limits      limitFlags
	session     string
	latest      bool
	ephemeral   bool
	json        bool
	worktree    bool
	attach      []string
	schema      string
	typedLimits int // how many of limits are from flags; variables follow
	// refused names the flags that this command has no use for.
	refused []string
}

func execCommand() *cobra.Command {
	f := &execFlags{}
	f.settings.Finish.Retries = checkRetries
	cmd := f.command("exec [PROMPT]", "Run one turn", `Run one turn. With - or no PROMPT, the prompt is read from standard input;
a - after PROMPT adds standard input to it.

The answer goes to standard output and progress to standard error. Each flag has
a variable, such as PAWL_BASE_URL for --base-url, which wins over config.toml.

Exit codes: 0 completed, 1 failed, 2 wrong usage or a busy session,
3 waiting for a person, 4 paused, 130 cancelled.`, f.run)
	f.registerFinish(cmd)
	cmd.Flags().StringSliceVar(&f.settings.Finish.After, "stop-after", nil, "complete as soon as one of these `tools` has succeeded")
	return cmd
}

func (f *execFlags) command(use, short, long string, run func(context.Context, []string) error) *cobra.Command {
	cmd := &cobra.Command{
		Use: use, Short: short, Long: long, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if i := slices.IndexFunc(f.refused, cmd.Flags().Changed); i >= 0 {
				return usagef("%s does not take --%s", cmd.CommandPath(), f.refused[i])
			}
			// These three are one choice, so a flag for one beats a variable for another.
			typed := []string{"session", "continue", "ephemeral"}
			if !slices.ContainsFunc(typed, cmd.Flags().Changed) {
				typed = nil
			}
			f.typedLimits = len(f.limits)
			if err := fromEnvironment(cmd.Flags(), append(typed, f.refused...)...); err != nil {
				return err
			}
			if err := f.checkForServer(targetOf(cmd.Context())); err != nil {
				return err
			}
			for flag, value := range map[string]string{"session": f.session, "check": f.settings.Finish.Check, "schema": f.schema} {
				if cmd.Flags().Changed(flag) && strings.TrimSpace(value) == "" {
					return usagef("--%s needs %s", flag, map[string]string{"session": "a name", "check": "a command", "schema": "a file"}[flag])
				}
			}
			return run(cmd.Context(), args)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVarP(&f.settings.Model, "model", "m", "", "the model, as `provider/model`")
	flags.StringSliceVar(&f.settings.Fallback, "fallback", nil, "`models` to try in order when it fails")
	flags.StringVar(&f.settings.BaseURL, "base-url", "", "the `URL` of the model's server")
	flags.StringVar(&f.settings.Effort, "effort", "", "the `level` of reasoning: none, minimal, low, medium, high, xhigh or max")
	flags.BoolVar(&f.settings.Strict, "strict", false, "fail, and do not just warn, if the model lacks tools or vision")
	flags.StringVar(&f.settings.Agent, "agent", "", "run as the named agent of this `name`")
	flags.StringVarP(&f.session, "session", "s", "", "continue the session with this `name` or id, or create it")
	flags.BoolVarP(&f.latest, "continue", "c", false, "continue the latest session of this directory")
	flags.BoolVar(&f.ephemeral, "ephemeral", false, "store nothing; the turn cannot be resumed")
	f.register(cmd)
	flags.BoolVar(&f.worktree, "worktree", false, "give a new session a Git worktree and a branch of its own")
	flags.StringArrayVar(&f.attach, "attach", nil, "show the model an image, a PDF or a text `file`; may be repeated")
	flags.BoolVar(&f.json, "json", false, "print events as JSON lines, in place of the answer")
	f.limits.register(flags)

	_ = cmd.RegisterFlagCompletionFunc("session", completeSessions)
	_ = cmd.RegisterFlagCompletionFunc("effort", completeWords("none", "minimal", "low", "medium", "high", "xhigh", "max"))
	return cmd
}

const noBaseURL = "a server calls only the models that it has connections to, so --base-url does not go with --server: name one with --model"

// checkForServer refuses what only a turn of this process can have.
func (f *execFlags) checkForServer(t target) error {
	switch {
	case t.url == "":
	case f.ephemeral:
		return usagef("a server stores every turn, so --ephemeral does not go with --server")
	case f.flags.Changed("base-url"):
		return usagef("%s", noBaseURL)
	case f.settings.BaseURL != "":
		f.settings.BaseURL = ""
		say("pawl: warning: PAWL_BASE_URL is for this machine, and is not sent to the server")
	}
	return nil
}

func (f *execFlags) registerFinish(cmd *cobra.Command) {
	finish, flags := &f.settings.Finish, cmd.Flags()
	flags.StringVar(&finish.Check, "check", "", "a `command` that must succeed, or the answer is sent back with its output")
	flags.IntVar(&finish.Retries, "check-retries", finish.Retries, "how many `times` the check sends it back; -1 for no limit")
	flags.StringVar(&f.schema, "schema", "", "make the answer JSON that satisfies the JSON Schema in this `file`")
}

func (f *execFlags) run(ctx context.Context, args []string) error {
	finish := &f.settings.Finish
	if finish.Check == "" {
		finish.Retries = 0
		if f.flags.Changed("check-retries") {
			return usagef("--check-retries needs a --check")
		}
	}
	if len(finish.After) > 0 && (finish.Check != "" || f.schema != "") {
		return usagef("--stop-after ends the turn without an answer, so there is none for --check or --schema")
	}
	if f.schema != "" {
		text, err := readNamed("--schema", f.schema)
		if err != nil {
			return err
		}
		var compact bytes.Buffer
		if err := json.Compact(&compact, []byte(text)); err != nil {
			return usagef("--schema: %s is not JSON: %w", f.schema, err)
		}
		f.settings.Schema = compact.Bytes()
	}
	prompt, piped, err := readPrompt(args)
	if err == nil {
		_, err = f.runTurn(ctx, prompt, piped)
	}
	return err
}

// runTurn starts a turn and shows it to its end. Unless that completed, the error is the exit code.
func (f *execFlags) runTurn(ctx context.Context, prompt string, piped bool) (outcome pawl.Outcome, err error) {
	switch {
	case f.session != "" && f.latest, f.ephemeral && (f.latest || f.session != ""):
		return outcome, usagef("choose one of --session, --continue and --ephemeral")
	case f.ephemeral && f.worktree:
		return outcome, usagef("--ephemeral stores nothing, so it cannot have a --worktree")
	}
	prompt, files, err := attach(prompt, f.attach)
	if err != nil {
		return outcome, err
	}

	p, err := openPlace(ctx, app.Options{Ephemeral: f.ephemeral, Warn: warn})
	if err != nil {
		return outcome, err
	}
	defer p.Close()
	session, before, err := f.choose(ctx, p)
	if err != nil {
		return outcome, err
	}
	wish, err := f.wishAt(ctx, p, before)
	if err != nil {
		return outcome, err
	}
	w := newWatcher(p, f.json)
	defer w.close()
	w.ephemeral, w.pipedPrompt = f.ephemeral, piped
	turn, err := session.Start(ctx, before, front.Prompt{Wish: wish, Text: prompt, Files: files})
	if err != nil {
		return outcome, w.unlessInterrupted(err)
	}
	if f.worktree && before.ID == "" {
		if info, err := session.Info(ctx); err == nil {
			say("Working in %s, on the branch %s.", info.Settings.Worktree, worktree.BranchOf(info.Settings.Worktree))
		}
	}
	if f.ephemeral {
		defer session.Delete(ctx) //nolint:errcheck // it stops the jobs that nobody could reach again
	}
	err = w.see(ctx, turn)
	return w.outcome, err
}

// choose finds the session, and describes it if it exists.
func (f *execFlags) choose(ctx context.Context, p place) (_ front.Session, info store.Session, err error) {
	switch {
	case f.latest:
		dir, err := p.Dir(ctx, f.settings.Dir)
		if err != nil {
			return nil, info, err
		}
		latest, err := p.Sessions(ctx, store.Filter{Dir: dir, Limit: 1, Roots: true, Own: true})
		if err != nil {
			return nil, info, err
		}
		if len(latest) == 0 {
			return nil, info, usagef("there is no session to continue in %s: leave out --continue to start one", dir)
		}
		return p.Session(latest[0].ID), latest[0], nil
	case f.session != "":
		if info, err = p.Session(f.session).Info(ctx); errors.Is(err, store.ErrNotFound) {
			err = nil
		}
		return p.Session(f.session), info, err
	}
	return p.NewSession(), info, nil
}

// wish returns what the flags ask of a session, which is the zero value if it is new.
func (f *execFlags) wish(before store.Session) (app.Wish, error) {
	settings, err := f.within(before)
	return app.Wish{Settings: settings, Limits: f.limits.over, Worktree: f.worktree}, err
}

// wishAt is wish in a place.
func (f *execFlags) wishAt(ctx context.Context, p place, before store.Session) (app.Wish, error) {
	if p.server == nil {
		return f.wish(before)
	}
	dir, err := f.dirOn(ctx, p.server, before.Settings.Dir)
	return app.Wish{Settings: f.after(before.Settings, dir), Limits: f.limits.over, Worktree: f.worktree}, err
}

// refuse hides flags that a command has no use for.
func (f *execFlags) refuse(cmd *cobra.Command, names ...string) {
	for _, name := range names {
		_ = cmd.Flags().MarkHidden(name)
	}
	f.refused = names
}
