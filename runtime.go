package pawl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/boot"
	"github.com/pawl-runtime/pawl/internal/checkpoint"
	"github.com/pawl-runtime/pawl/internal/disk"
	"github.com/pawl-runtime/pawl/internal/feed"
	"github.com/pawl-runtime/pawl/internal/outputs"
	"github.com/pawl-runtime/pawl/internal/relay"
	"github.com/pawl-runtime/pawl/internal/sleep"
	"github.com/pawl-runtime/pawl/internal/spill"
	"github.com/pawl-runtime/pawl/internal/state"
	"github.com/pawl-runtime/pawl/store"
)

// ErrClosed means that the runtime was closed. A turn that it was driving is
// interrupted, and can be resumed.
var ErrClosed = errors.New("the runtime was closed")

var errHandedOver = fmt.Errorf("%w, for another to go on", ErrClosed)

// A Runtime drives turns. It is safe for concurrent use, and any number of
// runtimes, in any number of processes, can share a store.
type Runtime struct {
	db          store.Store
	agents      Agents
	outputDir   string
	outputs     *outputs.Shared
	snapshots   snapshots
	boot        func() string
	checkpoints *checkpoint.Store // nil unless they are on
	observers   []func(event.Event)
	relay       *relay.Relay // nil unless the store has one

	ctx     context.Context // ends when the runtime does
	stop    context.CancelCauseFunc
	drivers sync.WaitGroup
	// winding has turns let go before their next effect.
	winding atomic.Bool

	mu    sync.Mutex
	feeds map[string]*feed.Feed // by session, for the turns that are being driven
	// last is the turn that stopped most recently. It is the likeliest to go on, after
	// an approval or a new prompt, and is then spared a reading of its whole log.
	last *journal
}

// Open returns a runtime that lives until ctx ends or it is closed. It resumes
// nothing by itself. The store stays the caller's, to close after the runtime.
func Open(ctx context.Context, db store.Store, agents Agents, options ...Option) (*Runtime, error) {
	if a, ok := agents.(*Agent); ok && a != nil {
		agents = *a
	}
	roster, _ := fixed(agents)
	for _, a := range roster {
		if err := a.check(); err != nil {
			return nil, err
		}
	}
	rt := &Runtime{db: db, agents: agents, feeds: map[string]*feed.Feed{}}
	for _, option := range options {
		option(rt)
	}
	if db, ok := db.(interface{ Backend() backend.Store }); ok {
		rt.useBackend(db.Backend())
	}
	var err error
	if rt.outputDir, err = settleOutputDir(rt.outputDir); err != nil {
		return nil, err
	}
	// A detached call is found again by its record. Where that may be gone, or
	// may never have reached the disk, no record does not mean that it never ran.
	rt.boot = func() string { return boot.ID(spill.ID(rt.outputDir)) }
	rt.ctx, rt.stop = context.WithCancelCause(ctx)
	return rt, nil
}

// useBackend takes up what the built-in stores can do beyond [store.Store].
func (rt *Runtime) useBackend(b backend.Store) {
	rt.outputs = outputs.Of(b)
	rt.snapshots = snapshots{backend.Table[snapshot]{DB: b, Kind: "snapshot"}}
	if b, ok := b.(interface{ Relay() *relay.Relay }); ok {
		rt.relay = b.Relay()
		rt.observers = append(rt.observers, rt.relay.Tell)
	}
}

// settleOutputDir fills in the default, and resolves links as in the paths that the policy compares it with.
func settleOutputDir(dir string) (string, error) {
	if dir == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return "", fmt.Errorf("no place for long output (use WithOutputDir): %w", err)
		}
		dir = filepath.Join(cache, "pawl", "output")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if resolved, err := disk.Resolve(disk.Host(), dir); err == nil {
		dir = resolved
	}
	return dir, nil
}

// Close interrupts the turns that the runtime is driving, and waits until it has
// let go of them. Their commands keep running, and a resume gets their results.
func (rt *Runtime) Close() error { return rt.close(ErrClosed) }

// HandOver is [Runtime.Close] for a planned restart. The turns' logs say so, and it does
// not count towards the recoveries after which a turn that makes no progress pauses.
func (rt *Runtime) HandOver() error { return rt.close(errHandedOver) }

// WindDown is [Runtime.HandOver] that first lets each turn finish the model call or the tool calls
// under way, for as long as ctx lasts. Meanwhile the runtime takes up no turn.
func (rt *Runtime) WindDown(ctx context.Context) error {
	rt.winding.Store(true)
	for rt.isDriving() && ctx.Err() == nil {
		_ = sleep.For(ctx, 10*time.Millisecond)
	}
	return rt.HandOver()
}

func (rt *Runtime) isDriving() bool {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	return len(rt.feeds) > 0
}

func (rt *Runtime) close(cause error) error {
	rt.mu.Lock()
	rt.stop(cause)
	rt.mu.Unlock()
	rt.drivers.Wait()
	if rt.checkpoints != nil {
		rt.checkpoints.Close()
	}
	return nil
}

func (rt *Runtime) outputOf(session string) string { return filepath.Join(rt.outputDir, session) }

// Sessions lists sessions, the most recently active first.
func (rt *Runtime) Sessions(ctx context.Context, f store.Filter) ([]store.Session, error) {
	return rt.db.Sessions(ctx, f)
}

// drive runs the journal's latest turn in the background, and takes over the lease.
func (rt *Runtime) drive(j *journal, agent Agent, parent *driver) (*Turn, error) {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	if rt.ctx.Err() != nil || parent == nil && rt.winding.Load() {
		j.lease.Release()
		return nil, cmp.Or(context.Cause(rt.ctx), errHandedOver)
	}
	turn := rt.newTurn(j)
	rt.feeds[j.session] = j.feed
	rt.drivers.Go(func() {
		d := newDriver(rt, j, agent, parent)
		rt.letGo(d, turn, d.run())
	})
	return turn, nil
}

// letGo gives up the lease of a driver that has returned err, and tells those who wait for its turn.
func (rt *Runtime) letGo(d *driver, turn *Turn, err error) {
	j := d.log
	if errors.Is(err, errHandedOver) && len(j.staged) == 0 && j.state.Turn.Status == event.Running {
		j.observe(event.TurnReleased{})
		_ = j.flush(false) // without it, the next holder only counts one crash too many
	}
	if rt.relay != nil {
		rt.relay.Forget(j.session)
	}
	rt.mu.Lock()
	delete(rt.feeds, j.session)
	turn.settle(j, err)
	if err == nil && d.parent == nil {
		rt.last = j
	}
	rt.mu.Unlock()
	j.lease.Release()
	turn.end()
	spill.Sweep(rt.outputDir, time.Now())
	if rt.checkpoints != nil {
		rt.checkpoints.Sweep(time.Now())
	}
}

// takeState returns the state that is known of a session up to some seq, which is the caller's from then on.
func (rt *Runtime) takeState(info store.Session) (s state.State) {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	if j := rt.last; j != nil && j.session == info.ID && j.committed.Seq <= info.Seq {
		s, rt.last = j.committed, nil
	}
	return s
}

// keepState spares the next reader of a session what j has folded. The caller must not use j again.
func (rt *Runtime) keepState(j *journal) {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	rt.last = j
}

func (rt *Runtime) feed(session string) *feed.Feed {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	return rt.feeds[session]
}

// now is as precise as a store is, so that an event reads back as it was written.
func now() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }
