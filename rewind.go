package pawl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/checkpoint"
	"github.com/pawl-runtime/pawl/internal/state"
)

// maxLoggedPaths is how many of a rewind's paths the log keeps, and the model is told.
const maxLoggedPaths = 50

// A Rewind says what to take back. Its zero value is the last turn, conversation and files.
type Rewind struct {
	// Turn is the first turn to take back: its id, or its number in the conversation, from 1.
	Turn string
	// Undo takes back the latest rewind instead, if no turn has followed it.
	Undo bool
	// KeepFiles and KeepConversation leave one of the two as it is.
	KeepFiles, KeepConversation bool
	// Force restores files even if the user has changed them since.
	Force bool
	// By names who asked, for the log.
	By string
}

// Rewound is what a rewind did to files.
type Rewound struct {
	Restored []string
	// Left are paths that the turns changed and that stay as they are: their content
	// was too large to keep, something of the user's is in the way, or they changed
	// while the turn stood interrupted.
	Left []string
	// Gaps counts the calls that had no checkpoint, or whose work went on after it.
	// What they did may not be undone.
	Gaps int
}

// A ChangedError means that a rewind would overwrite the user's own changes, and so did nothing.
type ChangedError struct{ Paths []string }

func (e *ChangedError) Error() string {
	return "nothing was rewound, because these files were changed by someone else since: " + strings.Join(e.Paths, ", ")
}

// Rewind takes turns back. It deletes no event, and can itself be undone. Of files
// it restores only those that the turns changed, which needs [WithCheckpoints].
// If the latest turn has not finished, Rewind returns a [*BusyError].
func (s *Session) Rewind(ctx context.Context, r Rewind) (Rewound, error) {
	j, err := persist(ctx, func() (*journal, error) {
		info, err := s.Info(ctx)
		if err != nil {
			return nil, err
		}
		if info.Status.Open() {
			return nil, busy(info)
		}
		if err := s.rt.checkFree(ctx, info); err != nil {
			return nil, err
		}
		return s.rt.hold(ctx, info)
	})
	if err != nil {
		return Rewound{}, err
	}
	defer j.lease.Release()
	if err := j.recallPast(ctx); err != nil {
		return Rewound{}, err
	}

	e, mark, err := r.target(&j.state)
	if err != nil {
		return Rewound{}, err
	}
	var result Rewound
	if e.Files {
		if result, err = s.rt.restore(ctx, j, mark, r.Force, &e); err != nil && len(result.Restored) == 0 {
			return result, err
		}
	}
	// If only some files went back, the log says that much, and the rewind can be undone or tried again.
	e.Conversation = e.Conversation && err == nil
	j.observe(e)
	return result, errors.Join(err, j.flush(true))
}

func (r Rewind) target(s *state.State) (e event.SessionRewound, mark state.Mark, err error) {
	e = event.SessionRewound{Conversation: !r.KeepConversation, Files: !r.KeepFiles, By: r.By}
	switch {
	case r.KeepFiles && r.KeepConversation:
		err = invalid("a rewind takes back the conversation, the files or both")
	case r.Undo && (r.Turn != "" || r.KeepFiles || r.KeepConversation):
		err = invalid("undoing a rewind takes back just what that did")
	case r.Undo && s.Rewinding != "":
		err = invalid("a forced rewind was cut short: run it again, and then it can be undone")
	case r.Undo && s.Undo == nil:
		err = invalid("there is no rewind to undo, or a turn has followed it")
	case r.Undo:
		mark, e.Conversation, e.Files = *s.Undo, s.Rewound.Conversation, s.Rewound.Files
	default:
		mark, err = findTurn(s, cmp.Or(r.Turn, strconv.Itoa(len(s.Turns))))
	}
	e.To = mark.Seq
	return e, mark, err
}

func findTurn(s *state.State, turn string) (state.Mark, error) {
	i := slices.IndexFunc(s.Turns, func(m state.Mark) bool { return m.Turn == turn })
	if n, err := strconv.Atoi(turn); err == nil {
		i = n - 1
	}
	switch {
	case len(s.Turns) == 0:
		return state.Mark{}, invalid("the conversation has no turns")
	case i < 0 || i >= len(s.Turns):
		return state.Mark{}, invalid("the conversation has no turn %q: give a turn's id, or a number from 1 to %d", turn, len(s.Turns))
	}
	return s.Turns[i], nil
}

// restore undoes the changes after a mark, and notes in e what that did.
func (rt *Runtime) restore(ctx context.Context, j *journal, mark state.Mark, force bool, e *event.SessionRewound) (r Rewound, err error) {
	s := &j.state
	spans, gaps, err := rt.spansSince(ctx, s, mark)
	if err != nil {
		return r, err
	}
	// A job of a turn that is taken back would go on changing files.
	tools := rt.agentOf(ctx, s.Turn.Settings).Tools
	for _, turn := range s.Turns {
		if turn.Seq >= mark.Seq {
			err = errors.Join(err, rt.cancelTurn(ctx, tools, j.session, s, turn.Turn))
		}
	}
	r.Gaps = gaps
	if len(spans) == 0 || err != nil {
		return r, err
	}

	dirs := slices.DeleteFunc(slices.Clone(s.Dirs), func(dir string) bool {
		_, err := realDir(dir)
		return err != nil
	})
	if e.Before = s.Rewinding; e.Before == "" {
		if e.Before, err = rt.checkpoints.Take(ctx, dirs); err != nil {
			return r, fmt.Errorf("nothing was rewound, because that could not be undone: %w", err)
		}
	}
	if force {
		// Synced first: the user's changes must be found again, even if this is cut short.
		j.observe(event.SessionRewinding{Before: e.Before})
		if err := j.flush(true); err != nil {
			return r, err
		}
	}
	changed, left, err := rt.checkpoints.Undo(ctx, spans, force)
	if conflict, ok := errors.AsType[*checkpoint.ConflictError](err); ok {
		return r, &ChangedError{conflict.Paths}
	}
	r.Left = left
	for _, span := range spans {
		r.Left = append(r.Left, span.Except...)
	}
	for _, c := range changed {
		r.Restored = append(r.Restored, c.Path)
		if len(e.Paths) < maxLoggedPaths {
			e.Paths = append(e.Paths, validUTF8(strings.TrimPrefix(c.Path, s.Turn.Settings.Dir+"/")))
		}
	}
	// The files have gone back, so the log must say so, with or without this.
	e.After, _ = rt.checkpoints.Take(context.WithoutCancel(ctx), dirs)
	return r, err
}
