package keeper

import (
	"bytes"
	"context"
	"crypto/rand"
	"os/exec"
	"slices"
	"syscall"
	"time"
)

// A Foreground is a command that this process runs itself, with no keeper, record or sandbox.
type Foreground struct {
	Argv  []string
	Dir   string
	Env   []string
	Input []byte
	// MaxOutput is how many bytes are kept of each stream.
	MaxOutput int
}

// An Outcome is what a [Foreground] command left.
type Outcome struct {
	Exit
	Stdout, Stderr []byte
	Cut            bool // there was more on standard output
}

// Run waits for the command. If ctx ends first, it kills all the command's processes
// and returns the cause. What a command leaves running when it exits is not waited for.
func (f Foreground) Run(ctx context.Context) (Outcome, error) {
	stdout, stderr := capped{limit: f.MaxOutput}, capped{limit: f.MaxOutput}
	procs := &tree{mark: "PAWL_JOB=" + rand.Text()}
	cmd := exec.CommandContext(ctx, f.Argv[0], f.Argv[1:]...)
	cmd.Dir = f.Dir
	cmd.Env = append(slices.Clip(f.Env), procs.mark)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Stdin = bytes.NewReader(f.Input)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	cmd.WaitDelay = time.Second
	cmd.Cancel = func() error {
		procs.leader = cmd.Process.Pid
		procs.kill()
		return nil
	}
	switch err := cmd.Run(); {
	case ctx.Err() != nil:
		return Outcome{}, context.Cause(ctx)
	case cmd.ProcessState == nil:
		return Outcome{}, err
	}
	return Outcome{exitOf(cmd.ProcessState.Sys().(syscall.WaitStatus)), stdout.data, stderr.data, stdout.cut}, nil
}

// capped takes all that is written, so that the writer never blocks, and keeps the start.
type capped struct {
	data  []byte
	limit int
	cut   bool
}

func (c *capped) Write(p []byte) (int, error) {
	room := min(len(p), c.limit-len(c.data))
	c.data, c.cut = append(c.data, p[:room]...), c.cut || room < len(p)
	return len(p), nil
}
