package pawl

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/pawl-runtime/pawl/internal/checkpoint"
	"github.com/pawl-runtime/pawl/internal/redact"
	"github.com/pawl-runtime/pawl/internal/state"
	"github.com/pawl-runtime/pawl/policy"
)

// Diff writes what the session did to files, as a unified diff: from the given
// turn on, which is named as in [Rewind], or in all if that is empty. It leaves out
// the user's own changes between calls, and returns how many calls had no checkpoint.
func (s *Session) Diff(ctx context.Context, w io.Writer, turn string) (gaps int, err error) {
	info, err := s.Info(ctx)
	if err != nil {
		return 0, err
	}
	j, err := s.rt.load(ctx, info)
	if err == nil {
		err = j.recallPast(ctx)
	}
	if err != nil {
		return 0, err
	}
	var mark state.Mark
	if turn != "" {
		if mark, err = findTurn(&j.state, turn); err != nil {
			return 0, err
		}
	}
	spans, gaps, err := s.rt.spansSince(ctx, &j.state, mark)
	if err != nil {
		return 0, err
	}
	agent, err := s.rt.agents.For(ctx, withoutModel(info.Settings))
	if err != nil {
		return 0, invalidError{err} // without its secrets, they could not be redacted
	}
	redacted := redact.NewWriter(w, agent.Secrets)
	return gaps, errors.Join(s.rt.checkpoints.Diff(ctx, redacted, info.Settings.Dir, spans), redacted.Flush())
}

// Changed returns the absolute paths that the session's turns have changed, added or removed, in order.
func (s *Session) Changed(ctx context.Context) (paths []string, _ error) { return s.ChangedIn(ctx, "") }

// ChangedIn is [Session.Changed] for one turn, which is named as in [Rewind], or for all if that is empty.
func (s *Session) ChangedIn(ctx context.Context, turn string) (paths []string, _ error) {
	j, err := s.rt.peek(ctx, s.ref)
	if err == nil {
		err = j.recallPast(ctx)
	}
	if err != nil {
		return nil, err
	}
	var mark state.Mark
	if turn != "" {
		if mark, err = findTurn(&j.state, turn); err != nil {
			return nil, err
		}
		if next := slices.IndexFunc(j.state.Turns, func(m state.Mark) bool { return m.Seq > mark.Seq }); next >= 0 {
			j.state.Spans = j.state.Spans[:j.state.Turns[next].Spans]
		}
	}
	spans, _, err := s.rt.spansSince(ctx, &j.state, mark)
	if err != nil {
		return nil, err
	}
	changes, err := s.rt.checkpoints.Changes(ctx, spans)
	for _, c := range changes {
		paths = append(paths, c.Path)
	}
	return paths, err
}

// spansSince returns the changes after a mark, and how many of them have no checkpoint.
func (rt *Runtime) spansSince(ctx context.Context, s *state.State, mark state.Mark) (spans []checkpoint.Span, gaps int, err error) {
	if rt.checkpoints == nil {
		return nil, 0, invalid("checkpoints are off, so only the conversation can be rewound, and changes to files are not known")
	}
	for _, span := range s.SpansSince(mark) {
		if span.Before == "" || span.After == "" {
			gaps++
		} else {
			spans = append(spans, checkpoint.Span{Before: span.Before, After: span.After, Except: span.Foreign})
		}
	}
	hidden, err := rt.hiddenIn(ctx, s, spans)
	for i := range spans {
		spans[i].Hidden = hidden
	}
	return spans, gaps, err
}

// hiddenIn returns the changed paths that the session's sandbox masks. No call
// can have changed them, so someone else did meanwhile: they are neither shown nor undone.
func (rt *Runtime) hiddenIn(ctx context.Context, s *state.State, spans []checkpoint.Span) (hidden []string, _ error) {
	agent := rt.agentOf(ctx, s.Turn.Settings)
	p := rt.policyOf(&agent, "", s)
	if !p.Sandbox.On() {
		return nil, nil
	}
	p.Sandbox.Dirs = append(p.Sandbox.Dirs, s.Dirs...)
	hides := policy.Policy{Sandbox: p.ForCommands()}.Hider()
	changes, err := rt.checkpoints.Changes(ctx, spans)
	for _, c := range changes {
		if hides(c.Path) {
			hidden = append(hidden, c.Path)
		}
	}
	return hidden, err
}
