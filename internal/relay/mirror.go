package relay

import (
	"context"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/feed"
	"github.com/pawl-runtime/pawl/store"
)

const (
	// lookBack is how many old events a mirror reads, to know which step is under way.
	lookBack = 16
	askEvery = 250 * time.Millisecond
)

// A mirror is a feed like the holder's, made of the log and of the pieces that arrive. All watchers of a session in a process share one.
type mirror struct {
	relay   *Relay
	session string
	feed    *feed.Feed
	pieces  chan piece

	watchers int // under the relay's mu
	stop     context.CancelFunc
	done     chan struct{}
	err      error // why it ended

	began   int64 // the head when it did
	barrier int64 // the latest event that ended all strands
	shown   map[strand]*shown
	asked   time.Time
}

// shown is what a mirror has of a strand.
type shown struct {
	length int             // of what has arrived
	text   strings.Builder // all that, unless it is a call's
	whole  int             // where its last whole fragment ends
	ended  bool
}

// Follow returns a feed of a session that ends at head or later. If that is closed, leave says why.
func (r *Relay) Follow(session string, head int64) (_ *feed.Feed, leave func() error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	m := r.mirrors[session]
	if m == nil {
		ctx, stop := context.WithCancel(context.Background())
		m = &mirror{
			relay: r, session: session, feed: feed.New(max(head-lookBack, 0)), pieces: make(chan piece, 256),
			stop: stop, done: make(chan struct{}), began: head, shown: map[strand]*shown{},
		}
		r.mirrors[session] = m
		r.post(message{Want: []string{session}, Again: true})
		go m.run(ctx)
	}
	m.watchers++
	return m.feed, m.leave
}

func (m *mirror) leave() error {
	r := m.relay
	r.mu.Lock()
	m.watchers--
	last, err := m.watchers == 0, m.err
	if last && err == nil {
		delete(r.mirrors, m.session)
	}
	r.mu.Unlock()
	if last {
		m.stop()
		<-m.done
	}
	return err
}

func (m *mirror) run(ctx context.Context) {
	defer close(m.done)
	defer m.feed.Close()
	heads, unwatch := m.relay.db.Watch(m.session)
	defer unwatch()
	err := m.readTo(ctx, m.began)
	for err == nil {
		select {
		case <-ctx.Done():
			return
		case p := <-m.pieces:
			err = m.addPiece(ctx, p)
		case head := <-heads:
			if err = m.readTo(ctx, head); head == 0 {
				err = store.ErrNotFound
			}
		}
	}
	m.relay.mu.Lock()
	defer m.relay.mu.Unlock()
	if m.watchers > 0 {
		m.err = err
		delete(m.relay.mirrors, m.session)
	}
}

func (m *mirror) readTo(ctx context.Context, seq int64) error {
	for m.feed.Head() < seq {
		events, err := m.relay.db.Read(ctx, m.session, m.feed.Head(), int(min(seq-m.feed.Head(), 256)))
		if err != nil || len(events) == 0 {
			return err
		}
		for _, e := range events {
			m.addStored(e)
		}
	}
	return nil
}

func (m *mirror) addStored(e event.Event) {
	switch d := e.Data.(type) {
	case event.StepFinished:
		if e.Seq > m.began {
			m.complete(e, d)
		}
	case event.ToolFinished:
		m.shown[strand{Call: d.Call}] = &shown{ended: true}
	}
	if m.feed.Publish(e); endsStrands(e.Data) {
		m.barrier = e.Seq
		clear(m.shown)
	}
}

// complete publishes the end of a reply, whose last pieces its commit has overtaken.
func (m *mirror) complete(e event.Event, d event.StepFinished) {
	var reasoning, text strings.Builder
	for _, part := range d.Parts {
		reasoning.WriteString(part.Reasoning)
		text.WriteString(part.Text)
	}
	finish := func(name strand, whole string) {
		s := m.shownOf(name)
		if rest, ok := strings.CutPrefix(whole, s.text.String()[:s.whole]); ok && rest != "" {
			m.feed.Publish(event.Event{Session: e.Session, Turn: e.Turn, Time: e.Time, Data: name.fragment(rest)})
		}
	}
	finish(strand{Reasoning: true}, reasoning.String())
	finish(strand{}, text.String())
}

func (m *mirror) shownOf(name strand) *shown {
	if m.shown[name] == nil {
		m.shown[name] = &shown{}
	}
	return m.shown[name]
}

func (m *mirror) addPiece(ctx context.Context, p piece) error {
	if err := m.readTo(ctx, p.After); err != nil || p.After < m.barrier {
		return err
	}
	s := m.shownOf(p.strand)
	switch end := p.Offset + len(p.Text); {
	case s.ended || end <= s.length:
	case p.Offset > s.length && p.Call == "": // of a call's output the newest matters, but a reply must have no hole
		m.askAgain()
	default:
		text := string(p.Text[max(s.length-p.Offset, 0):])
		if s.length = end; p.Call != "" {
			m.publish(p, text)
			break
		}
		s.text.WriteString(text)
		for _, end := range p.Ends {
			if end += p.Offset; s.whole < end && end <= s.length {
				m.publish(p, s.text.String()[s.whole:end])
				s.whole = end
			}
		}
	}
	return nil
}

func (m *mirror) publish(of piece, text string) {
	m.feed.Publish(event.Event{Session: m.session, Turn: of.Turn, Time: time.Now().UTC().Truncate(time.Microsecond), Data: of.fragment(text)})
}

func (m *mirror) askAgain() {
	if time.Since(m.asked) >= askEvery {
		m.asked = time.Now()
		m.relay.mu.Lock()
		defer m.relay.mu.Unlock()
		m.relay.post(message{Want: []string{m.session}, Again: true})
	}
}
