// Package keeper runs commands in a process that outlives the runtime.
//
// The keeper is a child of the same binary, in a process session of its own. It
// is asked to start commands over a socket, and everything else goes through each
// command's [Record] on disk. So any later process can find a command, read its
// output and stop it, with no need to know which keeper has it. The keeper exits
// when its runtime is gone and its last command has ended.
package keeper

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/pawl-runtime/pawl/internal/confine"
)

// A Command is what a keeper is asked to run.
type Command struct {
	// Record is also the command's identity: one that has a record is never started again.
	Record Record
	Argv   []string
	Dir    string
	Env    []string
	// Timeout, unless it is zero, is when the command and all its processes are stopped.
	Timeout time.Duration
	// Input gives the command a pipe for [Record.Send]. Otherwise it reads from the null device.
	Input   bool
	Secrets []string // redacted from its output
	// Sandbox, if set, confines the command.
	Sandbox *confine.Spec `json:",omitempty"`
}

// A notice is the keeper's word on a command: first that it has been started, or
// why not, and then that the keeper has no more to say of it.
type notice struct {
	Record Record
	Last   bool   `json:",omitempty"`
	Error  string `json:",omitempty"`
}

type waiter struct {
	started chan error
	last    chan struct{}
}

// A Client has one keeper, which it starts on first use. Its zero value is ready, and it is safe for concurrent use.
type Client struct {
	// Env returns the keeper's own environment. If it is nil, that is this process's.
	Env func() []string

	mu      sync.Mutex
	socket  *os.File // nil while there is no keeper
	waiting map[Record][]waiter
	readers sync.WaitGroup
}

var errGone = errors.New("the keeper process has gone")

// Start makes sure that a command has been started, now or by any keeper before.
// The channel is closed when the command ends, or at once if another keeper has
// it: it is a hint for [Record.Wait]. Start is brief, and cannot be cut short, so
// that a command is never left starting behind a caller who wants to stop it.
func (c *Client) Start(cmd Command) (hint <-chan struct{}, err error) {
	// Asking twice is harmless, so a keeper that has died is simply replaced.
	for range 2 {
		w := waiter{make(chan error, 1), make(chan struct{})}
		if err = c.send(cmd, w); err == nil {
			hint, err = w.last, <-w.started
		}
		if !errors.Is(err, errGone) {
			break
		}
	}
	return hint, err
}

func (c *Client) send(cmd Command, w waiter) error {
	c.mu.Lock()
	if c.socket == nil {
		if err := c.spawn(); err != nil {
			c.mu.Unlock()
			return fmt.Errorf("starting the keeper process: %w", err)
		}
	}
	socket := c.socket
	c.waiting[cmd.Record] = append(c.waiting[cmd.Record], w)
	c.mu.Unlock()
	// A file takes one write at a time. If this one fails, the reader tells the waiter.
	_ = json.NewEncoder(socket).Encode(cmd)
	return nil
}

func (c *Client) spawn() error {
	cmd, err := Again(processName)
	if err != nil {
		return err
	}
	ours, theirs, err := socketPair()
	if err != nil {
		return err
	}
	defer theirs.Close()
	cmd.ExtraFiles = []*os.File{theirs}
	if c.Env != nil {
		cmd.Env = c.Env()
	}
	if err := cmd.Start(); err != nil {
		_ = ours.Close()
		return err
	}
	c.socket, c.waiting = ours, map[Record][]waiter{}
	c.readers.Go(func() { c.read(ours, cmd.Process) })
	return nil
}

// Again returns a command that starts this program with other arguments, in a process session of its own.
func Again(args ...string) (*exec.Cmd, error) {
	self, err := executable()
	return &exec.Cmd{Path: self, Args: args, Dir: "/", SysProcAttr: &syscall.SysProcAttr{Setsid: true}}, err
}

func socketPair() (ours, theirs *os.File, err error) {
	// Another child must not inherit our end, or the keeper would never see it close.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	for _, fd := range fds {
		syscall.CloseOnExec(fd)
		_ = syscall.SetNonblock(fd, true) // so that Close ends a Read
	}
	return os.NewFile(uintptr(fds[0]), "keeper"), os.NewFile(uintptr(fds[1]), "runtime"), nil
}

func (c *Client) read(socket *os.File, process *os.Process) {
	var err error
	for dec := json.NewDecoder(socket); err == nil; {
		var n notice
		if err = dec.Decode(&n); err == nil {
			c.mu.Lock()
			c.tell(n.Record, n.err(), n.Last)
			c.mu.Unlock()
		}
	}
	c.mu.Lock()
	for record := range c.waiting {
		c.tell(record, errGone, true)
	}
	c.socket = nil
	c.mu.Unlock()
	_ = socket.Close()
	if errors.Is(err, os.ErrClosed) {
		_ = process.Release() // it lives on for as long as its commands do
	} else {
		_, _ = process.Wait()
	}
}

func (n notice) err() error {
	if n.Error == "" {
		return nil
	}
	return errors.New(n.Error)
}

func (c *Client) tell(record Record, err error, last bool) {
	for _, w := range c.waiting[record] {
		select {
		case w.started <- err:
		default: // it has been told
		}
		if last {
			close(w.last)
		}
	}
	if last {
		delete(c.waiting, record)
	}
}

// Close lets go of the keeper. Its commands keep running.
func (c *Client) Close() {
	c.mu.Lock()
	if c.socket != nil {
		_ = c.socket.Close()
	}
	c.mu.Unlock()
	c.readers.Wait()
}
