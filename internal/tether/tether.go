// Package tether runs a program that speaks on its standard streams and cannot outlive this process.
package tether

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	// grace is how long a program has after the end of its input, and again after SIGTERM.
	grace   = 500 * time.Millisecond
	maxTail = 1000

	// watch leads the program's process group, so the group's id cannot pass to a
	// stranger. Its input ends when this process does, even by SIGKILL.
	watch = `trap '' TERM INT HUP TTIN TTOU; read _; kill -TERM 0; sleep 1; kill -KILL 0`
)

// A Process is a running program, with all that it starts in its process group.
type Process struct {
	Stdin, Stdout *os.File

	group  int
	stderr tail
	exited chan struct{}
	state  *os.ProcessState // once it has exited

	mu sync.Mutex // held to signal the group, and to give up its id
}

// Start starts cmd, whose streams must not be set.
func Start(cmd *exec.Cmd) (*Process, error) {
	if cmd.Err != nil {
		return nil, cmd.Err
	}
	watcher := exec.Command("/bin/sh", "-c", watch)
	watcher.Dir, watcher.Env, watcher.SysProcAttr = "/", []string{"PATH=" + os.Getenv("PATH")}, &syscall.SysProcAttr{Setpgid: true}
	if _, err := watcher.StdinPipe(); err != nil {
		return nil, err
	}
	if err := watcher.Start(); err != nil {
		return nil, err
	}
	p := &Process{group: watcher.Process.Pid, exited: make(chan struct{})}
	endGroup := func() {
		p.signal(syscall.SIGKILL)
		p.mu.Lock()
		defer p.mu.Unlock()
		p.group, _ = 0, watcher.Wait()
	}
	if err := p.start(cmd); err != nil {
		endGroup()
		return nil, errors.Join(err, p.Stdin.Close(), p.Stdout.Close())
	}
	go func() {
		defer close(p.exited)
		_ = cmd.Wait()
		p.state = cmd.ProcessState
		endGroup()
		_ = p.Stdout.SetReadDeadline(time.Now().Add(grace)) // a daemon that left the group may hold it open
	}()
	return p, nil
}

// start uses pipes of its own, since those of package exec are closed before they have been read to the end.
func (p *Process) start(cmd *exec.Cmd) (err error) {
	var stdin, stdout *os.File
	if stdin, p.Stdin, err = os.Pipe(); err != nil {
		return err
	}
	defer stdin.Close()
	if p.Stdout, stdout, err = os.Pipe(); err != nil {
		return err
	}
	defer stdout.Close()
	cmd.Stdin = stdin
	cmd.Stdout = stdout
	cmd.Stderr = &p.stderr
	cmd.WaitDelay = grace / 5
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: p.group}
	return cmd.Start()
}

func (p *Process) signal(s syscall.Signal) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.group != 0 {
		_ = syscall.Kill(-p.group, s)
	}
}

func (p *Process) exitsSoon() bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(grace):
		return false
	}
}

// Close ends the program's input, then insists with signals, and waits for it.
func (p *Process) Close() error {
	_ = p.Stdin.Close()
	for _, s := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		if !p.exitsSoon() {
			p.signal(s)
		}
	}
	p.exitsSoon() // not for ever: it may have left the group
	_ = p.Stdout.Close()
	return nil
}

// Explain adds to a failure how the program ended, if it has, and the end of its standard error.
func (p *Process) Explain(err error) error {
	broke := errors.Is(err, io.EOF) || errors.Is(err, syscall.EPIPE)
	if broke && p.exitsSoon() {
		err = fmt.Errorf("it ended (%v)", p.state)
	}
	if said := p.stderr.String(); said != "" {
		return fmt.Errorf("%w; its standard error ends:\n%s", err, said)
	}
	return err
}

// A tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	text []byte
	cut  bool
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.text = append(t.text, p...); len(t.text) > maxTail {
		t.text, t.cut = append(t.text[:0], t.text[len(t.text)-maxTail:]...), true
	}
	return len(p), nil
}

// String marks a cut with an ellipsis, by which package redact finds half a secret.
func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := strings.TrimSpace(strings.ToValidUTF8(string(t.text), ""))
	if t.cut {
		return "…" + text
	}
	return text
}
