package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/webhook"
	"github.com/pawl-runtime/pawl/store/sqlite"
)

func migrateCommand() *cobra.Command {
	return &cobra.Command{
		Use: "migrate", Short: "Copy this home's SQLite store into PostgreSQL, and verify it", Args: cobra.NoArgs,
		Long: `Copy this home's SQLite store into the PostgreSQL of PAWL_DATABASE_URL, then read both and compare them.
Stop the home's server first. What SQLite holds stays as it is.

Run it again after an interruption, or to bring over what has happened in SQLite since. It never undoes
what was done in PostgreSQL. What is damaged, or has changed in both, is named and left alone, and the
exit code is then 1.`,
		RunE: func(cmd *cobra.Command, _ []string) error { return migrate(cmd.Context()) },
	}
}

func migrate(ctx context.Context) error {
	from, err := openSource(ctx)
	if err != nil {
		return err
	}
	defer from.Close()
	a, err := openApp(ctx, false)
	if err != nil {
		return err
	}
	defer a.Close()
	moved, err := a.Cluster().(backend.Destination).MoveIn(ctx, from, webhook.Readers())
	if err == nil {
		err = a.Cluster().Requeue(ctx)
	}
	for _, why := range moved.Left {
		say("pawl: left alone: %v", why)
	}
	if err != nil {
		return fmt.Errorf("%w\nWhat has arrived stays: run pawl migrate again to go on", err)
	}
	printMoved(moved, a.Store)
	files, err := app.PublishHome(ctx, a.Paths, a.Cluster(), func(why error) { moved.Left = append(moved.Left, why); say("pawl: left alone: %v", why) })
	if err != nil {
		return fmt.Errorf("%w\nWhat has arrived stays: run pawl migrate again to go on", err)
	}
	fmt.Printf("Files of the home that other machines share: %d.\n", files)
	if stale, err := from.IsStale(ctx); err != nil {
		return err
	} else if stale {
		return errors.New("the SQLite store was written to meanwhile: stop what uses it, and run pawl migrate again")
	} else if moved.Left != nil {
		return fmt.Errorf("all has arrived but the %d named above, and any children of those", len(moved.Left))
	}
	return nil
}

// openSource comes first, so that a refusal leaves PostgreSQL as it was.
func openSource(ctx context.Context) (backend.Snapshot, error) {
	paths, err := config.FindPaths()
	if err != nil {
		return nil, usageError{err}
	} else if paths.DatabaseURL == "" {
		return nil, usagef("set PAWL_DATABASE_URL to the PostgreSQL to copy into, such as postgres://user:password@host:5432/database")
	}
	if _, err := os.Stat(paths.Database()); err != nil {
		return nil, usagef("there is no store to copy: %w; set PAWL_HOME to the home that has it", err)
	}
	db, err := sqlite.Open(ctx, paths.Database())
	if err != nil {
		return nil, err
	}
	defer db.Close()
	from, err := db.Backend().(backend.Source).Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	held := from.Held()
	if held == nil {
		return from, nil
	}
	_ = from.Close()
	for _, name := range held {
		if strings.HasPrefix(name, "server:") {
			return nil, usagef("a server or a worker is at work on %s: stop it, and run this again; its turns will go on in PostgreSQL", paths.Database())
		}
	}
	return nil, usagef("a turn is at work in %s: let it end, or stop it with `PAWL_DATABASE_URL= pawl pause %s`, and run this again", strings.Join(held, ", "), held[0])
}

func printMoved(m backend.Moved, to any) {
	fmt.Printf("Copied to %s: %s.\n", to, counted(m.Copied))
	if m.Deleted != (backend.Counts{}) {
		fmt.Printf("Deleted, as in SQLite: %s.\n", counted(m.Deleted))
	}
	fmt.Printf("Verified by reading both stores: %s.\n", counted(m.Equal))
	if m.Later != (backend.Counts{}) {
		fmt.Printf("Since changed or deleted in PostgreSQL, and left so: %s.\n", counted(m.Later))
	}
}

func counted(c backend.Counts) string {
	var parts []string
	add := func(n int64, thing string) {
		if n == 1 {
			parts = append(parts, "1 "+thing)
		} else if n > 1 {
			parts = append(parts, fmt.Sprintf("%d %ss", n, thing))
		}
	}
	add(c.Sessions, "session")
	add(c.Events, "event")
	add(c.Requests, "open request")
	add(c.Records, "record")
	add(c.Changes, "change")
	if parts == nil {
		return "nothing"
	}
	return strings.Join(parts, ", ")
}
