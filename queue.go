package pawl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/sandbox"
	"github.com/pawl-runtime/pawl/store"
)

const (
	// MaxQueue is how many prompts can wait in one session.
	MaxQueue = 100

	maxAttempts = 100
)

// ErrQueueFull means that [MaxQueue] prompts are waiting already.
var ErrQueueFull = errors.New("the session's queue is full")

// WithKey makes [Session.Enqueue] idempotent: given a key that the session has had, it returns
// that prompt's turn and adds nothing. It then reads the whole log.
func WithKey(key string) PromptOption { return func(o *promptOptions) { o.key = key } }

// WithOrder says when a queue is to run the turn. It is for [Session.Enqueue].
func WithOrder(order event.Order) PromptOption { return func(o *promptOptions) { o.order = order } }

// WithAuthor names who wrote the prompt, and the id of their API key if they used one, for the log.
func WithAuthor(who, apiKey string) PromptOption {
	return func(o *promptOptions) { o.by, o.byKey = who, apiKey }
}

// Enqueue records a prompt, and returns the id of its turn once that is on the disk. It runs
// nothing. If the session is free and the prompt is due, the turn is queued, for
// [Session.Resume] in any process. Otherwise the prompt waits for [Session.Advance].
func (s *Session) Enqueue(ctx context.Context, text string, options ...PromptOption) (turn string, _ error) {
	p, err := s.rt.preparePrompt(ctx, text, options)
	if err == nil {
		err = cmp.Or(checkKey(p.Key), checkKey(p.Order.Serial), checkOrder(p.Order))
	}
	if err != nil {
		return "", err
	}
	p.Digest = digestOf(p.Key, p.Prompt, p.Files)
	keys := keyReader{key: p.Key, digest: p.Digest}
	err = s.inputOrCreate(ctx, func(info store.Session) (_ event.Data, err error) {
		if turn, err = keys.find(ctx, s.rt.db, info); turn != "" || err != nil {
			return nil, err
		}
		if err := p.fit(ctx, info); err != nil {
			return nil, err
		}
		turn = backend.NewID("t")
		next, ahead := info.Next(now())
		// Another try goes on with the work of the turn before, and so has its place.
		ahead = p.Order.Setbacks == 0 && (ahead && next.Order.Priority >= p.Order.Priority || info.IsRetrying())
		if !ahead && !info.Status.Open() && p.Order.NotBefore.IsZero() {
			return ofTurn{p.TurnQueued, turn}, nil
		}
		if len(info.Queue) >= MaxQueue {
			return nil, fmt.Errorf("%w: %d prompts are waiting; let some run, or recall them", ErrQueueFull, MaxQueue)
		}
		return event.PromptQueued{Turn: turn, TurnQueued: p.TurnQueued, Follows: p.follows(info.Settings)}, nil
	})
	if err != nil {
		return "", err
	}
	return turn, nil
}

// follows names what the prompt leaves as the session has it. A mode that it asks for is its own, even if that is the same.
func (p *prompt) follows(session event.Settings) (names []string) {
	s := p.Settings
	for name, same := range map[string]bool{
		"mode": p.asked.Mode == "", "model": choiceOf(s) == choiceOf(session), "effort": s.Effort == session.Effort,
		"sandbox": s.Sandbox == session.Sandbox && s.Network == session.Network,
	} {
		if same {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// followed returns a waiting prompt's settings for a session that has moved on.
func followed(q event.PromptQueued, session event.Settings) event.Settings {
	s := q.Settings
	s.Masked = union(s.Masked, session.Masked)
	for _, name := range q.Follows {
		switch {
		case name == "mode":
			s.Mode = cmp.Or(session.Mode, s.Mode)
		case name == "model" && session.Agent == s.Agent && session.Model != "":
			s.Model, s.BaseURL = session.Model, session.BaseURL
		case name == "effort":
			s.Effort = session.Effort
		case name == "sandbox" && sandboxOf(session).Within(sandboxOf(s)): // its sender was judged by its own
			s.Sandbox, s.Network = session.Sandbox, session.Network
		}
	}
	return s
}

func sandboxOf(s event.Settings) sandbox.Policy {
	network, hosts, _ := sandbox.ParseNetwork(s.Network)
	return sandbox.Policy{Writes: sandbox.Writes(s.Sandbox), Network: network, Hosts: hosts}
}

func checkOrder(o event.Order) error {
	switch {
	case o.Attempts < 0 || o.Attempts > maxAttempts || o.Setbacks < 0:
		return invalid("a turn has 1 to %d attempts", maxAttempts)
	case o.NotBefore.After(now().AddDate(100, 0, 0)):
		return invalid("a turn can be put off by at most a century")
	}
	return nil
}

// Advance makes a queued turn of the waiting prompt that is next, and returns its id. It
// returns a [*BusyError] while a turn is under way, and [ErrNoTurn] if no prompt is due.
func (s *Session) Advance(ctx context.Context) (turn string, _ error) {
	_, err := s.input(ctx, func(info store.Session) ([]event.Data, error) {
		next, due := info.Next(now())
		if info.Status.Open() {
			return nil, busy(info)
		}
		if !due {
			return nil, fmt.Errorf("session %q has no prompt that is due: %w", s.ref, ErrNoTurn)
		}
		events, err := s.rt.db.Read(ctx, info.ID, next.Seq-1, 1)
		if err != nil {
			return nil, err
		}
		waiting := events[0].Data.(event.PromptQueued)
		q := waiting.TurnQueued
		q.Held, q.Settings, turn = next.Seq, followed(waiting, info.Settings), next.Turn
		return []event.Data{ofTurn{q, turn}}, nil
	})
	return turn, err
}

// GiveUp ends the attempts of the latest turn, so that a queue does not try it again.
func (s *Session) GiveUp(ctx context.Context) error {
	_, err := s.input(ctx, func(info store.Session) ([]event.Data, error) {
		if info.Status.Open() {
			return nil, busy(info)
		}
		return []event.Data{event.TurnAbandoned{}}, nil
	})
	return err
}
