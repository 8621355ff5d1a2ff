package keeper

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pawl-runtime/pawl/internal/confine"
	"github.com/pawl-runtime/pawl/internal/sleep"
)

// A job is a command in its keeper.
type job struct {
	Command
	record  *os.File // locked for as long as the command has processes
	control *os.File
	output  *output
	box     *confine.Box // nil outside a sandbox
}

// claim makes the command's record. It returns no job if there was one already.
// Nothing starts that could not be recorded.
func claim(cmd Command) (_ *job, err error) {
	if err := os.MkdirAll(filepath.Dir(cmd.Record.control()), 0o700); err != nil {
		return nil, err
	}
	record, err := os.OpenFile(cmd.Record.file(extStatus), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	err = unix.FcntlFlock(record.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK})
	if size, _ := record.Seek(0, io.SeekEnd); err != nil || size > 0 {
		_ = record.Close()
		if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES) {
			err = nil // another keeper has it
		}
		return nil, err
	}

	j := &job{Command: cmd, record: record}
	defer func() {
		if err != nil {
			j.release()
		}
	}()
	if err := unix.Mkfifo(cmd.Record.control(), 0o600); err != nil && !errors.Is(err, unix.EEXIST) {
		return nil, &os.PathError{Op: "mkfifo", Path: cmd.Record.control(), Err: err}
	}
	if j.control, err = os.OpenFile(cmd.Record.control(), os.O_RDWR, 0); err != nil {
		return nil, err
	}
	if j.output, err = newOutput(cmd.Record, cmd.Secrets); err != nil {
		return nil, err
	}
	h := header{Input: cmd.Input}
	if cmd.Sandbox != nil {
		h.Sandbox = cmd.Sandbox.Policy
	}
	// This line also takes the disk block that the exit will need.
	if err := json.NewEncoder(record).Encode(h); err != nil {
		return nil, err
	}
	return j, nil
}

func (j *job) release() {
	if j.box != nil {
		j.box.Close()
	}
	if j.output != nil {
		j.output.close()
	}
	_ = os.Remove(j.Record.control())
	_ = j.control.Close()
	_ = j.record.Close()
}

// run sees the command through. It calls tell when the command has started, and when its exit is on record.
func (j *job) run(ctx context.Context, tell func(ended bool)) {
	cmd, stdout, stdin, err := j.spawn()
	if err != nil {
		j.finish(Exit{Code: -1, Error: err.Error()})
		j.release()
		tell(true)
		return
	}
	tell(false)

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if j.Timeout > 0 {
		defer time.AfterFunc(j.Timeout, func() { stop(context.DeadlineExceeded) }).Stop()
	}
	procs := &tree{leader: cmd.Process.Pid, mark: j.mark()}
	killed := make(chan struct{})
	spare := context.AfterFunc(ctx, func() {
		procs.kill()
		close(killed)
	})
	settle := sync.OnceFunc(func() {
		if !spare() {
			<-killed
		}
		if j.box != nil {
			j.box.Release()
		}
	})
	var helpers sync.WaitGroup
	drained, eof := make(chan struct{}), make(chan struct{})
	helpers.Go(func() { j.output.copy(stdout, drained, eof) })
	helpers.Go(func() { j.obey(stdin, stop) })
	helpers.Go(func() { j.keepFresh(ctx) })

	exit := j.wait(cmd, procs)
	if ctx.Err() != nil {
		<-killed
		exit.TimedOut = errors.Is(context.Cause(ctx), context.DeadlineExceeded)
		exit.Stopped = !exit.TimedOut
	}
	_ = stdout.SetReadDeadline(time.Now().Add(outputGrace))
	<-drained

	// What the command left behind, such as a server, is neither waited for nor
	// killed. It stays in the keeper's care, to be read and stopped as a job.
	lingers := func() bool { return ctx.Err() == nil && (!isClosed(eof) || j.occupied(procs)) }
	if exit.Lingering = lingers(); !exit.Lingering && j.box != nil {
		settle() // now, so that whoever sees the exit finds no placeholders in the workspace
	}
	j.finish(exit)
	tell(true)
	for exit.Lingering && lingers() {
		_ = sleep.For(ctx, time.Second)
	}
	settle()
	stop(nil)
	_, _ = stdout.Close(), stdin.Close()
	_ = send(j.control, order{Quit: true})
	helpers.Wait()
	j.release()
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// mark is in the environment of all that the command starts.
func (j *job) mark() string { return "PAWL_JOB=" + j.Record.Name() }

func (j *job) spawn() (cmd *exec.Cmd, stdout, stdin *os.File, err error) {
	// A session of its own has no terminal, so nothing can ask on /dev/tty.
	cmd = &exec.Cmd{
		Path: j.Argv[0], Args: j.Argv, Dir: j.Dir, Env: append(j.Env, j.mark()),
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	stdout, w, err := os.Pipe()
	if err != nil {
		return nil, nil, nil, err
	}
	defer w.Close()
	cmd.Stdout, cmd.Stderr = w, w
	if j.Input {
		var r *os.File
		if r, stdin, err = os.Pipe(); err == nil {
			defer r.Close()
			cmd.Stdin = r
		}
	}
	if err == nil {
		err = j.start(cmd)
	}
	if err != nil {
		_, _ = stdout.Close(), stdin.Close()
	}
	return cmd, stdout, stdin, err
}

func (j *job) finish(exit Exit) {
	exit.OutputError = j.output.flush()
	_ = json.NewEncoder(j.record).Encode(exit) // without it, the outcome is reported as unknown
}

// obey carries out what other processes write to the control pipe.
func (j *job) obey(stdin *os.File, stop context.CancelCauseFunc) {
	lines := bufio.NewScanner(j.control)
	lines.Buffer(nil, 8*MaxInput) // JSON spells a byte in up to six
	for lines.Scan() {
		var o order
		switch err := json.Unmarshal(lines.Bytes(), &o); {
		case err != nil: // its sender died halfway
		case o.Quit:
			return
		case o.Stop:
			stop(nil)
		case stdin != nil:
			// A command that does not read must not hold up an order to stop it.
			_ = stdin.SetWriteDeadline(time.Now().Add(time.Second))
			_, _ = stdin.WriteString(o.Input)
			if o.EOF {
				_ = stdin.Close()
			}
		}
	}
}

// keepFresh saves the record of a long, quiet job from expiry.
func (j *job) keepFresh(ctx context.Context) {
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case now := <-time.After(time.Hour):
			_ = os.Chtimes(j.record.Name(), now, now)
		}
	}
}
