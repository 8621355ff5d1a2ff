package pawl

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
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

// An Option configures a [Runtime].
type Option func(*Runtime)

// WithOutputDir sets where long results and the records of running commands are
// kept, for seven days. Runtimes that share a store should share it, or they
// cannot recover each other's commands. The default is under [os.UserCacheDir].
func WithOutputDir(dir string) Option { return func(rt *Runtime) { rt.outputDir = dir } }

// WithObserver calls f with each stored event of the turns that the runtime drives,
// children included, in order within a session, and with what [Session.Consult] spends
// between turns. The turn waits for f, which must be quick, safe for concurrent use,
// and must not call the runtime.
func WithObserver(f func(event.Event)) Option {
	return func(rt *Runtime) { rt.observers = append(rt.observers, f) }
}

// Checkpoints configure the record of what turns do to files.
type Checkpoints struct {
	// Dir is where they are kept. Runtimes that share a store should share it.
	Dir string
	// MaxBytes and Retention bound what is kept; the oldest goes first. Zero is the default.
	MaxBytes  int64
	Retention time.Duration
	// Key, if set, returns 32 bytes with which the contents of files are encrypted.
	Key func() ([]byte, error)
	// Exclude lists absolute paths that are left out, such as a store that lies in the workspace.
	Exclude []string
}

// WithCheckpoints records the workspace around each call that can change it, for
// [Session.Diff] and [Session.Rewind].
func WithCheckpoints(c Checkpoints) Option {
	return func(rt *Runtime) {
		rt.checkpoints = checkpoint.New(checkpoint.Options{
			Dir: c.Dir, MaxBytes: c.MaxBytes, Retention: c.Retention, Key: c.Key, Exclude: c.Exclude,
		})
	}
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
	if db, ok := db.(interface{ Relay() *relay.Relay }); ok {
		rt.relay = db.Relay()
		rt.observers = append(rt.observers, rt.relay.Tell)
	}
	if db, ok := db.(interface{ Backend() backend.Store }); ok {
		rt.outputs = outputs.Of(db.Backend())
		rt.snapshots.DB, rt.snapshots.Kind = db.Backend(), "snapshot"
	}
	if rt.outputDir == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return nil, fmt.Errorf("no place for long output (use WithOutputDir): %w", err)
		}
		rt.outputDir = filepath.Join(cache, "pawl", "output")
	}
	var err error
	if rt.outputDir, err = filepath.Abs(rt.outputDir); err != nil {
		return nil, err
	}
	if resolved, err := disk.Resolve(disk.Host(), rt.outputDir); err == nil {
		rt.outputDir = resolved // as the paths that the policy compares it with are
	}
	// A detached call is found again by its record. Where that may be gone, or
	// may never have reached the disk, no record does not mean that it never ran.
	rt.boot = func() string { return boot.ID(spill.ID(rt.outputDir)) }
	rt.ctx, rt.stop = context.WithCancelCause(ctx)
	return rt, nil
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
		_ = sleep(ctx, 10*time.Millisecond)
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
		err := newDriver(rt, j, agent, parent).run()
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
		if err == nil && parent == nil {
			rt.last = j
		}
		rt.mu.Unlock()
		j.lease.Release()
		turn.end()
		spill.Sweep(rt.outputDir, time.Now())
		if rt.checkpoints != nil {
			rt.checkpoints.Sweep(time.Now())
		}
	})
	return turn, nil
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

// newID returns 60 random bits after a letter that says what they name.
func newID(kind string) string { return kind + "_" + strings.ToLower(rand.Text()[:12]) }

// now is as precise as a store is, so that an event reads back as it was written.
func now() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }

func sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
