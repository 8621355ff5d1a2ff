// Package pgtest starts real PostgreSQL servers for tests.
package pgtest

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// A Server listens on the loopback, and trusts the user pawl.
type Server struct {
	// Addr is its host and port.
	Addr string

	t        testing.TB
	bin, dir string
	owner    *syscall.Credential // PostgreSQL refuses to run as root
	settings []string
	process  *exec.Cmd
}

// Start returns a server that ends with the test. Without PostgreSQL it skips the test, and in CI fails it.
// Settings are such as "max_connections=20". Syncs are off unless they turn them on: no test cuts the power.
func Start(t testing.TB, settings ...string) *Server {
	t.Helper()
	s := &Server{t: t, bin: find(t), settings: append([]string{"fsync=off", "shared_buffers=32MB"}, settings...)}
	var err error
	s.dir, err = os.MkdirTemp("", "pawl-pg-") //nolint:usetesting // the server runs as another user, who cannot enter the test's directory
	s.check(err)
	t.Cleanup(func() { s.Crash(); _ = os.RemoveAll(s.dir) })
	if os.Geteuid() == 0 {
		nobody, err := user.Lookup("nobody")
		s.check(err)
		uid, _ := strconv.Atoi(nobody.Uid)
		gid, _ := strconv.Atoi(nobody.Gid)
		s.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		s.check(os.Chown(s.dir, uid, gid))
	}
	if out, err := s.command("initdb", "-U", "pawl", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync").CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, out)
	}
	port, err := net.Listen("tcp", "127.0.0.1:0")
	s.check(err)
	s.Addr = port.Addr().String()
	s.check(port.Close())
	s.Restart()
	return s
}

func find(t testing.TB) (bin string) {
	t.Helper()
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // where Debian hides it
	if path, err := exec.LookPath("initdb"); err == nil {
		found = append(found, path)
	}
	if found == nil && os.Getenv("CI") == "true" {
		t.Fatal("install PostgreSQL: there is no initdb")
	} else if found == nil {
		t.Skip("install PostgreSQL: there is no initdb")
	}
	return filepath.Dir(found[len(found)-1])
}

func (s *Server) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *Server) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.bin, program), slices.Concat([]string{"-D", filepath.Join(s.dir, "data")}, args)...)
	cmd.Dir, cmd.SysProcAttr = s.dir, &syscall.SysProcAttr{Credential: s.owner}
	return cmd
}

// Crash stops the server with no warning and no checkpoint.
func (s *Server) Crash() {
	if s.process != nil {
		_ = s.process.Process.Signal(syscall.SIGQUIT)
		_ = s.process.Wait()
		s.process = nil
	}
}

// Restart crashes the server if it is up, and returns when it takes connections again.
func (s *Server) Restart() {
	s.t.Helper()
	s.Crash()
	host, port, _ := net.SplitHostPort(s.Addr)
	args := []string{"-h", host, "-p", port, "-k", ""}
	for _, setting := range s.settings {
		args = append(args, "-c", setting)
	}
	log, err := os.OpenFile(filepath.Join(s.dir, "log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	s.check(err)
	defer log.Close()
	s.process = s.command("postgres", args...)
	s.process.Stderr = log
	s.check(s.process.Start())
	for began := time.Now(); Exec(s.url("postgres"), "SELECT") != nil; time.Sleep(20 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			s.t.Fatalf("PostgreSQL did not start:\n%s", s.Log())
		}
	}
}

// Log returns what the server has said.
func (s *Server) Log() string {
	text, _ := os.ReadFile(filepath.Join(s.dir, "log"))
	return string(text)
}

func (s *Server) url(database string) string {
	return fmt.Sprintf("postgres://pawl@%s/%s?sslmode=disable", s.Addr, database)
}

// Database makes an empty one, and returns its URL.
func (s *Server) Database(t testing.TB) string {
	t.Helper()
	name := "db_" + strings.ToLower(rand.Text()[:10])
	if err := Exec(s.url("postgres"), "CREATE DATABASE "+name); err != nil {
		t.Fatal(err)
	}
	return s.url(name)
}

// Exec runs SQL on a connection of its own.
func Exec(url, sql string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, sql)
	return err
}

// Instead is for tests that are written for SQLite. With PAWL_TEST_POSTGRES set, it starts a server and returns a
// function that makes databases on it. Otherwise that function returns no URL.
func Instead(t testing.TB) (database func() string) {
	t.Helper()
	if os.Getenv("PAWL_TEST_POSTGRES") == "" {
		return func() string { return "" }
	}
	s := Start(t, "max_connections=300")
	return func() string { return s.Database(t) }
}
