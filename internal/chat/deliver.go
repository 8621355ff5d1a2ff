package chat

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/chat/connector"
	"github.com/pawl-runtime/pawl/internal/chat/markup"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/sleep"
	"github.com/pawl-runtime/pawl/store"
)

const (
	page = 256 // events
	// sendGrace lets a message that is on its way arrive and be noted, so that a planned stop repeats none.
	sendGrace = 2 * time.Second
)

// errShut ends a round whose next message must wait for the sender.
var errShut = errors.New("the window is shut")

// A courier sends one sender their notes, and what the log has for them, in order.
type courier struct {
	*bridge
	to string
	// read is ahead of the stored cursor by events that had nothing to send, which can be read again after a crash.
	read cursor
}

func (b *bridge) deliver(ctx context.Context, to string, nudged <-chan struct{}) {
	heads, stop := b.hub.App.Store.Watch(b.bound)
	defer stop()
	c := &courier{bridge: b, to: to}
	for ctx.Err() == nil {
		for more := true; more && ctx.Err() == nil; {
			b.persist(ctx, to, nudged, func(ctx context.Context) (err error) {
				if more, err = c.next(ctx); errors.Is(err, errShut) || errors.Is(err, errStale) {
					more, err = false, nil
				}
				return err
			})
		}
		select {
		case <-ctx.Done():
		case <-heads:
		case <-nudged:
		}
	}
}

// next sends a note, or reads on in the log. It reports whether there may be more to do.
func (c *courier) next(ctx context.Context) (more bool, _ error) {
	r, s, err := c.load(ctx)
	if err != nil {
		return false, err
	}
	if len(s.Notes) > 0 && s.Cursor.Part == 0 { // never into the middle of a reply
		return true, c.sendNote(ctx, s.Notes[0])
	} else if s.Cursor.Seq >= c.read.Seq {
		c.read = s.Cursor
	}
	caller, session, err := c.session(ctx, r)
	if err != nil {
		return false, err
	}
	events, err := c.hub.App.Store.Read(ctx, session.ID, c.read.Seq, page)
	if err != nil {
		return false, err
	}
	for _, e := range events {
		text, err := c.stillNews(ctx, r.news(c.read, e), e)
		if err != nil {
			return false, err
		} else if text != "" {
			return true, c.sendEvent(ctx, caller, session, e, text)
		}
		c.read.pass(c.id, c.to, e)
	}
	if s.Failing || c.read.Seq > s.Cursor.Seq && (s.Cursor.Part > 0 || !session.Status.Open()) {
		err = c.save(ctx, func(s *sender) { s.Cursor, s.Failing = c.read, false })
	}
	return len(events) == page || len(s.Notes) > 0, err
}

// stillNews spares the sender a request that was decided while it waited to be sent.
func (c *courier) stillNews(ctx context.Context, text string, e event.Event) (string, error) {
	d, ok := e.Data.(event.RequestOpened)
	if !ok || text == "" {
		return text, nil
	}
	r, err := c.hub.App.Request(ctx, d.ID)
	if r.Decision != "" || errors.Is(err, store.ErrNotFound) {
		return "", nil
	}
	return text, err
}

// sendNote sends its next part.
func (c *courier) sendNote(ctx context.Context, n note) error {
	parts := markup.Split(n.Text, c.platform.Dialect, c.platform.Limit)
	return c.send(ctx, fmt.Sprint(n.ID, "/", n.Part), parts[min(n.Part, len(parts)-1)], nil, func(s *sender) {
		if i := slices.IndexFunc(s.Notes, func(other note) bool { return other.ID == n.ID }); i >= 0 {
			if s.Notes[i].Part++; s.Notes[i].Part >= len(parts) {
				s.Notes = slices.Delete(s.Notes, i, i+1)
			}
		}
	})
}

// sendEvent sends the rest of an event's text and files, and stores the cursor after each message.
func (c *courier) sendEvent(ctx context.Context, caller access.Caller, session store.Session, e event.Event, text string) error {
	parts := markup.Split(text, c.platform.Dialect, c.platform.Limit)
	if len(parts) == 0 {
		parts = markup.Split(markup.Fence("", text), c.platform.Dialect, c.platform.Limit) // it is all markup
	}
	switch d := e.Data.(type) {
	case event.TurnFinished:
		if c.read.Part == 0 && c.read.Worked && d.Status == event.Completed {
			written, err := c.hub.Written(ctx, caller, session, e.Turn)
			if err != nil { // the answer matters more than its files
				c.report(ctx, c.to, fmt.Errorf("the files of turn %s are not known, and so not sent: %w", e.Turn, err))
			}
			c.read.Files = named(d.Text, session.Settings.Dir, written)
		}
	case event.RequestOpened:
		c.asking.RLock()
		defer c.asking.RUnlock()
		if d.Kind == event.Question {
			c.read.Asked = time.Now().UTC()
		}
	}
	for c.read.Seq < e.Seq {
		after, id := c.read, fmt.Sprint(session.ID, "/", e.Seq, "/", c.read.Part)
		if after.Part++; after.Part >= len(parts)+len(after.Files) {
			after.pass(c.id, c.to, e)
		}
		var err error
		advance := func(s *sender) { s.Cursor = after }
		switch i := c.read.Part - len(parts); {
		case i < 0:
			err = c.send(ctx, id, parts[c.read.Part], nil, advance)
		case i < len(c.read.Files):
			err = c.sendFile(ctx, id, caller, session, c.read.Files[i], advance)
		}
		if err != nil {
			return err
		}
		c.read = after
	}
	return nil
}

func (c *courier) sendFile(ctx context.Context, id string, caller access.Caller, session store.Session, path string, advance func(*sender)) error {
	file, err := c.hub.ReadFile(ctx, caller, session, path, connector.MaxFile)
	if err == nil && len(file.Data) == 0 {
		err = resource.Invalidf("it is empty")
	}
	if err == nil {
		return c.send(ctx, id, markup.Part{}, &file, advance)
	} else if resource.ProblemOf(err).Status >= http.StatusInternalServerError {
		return err
	}
	text := c.excuse(path, err)
	return c.send(ctx, id, markup.Part{Text: c.platform.Dialect.Escape(text), Plain: text}, nil, advance)
}

func (c *courier) excuse(what string, err error) string {
	return fmt.Sprintf("%s could not be sent here, but the web app has it: %s", what, shown(c.config, err))
}

// send gives the platform a text or a file, and then stores what advance makes of the sender. A crash between
// the two repeats the message, unless the platform knows it by its id. Content that the platform
// refuses is tried without markup, and then excused, so that it does not hold up all that follows.
func (c *courier) send(ctx context.Context, id string, part markup.Part, file *resource.Attachment, advance func(*sender)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	began := time.Now()
	out, err := c.address(ctx, id)
	if err != nil {
		return err
	}
	ctx, cancel := linger(ctx)
	defer cancel()
	var end string
	if out.Reply > 0 && out.Reply == c.platform.Replies {
		end = lastReply
	}
	try := func(text string, plain bool, file *resource.Attachment) (refused bool) {
		out.Text, out.Plain, out.File = text+end, plain, file
		err = c.connector.Send(ctx, out)
		fault, _ := connector.FaultOf(err)
		return fault == connector.Refused
	}
	if try(part.Text, false, file) && (file != nil || try(part.Plain, true, nil)) {
		what := "A part of the reply"
		if c.report(ctx, c.to, err); file != nil {
			what = file.Name
		}
		try(c.excuse(what, err), true, nil)
	}
	if fault, _ := connector.FaultOf(err); fault == connector.Closed {
		return c.hold(ctx, began, err)
	} else if err != nil {
		return err
	}
	return c.save(ctx, func(s *sender) {
		s.Delivered, s.Failing = time.Now().UTC(), false
		advance(s)
	})
}

// address returns an empty message for the sender. Where replies are counted it stores the message's number
// first, so that another try has the same and no other message ever does.
func (c *courier) address(ctx context.Context, id string) (connector.Outgoing, error) {
	_, s, err := c.load(ctx)
	if err != nil {
		return connector.Outgoing{}, err
	}
	w := s.Window
	if w.isShut(c.platform, id) {
		return connector.Outgoing{}, errShut
	} else if c.platform.Replies > 0 && w.Last != id {
		err = c.save(ctx, func(s *sender) {
			s.Window.Used, s.Window.Last = s.Window.Used+1, id
			w = s.Window
		})
	}
	sum := sha256.Sum256([]byte(c.id + "/" + c.to + "/" + id))
	return connector.Outgoing{ID: fmt.Sprintf("%.16x", sum[:]), Sender: c.to, Address: w.Address, Reply: w.Used}, err
}

// hold shuts a window, unless the sender has written since the try began.
func (c *courier) hold(ctx context.Context, began time.Time, why error) error {
	_, err := c.update(ctx, func(r *record) error {
		if s := r.sender(c.to); s != nil && s.Heard.Before(began) {
			s.Window.Shut, s.Failing = true, false
			r.LastError, r.Failed = shown(c.config, why), time.Now().UTC()
		}
		return nil
	})
	return cmp.Or(err, errShut)
}

func (c *courier) load(ctx context.Context) (record, *sender, error) {
	r, err := c.table.Get(ctx, c.id)
	if err == nil && (r.Revision != c.revision || r.sender(c.to) == nil) {
		err = errStale
	}
	return r, r.sender(c.to), err
}

// save also works for a revision that has just passed, as long as the session is the same: a message that was sent stays sent.
func (c *courier) save(ctx context.Context, change func(*sender)) error {
	_, err := c.table.Update(ctx, c.id, func(r *record) error {
		if r.Session != c.bound || r.sender(c.to) == nil {
			return errStale
		}
		change(r.sender(c.to))
		return nil
	})
	return err
}

// linger returns a context that ends [sendGrace] after its parent.
func linger(parent context.Context) (_ context.Context, cancel func()) {
	ctx, stop := context.WithCancel(context.WithoutCancel(parent))
	spare := context.AfterFunc(parent, func() {
		_ = sleep.For(ctx, sendGrace)
		stop()
	})
	return ctx, func() { spare(); stop() }
}
