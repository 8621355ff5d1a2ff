package cli_test

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/coder/websocket"
)

// farWorker starts one with a home of its own, which alone sees disk at mount.
func (s *site) farWorker(home, disk, mount string, flags ...string) *exec.Cmd {
	own := s.command(append([]string{"worker", "--pool", "far"}, flags...)...)
	cmd := exec.Command("bwrap", append([]string{"--die-with-parent", "--dev-bind", "/", "/", "--bind", disk, mount, "--"}, own.Args...)...)
	cmd.Env, cmd.SysProcAttr = own.Env, &syscall.SysProcAttr{Setpgid: true}
	cmd.Env = append(cmd.Env, "PAWL_HOME="+home, "PAWL_PERMISSIONS=", "PAWL_SANDBOX=")
	return s.startWorking(cmd)
}

func (s *site) idIn(answer string) string {
	var v struct{ ID string }
	s.check(json.Unmarshal([]byte(answer), &v))
	return v.ID
}

func TestAServerReachesADirectoryThatOnlyAWorkerHas(t *testing.T) {
	if err := exec.Command("bwrap", "--dev-bind", "/", "/", "true").Run(); err != nil {
		t.Skip("a second machine needs bubblewrap:", err)
	}
	s := pooledSite(t, `call bash {"command": "echo made > made.txt"}
		call bash {"command": "echo serving; sleep 60", "background": true}
		say Done.
		say Done.
		say Done.
		call bash {"command": "echo allowed > allowed.txt"}
		call bash {"command": "echo $$ > pid; sleep 60"}`)
	s.serve("--max-steps", "17")
	home, disk, mount := t.TempDir(), t.TempDir(), t.TempDir()
	s.check(os.Mkdir(filepath.Join(disk, "shop"), 0o700))
	const one, ok, unavailable = "/v1/sessions/one", http.StatusOK, http.StatusServiceUnavailable
	project := `{"name": "shop", "pool": "far", "root": "` + filepath.Join(mount, "shop") + `"}`

	s.expect("POST /v1/projects", project, unavailable, "the pool far has no worker")
	worker := s.farWorker(home, disk, mount)
	s.expect("POST /v1/projects", project, unavailable, "pool far.*start them with --peer")
	s.check(worker.Process.Kill())
	s.comesToSay("GET /v1/workers", `^[^\n]*"role":"server"[^{]*$`)
	worker = s.farWorker(home, disk, mount, "--peer", "127.0.0.1:0")
	s.expect("POST /v1/projects", project, http.StatusCreated, `"pool":"far"`)
	s.pawl(0, "127.0.0.1:", "workers")

	s.expect("GET /v1/outlook?project=shop", "", ok, `/shop"`)
	s.expect("POST /v1/sessions", `{"project": "shop", "cwd": "missing"}`, http.StatusUnprocessableEntity, "not a directory")
	session := s.do("POST /v1/sessions", `{"project": "shop", "name": "one"}`).ID
	s.do("POST "+one+"/turns", `{"prompt": "Go."}`)
	s.await("one", "completed")
	s.expect("GET "+one, "", ok, `"steps":17`) // the server's flag

	s.expect("GET "+one+"/files", "", ok, "made.txt")
	s.expect("GET /s/"+session+"/preview?path=made.txt", "", ok, "made")
	s.expect("PUT "+one+"/file", `{"path": "sent.txt", "data": "c2VudA=="}`, ok, "sent.txt")
	s.expect("GET "+one+"/file?path=sent.txt", "", ok, "^sent$")
	s.expect("PUT /v1/projects/shop/agents/helper", `{"description": "Helps.", "instructions": "Help."}`, ok, "helper")
	s.expect("GET "+one+"/diff", "", ok, `\+made`)

	var jobs struct{ Items []struct{ ID string } }
	s.check(json.Unmarshal([]byte(s.expect("GET "+one+"/jobs", "", ok, "sleep 60")), &jobs))
	s.expect("POST "+one+"/jobs/"+jobs.Items[0].ID+"/stop", "", ok, `"running":false.*serving`)
	s.expect("POST "+one+"/rewind", `{"turn": "1"}`, ok, "made.txt")
	if s.read(disk, "shop", "made.txt") != "" || s.read(disk, "shop", "sent.txt") != "sent" {
		t.Fatal("the worker's disk must have the upload, and not what was rewound")
	}

	terminal := one + "/terminals/" + s.idIn(s.expect("POST "+one+"/terminals", "", http.StatusCreated, "term"))
	socket, _, err := websocket.Dial(t.Context(), s.url+terminal+"/socket", //nolint:bodyclose // the library does
		&websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + siteToken}}})
	s.check(err)
	s.check(socket.Write(t.Context(), websocket.MessageText, []byte(`{"text": "ls\n"}`)))
	for frame := []byte{}; !strings.Contains(string(frame), "sent.txt"); s.check(err) {
		_, frame, err = socket.Read(t.Context())
	}
	_ = socket.CloseNow()
	s.expect("DELETE "+terminal, "", http.StatusNoContent, "")

	// A schedule and AG-UI begin work with no route of their own for it, and a key keeps its limits on the way.
	schedule := s.idIn(s.expect("POST /v1/schedules", `{"every": "1h", "project": "shop", "session": "hourly", "prompt": "Look."}`, http.StatusCreated, ""))
	s.do("POST /v1/schedules/"+schedule+"/run", "")
	s.comesToSay("GET /v1/sessions?source=schedule", `"status":"completed"`)
	s.expect("POST /agui", `{"threadId": "t", "runId": "r", "messages": [{"id": "m", "role": "user", "content": "Hi."}], "forwardedProps": {"pawl": {"project": "shop"}}}`,
		ok, `(?s)Done\..*RUN_FINISHED`)
	s.do("POST "+one+"/turns", `{"prompt": "More.", "permissions": "ask"}`)
	var open struct{ Items []struct{ ID string } }
	for range 2 {
		s.comesToSay("GET /v1/requests", "bash")
		s.check(json.Unmarshal([]byte(s.expect("GET /v1/requests", "", ok, "")), &open))
		s.expect("POST /v1/requests/"+open.Items[0].ID, `{"decision": "approve"}`, ok, "approve")
	}
	s.comesToSay("GET "+one+"/file?path=pid", `^\d+\n`)
	s.expect("POST "+one+"/cancel", "", ok, `"status":"cancelled"`)
	s.expect("GET "+one+"/jobs", "", ok, `"items":\[\]`)

	key, err := s.command("keys", "add", "ci", "--project", "shop", "--agent", "helper").Output()
	s.check(err)
	limited := []string{"Authorization", "Bearer " + strings.TrimSpace(string(key))}
	s.expect("POST /v1/sessions", `{"cwd": "."}`, http.StatusForbidden, "limited to an agent", limited...)
	theirs := s.idIn(s.expect("POST /v1/sessions", "", http.StatusCreated, "", limited...))
	s.expect("GET /v1/sessions/"+theirs+"/files", "", http.StatusForbidden, "not limited", limited...)
	s.expect("GET "+one+"/diff", "", http.StatusNotFound, "", limited...)

	s.check(syscall.Kill(-worker.Process.Pid, syscall.SIGSTOP))
	s.expect("GET "+one+"/files", "", unavailable, "pool far, which does not answer")
	s.check(syscall.Kill(-worker.Process.Pid, syscall.SIGKILL))
	s.comesToSay("GET "+one+"/files", "the pool far has no worker")
	s.expect("GET /s/"+session, "", ok, "composer")
	s.expect("DELETE "+one, "", http.StatusNoContent, "")
}
