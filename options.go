package pawl

import (
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/checkpoint"
)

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
