package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pawl-runtime/pawl/internal/client"
	"github.com/pawl-runtime/pawl/internal/resource"
)

func workersCommand() *cobra.Command {
	var asJSON, onlyPools bool
	cmd := &cobra.Command{
		Use: "workers", Short: "Show the processes that run turns, their leases, and each pool's queue", Args: cobra.NoArgs,
		Long: `Show the processes that run turns, their leases, and each pool's queue.
On SQLite that is the one process that runs the home's queue, if any does.`,
		RunE: withDesk(func(ctx context.Context, d desk, _ []string) error {
			if !onlyPools {
				if err := printWorkers(ctx, d, asJSON); err != nil || asJSON {
					return err
				}
				fmt.Println()
			}
			return printPools(ctx, d, asJSON)
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array of the processes, or of the pools")
	cmd.Flags().BoolVar(&onlyPools, "pools", false, "show only the pools")
	return onServer(cmd)
}

func printWorkers(ctx context.Context, d desk, asJSON bool) (err error) {
	var workers []resource.Worker
	if d.server != nil {
		workers, err = client.List[resource.Worker](ctx, d.server, "/v1/workers")
	} else {
		workers, err = d.hub.Workers(ctx)
	}
	if err != nil {
		return err
	} else if asJSON {
		return printArray(workers)
	}
	return printRows("ROLE HOST PID POOLS SLOTS LEASES LEADS PEER UP VERSION", workers, func(w resource.Worker) []string {
		leases := strconv.Itoa(len(w.Leases))
		if w.Seen.IsZero() {
			leases = ""
		}
		if w.Draining {
			w.Role += " (draining)"
		}
		return []string{
			w.Role, w.Host, strconv.Itoa(w.PID), strings.Join(w.Pools, ","), strconv.Itoa(w.Slots), leases,
			strings.Join(w.Leads, ","), w.Peer, timeSince(w.Started), w.Version,
		}
	})
}

func printPools(ctx context.Context, d desk, asJSON bool) (err error) {
	var pools []resource.Pool
	if d.server != nil {
		pools, err = client.List[resource.Pool](ctx, d.server, "/v1/pools")
	} else {
		pools, err = d.hub.Queues(ctx)
	}
	if err != nil {
		return err
	} else if asJSON {
		return printArray(pools)
	}
	return printRows("POOL WORKERS SLOTS RUNNING READY LATER OLDEST PROJECTS", pools, func(p resource.Pool) []string {
		n := strconv.Itoa
		return []string{p.Pool, n(p.Workers), n(p.Slots), n(p.Running), n(p.Ready), n(p.Later), timeSince(p.Oldest), strings.Join(p.Projects, ",")}
	})
}

func timeSince(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return max(time.Since(t), 0).Round(time.Second).String()
}
