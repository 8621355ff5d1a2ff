package session

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/web/page"
	"github.com/pawl-runtime/pawl/internal/web/thread"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

const (
	// frame is the least time between two patches. A reply that grows is sent whole each time, so large ones wait longer.
	frame          = 40 * time.Millisecond
	bytesPerSecond = 512 << 10
	// recheck is for what changes without an event, such as a turn that the queue cannot take up.
	recheck = 2 * time.Second
)

// A patch brings a browser's thread up to date: see thread.js.
type patch struct {
	// From, if set, says that Entries is the whole thread, which begins at that event.
	From    int64    `json:"from,omitempty"`
	Entries string   `json:"entries,omitempty"`
	Gone    []string `json:"gone,omitempty"`
	// Parts are elements of the page, by their ids.
	Parts string `json:"parts,omitempty"`
	// Worked says that the panels may be out of date.
	Worked bool `json:"worked,omitempty"`
}

var errRewound = errors.New("the conversation was rewound")

// live begins with the whole thread, however much of it the browser has. So there is no cursor to get wrong.
func live(r *page.Request, send func(any) error) error {
	for from := number(r, "from"); ; {
		s, err := r.Session()
		if err != nil {
			return err
		}
		t, err := thread.Read(r.Context(), r.Site.Hub.App.Store, s.ID, s.Seq, from)
		if err != nil {
			return err
		}
		if err := send(patch{From: t.From, Entries: ui.HTML(t.Render()), Worked: true}); err != nil {
			return err
		}
		w := watcher{r: r, send: send, dock: dock{session: s, thread: t}, nested: r.Query("nested") != "", stale: true, moved: true}
		if err := w.follow(); !errors.Is(err, errRewound) {
			return err
		}
		from = t.From
	}
}

// A watcher follows a session for one browser.
type watcher struct {
	r    *page.Request
	send func(any) error
	dock
	tally  page.Tally
	nested bool // the thread is a child's in its parent's page, which has parts of its own

	parts                string // as last sent
	stale, moved, worked bool   // the session, the pending messages and the panels may have changed
}

type arrival struct {
	event.Event
	err error
}

func (w *watcher) follow() (err error) {
	if !w.nested {
		if w.tally, err = w.r.Tally(w.session.Session); err != nil {
			return err
		}
	}
	ctx, stop := context.WithCancel(w.r.Context())
	arrivals := make(chan arrival, 64)
	var reader sync.WaitGroup
	defer reader.Wait()
	defer stop()
	head := w.session.Seq
	after := w.thread.Resume(w.session.Seq)
	session := w.r.Site.Hub.App.Session(w.session.ID)
	reader.Go(func() {
		for e, err := range session.Events(ctx, after) {
			select {
			case arrivals <- arrival{e, err}:
			case <-ctx.Done():
			}
		}
	})

	due, idle, rested := time.NewTimer(0), false, time.Time{}
	defer due.Stop()
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case a := <-arrivals:
			if a.err != nil {
				return a.err
			}
			if a.Seq != 0 && a.Seq <= head {
				continue
			}
			if err := w.add(a.Event); err != nil {
				return err
			}
			if idle {
				idle = false
				due.Reset(time.Until(rested))
			}
		case <-due.C:
			w.stale = w.stale || idle
			size, err := w.flush()
			if err != nil {
				return err
			}
			idle, rested = true, time.Now().Add(frame+time.Duration(size)*time.Second/bytesPerSecond)
			if w.session.Status.Open() {
				due.Reset(recheck)
			}
		}
	}
}

func (w *watcher) add(e event.Event) error {
	switch e.Data.(type) {
	case event.SessionRewound:
		return errRewound
	case event.TurnSteered, event.PromptHeld, event.PromptQueued, event.MessageRecalled:
		w.moved = true
	case event.StepStarted, event.TurnQueued:
		w.moved = w.moved || len(w.pending) > 0
	case event.ToolFinished, event.TurnFinished, event.TurnChecked, event.TurnStarted, event.ChildStopped:
		w.worked = true
	}
	w.stale = w.stale || e.Seq != 0
	w.thread.Add(e)
	w.tally.Add(e)
	return nil
}

func (w *watcher) flush() (size int, err error) {
	entries, gone := w.thread.Take()
	p := patch{Entries: ui.HTML(entries), Gone: gone, Worked: w.worked}
	if !w.nested {
		if err := w.read(); err != nil {
			return 0, err
		}
		if parts := ui.HTML(w.tally.Figures()) + ui.HTML(w.render(w.r)); parts != w.parts {
			p.Parts, w.parts = parts, parts
		}
	}
	w.stale, w.moved, w.worked = false, false, false
	if p.Entries+p.Parts != "" || p.Gone != nil || p.Worked {
		err = w.send(p)
	}
	return len(p.Entries) + len(p.Parts), err
}

func (w *watcher) read() (err error) {
	if w.stale {
		if w.session, err = w.r.Session(); err == nil {
			err = w.readRequests(w.r)
		}
	}
	if err == nil && w.moved {
		err = w.readPending(w.r)
	}
	return err
}
