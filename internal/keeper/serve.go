package keeper

import (
	"context"
	"encoding/json"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"syscall"
)

// processName is the keeper's only argument, and how it shows in a process list.
const processName = "pawl-keeper"

// This is the one init with work in it. A program that embeds the library is its
// own keeper, and must not have to call anything from main for that.
func init() {
	if len(os.Args) == 1 && os.Args[0] == processName {
		const fd = 3
		syscall.CloseOnExec(fd)
		runtime.GOMAXPROCS(1) // it only waits, and idle threads that spin take a core from its commands
		serve(os.NewFile(fd, "runtime"))
		os.Exit(0)
	}
}

// serve starts what it is asked to until the socket closes, and then waits for its commands.
func serve(socket *os.File) {
	// Told to end, the keeper takes its commands along: nobody else could stop them.
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, func() { _ = socket.Close() })

	var (
		jobs sync.WaitGroup
		ours sync.Map // of Record; opening one a second time would drop its lock
	)
	tell := func(n notice) { _ = json.NewEncoder(socket).Encode(n) }
	for dec := json.NewDecoder(socket); ; {
		var cmd Command
		if dec.Decode(&cmd) != nil {
			break
		}
		if _, running := ours.Load(cmd.Record); running {
			tell(notice{Record: cmd.Record})
			continue
		}
		j, err := claim(cmd)
		switch {
		case err != nil:
			tell(notice{Record: cmd.Record, Last: true, Error: err.Error()})
		case j == nil:
			tell(notice{Record: cmd.Record, Last: true})
		default:
			ours.Store(cmd.Record, true)
			jobs.Go(func() {
				defer ours.Delete(cmd.Record)
				j.run(ctx, func(ended bool) { tell(notice{Record: cmd.Record, Last: ended}) })
			})
		}
	}
	jobs.Wait()
}
