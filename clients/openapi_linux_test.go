package clients_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

const (
	shutIn = "PAWL_TEST_SHUT_IN"
	// endless are the streams that stay open, and signingOut the routes that would end the run's own sign-in.
	endless    = `/(events|socket)$`
	signingOut = `^/v1/(signout|me/password)$`
)

// TestSchemathesisFindsNoServerError sends generated requests to every route, as a signed-in administrator, and
// checks the answers against the document. Some routes connect to addresses, write files or run programs
// that the request names, so the test runs itself again with no network and a disk that it cannot write.
func TestSchemathesisFindsNoServerError(t *testing.T) {
	st, err := filepath.Abs(".venv/bin/schemathesis")
	if _, missing := os.Stat(st); (err != nil || missing != nil) && os.Getenv("CI") != "true" {
		t.Skip("run `python3 -m venv .venv && .venv/bin/pip install -r requirements.txt` in clients/")
	}
	if os.Getenv(shutIn) == "" {
		scratch := t.TempDir()
		cmd := exec.CommandContext(t.Context(), "bwrap", "--unshare-net", "--unshare-pid", "--die-with-parent", "--ro-bind", "/", "/",
			"--dev", "/dev", "--proc", "/proc", "--tmpfs", "/run", "--bind", scratch, scratch, os.Args[0], "-test.v", "-test.run", "^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), shutIn+"=1", "TMPDIR="+scratch)
		out, err := cmd.CombinedOutput()
		if t.Logf("%s", out); err != nil {
			t.Fatal(err)
		}
		return
	}

	r := newRig(t, "call ask {\"question\": \"Well?\"}\nsay Done.")
	url, cookie, ids := r.furnishServer()
	var settings strings.Builder
	turn := ids["turns"]
	delete(ids, "turns")
	for path, id := range ids {
		fmt.Fprintf(&settings, "[[operations]]\ninclude-path-regex = '^/v1/%s/'\nparameters = { 'path.id' = '%s', 'path.turn' = '%s', 'path.name' = 'own' }\n", path, id, turn)
	}
	settings.WriteString("[[operations]]\ninclude-path-regex = '^/v1/(agents|skills|connections|mcp-servers|notes)/'\nparameters = { 'path.name' = 'own', 'path.secret' = 'OWN' }\n")
	r.check(os.WriteFile(filepath.Join(r.dir, "schemathesis.toml"), []byte(settings.String()), 0o600))
	// What deletes goes last, so that the other routes meet things that exist.
	for _, methods := range [][]string{{"--include-method", "GET"}, {"--include-method-regex", "POST|PUT|PATCH"}, {"--include-method", "DELETE"}} {
		cmd := exec.CommandContext(t.Context(), st, append([]string{
			"run", url + "/openapi.json", "--header", "Cookie: " + cookie, "--generation-with-security-parameters", "false",
			"--checks", "not_a_server_error,response_schema_conformance,content_type_conformance", "--phases", "coverage,fuzzing",
			"--exclude-path-regex", endless + "|" + signingOut, "--max-examples", "25", "--seed", "1", "--request-timeout", "60",
			"--suppress-health-check", "all", "--generation-database", "none", "--no-color",
		}, methods...)...)
		cmd.Dir, cmd.Env = r.dir, r.env
		out, err := cmd.CombinedOutput()
		if t.Logf("%s", out); err != nil {
			t.Errorf("schemathesis %v: %v", methods, err)
		}
		r.call(url, cookie, "GET /v1/me", "") // or it has been sending all that as a stranger
	}
}

// furnishServer starts a server, signs in, and returns the ids of things that it has, by their paths.
func (r *rig) furnishServer() (url, cookie string, ids map[string]string) {
	log, err := os.Create(filepath.Join(r.home, "log"))
	r.check(err)
	defer log.Close()
	server := exec.CommandContext(r.Context(), "pawl", "serve", "--listen", "127.0.0.1:0", "--rate", "0", "--log-level", "error")
	server.Dir, server.Env, server.Stderr = r.dir, r.env, log
	r.check(server.Start())
	r.Cleanup(func() { _ = server.Wait() })
	var link []string
	r.until(func() bool {
		text, _ := os.ReadFile(log.Name())
		link = regexp.MustCompile(`open (\S+)/setup#(\w+)\n`).FindStringSubmatch(string(text))
		return link != nil
	})
	url = link[1]

	jar, _ := cookiejar.New(nil)
	response, err := (&http.Client{Jar: jar}).Post(url+"/v1/setup", "application/json",
		strings.NewReader(`{"code": "`+link[2]+`", "name": "root", "password": "correct horse battery"}`))
	r.check(err)
	r.check(response.Body.Close())
	cookie = jar.Cookies(response.Request.URL)[0].String()

	ids = map[string]string{}
	create := func(kind, request, body string) { ids[kind] = r.call(url, cookie, request, body).ID }
	create("users", "POST /v1/users", `{"name": "ada", "password": "correct horse battery"}`)
	create("projects", "POST /v1/projects", `{"name": "shop"}`)
	create("keys", "POST /v1/keys", `{"name": "bot"}`)
	create("sessions", "POST /v1/sessions", `{"project": "shop"}`)
	create("turns", "POST /v1/sessions/"+ids["sessions"]+"/turns", `{"prompt": "Go."}`)
	r.until(func() bool { return r.call(url, cookie, "GET /v1/sessions/"+ids["sessions"], "").Status == "waiting" })
	ids["requests"] = r.call(url, cookie, "GET /v1/requests", "").Items[0].ID
	return url, cookie, ids
}

type thing struct {
	ID, Status string
	Items      []thing
}

func (r *rig) call(url, cookie, request, body string) (answer thing) {
	r.Helper()
	method, path, _ := strings.Cut(request, " ")
	req, err := http.NewRequestWithContext(r.Context(), method, url+path, strings.NewReader(body))
	r.check(err)
	req.Header = http.Header{"Cookie": {cookie}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(req)
	r.check(err)
	defer response.Body.Close()
	if response.StatusCode >= 300 {
		r.Fatalf("%s: %s", request, response.Status)
	}
	r.check(json.NewDecoder(response.Body).Decode(&answer))
	return answer
}

func (r *rig) until(holds func() bool) {
	r.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatal("it did not come about")
		}
	}
}
