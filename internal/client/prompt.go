package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/front"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/store"
)

func (s *session) Start(ctx context.Context, before store.Session, p front.Prompt) (*front.Turn, error) {
	switch {
	case before.ID == "":
		return s.startNew(ctx, p)
	case before.Status.Open():
		return nil, busy(before)
	case p.Worktree && before.Settings.Worktree == "":
		return nil, resource.Invalidf("--worktree is for a new session, and this one has worked in %s", before.Settings.Dir)
	}
	turn, err := s.enqueue(ctx, p, choices(p.Wish, before.Settings))
	if err != nil {
		return nil, err
	}
	// A server queues what comes second. If another prompt came between the look and this one, this one goes back.
	if turn.Seq > before.Seq+1 {
		info, err := s.Info(ctx)
		behind := slices.ContainsFunc(info.Queue, func(q store.Queued) bool { return q.Turn == turn.ID })
		if err == nil && behind && s.Recall(ctx, turn.Seq) == nil {
			return nil, busy(info)
		}
	}
	return s.c.follow(turn.Session, turn.ID, turn.Seq-1, event.Queued), nil
}

func busy(info store.Session) error {
	return &pawl.BusyError{Session: info.ID, Turn: info.Turn, Status: info.Status}
}

func (s *session) Hold(ctx context.Context, before store.Session, p front.Prompt) error {
	_, err := s.enqueue(ctx, p, choices(p.Wish, before.Settings))
	return err
}

func (s *session) startNew(ctx context.Context, p front.Prompt) (*front.Turn, error) {
	usual, err := s.c.outlook(ctx, "", resource.Choices{})
	if err != nil {
		return nil, err
	}
	wish := resource.NewSession{Project: s.c.Project(), Worktree: p.Worktree, Choices: choices(p.Wish, usual.Settings)}
	// A named agent or another directory brings defaults of its own, which what was asked for must still beat.
	if a := p.Settings; wish.Agent != "" || wish.Cwd != "" {
		wish.Model = a.Model
		wish.Effort = a.Effort
		wish.Permissions = a.Mode
		wish.Sandbox = a.Sandbox
		wish.Network = a.Network
	}
	s.mu.Lock()
	if !s.unnamed {
		wish.Name = s.ref
	}
	s.mu.Unlock()
	// At worst a repeat leaves an empty session behind.
	info, err := call[store.Session](ctx, s.c, request{method: http.MethodPost, path: "/v1/sessions", harmless: true}, wish)
	if problem, ok := errors.AsType[*resource.Problem](err); ok && problem.Code == "exists" {
		if info, errInfo := s.Info(ctx); errInfo == nil {
			return s.Start(ctx, info, p)
		}
		return nil, resource.Invalidf("a session that you cannot see has the name %q: use another", wish.Name)
	}
	if err != nil {
		return nil, err
	}
	made := &session{c: s.c, ref: info.ID}
	turn, err := made.enqueue(ctx, p, resource.Choices{})
	if _, refused := errors.AsType[*resource.Problem](err); refused && !errors.Is(err, ErrAway) {
		// A prompt that is refused leaves no session, unless another has come to use it.
		if now, _ := made.Info(ctx); now.Seq == info.Seq {
			_ = made.Delete(ctx)
		}
	}
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	s.ref = info.ID
	s.mu.Unlock()
	return s.c.follow(info.ID, turn.ID, 0, event.Idle), nil
}

func (s *session) enqueue(ctx context.Context, p front.Prompt, ch resource.Choices) (resource.Turn, error) {
	if strings.TrimSpace(p.Text) == "" {
		return resource.Turn{}, resource.Invalidf("the prompt is empty")
	}
	asked, finish := p.Settings, p.Settings.Finish
	body := resource.Prompt{
		Prompt: p.Text, Context: p.Context, Choices: ch, Schema: asked.Schema, Strict: asked.Strict,
		Check: finish.Check, Goal: finish.Goal, Judge: finish.Judge, StopAfter: finish.After,
	}
	if finish.Check != "" {
		body.CheckRetries = &finish.Retries
	}
	for _, file := range p.Files {
		body.Attachments = append(body.Attachments, resource.Attachment{Name: file.Name, Data: file.Data})
	}
	if p.Limits != nil {
		// No limit is below zero, so what still is has not been asked for.
		unset := event.Limits{Steps: -1, Calls: -1, Tokens: -1, Cost: -1, Seconds: -1, Rounds: -1}
		body.Limits = new(limitsChange(unset, p.Limits(unset)))
	}
	turn, err := call[resource.Turn](ctx, s.c, request{method: http.MethodPost, path: s.path("turns"), key: rand.Text()}, body)
	if err == nil && p.Held != 0 { // by a process on the server's machine
		err = s.Recall(ctx, p.Held)
		if errors.Is(err, pawl.ErrDelivered) {
			_ = s.ensure(ctx, "turns", turn.ID, "abandon")
		}
	}
	return turn, err
}

// choices returns what a wish asks that is not so already. Some callers may not even ask for that.
func choices(w app.Wish, before event.Settings) resource.Choices {
	wish := w.Settings
	if w.Worktree && before.Worktree != "" && wish.Dir == before.Origin {
		wish.Dir = before.Dir // the worktree that stands in for it
	}
	other := func(asked, was string) string {
		if asked == was {
			return ""
		}
		return asked
	}
	ch := resource.Choices{
		Cwd: other(wish.Dir, before.Dir), Agent: other(wish.Agent, before.Agent), Model: other(wish.Model, before.Model), Fallback: wish.Fallback,
		Effort: other(wish.Effort, before.Effort), Permissions: other(wish.Mode, before.Mode), Mask: wish.Masked,
	}
	for _, dir := range wish.AddDirs {
		if !path.IsAbs(dir) { // which a server would take from the project's root
			dir = path.Join(wish.Dir, dir)
		}
		ch.AddDirs = append(ch.AddDirs, dir)
	}
	if cmp.Or(other(wish.Sandbox, before.Sandbox), other(wish.Network, before.Network)) != "" {
		ch.Sandbox, ch.Network = wish.Sandbox, wish.Network
	}
	if wish.Unattended != before.Unattended {
		ch.Unattended = &wish.Unattended
	}
	return ch
}

// limitsChange is as a server reads one: 0 leaves a limit, and -1 lifts it.
func limitsChange(from, to event.Limits) event.Limits {
	return event.Limits{
		Steps: step(from.Steps, to.Steps), Calls: step(from.Calls, to.Calls), Tokens: step(from.Tokens, to.Tokens),
		Cost: step(from.Cost, to.Cost), Seconds: step(from.Seconds, to.Seconds), Rounds: step(from.Rounds, to.Rounds),
	}
}

func step[T int64 | float64](from, to T) T {
	if from == to {
		return 0
	}
	return cmp.Or(to, -1)
}
