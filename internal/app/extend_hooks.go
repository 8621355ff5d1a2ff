package app

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/pawl-runtime/pawl/hook/command"
	"github.com/pawl-runtime/pawl/hook/format"
	"github.com/pawl-runtime/pawl/hook/screen"
	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/extend"
	"github.com/pawl-runtime/pawl/internal/redact"
	"github.com/pawl-runtime/pawl/model"
)

// addHooks puts the screen last, so that commands get results as the tools gave them.
func (a *App) addHooks(b *assembly, l extend.Library) error {
	if rules := b.config.Hooks.Rules(); len(rules) > 0 {
		h, err := format.New(b.shell, rules...)
		if err != nil {
			return err
		}
		b.Hooks = append(b.Hooks, h)
	}
	if commands, files := a.hookCommands(b, l); len(commands) > 0 {
		h, err := command.New(command.Options{
			ProjectDir: l.Root, Hide: b.hidden, Model: a.stepModels(b),
			Warn: func(text string) { a.warn(errors.New(redact.String(text, b.Secrets))) },
		}, commands...)
		if err != nil {
			return err
		}
		b.Hooks = append(b.Hooks, h)
		// Hooks run outside the sandbox, so an agent that could change them could leave it, or lift a guard.
		for _, c := range commands {
			files = append(files, l.Scripts(c, b.settings.Dir)...)
		}
		for _, path := range resolveAll("/", files) {
			if b.inWorkspace(path) && path != b.settings.Dir && !l.Hides(path) {
				b.protect(path, l.Root)
			}
		}
	}
	if on := b.config.Hooks.Screen; on == nil || *on {
		b.Hooks = append(b.Hooks, screen.New("fetch", "search", "mcp__*"))
	}
	return nil
}

// hookCommands returns the command hooks, and the files that name them. The user's come last, so they see what others have rewritten.
func (a *App) hookCommands(b *assembly, l extend.Library) (commands []command.Command, files []string) {
	add := func(path, text string, err error) {
		l.Warn(err)
		if err != nil || text == "" {
			return
		}
		parsed, err := command.Parse([]byte(text))
		commands, files = append(commands, parsed...), append(files, path)
		if err != nil {
			l.Warn(fmt.Errorf("%s: %w", path, err))
		}
	}
	for _, p := range l.Plugins {
		commands = append(commands, p.Hooks()...)
	}
	own := filepath.Join(l.ConfigDir, "hooks.json")
	claude := filepath.Join(l.Home, ".claude", "settings.json")
	for _, name := range []string{".claude/settings.json", ".claude/settings.local.json", ".pawl/hooks.json"} {
		// In the home directory these are the user's files, and no project's.
		if f, err := b.project.Companion(name); f.Path != own && f.Path != claude {
			add(f.Path, f.Text, err)
		}
	}
	project, user := b.config.Hooks.Commands()
	commands = append(commands, project...)
	if b.config.Hooks.Claude && l.Home != "" {
		text, err := config.ReadText(claude)
		add(claude, text, err)
	}
	text, err := config.ReadText(own)
	add(own, text, err)
	return slices.Concat(commands, user), files
}

// stepModels opens each model that a hook names once. By then the agent is in use, so it works on a copy.
func (a *App) stepModels(b *assembly) func(context.Context, string) (model.Model, error) {
	var mu sync.Mutex
	opened := map[string]model.Model{}
	return func(ctx context.Context, name string) (model.Model, error) {
		mu.Lock()
		defer mu.Unlock()
		if opened[name] == nil {
			own := *b
			own.Secrets = nil
			m, err := a.sideModel(ctx, &own, name)
			if err != nil {
				return nil, err
			}
			opened[name] = m
		}
		return opened[name], nil
	}
}
