// Package app wires settings, the store, models and tools into a runtime. It is
// the only package that knows every part.
package app

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/crew"
	"github.com/pawl-runtime/pawl/internal/provider"
	"github.com/pawl-runtime/pawl/internal/spill"
	"github.com/pawl-runtime/pawl/internal/vault"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/tool/shell"
)

// Options say which home to open, and how.
type Options struct {
	Paths config.Paths
	// Ephemeral keeps the log in memory, and commands' output in a temporary directory.
	Ephemeral bool
	// Model, if set, stands in for whichever model a turn names.
	Model model.Model
	// Warn, if set, is told of problems that do not stop a turn.
	Warn func(error)
	// Override, if set, changes the settings that files give, as a server's flags do.
	Override func(*config.Config)
	// Follow reads config.toml again whenever it has changed, as another server of the home may do.
	Follow bool
	// Member makes the home one of those that share their settings through PostgreSQL, as a server's and a worker's are.
	Member bool
	// Admit, if set, may refuse the settings of a turn that is about to run.
	Admit func(context.Context, event.Settings) error
	// Observe, if set, sees the stored events of the turns that the app drives: see [pawl.WithObserver].
	Observe func(event.Event)
}

// An App is a runtime with Pawl's own agent.
type App struct {
	*pawl.Runtime
	Store Store
	Paths config.Paths
	Vault vault.Vault
	Teams *crew.Teams

	options   Options
	config    *config.Config // the user's own
	configErr error
	reloaded  atomic.Pointer[loadedConfig] // stands in for those two in later turns
	pool      provider.Pool
	scratch   string // removed on Close
	shared    *sharedHome

	life   context.Context // ends on Close
	end    context.CancelFunc
	chores sync.WaitGroup

	mu     sync.Mutex
	shells map[string]*shell.Shell // by their options
	warned map[string]bool
	kept   map[any]io.Closer
}

// Open opens a home. A mistake in the settings is not an error until a turn
// needs them, so that it never stands in the way of a cancel or a listing.
func Open(ctx context.Context, o Options) (_ *App, err error) {
	a := &App{options: o, Paths: o.Paths, shells: map[string]*shell.Shell{}, warned: map[string]bool{}, kept: map[any]io.Closer{}}
	a.Vault = vault.Vault{Dir: o.Paths.Vaults(), KeyFile: o.Paths.Key(), Agent: AgentName, Guard: a.Change, CheckKey: a.CheckKey}
	a.life, a.end = context.WithCancel(context.WithoutCancel(ctx))
	if a.Store, err = openStore(ctx, o.Paths, o.Ephemeral); err == nil && a.Cluster() != nil {
		a.shared = new(sharedHome)
		if o.Member {
			err = a.refresh(ctx)
		}
	}
	if err != nil {
		return nil, errors.Join(err, a.Close())
	}
	a.config, a.configErr = config.Load(o.Paths.ConfigFile())
	a.Teams = crew.In(a.Store.Backend())

	options := []pawl.Option{pawl.WithOutputDir(o.Paths.Output())}
	if o.Ephemeral {
		if a.scratch, err = os.MkdirTemp("", "pawl-"); err != nil {
			return nil, errors.Join(err, a.Close())
		}
		options = []pawl.Option{pawl.WithOutputDir(a.scratch)}
	} else if !a.config.Checkpoints.Off {
		options = append(options, pawl.WithCheckpoints(a.checkpoints()))
	}
	options = append(options, a.telemetry(ctx)...)
	if o.Observe != nil {
		options = append(options, pawl.WithObserver(o.Observe))
	}
	if a.Runtime, err = pawl.Open(ctx, a.Store, a, options...); err != nil {
		return nil, errors.Join(err, a.Close())
	}
	if a.known().member {
		a.chores.Go(a.keepSharing)
	}
	return a, nil
}

func (a *App) checkpoints() pawl.Checkpoints {
	limits := a.config.Checkpoints
	return pawl.Checkpoints{
		Dir: a.Paths.Checkpoints(), MaxBytes: int64(limits.MaxMB) << 20, Retention: time.Duration(limits.Days) * 24 * time.Hour,
		Key:     func() ([]byte, error) { return vault.Key(a.Paths.Key(), "checkpoints") },
		Exclude: a.ownPaths(),
	}
}

// Close interrupts the turns that are running, and closes the store.
func (a *App) Close() error {
	var errs []error
	if a.Runtime != nil {
		errs = append(errs, a.Runtime.Close())
	}
	a.end()
	a.chores.Wait()
	a.pool.Close()
	for _, sh := range a.shells {
		errs = append(errs, sh.Close())
	}
	for _, kept := range a.kept {
		errs = append(errs, kept.Close())
	}
	if a.Store != nil {
		errs = append(errs, a.Store.Close())
	}
	if a.scratch != "" {
		errs = append(errs, os.RemoveAll(a.scratch))
	}
	return errors.Join(errs...)
}

// keep returns the one value that the app has for a key, and closes it with the app. open must not block.
func keep[T io.Closer](a *App, key any, open func() T) T {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.kept[key] == nil {
		a.kept[key] = open()
	}
	return a.kept[key].(T)
}

// warn says each thing once.
func (a *App) warn(err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err != nil && a.options.Warn != nil && !a.warned[err.Error()] {
		a.warned[err.Error()] = true
		a.options.Warn(err)
	}
}

// Config returns the settings that hold in a turn's project. With an error they are
// as many of them as could be read.
func (a *App) Config(s event.Settings) (*config.Config, error) {
	a.freshen()
	_, c, err := a.projectConfig(s)
	return c, err
}

func (a *App) projectConfig(s event.Settings) (*config.Project, *config.Config, error) {
	project, err := a.project(s)
	if a.options.Follow || a.known().member {
		a.follow()
	}
	user := cmp.Or(a.reloaded.Load(), &loadedConfig{config: a.config, err: a.configErr})
	if err != nil || user.err != nil {
		return project, user.config, cmp.Or(user.err, err)
	}
	a.warn(project.Untrusted())
	c, err := project.Over(user.config)
	if err == nil && a.options.Override != nil {
		a.options.Override(c)
	}
	return project, c, err
}

func (a *App) project(s event.Settings) (*config.Project, error) {
	return config.FindProject(a.Paths, cmp.Or(s.Origin, s.Dir))
}

func (a *App) providersOf(c *config.Config) provider.Set { return a.providersWith(c.Providers) }

// CheckModel reports whether a model's provider can be reached and accepts the key.
func (a *App) CheckModel(ctx context.Context, c *config.Config, name, baseURL string) error {
	return a.providersOf(c).Check(ctx, name, baseURL)
}

// AllowInProject approves a request, and remembers its rules for all the sessions of its project.
func (a *App) AllowInProject(ctx context.Context, request string, options ...pawl.DecisionOption) error {
	r, err := a.Request(ctx, request)
	if err != nil {
		return err
	}
	info, err := a.Session(r.Session).Info(ctx)
	if err != nil {
		return err
	}
	project, err := a.project(info.Settings)
	if err == nil {
		err = a.Approve(ctx, request, append(options, pawl.Always())...)
	}
	if err != nil {
		return err
	}
	return a.Change(func() error { return project.Allow(r.Remember) })
}

// CheckHome reports whether the store is whole, and whether it and the output directory can be written.
func (a *App) CheckHome(ctx context.Context) error {
	if err := a.Store.Check(ctx); err != nil {
		return err
	}
	// A lease is a write that leaves no session behind.
	lease, err := a.Store.Acquire(ctx, "doctor")
	if err != nil {
		return err
	}
	defer lease.Release()
	if err := a.Store.Delete(ctx, "doctor"); err != nil {
		return err
	}
	if dir := a.Paths.Output(); spill.ID(dir) == "" {
		return errors.New(dir + " cannot be written")
	}
	return nil
}
