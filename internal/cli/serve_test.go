package cli_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/pawl-runtime/pawl/internal/scripted"
)

// A site is a home with a scripted model, on which servers are started as processes.
type site struct {
	t               testing.TB
	home, work, url string
	server          *exec.Cmd
}

const siteToken = "token-of-the-test-server"

func newSite(t testing.TB, script string) *site {
	s := &site{t: t, home: t.TempDir(), work: t.TempDir()}
	model, err := scripted.Serve(s.home, script)
	s.check(err)
	t.Cleanup(func() { model.CloseClientConnections(); model.Close() })
	return s
}

func (s *site) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) command(args ...string) *exec.Cmd {
	cmd := exec.Command("pawl", args...)
	cmd.Dir = s.work
	cmd.Env = append(os.Environ(), "PAWL_HOME="+s.home, "PAWL_TOKEN="+siteToken, "PAWL_PERMISSIONS=all", "PAWL_SANDBOX=off",
		"LOCAL_KEY="+testKey, "GORACE=atexit_sleep_ms=0")
	return cmd
}

// pawl runs a command, which must exit with the code and say the text.
func (s *site) pawl(code int, text string, args ...string) {
	s.t.Helper()
	if out, err := s.command(args...).CombinedOutput(); codeOf(err) != code || !strings.Contains(string(out), text) {
		s.t.Fatalf("pawl %q: %v, want exit code %d and %q in:\n%s\nThe server says:\n%s", args, err, code, text, out, s.read(s.home, "log"))
	}
}

func (s *site) read(path ...string) string {
	text, _ := os.ReadFile(filepath.Join(path...))
	return string(text)
}

func (s *site) serve(flags ...string) {
	s.t.Helper()
	log, err := os.Create(filepath.Join(s.home, "log"))
	s.check(err)
	defer log.Close()
	cmd := s.command(append([]string{"serve", "--listen", "127.0.0.1:0", "--rate", "0"}, flags...)...)
	cmd.Stderr, cmd.SysProcAttr = log, &syscall.SysProcAttr{Setpgid: true}
	s.check(cmd.Start())
	s.t.Cleanup(func() {
		if cmd.ProcessState == nil { // or its id may be another process's by now
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
			_ = cmd.Wait()
		}
	})
	var found []string
	if !eventually(func() bool {
		found = regexp.MustCompile(`listening on (\S+)\n`).FindStringSubmatch(s.read(s.home, "log"))
		return found != nil
	}) {
		s.t.Fatalf("the server did not start:\n%s", s.read(s.home, "log"))
	}
	s.server, s.url = cmd, found[1]
}

func (s *site) open(request, body string) (*http.Response, error) {
	method, path, _ := strings.Cut(request, " ")
	r, _ := http.NewRequest(method, s.url+path, strings.NewReader(body))
	r.Header = http.Header{"Authorization": {"Bearer " + siteToken}, "Content-Type": {"application/json"}}
	return http.DefaultClient.Do(r)
}

type siteAnswer struct {
	ID, Status string
	Items      []siteAnswer
}

func (s *site) try(request, body string) (answer siteAnswer, _ error) {
	response, err := s.open(request, body)
	if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode >= 300 {
		return answer, fmt.Errorf("%s: %s %s: %w", request, response.Status, text, err)
	}
	return answer, json.Unmarshal(text, &answer)
}

func (s *site) do(request, body string) siteAnswer {
	s.t.Helper()
	answer, err := s.try(request, body)
	s.check(err)
	return answer
}

func (s *site) await(session, status string) {
	s.t.Helper()
	if !eventually(func() bool { return s.do("GET /v1/sessions/"+session, "").Status == status }) {
		s.t.Fatalf("%s never was %s:\n%s", session, status, s.read(s.home, "log"))
	}
}

const (
	asksThenRuns = `call ask {"question": "Well?"}
		call bash {"command": "echo x >> count; for i in $(seq 1200); do [ -e go ] && break; sleep 0.05; done; echo $((6*7))-real"}
		say Done.`
)

// beBusy leaves one session waiting for a person, and another in a command.
func (s *site) beBusy() {
	for _, name := range []string{"waits", "runs"} {
		s.do("POST /v1/sessions", `{"name": "`+name+`"}`)
		s.do("POST /v1/sessions/"+name+"/turns", `{"prompt": "Go."}`)
		s.await("waits", "waiting")
	}
	if !eventually(func() bool { return s.read(s.work, "count") != "" }) {
		s.t.Fatal("the command did not start")
	}
}

// finish shows that both go on, and that nothing was lost or done twice.
func (s *site) finish() {
	s.t.Helper()
	s.check(os.WriteFile(filepath.Join(s.work, "go"), nil, 0o600))
	s.await("runs", "completed")
	s.do("POST /v1/requests/"+s.do("GET /v1/requests", "").Items[0].ID, `{"answer": "Yes."}`)
	s.await("waits", "completed")
	if count, asked := s.read(s.work, "count"), s.read(s.home, "request3"); count != "x\n" || !strings.Contains(asked, "42-real") {
		s.t.Fatalf("the command wrote %q, and the model got %s", count, asked)
	}
}

// program writes a script that stands for another build.
func (s *site) program(text string) string {
	path := filepath.Join(s.t.TempDir(), "next")
	s.check(os.WriteFile(path, []byte("#!/bin/sh\n"+text), 0o700))
	return path
}

func TestTheNextServerTakesOverTurnsCommandsAndRequests(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		s := newSite(t, asksThenRuns)
		s.serve()
		s.beBusy()
		s.check(s.server.Process.Signal(signal))
		if code := codeOf(s.server.Wait()); signal == syscall.SIGTERM && code != 0 {
			t.Fatalf("exit code %d", code)
		}
		s.serve()
		s.finish()
	}
}

func TestAnUpgradeInPlaceFailsNoRequestAndLosesNoTurn(t *testing.T) {
	s := newSite(t, asksThenRuns)
	s.pawl(2, "no server is running", "upgrade", "pawl")
	s.serve()
	s.beBusy()

	var upgraded atomic.Bool
	var callers sync.WaitGroup
	for range 2 {
		callers.Go(func() {
			for !upgraded.Load() {
				if _, err := s.try("POST /v1/sessions", "{}"); err != nil {
					t.Errorf("a request failed: %v", err)
					return
				}
			}
		})
	}
	defer callers.Wait()
	defer upgraded.Store(true)
	next := s.program(`echo $$ >> "$PAWL_HOME/pids"; exec pawl "$@"`)
	for range 5 { // which is more than a turn survives of crashes
		s.await("runs", "running")
		s.pawl(0, "now runs", "upgrade", next)
	}
	upgraded.Store(true)

	if pids := strings.Fields(s.read(s.home, "pids")); len(pids) != 10 || pids[9] != fmt.Sprint(s.server.Process.Pid) {
		t.Fatalf("the new build ran as %v, and the server is %d", pids, s.server.Process.Pid)
	}
	s.finish()
}

func TestTheOldBuildGoesOnIfTheNewOneDoesNotComeUp(t *testing.T) {
	s := newSite(t, asksThenRuns)
	s.serve()
	s.beBusy()
	s.pawl(1, "it is broken", "upgrade", s.program("echo it is broken >&2; exit 1"))
	s.pawl(1, "is no build of Pawl", "upgrade", s.program("exit 0"))
	s.pawl(1, "did not come up in time", "upgrade", "--wait", "100ms", s.program("sleep 60"))
	slow := s.command("upgrade", s.program("touch began; until [ -e end ]; do sleep 0.02; done"))
	s.check(slow.Start())
	eventually(func() bool { _, err := os.Stat(filepath.Join(s.work, "began")); return err == nil })
	s.pawl(1, "another upgrade", "upgrade", "pawl")
	s.check(os.WriteFile(filepath.Join(s.work, "end"), nil, 0o600))
	_ = slow.Wait()
	s.pawl(2, "give a program", "upgrade", "./missing")
	// These two pass their trial.
	s.pawl(1, "cannot be run", "upgrade", s.program(`rm "$0"; exec pawl "$@"`))
	s.pawl(1, "ended before it was ready", "upgrade", s.program(`mkdir "$0.tried" || exit 1; exec pawl "$@"`))
	s.finish()
}

func TestABackupOfALiveStoreOpensWholeAndGoesOn(t *testing.T) {
	s := newSite(t, asksThenRuns)
	s.serve()
	s.do("POST /v1/sessions", `{"name": "waits"}`)
	s.do("POST /v1/sessions/waits/turns", `{"prompt": "Go."}`)
	s.await("waits", "waiting")

	restored := newSite(t, "say Restored.")
	restored.pawl(2, "no store to copy", "backup", "empty.db")
	s.pawl(0, "checked", "backup", restored.home)
	s.pawl(2, "name a new file", "backup", restored.home)
	s.pawl(2, "a directory that exists", "backup", "missing/pawl.db")
	restored.serve()
	restored.do("POST /v1/requests/"+restored.do("GET /v1/requests", "").Items[0].ID, `{"answer": "Yes."}`)
	restored.await("waits", "completed")
	s.await("waits", "waiting")
}

func TestAServerTakesUpATurnThatTheCommandLineLeft(t *testing.T) {
	s := newSite(t, "call ask {\"question\": \"Well?\"}\nsay Done.")
	s.pawl(3, "Well?", "exec", "--session", "left", "Go.")
	s.serve()
	s.pawl(0, "Recorded", "answer", s.do("GET /v1/requests", "").Items[0].ID, "Yes.")
	s.await("left", "completed")
}

func TestServeRefusesWrongFlagsBeforeItListens(t *testing.T) {
	s := newSite(t, "say Done.")
	s.pawl(2, "unknown sandbox", "serve", "--sandbox", "tight")
	s.pawl(2, "below 0", "serve", "--workers", "-1")
	s.pawl(2, "a scheme and a host", "serve", "--url", "pawl.example.com/x")
	s.serve()
	s.pawl(2, "choose another address", "serve", "--listen", strings.TrimPrefix(s.url, "http://"))
}
