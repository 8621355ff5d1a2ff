package pawl

import (
	"cmp"
	"context"
	"crypto/sha256"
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

	maxKey      = 255 // bytes of an idempotency key or a serial key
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
		err = checkOrder(p.Order, p.Key)
	}
	if err != nil {
		return "", err
	}
	if p.Key != "" {
		sum := sha256.New()
		sum.Write([]byte(p.Prompt))
		for _, f := range p.Files {
			sum.Write(f.Data)
		}
		p.Digest = fmt.Sprintf("%.8x", sum.Sum(nil))
	}
	keys := keyReader{want: p.TurnQueued}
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

func checkOrder(o event.Order, key string) error {
	switch {
	case len(key) > maxKey || len(o.Serial) > maxKey || validUTF8(key) != key || validUTF8(o.Serial) != o.Serial:
		return invalid("a key is text of at most %d bytes", maxKey)
	case o.Attempts < 0 || o.Attempts > maxAttempts || o.Setbacks < 0:
		return invalid("a turn has 1 to %d attempts", maxAttempts)
	case o.NotBefore.After(now().AddDate(100, 0, 0)):
		return invalid("a turn can be put off by at most a century")
	}
	return nil
}

// A keyReader looks for an earlier prompt with the same key, and reads each event once.
type keyReader struct {
	want event.TurnQueued
	seq  int64
}

func (r *keyReader) find(ctx context.Context, db store.Store, info store.Session) (turn string, _ error) {
	if r.want.Key == "" {
		return "", nil
	}
	var digest string
	for e, err := range stored(ctx, db, info.ID, r.seq, info.Seq) {
		if err != nil {
			return "", err
		}
		switch d := e.Data.(type) {
		case event.SessionForked, event.SessionImported:
			turn = "" // which was another session's
		case event.PromptQueued:
			if d.Key == r.want.Key {
				turn, digest = d.Turn, d.Digest
			}
		case event.TurnQueued:
			if d.Key == r.want.Key {
				turn, digest = e.Turn, d.Digest
			}
		}
	}
	r.seq = info.Seq
	if turn != "" && digest != r.want.Digest {
		return "", invalid("the key %q was used for another prompt, in turn %s: give each prompt a key of its own", r.want.Key, turn)
	}
	return turn, nil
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
