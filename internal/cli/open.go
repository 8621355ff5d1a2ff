package cli

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/progress"
	"github.com/pawl-runtime/pawl/internal/tui"
)

// rootCommand opens the terminal interface.
func rootCommand() *cobra.Command {
	f := &execFlags{}
	var cmd *cobra.Command
	cmd = f.command("pawl [PROMPT]", "Run LLM agents so that a crash loses nothing and repeats nothing", "",
		func(ctx context.Context, args []string) error {
			switch {
			case progress.IsTerminal(os.Stdin) && progress.IsTerminal(os.Stdout) && os.Getenv("TERM") != "dumb":
				return f.open(ctx, strings.Join(args, " "))
			case len(args) == 0 && cmd.Flags().NFlag() == 0:
				return cmd.Help()
			}
			return usagef("without a command pawl needs a terminal; to run a turn from a script, use: pawl exec PROMPT\nSee: pawl --help")
		})
	cmd.SuggestionsMinimumDistance = 2
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		// A misspelt command must not become a prompt that an agent acts on.
		if len(args) > 0 && len(args[0]) > 3 && !strings.Contains(args[0], " ") && cmd.ArgsLenAtDash() != 0 {
			if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
				return usagef("unknown command %q. Did you mean %s? If it is a prompt, put it in quotes or after --", args[0], strings.Join(near, " or "))
			}
		}
		return nil
	}
	f.refuse(cmd, "json", "attach", "ephemeral")
	return cmd
}

func (f *execFlags) open(ctx context.Context, prompt string) error {
	if f.session != "" && f.latest {
		return usagef("choose one of --session and --continue")
	}
	warnings := make(chan error, 64)
	p, err := openPlace(ctx, app.Options{Warn: func(err error) {
		select {
		case warnings <- err:
		default:
		}
	}})
	if err != nil {
		return err
	}
	defer p.Close()
	session, before, err := f.choose(ctx, p)
	if err != nil {
		return err
	}
	wish, err := f.wishAt(ctx, p, before)
	if err != nil {
		return err
	}
	if _, err := p.Foresee(ctx, wish.Settings, before.Settings); err != nil {
		return usageError{err}
	}
	o := tui.Options{
		Host: p.Host, Home: p.home, Server: p.server, Program: p.program,
		Session: session, Wish: wish, Typed: f.typed(), Prompt: prompt, Offer: f.session == "" && !f.latest,
		Version: version(), Warnings: warnings,
	}
	if paths, err := config.FindPaths(); err == nil {
		o.History = filepath.Join(paths.StateDir, "history")
	}
	// A bare word, as in "pawl status", may be a guess at a command. It waits for Enter.
	if strings.Trim(prompt, "abcdefghijklmnopqrstuvwxyz-") == "" {
		o.Prompt, o.Draft = "", prompt
	}
	sig, err := tui.Run(ctx, o)
	if sig != 0 {
		return exitCode(128 + sig)
	}
	return err
}

// typed returns what was asked for by flags that a turn under way can take, or should be warned of.
func (f *execFlags) typed() (w app.Wish) {
	s, all := &w.Settings, f.settings
	for name, take := range map[string]func(){
		"model":       func() { s.Model, s.BaseURL = all.Model, all.BaseURL },
		"effort":      func() { s.Effort = all.Effort },
		"permissions": func() { s.Mode = all.Mode },
		"sandbox":     func() { s.Sandbox = all.Sandbox },
		"network":     func() { s.Network = all.Network },
	} {
		if f.flags.Changed(name) {
			take()
		}
	}
	w.Limits = f.limits[:f.typedLimits].over
	return w
}
