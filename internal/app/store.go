package app

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/queue"
	"github.com/pawl-runtime/pawl/store"
	"github.com/pawl-runtime/pawl/store/postgres"
	"github.com/pawl-runtime/pawl/store/sqlite"
)

// A Store is SQLite or PostgreSQL.
type Store interface {
	store.Store
	io.Closer
	Backend() backend.Store
	Check(context.Context) error
	Reindex(context.Context) error
}

func openStore(ctx context.Context, paths config.Paths, ephemeral bool) (Store, error) {
	file := paths.Database()
	if ephemeral {
		file = sqlite.Memory
	} else if paths.DatabaseURL != "" {
		return openCluster(ctx, paths.DatabaseURL)
	}
	s, err := sqlite.Open(ctx, file)
	if err != nil {
		return nil, err
	}
	s.SleepWhenIdle()
	return s, nil
}

func openCluster(ctx context.Context, url string) (Store, error) {
	s, err := postgres.Open(ctx, url)
	if errors.Is(err, postgres.ErrURL) {
		return nil, &config.Error{File: "PAWL_DATABASE_URL", Problem: err.Error()}
	}
	if err != nil {
		return nil, fmt.Errorf("PAWL_DATABASE_URL: %w", err)
	}
	s.Backend().(backend.Cluster).Plan(queue.Jobs(IsServed))
	return s, nil
}

// Cluster returns nil unless the store is one that machines share.
func (a *App) Cluster() backend.Cluster {
	c, _ := a.Store.Backend().(backend.Cluster)
	return c
}
