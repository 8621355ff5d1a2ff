package handover

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pawl-runtime/pawl/internal/digest"
)

// An Upgrade has passed its trial.
type Upgrade struct {
	request
	port *Port
}

// Ready ends the handover that began this process, if one did, and waits for the next to be asked for in dir.
// On getting an upgrade, the server must let go of its turns and close the listener, and then call [Upgrade.Exec].
func (p *Port) Ready(dir, version string, log *slog.Logger) (_ <-chan *Upgrade, err error) {
	path := filepath.Join(dir, strconv.Itoa(os.Getpid())+pipeSuffix)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	_ = os.Remove(path)
	if err := unix.Mkfifo(path, 0o600); err != nil {
		log.Warn("pawl upgrade will not reach this server", "error", err)
		return nil, nil
	}
	if p.requests, err = os.OpenFile(path, os.O_RDWR, 0); err != nil {
		return nil, err
	}
	if p.note.Role == "successor" {
		_, _ = unix.Write(p.note.Pipe, []byte{1})
		_ = unix.Close(p.note.Pipe)
	}
	if p.note.Role != "" {
		p.answer(p.note.Result, version, p.note.Failure)
	}

	ctx, stop := context.WithCancel(context.Background())
	p.stop = stop
	upgrades := make(chan *Upgrade, 1)
	p.watcher.Go(func() {
		for lines := bufio.NewScanner(p.requests); lines.Scan(); {
			u := &Upgrade{port: p}
			if json.Unmarshal(lines.Bytes(), &u.request) != nil {
				continue
			}
			err := u.try(ctx)
			if err == nil {
				p.socket, err = p.Listener.(*net.TCPListener).File()
			}
			if err == nil {
				log.Info("upgrading", "binary", u.Binary)
				upgrades <- u
				return
			}
			log.Warn("the upgrade is refused", "binary", u.Binary, "error", err)
			p.answer(u.Result, version, err.Error())
		}
	})
	return upgrades, nil
}

func (p *Port) answer(path, version, failure string) {
	text, _ := json.Marshal(Result{Address: p.Addr().String(), Version: version, Failure: failure})
	_ = os.WriteFile(path, text, 0o600)
}

// try runs the new build with this server's own arguments and environment.
func (u *Upgrade) try(ctx context.Context) error {
	ctx, stop := context.WithTimeout(ctx, min(cmp.Or(u.Patience, trialPatience), trialPatience))
	defer stop()
	var out, said bytes.Buffer
	cmd := exec.CommandContext(ctx, u.Binary, os.Args[1:]...)
	cmd.Env = note{Role: "trial"}.environ()
	cmd.Stdout = &out
	cmd.Stderr = &said
	cmd.WaitDelay = time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	switch err := cmd.Run(); {
	case ctx.Err() != nil:
		return fmt.Errorf("%s did not come up in time", u.Binary)
	case err != nil:
		return fmt.Errorf("%s did not come up: %w. %s", u.Binary, err, digest.Clip(strings.TrimSpace(said.String()), 2000, " […] "))
	case !strings.Contains(out.String(), passed):
		return fmt.Errorf("%s is no build of Pawl that can serve", u.Binary)
	}
	return nil
}

// Exec turns this process into the new build, or if that cannot be run into its own again. It returns only if neither can.
func (u *Upgrade) Exec() error {
	self := "/proc/self/exe" // which is this build, even if its file has been replaced
	if _, err := os.Stat(self); err != nil {
		self, _ = os.Executable()
	}
	heard, tell, err := os.Pipe()
	if err != nil {
		return err
	}
	standby := &exec.Cmd{
		Path: self, Args: os.Args, Stdout: os.Stdout, Stderr: os.Stderr, ExtraFiles: []*os.File{u.port.socket, heard},
		Env: note{Role: "standby", Socket: 3, Pipe: 4, Result: u.Result}.environ(),
	}
	_ = standby.Start() // the new build has passed its trial, so it is better to go on without one than not at all

	// A duplicate, unlike its original, stays open across exec.
	n := note{Role: "successor", Result: u.Result}
	if n.Socket, err = unix.Dup(int(u.port.socket.Fd())); err != nil {
		return err
	}
	if n.Pipe, err = unix.Dup(int(tell.Fd())); err != nil {
		return err
	}
	err = syscall.Exec(u.Binary, append([]string{u.Binary}, os.Args[1:]...), n.environ())
	n.Failure = fmt.Sprintf("%s cannot be run: %v", u.Binary, err)
	return syscall.Exec(self, os.Args, n.environ())
}

// reapChildren waits for those of the build before, such as the keepers of its commands, so that they
// do not stay as zombies. It must be called before this build has any of its own. Without /proc it finds none.
func reapChildren() {
	stats, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range stats {
		stat, _ := os.ReadFile(path)
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path))); len(fields) > 1 && fields[1] == strconv.Itoa(os.Getpid()) {
			if child, err := os.FindProcess(pid); err == nil {
				go child.Wait() //nolint:errcheck // nothing waits for this: a keeper may well outlive this process too
			}
		}
	}
}
