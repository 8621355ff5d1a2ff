package terminal

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/pawl-runtime/pawl/internal/keeper"
	"github.com/pawl-runtime/pawl/internal/sleep"
	"github.com/pawl-runtime/pawl/internal/terminal/screen"
)

const (
	// processName is how a terminal's keeper shows in a process list. With detach, it only starts the
	// real one and exits, so that the server has no child to wait for.
	processName, detach = "pawl-terminal", "detach"
	started             = "started"
	// linger is how long the last screen can be read after the shell has ended.
	linger = 10 * time.Minute
)

// Like that of commands, this keeper takes over before main.
func init() {
	var err error
	switch {
	case slices.Equal(os.Args, []string{processName, detach}):
		cmd, _ := keeper.Again(processName)
		cmd.Stdin, cmd.Stdout = os.Stdin, os.Stdout
		err = cmd.Start()
	case slices.Equal(os.Args, []string{processName}):
		runtime.GOMAXPROCS(1) // a flood may have one core
		err = keep()
	default:
		return
	}
	if err != nil {
		fmt.Print(err)
	}
	os.Exit(0)
}

// A kept is a terminal in its keeper.
type kept struct {
	charge
	screen *screen.Screen
	pty    *device
	close  context.CancelFunc

	resizing sync.Mutex // so that the screen and the device agree
	code     atomic.Pointer[int]
	ended    chan struct{} // closed when there is a code, and no process is left
}

// keep reads its charge, says that it has started, and returns when the terminal is over.
func keep() error {
	k := &kept{ended: make(chan struct{})}
	if err := json.NewDecoder(os.Stdin).Decode(&k.charge); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer stop()
	ctx, k.close = context.WithCancel(ctx)
	defer k.close()

	defer k.Terminal.remove()
	listener, err := k.listen()
	if err != nil {
		return err
	}
	var tty *os.File
	if k.pty, tty, err = openDevice(k.Size); err != nil {
		return err
	}
	wait, err := k.Command.StartOn(tty)
	_ = tty.Close()
	if err != nil {
		return err
	}
	k.screen = screen.New(k.Size)
	fmt.Print(started)
	_ = os.Stdout.Close()

	var work sync.WaitGroup
	defer work.Wait()
	defer k.screen.Close()
	drained := make(chan struct{})
	work.Go(func() { k.pty.feed(k.screen) })
	work.Go(func() {
		defer close(drained)
		defer k.closeOnPanic()
		_, _ = io.Copy(k.screen, k.pty.file)
	})
	work.Go(func() {
		for conn, err := listener.Accept(); !errors.Is(err, net.ErrClosed); conn, err = listener.Accept() {
			if err == nil {
				work.Go(func() { k.serve(ctx, conn.(*net.UnixConn)) })
			}
		}
	})
	work.Go(func() { k.followSession(ctx) })
	// Hanging up is what ends a shell: it takes no notice of SIGTERM.
	context.AfterFunc(ctx, func() { _, _ = listener.Close(), k.pty.file.Close() })

	exit := wait(ctx)
	_ = k.pty.file.SetReadDeadline(time.Now().Add(time.Second)) // in case a stranger has the other end
	<-drained
	k.code.Store(&exit.Code)
	close(k.ended)
	defer time.AfterFunc(linger, k.close).Stop()
	<-ctx.Done()
	return nil
}

// listen makes the socket and then the file, so a file whose socket does not answer is a dead keeper's.
func (k *kept) listen() (net.Listener, error) {
	t := k.Terminal
	// From its own directory, the socket's name is short enough.
	if err := errors.Join(os.MkdirAll(t.Home, 0o700), os.Chdir(t.Home)); err != nil {
		return nil, err
	}
	listener, err := net.Listen("unix", t.ID+extSocket)
	if err != nil {
		return nil, err
	}
	text, _ := json.Marshal(t)
	return listener, os.WriteFile(t.path(extFile), text, 0o600)
}

// closeOnPanic has a fault of the emulator end the terminal in good order, with its sandbox taken down.
func (k *kept) closeOnPanic() {
	if recover() != nil {
		k.close()
	}
}

// followSession closes the terminal when any process deletes its session, and until then saves the session's files from expiry.
func (k *kept) followSession(ctx context.Context) {
	dir := filepath.Dir(string(k.Command.Record))
	for fresh := (time.Time{}); ctx.Err() == nil; {
		for _, path := range []string{dir, k.Terminal.path(extFile)} {
			if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
				k.close()
			}
		}
		if time.Since(fresh) > time.Hour {
			fresh = time.Now()
			k.Command.Record.Freshen()
		}
		_ = sleep.For(ctx, time.Second)
	}
}
