package hub

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/media"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/textfile"
	"github.com/pawl-runtime/pawl/store"
)

const (
	checkRetries = 3
	// retryKey begins the idempotency key of another try. No caller's may.
	retryKey = "\x00retry:"
)

// A Prompt is a [resource.Prompt] with what only the server's own parts can add.
type Prompt struct {
	resource.Prompt
	// Key makes it idempotent within its session.
	Key string
	// ClientTools are as in [event.Settings].
	ClientTools json.RawMessage `json:",omitempty"`
	// Adjust, if set, has the last word on the settings that are asked for. It cannot be sent to another machine.
	Adjust func(*event.Settings) `json:"-"`
}

// Prompt queues a turn, and returns once that is on the disk.
func (h *Hub) Prompt(ctx context.Context, c access.Caller, s store.Session, p Prompt) (resource.Turn, error) {
	if out, settled, err := send[resource.Turn](ctx, h, c, errand{Call: "Prompt", Session: s, Prompt: p}); settled {
		return out, err
	}
	wish, err := h.wish(ctx, c, s, p.Prompt)
	err = cmp.Or(checkKey(p.Key), err)
	if c.Limited() && p.Serial != "" {
		p.Serial = c.Key + "/" + p.Serial // or it could hold up the project's own
	}
	if err != nil {
		return resource.Turn{}, err
	}
	wish.Settings.ClientTools = p.ClientTools
	if p.Adjust != nil {
		p.Adjust(&wish.Settings)
	}
	texts, files, err := attach(p.Attachments)
	if err != nil {
		return resource.Turn{}, err
	}
	id, err := h.App.Enqueue(ctx, s, wish, p.Prompt.Prompt+texts,
		pawl.WithFiles(files...), pawl.WithContext(p.Context), pawl.WithKey(p.Key), pawl.WithAuthor(c.User, c.Key),
		pawl.WithOrder(event.Order{Priority: p.Priority, NotBefore: p.NotBefore.UTC(), Serial: p.Serial, Attempts: p.Attempts}))
	if err != nil {
		return resource.Turn{}, err
	}
	return h.Turn(ctx, s, id)
}

func checkKey(key string) error {
	if strings.HasPrefix(key, retryKey) {
		return resource.Invalidf("the key is one of the server's own: choose another")
	}
	return nil
}

func (h *Hub) wish(ctx context.Context, c access.Caller, s store.Session, p resource.Prompt) (w app.Wish, err error) {
	switch {
	case p.Check != "" && c.Limited():
		return w, resource.Forbiddenf("a key that is limited to an agent cannot run a check of its own")
	case p.Priority > 0 && c.Limited():
		return w, resource.Forbiddenf("a key that is limited to an agent cannot put its turns before others")
	case p.Check == "" && p.CheckRetries != nil:
		return w, resource.Invalidf("check_retries needs a check")
	case p.Judge != "" && !p.Goal:
		return w, resource.Invalidf("a judge is for a goal")
	case len(p.StopAfter) > 0 && (p.Check != "" || p.Schema != nil):
		return w, resource.Invalidf("stop_after ends the turn without an answer, so there is none for a check or a schema")
	case c.Limited() && !isAgent(s.Settings, c.Agent):
		return w, resource.Forbiddenf("the session has another agent than the one that the key is limited to")
	}
	var complete event.Settings
	if w.Settings, complete, err = h.choose(ctx, c, s.Settings, p.Choices); err != nil {
		return w, err
	}
	if err := h.checkWaiting(c, s); err != nil {
		return w, err
	}
	w.Settings.Strict = p.Strict
	w.Settings.Finish = event.Finish{Check: p.Check, Goal: p.Goal, Judge: p.Judge, After: p.StopAfter}
	if p.Check != "" {
		w.Settings.Finish.Retries = *cmp.Or(p.CheckRetries, new(checkRetries))
	}
	if schema := new(bytes.Buffer); json.Compact(schema, p.Schema) == nil && schema.String() != "null" {
		w.Settings.Schema = schema.Bytes()
	}
	if p.Limits != nil {
		w.Limits = func(l event.Limits) event.Limits {
			l, _ = limit(c, l, *p.Limits)
			return l
		}
		err = h.checkLimits(c, complete, *p.Limits)
	}
	return w, err
}

// attach reads images and PDFs, and returns text files as an addition to the prompt.
func attach(attachments []resource.Attachment) (texts string, files []event.File, _ error) {
	for _, a := range attachments {
		file, err := media.Read(a.Name, bytes.NewReader(a.Data))
		if err == nil {
			files = append(files, file)
			continue
		}
		if !errors.Is(err, media.ErrNotMedia) {
			return "", nil, resource.Invalidf("the attachment %q: %v", a.Name, err)
		}
		text, err := textfile.Decode(a.Data)
		if err != nil {
			return "", nil, resource.Invalidf("attachments are text, PNG, JPEG, GIF, WebP or PDF: %q %v", a.Name, err)
		}
		texts += fmt.Sprintf("\n\n<file name=%q>\n%s\n</file>", a.Name, strings.TrimSuffix(text.String(), "\n"))
	}
	return texts, files, nil
}

// Steer sends a message to the turn under way. A key, if there is one, makes that idempotent within the session.
func (h *Hub) Steer(ctx context.Context, c access.Caller, s store.Session, key, text string) error {
	if err := cmp.Or(h.MayDirect(c, s), checkKey(key)); err != nil {
		return err
	}
	text, err := h.App.Expand(ctx, s.Settings, text)
	if err != nil {
		return resource.Invalidf("%v", err)
	}
	return h.App.Session(s.ID).SteerOnce(ctx, key, text)
}

// Cancel ends the turn under way. It returns when that has ended, or after a few seconds with the cancel recorded.
func (h *Hub) Cancel(ctx context.Context, s store.Session) error {
	slow := errors.New("the turn's holder is slow")
	ctx, stop := context.WithTimeoutCause(context.WithoutCancel(ctx), 3*time.Second, slow)
	defer stop()
	err := h.App.Session(s.ID).Cancel(ctx)
	if errors.Is(err, slow) || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, pawl.ErrClosed) {
		return nil // whoever holds the turn next acts on it
	}
	if errors.Is(err, pawl.ErrNoTurn) && (len(s.Queue) > 0 || s.IsRetrying()) {
		return fmt.Errorf("%w; to give up one that is still to come, abandon it", err)
	}
	return err
}

// Resume has a turn go on now that is paused, or that waits to call its model again. It may change the turn's limits first.
func (h *Hub) Resume(ctx context.Context, c access.Caller, s store.Session, limits *event.Limits) error {
	if err := h.MayDirect(c, s); err != nil {
		return err
	}
	if limits != nil {
		if err := h.SetLimits(ctx, c, s, *limits); err != nil {
			return err
		}
	}
	if s.Settings.Parent.Session != "" && s.Status == event.Paused {
		return resource.Conflictf("session %s is a child, and goes on when %s does", s.ID, s.Settings.Parent.Session)
	}
	return h.App.Session(s.ID).Hurry(ctx)
}

// vet cancels a turn whose sender has lost the right to it while it waited.
func (h *Hub) vet(ctx context.Context, s store.Session) error {
	if s.By == "" {
		return nil // such as the command line's
	}
	if err := h.readCeiling(ctx); err != nil {
		return err
	}
	c, err := h.Access.Actor(ctx, s.By, s.ByKey)
	if err == nil && !c.Scope().Holds(s.Settings.Owner) {
		err = resource.Forbiddenf("%s is no longer a member of the project", s.By)
	} else if token := s.ByKey != "" || s.By == access.LocalUser; err == nil && (token || !c.Admin) { // the server's may have been tightened
		err = h.checkSandbox(c, s.Settings)
	}
	if err == nil || !slices.Contains([]int{http.StatusUnauthorized, http.StatusForbidden}, resource.ProblemOf(err).Status) {
		return err
	}
	h.Report("queue", s, fmt.Errorf("turn %s is cancelled before it began: %w", s.Turn, err))
	return h.App.Session(s.ID).Cancel(ctx)
}
