package app

import (
	"context"
	"errors"
	"fmt"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/worktree"
	"github.com/pawl-runtime/pawl/store"
)

// GoalRounds is how many rounds a goal has unless a limit says otherwise.
const GoalRounds = 20

// A Wish is what a user asks of a new turn. [App.Complete] fills in the rest.
type Wish struct {
	Settings event.Settings
	// Limits, if set, changes the configured ones.
	Limits func(event.Limits) event.Limits
	// Worktree gives a new session a Git worktree.
	Worktree bool
}

// ErrNoModel means that no model is set, or that the one that is cannot be opened.
var ErrNoModel = errors.New("there is no model to use")

// noModelError is an [ErrNoModel] in its own words.
type noModelError struct{ error }

func (e noModelError) Is(target error) bool { return target == ErrNoModel }
func (e noModelError) Unwrap() error        { return e.error }

// settingsError is a [pawl.ErrInvalid] in its own words.
type settingsError struct{ error }

func (e settingsError) Is(target error) bool { return target == pawl.ErrInvalid }
func (e settingsError) Unwrap() error        { return e.error }

// Start begins a turn in a session, which before describes unless it is new. It returns
// the worktree that it made, if any. The prompt may be a slash command.
func (a *App) Start(ctx context.Context, session *pawl.Session, before store.Session, w Wish, prompt string,
	options ...pawl.PromptOption,
) (turn *pawl.Turn, tree worktree.Worktree, err error) {
	s, prompt, err := a.prepare(ctx, before, w, prompt)
	switch {
	case err != nil || !w.Worktree || s.Worktree != "":
	case before.ID != "":
		err = fmt.Errorf("--worktree is for a new session, and this one has worked in %s", before.Settings.Dir)
	default:
		if tree, err = a.moveToWorktree(ctx, &s); err != nil {
			err = fmt.Errorf("--worktree: %w", err)
		}
	}
	if err != nil {
		return nil, tree, settingsError{err}
	}
	if turn, err = session.Prompt(ctx, prompt, append(options, pawl.WithSettings(s))...); err != nil && tree.Root != "" {
		tree.Discard(ctx)
	}
	return turn, tree, err
}

func (a *App) prepare(ctx context.Context, before store.Session, w Wish, prompt string) (event.Settings, string, error) {
	s, err := a.Complete(ctx, w.Settings, before.Settings)
	if s.Finish.Goal {
		s.Limits.Rounds = GoalRounds
	}
	if w.Limits != nil {
		s.Limits = w.Limits(s.Limits)
	}
	if err == nil {
		err = a.checkPrice(ctx, s)
	}
	if err == nil {
		prompt, err = a.Expand(ctx, s, prompt)
	}
	return s, prompt, err
}

// Enqueue is [App.Start] for a queue to run, in a session that exists. It returns the turn's id.
func (a *App) Enqueue(ctx context.Context, before store.Session, w Wish, prompt string, options ...pawl.PromptOption) (string, error) {
	s, prompt, err := a.prepare(ctx, before, w, prompt)
	if err != nil {
		return "", settingsError{err}
	}
	// A mode that was not asked for is left open, to be the session's when the turn begins.
	if w.Settings.Mode == "" && s.Mode == before.Settings.Mode {
		s.Mode = ""
	}
	return a.Session(before.ID).Enqueue(ctx, prompt, append(options, pawl.WithSettings(s))...)
}

// Create makes a session with no turn, and with settings that [App.CompletePolicy] has completed.
func (a *App) Create(ctx context.Context, session *pawl.Session, s event.Settings, withWorktree bool) (err error) {
	var tree worktree.Worktree
	if withWorktree {
		if tree, err = a.moveToWorktree(ctx, &s); err != nil {
			return settingsError{fmt.Errorf("worktree: %w", err)}
		}
	}
	if err = session.Create(ctx, s); err != nil && tree.Root != "" {
		tree.Discard(ctx)
	}
	return err
}
