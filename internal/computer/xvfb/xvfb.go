// Package xvfb gives a test an X server of its own, with real windows on it.
package xvfb

import (
	"bufio"
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// A Server lets in only those who have the file Authority.
type Server struct {
	Display, Authority string

	t testing.TB
}

// Start runs one with a screen such as "1920x1080x24". Without Xvfb, xterm and xev the test is skipped, except in CI.
func Start(t testing.TB, screen string) *Server {
	t.Helper()
	for _, program := range []string{"Xvfb", "xterm", "xev"} {
		if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") != "true" {
			t.Skipf("it needs %s", program)
		}
	}
	s := &Server{Authority: filepath.Join(t.TempDir(), "Xauthority"), t: t}
	// One entry, for any host and display.
	s.check(os.WriteFile(s.Authority, []byte("\xff\xff\x00\x00\x00\x00\x00\x12MIT-MAGIC-COOKIE-1\x00\x10"+rand.Text()[:16]), 0o600))
	ready, says, err := os.Pipe()
	s.check(err)
	defer ready.Close()
	cmd := exec.Command("Xvfb", "-displayfd", "3", "-screen", "0", screen, "-auth", s.Authority, "-nolisten", "tcp", "-noreset")
	cmd.ExtraFiles = []*os.File{says}
	s.start(cmd)
	s.check(says.Close())
	number, err := bufio.NewReader(ready).ReadString('\n')
	s.check(err)
	s.Display = ":" + strings.TrimSpace(number)
	return s
}

// Env is what a program needs to use the server.
func (s *Server) Env() []string {
	return []string{"DISPLAY=" + s.Display, "XAUTHORITY=" + s.Authority, "LC_ALL=C.UTF-8"}
}

// Command returns one that uses the server.
func (s *Server) Command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Env = append(s.Env(), "PATH="+os.Getenv("PATH"))
	return cmd
}

// Terminal opens a yellow xterm at a place such as "80x24+100+100", and returns the file that gets each line which is typed in it.
func (s *Server) Terminal(geometry string) string {
	s.t.Helper()
	file := filepath.Join(s.t.TempDir(), "typed")
	const script = `until xwininfo -id $WINDOWID | grep -q IsViewable; do :; done; echo Type here.; echo ready >"$0"; exec cat >>"$0"`
	s.start(s.Command("xterm", "-u8", "-bg", "yellow", "-fg", "black", "-geometry", geometry, "-e", "sh", "-c", script, file))
	s.Await(file, "ready\n")
	return file
}

// Watcher opens a window at a place such as "400x300+100+100", and returns the file in which xev describes its events.
func (s *Server) Watcher(geometry string) string {
	s.t.Helper()
	out, err := os.Create(filepath.Join(s.t.TempDir(), "events"))
	s.check(err)
	defer out.Close()
	cmd := s.Command("xev", "-geometry", geometry, "-bw", "0")
	cmd.Stdout = out
	s.start(cmd)
	s.Await(out.Name(), "Expose")
	return out.Name()
}

// Await returns a file once it holds a text.
func (s *Server) Await(file, text string) string {
	s.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		if got, _ := os.ReadFile(file); strings.Contains(string(got), text) {
			return string(got)
		} else if time.Now().After(deadline) {
			s.t.Fatalf("got %q, want %q", got, text)
		}
	}
}

func (s *Server) start(cmd *exec.Cmd) {
	s.t.Helper()
	s.check(cmd.Start())
	s.t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM) // so that a server removes its socket
		_ = cmd.Wait()
	})
}

func (s *Server) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}
