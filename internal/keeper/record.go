package keeper

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pawl-runtime/pawl/sandbox"
)

// A Record is the files that stand for one command: a path, to which each adds its extension.
// A newer build reads the records of an older keeper, so their format only ever gains fields.
type Record string

const (
	// extStatus holds a header once the command is claimed and an Exit once it has
	// ended, a line of JSON each. The keeper has a POSIX lock on it meanwhile.
	extStatus = ".job"
	// extOutput is the output, up to the size limit.
	extOutput = ".out"
	// extTail exists if there was more: the whole size on a line, then the last bytes.
	extTail = ".tail"
)

// controlDir, beside the records, has a named pipe of orders for each command, a line of
// JSON each. A pipe can be written even on a read-only mount, so sandboxes mask this
// directory: otherwise one could type into a job that runs outside.
const controlDir = "control"

// MaxInput is the most bytes that one [Record.Send] takes.
const MaxInput = 32 << 10

const pollEvery = 25 * time.Millisecond

type header struct {
	Input   bool           `json:"input,omitempty"`
	Sandbox sandbox.Policy `json:"sandbox,omitzero"`
}

type order struct {
	Input string `json:"input,omitempty"`
	EOF   bool   `json:"eof,omitempty"`
	Stop  bool   `json:"stop,omitempty"`
	Quit  bool   `json:"quit,omitempty"` // the keeper's word to itself, when the command is over
}

// An Exit is how a command ended.
type Exit struct {
	Code     int    `json:"code"`
	Signal   string `json:"signal,omitempty"`
	TimedOut bool   `json:"timed_out,omitempty"`
	Stopped  bool   `json:"stopped,omitempty"`
	// Lingering says that the command left processes behind.
	Lingering bool `json:"lingering,omitempty"`
	// Error says why the command could not be started, and OutputError why some output was not kept.
	Error       string `json:"error,omitempty"`
	OutputError string `json:"output_error,omitempty"`
	// Notes say what its sandbox refused or took back.
	Notes []string `json:"notes,omitempty"`
}

// A Status is what a record says. With no Exit and not Alive, the keeper died and the outcome is unknown.
type Status struct {
	Exit    *Exit
	Ended   time.Time      // when the exit was recorded
	Alive   bool           // the command, or something that it left behind, is running
	Input   bool           // it can be sent input
	Sandbox sandbox.Policy // what it was started in
}

// Name returns the last element of the record's path.
func (r Record) Name() string { return filepath.Base(string(r)) }

func (r Record) file(ext string) string { return string(r) + ext }

func (r Record) control() string { return filepath.Join(filepath.Dir(string(r)), controlDir, r.Name()) }

// Status reads the record. The error is [os.ErrNotExist] if there is none.
func (r Record) Status() (Status, error) {
	f, err := os.Open(r.file(extStatus))
	if err != nil {
		return Status{}, err
	}
	defer f.Close()
	// The lock is tested first: an exit is written before the lock is dropped.
	lock := unix.Flock_t{Type: unix.F_RDLCK}
	if err := unix.FcntlFlock(f.Fd(), unix.F_GETLK, &lock); err != nil {
		return Status{}, &os.PathError{Op: "test lock", Path: f.Name(), Err: err}
	}
	s := Status{Alive: lock.Type != unix.F_UNLCK}
	var h header
	var exit Exit
	if dec := json.NewDecoder(f); dec.Decode(&h) == nil && dec.Decode(&exit) == nil {
		s.Exit, s.Alive = &exit, s.Alive && exit.Lingering
		if info, err := f.Stat(); err == nil {
			s.Ended = info.ModTime()
		}
	}
	s.Input, s.Sandbox = h.Input, h.Sandbox
	return s, nil
}

// Wait looks at the record, at short intervals and when hint is closed, until
// done says so or nothing of the command is running.
func (r Record) Wait(ctx context.Context, hint <-chan struct{}, done func(Status) bool) (Status, error) {
	tick := time.NewTicker(pollEvery)
	defer tick.Stop()
	for looked := hint != nil; ; looked = true {
		if looked {
			select {
			case <-hint:
				hint = nil
			case <-tick.C:
			case <-ctx.Done():
				return Status{}, context.Cause(ctx)
			}
		}
		if s, err := r.Status(); err != nil || !s.Alive || done(s) {
			return s, err
		}
	}
}

// Send writes to the command's standard input, and then closes that if eof is set.
func (r Record) Send(input string, eof bool) error { return r.order(order{Input: input, EOF: eof}) }

// Stop ends the command and all its processes, and waits for that.
func (r Record) Stop(ctx context.Context) (Status, error) {
	// Ending a tree takes two grace periods at most. Longer than this, the keeper is stuck.
	ctx, cancel := context.WithTimeoutCause(ctx, 10*time.Second, errors.New("job "+r.Name()+" did not stop"))
	defer cancel()
	return r.Wait(ctx, nil, func(Status) bool {
		_ = r.order(order{Stop: true}) // said again each time, in case the pipe was not there yet
		return false
	})
}

func (r Record) order(o order) error {
	pipe, err := os.OpenFile(r.control(), os.O_WRONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer pipe.Close()
	return send(pipe, o)
}

// send starts a new line first, in case the sender before died in the middle of one.
func send(pipe io.Writer, o order) error {
	line, err := json.Marshal(o)
	for rest := "\n" + string(line) + "\n"; err == nil && rest != ""; {
		var n int
		// Go does not poll named pipes on macOS, so a full one is an error there.
		if n, err = io.WriteString(pipe, rest); errors.Is(err, syscall.EAGAIN) {
			err = nil
			time.Sleep(time.Millisecond)
		}
		rest = rest[max(n, 0):]
	}
	return err
}

// Running lists the records in dir that may have a live command.
func Running(dir string) []Record {
	files, _ := os.ReadDir(filepath.Join(dir, controlDir))
	var records []Record
	for _, f := range files {
		records = append(records, Record(filepath.Join(dir, f.Name())))
	}
	return records
}
