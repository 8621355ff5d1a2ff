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
	"slices"
	"strings"
	"testing"

	"github.com/pawl-runtime/pawl/internal/pgtest"
	"github.com/pawl-runtime/pawl/internal/resource"
)

// pooledSite is a site on a PostgreSQL of its own.
func pooledSite(t *testing.T, script string) *site {
	t.Setenv("PAWL_DATABASE_URL", pgtest.Start(t).Database(t))
	return newSite(t, script)
}

// startWorking waits until the command, which is `pawl worker`, has joined.
func (s *site) startWorking(cmd *exec.Cmd) *exec.Cmd {
	s.t.Helper()
	log, err := os.Create(filepath.Join(s.t.TempDir(), "log"))
	s.check(err)
	defer log.Close()
	cmd.Stderr = log
	s.check(cmd.Start())
	s.t.Cleanup(func() { _ = cmd.Process.Kill(); _ = cmd.Wait() })
	if !eventually(func() bool { return strings.Contains(s.read(log.Name()), "working on") }) {
		s.t.Fatalf("the worker did not start:\n%s", s.read(log.Name()))
	}
	return cmd
}

// expect makes a request, whose answer must have the status and match the pattern. Headers come as names and values in turn.
func (s *site) expect(request, body string, status int, pattern string, headers ...string) string {
	s.t.Helper()
	got, text := s.answerTo(request, body, headers...)
	if got != status || !regexp.MustCompile(pattern).MatchString(text) {
		s.t.Fatalf("%s: want %d and %s, got %d %s", request, status, pattern, got, text)
	}
	return text
}

func (s *site) answerTo(request, body string, headers ...string) (int, string) {
	s.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	r, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(body))
	s.check(err)
	if r.Header.Set("Content-Type", "application/json"); headers == nil {
		headers = []string{"Authorization", "Bearer " + siteToken}
	}
	for pair := range slices.Chunk(headers, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	response, err := http.DefaultClient.Do(r)
	s.check(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	s.check(err)
	return response.StatusCode, string(text)
}

// comesToSay repeats a request until its answer matches the pattern.
func (s *site) comesToSay(request, pattern string) {
	s.t.Helper()
	var text string
	if !eventually(func() bool { _, text = s.answerTo(request, ""); return regexp.MustCompile(pattern).MatchString(text) }) {
		s.t.Fatalf("%s never said %s: %s", request, pattern, text)
	}
}

func listedBy[T any](s *site, args ...string) (list []T) {
	s.t.Helper()
	out, err := s.command(args...).Output()
	s.check(err)
	s.check(json.Unmarshal(out, &list))
	return list
}

func TestAProjectsTurnsWaitForItsPoolAndMoveWithIt(t *testing.T) {
	s := pooledSite(t, "gate Nearly| done.")
	s.serve()
	s.pawl(2, "small letters and digits", "projects", "add", "shop", ".", "--pool", "G P U")
	s.pawl(0, "p_", "projects", "add", "shop", ".", "--pool", "gpu")
	s.pawl(0, " gpu\n", "projects", "list")
	session := s.do("POST /v1/sessions", `{"name": "one", "project": "shop"}`).ID
	s.do("POST /v1/sessions/one/turns", `{"prompt": "Go."}`)

	s.expect("GET /v1/sessions/one", "", http.StatusOK, `"status":"queued".*"problem":"the pool gpu has no worker.*pawl worker --pool gpu`)
	s.expect("GET /metrics", "", http.StatusOK, `(?s)pawl_queue_jobs\{pool="gpu",state="ready"\} 1\n.*pawl_pool_workers\{pool="default"\} 1\npawl_pool_workers\{pool="gpu"\} 0\n`)

	worker := s.startWorking(s.command("worker", "--pool", "big", "--workers", "3"))
	s.pawl(0, "", "projects", "set", "shop", "--pool", "big")
	s.await("one", "running")
	for _, where := range []string{"none", s.url} {
		workers := listedBy[resource.Worker](s, "workers", "--json", "--server", where)
		if len(workers) != 2 || workers[0].Role != "server" || workers[1].PID != worker.Process.Pid || workers[1].Peer != "" || !slices.Equal(workers[1].Leases, []string{session}) {
			t.Fatalf("%+v", workers)
		}
		if pools := fmt.Sprint(listedBy[resource.Pool](s, "workers", "--pools", "--json", "--server", where)); !regexp.MustCompile(`^\[\{\{big 1 0 0 [^}]*\} 1 3 \[shop\]\} \{\{default [^g]*$`).MatchString(pools) {
			t.Fatalf("the pool that was left must not keep the job: %s", pools)
		}
	}
	s.pawl(0, "\nbig      1        3      1        0      0      -       shop\n", "workers")
	s.check(os.WriteFile(filepath.Join(s.home, "gate"), nil, 0o600))
	s.await("one", "completed")

	// The server shares the worker's machine, so it needs no worker to read the files or to take a prompt.
	s.check(worker.Process.Kill())
	s.comesToSay("GET /v1/pools", `"id":"big"[^}]*"workers":0`)
	s.expect("GET /v1/sessions/one/files", "", http.StatusOK, "items")
	s.do("POST /v1/sessions/one/turns", `{"prompt": "Again."}`)
	s.expect("PATCH /v1/projects/shop", `{}`, http.StatusUnprocessableEntity, "a name or a pool")
	s.expect("PATCH /v1/projects/shop", `{"pool": "default"}`, http.StatusOK, `"name":"shop","root":"[^"]*","created"`)
	s.await("one", "completed")
}

func TestWorkersOnSQLiteAreTheOneProcessThatRunsTheQueue(t *testing.T) {
	s := newSite(t, "hang Wait")
	s.serve("--workers", "1")
	for _, name := range []string{"one", "two"} {
		s.do("POST /v1/sessions", `{"name": "`+name+`"}`)
		s.do("POST /v1/sessions/"+name+"/turns", `{"prompt": "Go."}`)
		s.await("one", "running")
	}
	if w := listedBy[resource.Worker](s, "workers", "--json"); len(w) != 1 || w[0].ID == "" || w[0].PID != s.server.Process.Pid || w[0].Slots != 1 {
		t.Fatalf("%+v", w)
	}
	s.expect("GET /v1/pools", "", http.StatusOK, `"id":"default","running":1,"ready":1,"later":0,"oldest":"[^"]+","workers":1`)
	s.expect("POST /v1/projects", `{"name": "far", "pool": "gpu"}`, http.StatusUnprocessableEntity, "pools need PostgreSQL")

	s.check(s.server.Process.Kill())
	_ = s.server.Wait()
	s.pawl(0, "[]", "workers", "--json")
	s.pawl(0, "\ndefault  0        0      0        2 ", "workers")
}
