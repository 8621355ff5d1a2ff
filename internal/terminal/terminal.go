// Package terminal keeps shells for people, so that they outlive the server.
//
// Each has a keeper of its own: this program again, which holds the pseudo-terminal and
// emulates its screen. So a flood in one slows no command, and a program that embeds the
// library links no emulator. Any process finds a terminal by its file in a directory that
// sandboxes mask, and drives it through the socket beside that. A newer build talks to an
// older keeper, so what goes through either only ever gains fields.
package terminal

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/pawl-runtime/pawl/internal/keeper"
	"github.com/pawl-runtime/pawl/internal/terminal/screen"
)

const (
	extFile, extSocket = ".json", ".sock"
	// patience is how long a keeper has to answer. Ending its processes takes it up to three seconds.
	patience      = 10 * time.Second
	maxSocketPath = 100
)

// ErrGone says that a terminal has been closed, or that its keeper died.
var ErrGone = errors.New("the terminal has gone")

// A Terminal is what its file holds, none of which changes.
type Terminal struct {
	ID, Session, User string
	Dir               string
	Sandbox, Network  string
	Created           time.Time
	// Home is the directory of all terminals.
	Home string
	// Key opens every request, since Landlock keeps a command from the file, but not from the socket.
	Key string
}

// A Status is what does change.
type Status struct {
	screen.State
	// Code is set once the shell has ended.
	Code *int `json:"exit_code,omitempty"`
}

// A Frame is a line of what a watcher gets.
type Frame struct {
	screen.Frame
	Code *int `json:"exit_code,omitempty"`
}

type (
	// A charge is what a keeper starts with.
	charge struct {
		Terminal Terminal
		Command  keeper.Command
		Size     screen.Size
	}
	// A request is the first line on a connection. One to watch goes on with inputs, and gets frames after its answer.
	request struct {
		Key                            string
		Input                          screen.Input
		Text, Scrollback, Watch, Close bool
	}
	answer struct {
		Status Status
		Text   string
		Error  string
	}
)

func (t Terminal) path(ext string) string { return filepath.Join(t.Home, t.ID+ext) }

// Start runs a command in a new terminal. That ends, at the latest, when the directory of the command's record is removed.
func Start(t Terminal, cmd keeper.Command, size screen.Size) (Terminal, error) {
	t.Key, t.Created = rand.Text(), time.Now().UTC()
	starter, err := keeper.Again(processName, detach)
	if err != nil {
		return t, err
	}
	text, _ := json.Marshal(charge{t, cmd, size})
	starter.Env, starter.Stdin = cmd.Env, bytes.NewReader(text)
	said, err := starter.Output() // which ends when the keeper has closed its end too
	if string(said) == started {
		return t, nil
	}
	return t, fmt.Errorf("the terminal did not start: %s", cmp.Or(string(said), fmt.Sprint(cmp.Or(err, ErrGone))))
}

// Find returns the terminal with an id, which may be anything.
func Find(home, id string) (t Terminal, err error) {
	if len(id) > 40 || strings.Trim(id, "abcdefghijklmnopqrstuvwxyz0123456789_") != "" {
		return t, ErrGone
	}
	text, err := os.ReadFile(filepath.Join(home, id+extFile))
	if errors.Is(err, fs.ErrNotExist) || err == nil && json.Unmarshal(text, &t) != nil {
		err = ErrGone
	}
	t.Home = home
	return t, err
}

// All lists the terminals that have a file, oldest first.
func All(home string) (all []Terminal) {
	files, _ := os.ReadDir(home)
	for _, file := range files {
		if id, ok := strings.CutSuffix(file.Name(), extFile); ok {
			if t, err := Find(home, id); err == nil {
				all = append(all, t)
			}
		}
	}
	slices.SortFunc(all, func(a, b Terminal) int { return a.Created.Compare(b.Created) })
	return all
}

// Status asks how the terminal stands.
func (t Terminal) Status(ctx context.Context) (Status, error) {
	a, err := t.ask(ctx, request{})
	return a.Status, err
}

// Text is [screen.Screen.Text].
func (t Terminal) Text(ctx context.Context, scrollback bool) (string, error) {
	a, err := t.ask(ctx, request{Text: true, Scrollback: scrollback})
	return a.Text, err
}

// A Refusal is why a terminal did not take an input.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Send does not wait for the program to read.
func (t Terminal) Send(ctx context.Context, in screen.Input) error {
	_, err := t.ask(ctx, request{Input: in})
	return err
}

// Close ends the terminal and all its processes, and waits for that.
func (t Terminal) Close(ctx context.Context) error {
	_, err := t.ask(ctx, request{Close: true})
	return err
}

// Watch opens a line to the terminal, which the caller must close.
func (t Terminal) Watch(ctx context.Context) (*Line, error) {
	line, _, err := t.open(ctx, request{Watch: true})
	return line, err
}

// A Line carries frames from a terminal and inputs to it.
type Line struct {
	conn net.Conn
	in   *json.Decoder
}

// Frame waits for the next [Frame], and returns it as JSON. The first has the whole screen.
func (l *Line) Frame() (frame json.RawMessage, _ error) {
	if l.in.Decode(&frame) != nil {
		return nil, ErrGone
	}
	return frame, nil
}

// Send is [Terminal.Send], but is not told of a refusal.
func (l *Line) Send(in screen.Input) error { return json.NewEncoder(l.conn).Encode(in) }

// Close leaves the terminal running.
func (l *Line) Close() error { return l.conn.Close() }

func (t Terminal) ask(ctx context.Context, r request) (answer, error) {
	line, a, err := t.open(ctx, r)
	if err == nil {
		_ = line.Close()
	}
	return a, err
}

func (t Terminal) open(ctx context.Context, r request) (_ *Line, a answer, _ error) {
	conn, err := t.dial(ctx)
	if err != nil {
		return nil, a, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	line := &Line{conn, json.NewDecoder(conn)}
	_ = conn.SetDeadline(time.Now().Add(patience))
	r.Key = t.Key
	switch err = cmp.Or(json.NewEncoder(conn).Encode(r), line.in.Decode(&a)); {
	case errors.Is(err, os.ErrDeadlineExceeded):
		err = fmt.Errorf("the keeper of terminal %s does not answer", t.ID)
	case err != nil:
		err = cmp.Or(context.Cause(ctx), ErrGone)
	case a.Error != "":
		err = Refusal(a.Error)
	default:
		return line, a, conn.SetDeadline(time.Time{})
	}
	_ = conn.Close()
	return nil, a, err
}

// dial also removes the files of a keeper that has died.
func (t Terminal) dial(ctx context.Context) (net.Conn, error) {
	path, release, err := shorten(t.path(extSocket))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrGone
	} else if err != nil {
		return nil, err
	}
	defer release()
	conn, err := new(net.Dialer).DialContext(ctx, "unix", path)
	if errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, fs.ErrNotExist) {
		t.remove()
		return nil, ErrGone
	}
	return conn, err
}

// shorten gives a socket a path that fits in an address, until release is called.
func shorten(path string) (short string, release func(), err error) {
	if len(path) <= maxSocketPath {
		return path, func() {}, nil
	}
	if runtime.GOOS == "linux" { // where a service may have no /tmp to write in
		dir, err := os.Open(filepath.Dir(path))
		return fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), filepath.Base(path)), func() { _ = dir.Close() }, err
	}
	dir, err := os.MkdirTemp("/tmp", "pawl-")
	if err != nil {
		return "", nil, err
	}
	short, release = filepath.Join(dir, "socket"), func() { _ = os.RemoveAll(dir) }
	if err = os.Symlink(path, short); err != nil {
		release()
	}
	return short, release, err
}

func (t Terminal) remove() { _, _ = os.Remove(t.path(extFile)), os.Remove(t.path(extSocket)) }
