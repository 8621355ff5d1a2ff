package keeper

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

// StartOn starts the command on a terminal, with this process as its keeper. Nothing is written to its
// record, which only gives it a name and a place. wait must be called: it returns when the command has
// ended, by itself or because ctx did, and all that it left behind has been ended too.
func (c Command) StartOn(tty *os.File) (wait func(context.Context) Exit, err error) {
	// A sandbox can mask only what is there, and jobs may start while this one lasts.
	if err := os.MkdirAll(filepath.Dir(c.Record.control()), 0o700); err != nil {
		return nil, err
	}
	j := &job{Command: c}
	cmd := &exec.Cmd{
		Path: c.Argv[0], Args: c.Argv, Dir: c.Dir, Env: append(c.Env, j.mark()), Stdin: tty, Stdout: tty, Stderr: tty,
		SysProcAttr: &syscall.SysProcAttr{Setsid: true, Setctty: true},
	}
	if err := j.start(cmd); err != nil {
		return nil, err
	}
	return func(ctx context.Context) Exit {
		procs := &tree{leader: cmd.Process.Pid, mark: j.mark()}
		ctx, stop := context.WithCancel(ctx)
		killed := make(chan struct{})
		context.AfterFunc(ctx, func() {
			procs.kill()
			close(killed)
		})
		exit := j.wait(cmd, procs)
		stop()
		<-killed
		if j.box != nil {
			j.box.Close()
		}
		return exit
	}, nil
}

// Freshen saves the directory of a command that has no record in it from expiry.
func (r Record) Freshen() { _ = os.Chtimes(filepath.Dir(r.control()), time.Now(), time.Now()) }
