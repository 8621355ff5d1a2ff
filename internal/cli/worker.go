package cli

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/hub"
	"github.com/pawl-runtime/pawl/internal/peer"
	"github.com/pawl-runtime/pawl/internal/server"
)

// queueFlags are those of a process that runs the queue's turns.
type queueFlags struct {
	workers  int
	pools    []string
	peer     string
	logLevel slog.Level
}

func (f *queueFlags) register(flags *pflag.FlagSet, workers string) {
	flags.IntVar(&f.workers, "workers", 256, workers)
	flags.StringSliceVar(&f.pools, "pool", nil, "with PostgreSQL, the `pools` whose turns it runs, so many of each (default \"default\")")
	flags.StringVar(&f.peer, "peer", "", "with PostgreSQL, an `address` such as :7296 at which servers on other machines reach this one's files")
	flags.Func("log-level", "the `level` of the JSON log on standard error: debug, info (the default), warn or error",
		func(text string) error { return f.logLevel.UnmarshalText([]byte(text)) })
}

// apply checks the flags, and finds the home.
func (f *queueFlags) apply(o *hub.Options) (err error) {
	if o.App.Paths, err = config.FindPaths(); err != nil {
		return err
	}
	for _, pool := range f.pools {
		if err := backend.CheckPool(pool); err != nil {
			return err
		} else if !slices.Contains(o.Pools, pool) {
			o.Pools = append(o.Pools, pool)
		}
	}
	if o.Pools != nil && (o.App.Paths.DatabaseURL == "" || f.workers == 0) {
		return errors.New("--pool needs PAWL_DATABASE_URL, and --workers above 0")
	} else if f.peer != "" && (o.App.Paths.DatabaseURL == "" || f.workers == 0) {
		return errors.New("--peer needs PAWL_DATABASE_URL, and --workers above 0")
	}
	o.Workers, o.Log = f.workers, slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: f.logLevel}))
	return nil
}

// listen returns nil if no port was asked for.
func (f *queueFlags) listen(ctx context.Context) (*peer.Port, error) {
	if f.peer == "" {
		return nil, nil
	}
	port, err := peer.Listen(ctx, f.peer)
	if err != nil {
		return nil, usagef("%w; choose another address with --peer", err)
	}
	return port, nil
}

type workerFlags struct {
	queueFlags
	drain time.Duration
}

func workerCommand() *cobra.Command {
	f := &workerFlags{}
	cmd := &cobra.Command{
		Use: "worker", Short: "Run the turns that servers and commands have queued", Args: cobra.NoArgs,
		Long: `Run the turns that servers and commands have queued. With PAWL_DATABASE_URL, any number of workers
on any machines share them. On SQLite, one process of the home runs them at a time.
Each flag has a variable, such as PAWL_POOL for --pool.

On SIGTERM or Ctrl-C it takes no more turns, and passes each on once its model call or its tools are done.
After --drain, or a second signal, it lets go at once; commands keep running.`,
		PreRunE: func(cmd *cobra.Command, _ []string) error { return fromEnvironment(cmd.Flags()) },
		RunE:    func(cmd *cobra.Command, _ []string) error { return f.run(cmd.Context()) },
	}
	f.register(cmd.Flags(), "how many `turns` run at once")
	cmd.Flags().DurationVar(&f.drain, "drain", 10*time.Second, "how `long` a stop waits for the calls under way")
	return cmd
}

func (f *workerFlags) run(ctx context.Context) error {
	var o hub.Options
	if f.workers < 1 || f.drain < 0 {
		return usagef("a worker needs --workers of 1 or more, and --drain cannot be below 0")
	} else if err := f.apply(&o); err != nil {
		return usageError{err}
	} else if _, err := config.Load(o.App.Paths.ConfigFile()); err != nil {
		return err
	}
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT)
	defer signal.Stop(signals)
	peers, err := f.listen(ctx)
	if err != nil {
		return err
	}
	w, err := server.OpenWorker(ctx, o, version(), peers)
	if err != nil {
		return err
	}
	say("working on %s", strings.Join(w.Hub.Pools(), ", "))
	server.TuneMemory(ctx)

	taking, stopTaking := context.WithCancel(ctx)
	patient, letGo := context.WithCancel(ctx)
	done := make(chan error, 1)
	go func() { done <- w.Run(taking, patient) }()
	<-signals
	stopTaking()
	defer letGo()
	for _, wait := range []time.Duration{f.drain, letGoWithin} {
		select {
		case err := <-done:
			return err
		case <-signals:
		case <-time.After(wait):
		}
		letGo()
	}
	return nil
}
