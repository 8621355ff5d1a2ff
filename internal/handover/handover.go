// Package handover replaces a running server with another build, in the same process and on the same socket.
//
//  1. [Ask] writes to a pipe in the home, which only the home's owner can reach.
//  2. The server runs the new build on trial. If that fails, nothing has changed.
//  3. The server lets go of its turns, starts a standby of its own build, and becomes the new one by exec.
//     Meanwhile connections wait in the socket's backlog. A supervisor sees the same process id throughout.
//  4. The new build says that it is ready, and the standby exits. If it dies or hangs first, the standby serves.
//
// Builds of different releases meet here, so what they tell each other only ever gains fields.
package handover

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	variable = "PAWL_HANDOVER"
	passed   = "pawl passed its trial\n"
	// patience is how long a build has to pass its trial, which may migrate a large store, and then to come up.
	trialPatience, startPatience = 5 * time.Minute, 20 * time.Second
)

// ErrNotNeeded means that this process was a standby, and that the new build is serving.
var ErrNotNeeded = errors.New("the standby is not needed")

// A note is what a process is told of its part.
type note struct {
	Role   string `json:"role"`   // trial, successor or standby
	Socket int    `json:"socket"` // the descriptor of the listener
	// Pipe is the descriptor on which the successor tells the standby that it is ready.
	Pipe    int    `json:"pipe"`
	Result  string `json:"result"` // the file that the asker waits for
	Failure string `json:"failure,omitempty"`
}

func readNote() (n note) {
	_ = json.Unmarshal([]byte(os.Getenv(variable)), &n)
	return n
}

func (n note) environ() []string {
	text, _ := json.Marshal(n)
	return append(os.Environ(), variable+"="+string(text))
}

// OnTrial reports whether this process is only to show that it could serve.
func OnTrial() bool { return readNote().Role == "trial" }

// PassTrial says that it could.
func PassTrial() { fmt.Print(passed) }

// A Port is a listener that can outlive the build that opened it.
type Port struct {
	net.Listener
	note note
	// socket keeps connections waiting once the listener is closed. It is set while an upgrade is under way.
	socket *os.File

	requests *os.File
	stop     context.CancelFunc
	watcher  sync.WaitGroup
}

// Listen opens a port, or takes over the one that this process has been handed.
func Listen(ctx context.Context, address string) (_ *Port, err error) {
	p := &Port{note: readNote()}
	if p.note.Role == "" {
		p.Listener, err = net.Listen("tcp", address)
		return p, err
	}
	_ = os.Unsetenv(variable)
	syscall.CloseOnExec(p.note.Pipe)
	socket := os.NewFile(uintptr(p.note.Socket), "socket")
	defer socket.Close()
	if p.note.Role == "standby" {
		if p.note.Failure = standBy(ctx, p.note.Pipe); p.note.Failure == "" {
			return nil, ErrNotNeeded
		}
	} else {
		reapChildren()
	}
	p.Listener, err = net.FileListener(socket)
	return p, err
}

// standBy returns why the successor did not come up, or "" if it did or if this process is told to stop.
func standBy(ctx context.Context, fd int) string {
	successor := os.Getppid()
	_ = unix.SetNonblock(fd, true) // so that it can have a deadline
	pipe := os.NewFile(uintptr(fd), "pipe")
	defer pipe.Close()
	_ = pipe.SetReadDeadline(time.Now().Add(startPatience))
	defer context.AfterFunc(ctx, func() { _ = pipe.SetReadDeadline(time.Now()) })()
	switch _, err := pipe.Read(make([]byte, 1)); {
	case err == nil || ctx.Err() != nil:
		return ""
	case errors.Is(err, io.EOF):
		return "the new build ended before it was ready"
	}
	if os.Getppid() == successor && successor > 1 { // so the id has not passed to another process
		_ = syscall.Kill(successor, syscall.SIGKILL)
	}
	return fmt.Sprintf("the new build was not ready within %s", startPatience)
}

// Close closes the port for good.
func (p *Port) Close() error {
	if p.requests != nil {
		p.stop()
		_ = os.Remove(p.requests.Name())
		_ = p.requests.Close()
		p.watcher.Wait()
	}
	_ = p.socket.Close()
	return p.Listener.Close()
}
