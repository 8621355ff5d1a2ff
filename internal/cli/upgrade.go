package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/handover"
	"github.com/pawl-runtime/pawl/store/sqlite"
)

func upgradeCommand() *cobra.Command {
	var patience time.Duration
	cmd := &cobra.Command{
		Use: "upgrade BINARY", Short: "Have the running server become another build, without losing a turn", Args: cobra.ExactArgs(1),
		Long: `Have the servers of this home become another build of Pawl, in the same process and on the
same port. Requests wait meanwhile, and commands keep running. If the new build does not
come up, the old one goes on, and the exit code is 1.

It copies nothing: to have the next start use the new build too, put it in place first.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			paths, err := config.FindPaths()
			if err != nil {
				return usageError{err}
			}
			binary, err := filepath.Abs(args[0])
			if _, missing := os.Stat(binary); missing != nil && filepath.Base(args[0]) == args[0] {
				binary = args[0] // to be found on the PATH
			}
			if err == nil {
				binary, err = exec.LookPath(binary)
			}
			if err != nil || patience <= 0 {
				return usagef("give a program that can be run, and a --wait above zero: %w", err)
			}
			results, err := handover.Ask(cmd.Context(), paths.Servers(), binary, patience)
			if errors.Is(err, handover.ErrNoServer) {
				return usagef("%w; start the new build with: %s serve", err, args[0])
			}
			if err != nil {
				return err
			}
			for _, r := range results {
				if r.Failure != "" {
					return fmt.Errorf("%s\nThe server at %s goes on with %s", r.Failure, r.Address, r.Version)
				}
				say("The server at %s now runs %s.", r.Address, r.Version)
			}
			return nil
		},
	}
	cmd.Flags().DurationVar(&patience, "wait", 30*time.Second, "how `long` the new build may take to open the store, up to 5m")
	return cmd
}

func backupCommand() *cobra.Command {
	return &cobra.Command{
		Use: "backup FILE", Short: "Copy the store, also while it is in use", Args: cobra.ExactArgs(1),
		Long: `Copy the store as it is at one instant: sessions, users, keys, projects and schedules.
If FILE is a directory, the copy is pawl.db in it. To restore it, put it in an empty home as pawl.db.

Settings, vaults and checkpoints are ordinary files in the home, and are not in the copy.`,
		// Opening a home would make a store, and an empty backup would pass for a good one.
		PreRunE: func(*cobra.Command, []string) error {
			paths, err := config.FindPaths()
			if paths.DatabaseURL != "" {
				return usagef(`PAWL_DATABASE_URL is set, and PostgreSQL has its own way: pg_dump --format custom --schema pawl --file FILE "$PAWL_DATABASE_URL"`)
			}
			if err == nil {
				_, err = os.Stat(paths.Database())
			}
			if err != nil {
				return usagef("there is no store to copy: %w; is PAWL_HOME that of the server?", err)
			}
			return nil
		},
		RunE: withApp(func(ctx context.Context, a *app.App, args []string) error {
			path := args[0]
			if isDir(path) {
				path = filepath.Join(path, "pawl.db")
			}
			err := a.Store.(*sqlite.Store).Backup(ctx, path)
			if errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist) {
				return usagef("%w; name a new file in a directory that exists", err)
			}
			if err == nil {
				say("The store is copied to %s, and checked.", path)
			}
			return err
		}),
	}
}
