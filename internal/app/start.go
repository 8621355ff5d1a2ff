package app

import (
	"context"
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

// settingsError is a [pawl.ErrInvalid] in its own words.
type settingsError struct{ error }

func (e settingsError) Is(target error) bool { return target == pawl.ErrInvalid }
func (e settingsError) Unwrap() error        { return e.error }

// Start begins a turn in a session, which before describes unless it is new. It returns
// the worktree that it made, if any. The prompt may be a slash command.
func (a *App) Start(ctx context.Context, session *pawl.Session, before store.Session, w Wish, prompt string,
	options ...pawl.PromptOption,
) (turn *pawl.Turn, tree worktree.Worktree, err error) {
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
