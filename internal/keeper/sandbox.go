package keeper

import (
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// This file has the three steps of a job that differ in a sandbox.

func (j *job) start(cmd *exec.Cmd) (err error) {
	if j.Sandbox == nil {
		return cmd.Start()
	}
	spec := *j.Sandbox
	// A command may read the records beside its own, but neither forge one nor give orders.
	spec.Policy.Protected = append(slices.Clip(spec.Policy.Protected), filepath.Dir(string(j.Record)))
	spec.Policy.Masked = append(slices.Clip(spec.Policy.Masked), filepath.Dir(j.Record.control()))
	j.box, err = spec.Start(cmd)
	return err
}

func (j *job) wait(cmd *exec.Cmd, procs *tree) Exit {
	if j.box == nil {
		_ = cmd.Wait()
		procs.leaderReaped.Store(true)
		return exitOf(cmd.ProcessState.Sys().(syscall.WaitStatus))
	}
	status, notes := j.box.Wait()
	procs.leaderReaped.Store(!j.box.Supervised())
	exit := exitOf(status)
	exit.Notes = notes
	return exit
}

// occupied reports whether the command, which has ended, left processes behind.
func (j *job) occupied(procs *tree) bool {
	if j.box != nil && j.box.Supervised() {
		return j.box.Occupied()
	}
	return procs.alive()
}

func exitOf(status syscall.WaitStatus) Exit {
	if status.Signaled() {
		return Exit{Code: 128 + int(status.Signal()), Signal: unix.SignalName(status.Signal())}
	}
	return Exit{Code: status.ExitStatus()}
}
