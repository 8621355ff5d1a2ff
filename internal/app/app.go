// Package app wires settings, the store, models and tools into a runtime. It is
// the only package that knows every part.
package app

import (
	"context"
	"errors"
	"os"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/provider"
	"github.com/pawl-runtime/pawl/internal/spill"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/store/sqlite"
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
}

// An App is a runtime with Pawl's own agent.
type App struct {
	*pawl.Runtime
	Store *sqlite.Store

	options   Options
	config    *config.Config
	configErr error
	providers provider.Set
	shell     *shell.Shell
	scratch   string // removed on Close
}

// Open opens a home. A mistake in the settings is not an error until a turn
// needs them, so that it never stands in the way of a cancel or a listing.
func Open(ctx context.Context, o Options) (_ *App, err error) {
	a := &App{options: o}
	a.config, a.configErr = config.Load(o.Paths.ConfigFile())
	a.providers = provider.Set{Entries: a.config.Providers, Getenv: os.Getenv}
	a.shell = shell.New(shell.Options{Wait: a.config.ShellWait(), Hide: a.providers.KeyVariables()})

	database, output := o.Paths.Database, o.Paths.OutputDir
	if o.Ephemeral {
		if a.scratch, err = os.MkdirTemp("", "pawl-"); err != nil {
			return nil, err
		}
		database, output = sqlite.Memory, a.scratch
	}
	if a.Store, err = sqlite.Open(ctx, database); err == nil {
		a.Runtime, err = pawl.Open(ctx, a.Store, a, pawl.WithOutputDir(output))
	}
	if err != nil {
		return nil, errors.Join(err, a.Close())
	}
	return a, nil
}

// Close interrupts the turns that are running, and closes the store.
func (a *App) Close() error {
	var errs []error
	if a.Runtime != nil {
		errs = append(errs, a.Runtime.Close())
	}
	errs = append(errs, a.shell.Close())
	if a.Store != nil {
		errs = append(errs, a.Store.Close())
	}
	if a.scratch != "" {
		errs = append(errs, os.RemoveAll(a.scratch))
	}
	return errors.Join(errs...)
}

// ConfigError returns the mistake in config.toml, if there is one.
func (a *App) ConfigError() error { return a.configErr }

// CheckModel reports whether a model's provider can be reached and accepts the key.
func (a *App) CheckModel(ctx context.Context, name, baseURL string) error {
	return a.providers.Check(ctx, name, baseURL)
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
	if dir := a.options.Paths.OutputDir; spill.ID(dir) == "" {
		return errors.New(dir + " cannot be written")
	}
	return nil
}
