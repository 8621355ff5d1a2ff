package chat

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/chat/connector"
	"github.com/pawl-runtime/pawl/internal/sleep"
	"github.com/pawl-runtime/pawl/store"
)

// Job is the name under which a server leads [Bots.Run]. That lease is why one process holds each account.
const Job = "chat"

const (
	firstWait, longestWait = 250 * time.Millisecond, time.Minute
	// unauthorizedWait is for what only a person can mend. A change, or a check that passes, ends it.
	unauthorizedWait = 10 * time.Minute
	// A platform that asks for more patience than this is asked again.
	mostPatience = time.Hour
)

// Run connects the bots until ctx ends. Call it through [hub.Hub.Lead].
func (b *Bots) Run(ctx context.Context) error {
	type revision struct {
		id     string
		number int
	}
	var bridges crew[revision]
	defer bridges.keep(ctx, nil, nil)
	return b.bell.Listen(ctx, func(changed bool) (never time.Time, _ error) {
		if !changed {
			return never, nil
		}
		records, err := b.table.List(ctx, func(r record) bool { return !r.Paused })
		if err != nil {
			return never, err
		}
		wanted := map[revision]bool{}
		for _, r := range records {
			wanted[revision{r.ID, r.Revision}] = true
		}
		bridges.keep(ctx, wanted, func(ctx context.Context, r revision, nudged <-chan struct{}) {
			(&bridge{Bots: b, id: r.id, revision: r.number, changed: make(chan struct{}, 1)}).run(ctx, nudged)
		})
		return never, nil
	})
}

// A crew has a goroutine for each of some keys. It is for one goroutine's use.
type crew[K comparable] struct{ members map[K]member }

type member struct {
	stop  func()
	nudge chan struct{}
}

// keep stops the members that are not wanted, before it starts those that are missing. It nudges the rest.
func (c *crew[K]) keep(ctx context.Context, wanted map[K]bool, work func(ctx context.Context, key K, nudged <-chan struct{})) {
	kept := map[K]member{}
	for key, m := range c.members {
		if wanted[key] {
			kept[key] = m
			sleep.Wake(m.nudge)
		} else {
			m.stop()
		}
	}
	for key := range wanted {
		if _, ok := kept[key]; !ok {
			ctx, cancel := context.WithCancel(ctx)
			nudge, done := make(chan struct{}, 1), new(sync.WaitGroup)
			done.Go(func() { work(ctx, key, nudge) })
			kept[key] = member{func() { cancel(); done.Wait() }, nudge}
		}
	}
	c.members = kept
}

// A bridge is one revision of a bot at work: a goroutine that listens, and one for each sender that delivers.
type bridge struct {
	*Bots
	id       string
	revision int
	changed  chan struct{} // the record has news for the senders' goroutines

	bound     string // the session's id
	platform  connector.Platform
	config    connector.Config
	connector connector.Connector
	// asking is read-held from before a question is sent until the cursor says so. It makes a quick answer wait for that.
	asking sync.RWMutex
}

func (b *bridge) run(ctx context.Context, nudged <-chan struct{}) {
	if b.persist(ctx, "", nil, b.open); ctx.Err() != nil {
		return
	}
	var listener sync.WaitGroup
	defer listener.Wait()
	listener.Go(func() {
		for ctx.Err() == nil {
			b.persist(ctx, "", nil, b.listen)
			_ = sleep.For(ctx, firstWait)
		}
	})
	var couriers crew[string]
	defer couriers.keep(ctx, nil, nil)
	for {
		if r, err := b.table.Get(ctx, b.id); err == nil { // or at the bell's next look
			paired := map[string]bool{}
			for _, s := range r.Senders {
				paired[s.ID] = true
			}
			couriers.keep(ctx, paired, b.deliver)
		}
		select {
		case <-ctx.Done():
			return
		case <-nudged:
		case <-b.changed:
		}
	}
}

func (b *bridge) open(ctx context.Context) error {
	r, err := b.update(ctx, func(r *record) error { r.Connected = false; return nil }) // which was another process's word
	if err == nil {
		b.config, err = b.Bots.config(r)
	}
	if err == nil {
		b.bound, b.platform = r.Session, r.platform()
		b.connector = b.platform.Open(b.config)
	}
	return err
}

func (b *bridge) listen(ctx context.Context) error {
	r, err := b.table.Get(ctx, b.id)
	if err != nil {
		return err
	}
	return b.connector.Listen(ctx, r.Mark, b)
}

// persist calls try until it succeeds or ctx ends, and shows its errors as a sender's, or with none as the bot's.
// A nudge ends a wait that the platform did not ask for.
func (b *bridge) persist(ctx context.Context, who string, nudged <-chan struct{}, try func(context.Context) error) {
	for wait := firstWait; ; wait = min(2*wait, longestWait) {
		began := time.Now()
		err := try(ctx)
		if err == nil || ctx.Err() != nil {
			return
		} else if time.Since(began) > longestWait {
			wait = firstWait
		}
		b.report(ctx, who, err)
		pause, hurry := wait, nudged
		if fault, after := connector.FaultOf(err); after > 0 {
			pause, hurry = min(after, mostPatience), nil
		} else if fault == connector.Unauthorized {
			pause = unauthorizedWait
		}
		select {
		case <-ctx.Done():
			return
		case <-hurry:
		case <-time.After(pause):
		}
	}
}

// report keeps an error as the last. The first of a run of them also becomes an error record.
func (b *bridge) report(ctx context.Context, who string, failure error) {
	text, news := shown(b.config, failure), false
	fault, after := connector.FaultOf(failure)
	_, err := b.update(ctx, func(r *record) error {
		failing := &r.Failing
		if s := r.sender(who); s != nil {
			failing = &s.Failing
		} else if who != "" {
			return errStale
		}
		news, *failing = !*failing, true
		r.LastError, r.Failed = text, time.Now().UTC()
		return nil
	})
	if limited := fault == connector.Passing && after > 0; err == nil && news && !limited {
		b.hub.Report(source, store.Session{}, fmt.Errorf("chat bot %s: %s", b.id, text))
	}
}

// errStale ends work that is about to be stopped.
var errStale = errors.New("the bot has been changed")

func (b *bridge) update(ctx context.Context, change func(*record) error) (record, error) {
	return b.table.Update(ctx, b.id, func(r *record) error {
		if r.Revision != b.revision {
			return errStale
		}
		return change(r)
	})
}

// session returns the bot's, with the rights that its owner has now.
func (b *bridge) session(ctx context.Context, r record) (access.Caller, store.Session, error) {
	c, err := b.hub.Access.Actor(ctx, r.Owner.User, r.Owner.Key)
	if err != nil {
		return c, store.Session{}, fmt.Errorf("%w; the bot acts for whoever changes it next", err)
	}
	s, err := b.hub.Find(ctx, c, r.Session)
	if errors.Is(err, store.ErrNotFound) {
		err = fmt.Errorf("%w; bind the bot to another", err)
	}
	return c, s, err
}
