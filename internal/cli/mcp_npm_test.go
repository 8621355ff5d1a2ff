package cli_test

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/pawl-runtime/pawl/internal/scripted"
)

// The tests in this file hold the binary to the protocol's own test programs. They run if
// PAWL_TEST_NPM names a directory where those are installed: see docs/mcp.md.

func npmProgram(t *testing.T, name string) string {
	dir := os.Getenv("PAWL_TEST_NPM")
	if dir == "" {
		t.Skip("PAWL_TEST_NPM is not set")
	}
	return filepath.Join(dir, "node_modules", ".bin", name)
}

// An mcpUser has a home, a project, and one server named s.
type mcpUser struct {
	*testing.T
	home, dir, server string
}

func newMCPUser(t *testing.T, server string) *mcpUser {
	u := &mcpUser{t, t.TempDir(), t.TempDir(), server}
	u.script("say Done.")
	return u
}

func (u *mcpUser) script(lines ...string) {
	model, err := scripted.Serve(u.home, strings.Join(lines, "\n"))
	u.Cleanup(model.Close)
	config := filepath.Join(u.home, "config.toml")
	text, _ := os.ReadFile(config)
	if err := cmp.Or(err, os.WriteFile(config, append(text, "[mcp.s]\n"+u.server...), 0o600)); err != nil {
		u.Fatal(err)
	}
}

func (u *mcpUser) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(u.Context(), "pawl", args...)
	cmd.Dir, cmd.Env = u.dir, []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + u.home, "PAWL_HOME=" + u.home, "PAWL_PERMISSIONS=all", "PAWL_SANDBOX=off",
		"LOCAL_KEY=" + testKey, "BROWSER=curl -sL -o /dev/null",
	}
	return cmd
}

func (u *mcpUser) pawl(args ...string) (stdout string, code int) {
	var stderr bytes.Buffer
	cmd := u.command(args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	u.Logf("pawl %q: %v\n%.2000s%s", args, err, out, &stderr)
	return string(out), codeOf(err)
}

// call has the model call a tool, gives each answer from a new process, and returns all the events.
func (u *mcpUser) call(name, args string, answers ...string) (events string) {
	u.script("call "+name+" "+args, "say Done.")
	session := strings.ToLower(rand.Text())
	events, code := u.pawl("exec", "--json", "-s", session, "Go.")
	for ; code == 3 && len(answers) > 0; answers = answers[1:] {
		var requests []struct{ ID string }
		out, _ := u.pawl("requests", "--json")
		if err := json.Unmarshal([]byte(out), &requests); err != nil || len(requests) != 1 {
			u.Fatalf("requests: %s", out)
		}
		u.pawl("answer", requests[0].ID, answers[0])
		out, code = u.pawl("resume", "--json", session)
		events += out
	}
	return events
}

func (u *mcpUser) agreeAtTerminal(name string) {
	u.script("call "+name+" {}", "say Done.")
	c := &console{T: u.T, cmd: u.command("exec", "Go.")}
	var err error
	if c.tty, err = pty.Start(c.cmd); err != nil {
		u.Fatal(err)
	}
	defer c.tty.Close()
	c.reader.Go(func() { _, _ = io.Copy(c, c.tty) })
	if c.answer("Your answer|Done", ""); strings.Contains(c.text(), "Your answer") {
		c.answer("", "ok\n")
	}
	c.exits(0)
}

func TestMCPWorksWithTheEverythingServer(t *testing.T) {
	program := npmProgram(t, "mcp-server-everything")
	serve := func(t *testing.T, transport, path string) string {
		free, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		free.Close()
		cmd := exec.Command(program, transport)
		cmd.Env = append(os.Environ(), fmt.Sprint("PORT=", free.Addr().(*net.TCPAddr).Port))
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
		eventually(func() bool {
			conn, err := net.Dial("tcp", free.Addr().String())
			return err == nil && conn.Close() == nil
		})
		return fmt.Sprintf("url = 'http://%s%s'\n", free.Addr(), path)
	}
	for name, server := range map[string]func(*testing.T) string{
		"stdio": func(*testing.T) string { return fmt.Sprintf("command = %q\n", program) },
		"http":  func(t *testing.T) string { return serve(t, "streamableHttp", "/mcp") },
		"sse":   func(t *testing.T) string { return serve(t, "sse", "/sse") + "sse = true\n" },
	} {
		t.Run(name, func(t *testing.T) {
			u := newMCPUser(t, server(t))
			expect := func(got string, patterns ...string) {
				t.Helper()
				for _, pattern := range patterns {
					if !regexp.MustCompile(pattern).MatchString(got) {
						t.Errorf("no %s in:\n%s", pattern, got)
					}
				}
			}
			list, _ := u.pawl("mcp", "list")
			expect(list, "s: connected", "mcp__s__echo", `/mcp__s__args-prompt city \[state\]`)
			expect(u.call("mcp__s__get-sum", `{"a": 2, "b": 40}`), "is 42")
			expect(u.call("mcp__s__get-tiny-image", `{}`), "image/png")
			expect(u.call("mcp__s__get-structured-content", `{"location": "Chicago"}`), "humidity")
			expect(u.call("mcp__s__get-resource-links", `{}`), "resource link")
			expect(u.call("mcp__s__get-roots-list", `{}`), "file://"+u.dir)
			expect(u.call("mcp__resources", `{"server": "s"}`), `\[template\] demo://`, "architecture.md")
			expect(u.call("mcp__resources", `{"server": "s", "uri": "demo://resource/dynamic/text/7"}`), "Resource 7")
			expect(u.call("mcp__s__trigger-long-running-operation", `{"duration": 1, "steps": 4}`), `tool.progress.*2/4`, "completed")
			expect(u.call("mcp__s__trigger-url-elicitation", `{"url": "https://example.com/page"}`, "ok"), "completed the URL elicitation")
			expect(u.call("mcp__s__trigger-elicitation-request", `{}`, "integer=7", "name=Ada; titledSingleSelectEnum=green lantern"),
				"name is required", "Name: Ada", "hero-2", "Favorite Integer: 42")
			u.script("say Done.")
			u.pawl("exec", "/mcp__s__args-prompt 'New York' NY")
			request, _ := os.ReadFile(filepath.Join(u.home, "request1"))
			expect(string(request), "weather in New York, NY")
		})
	}
}

func TestMCPPassesTheConformanceScenarios(t *testing.T) {
	program := npmProgram(t, "conformance")
	listed, err := exec.Command(program, "list", "--client").Output()
	if err != nil {
		t.Fatal(err)
	}
	unsupported := regexp.MustCompile(`jwt|cross-app|enterprise|dpop|sep-2640`)
	for _, match := range regexp.MustCompile(`- (\S+) \[`).FindAllStringSubmatch(string(listed), -1) {
		t.Run(match[1], func(t *testing.T) {
			if unsupported.MatchString(match[1]) {
				t.Skip("Pawl lacks this extension")
			}
			cmd := exec.Command(program, "client", "--scenario", match[1], "--command", os.Args[0]+" -test.v -test.run=^TestMCPConformanceDriver$")
			cmd.Dir = t.TempDir()
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, out)
			}
		})
	}
}

// TestMCPConformanceDriver is the client that a scenario runs. It does what a user would:
// it logs in when it is told to, and has the model call each tool. The scenario is the judge.
func TestMCPConformanceDriver(t *testing.T) {
	scenario := os.Getenv("MCP_CONFORMANCE_SCENARIO")
	if scenario == "" {
		t.Skip("no scenario is running")
	}
	type call struct {
		Name      string
		Arguments json.RawMessage
	}
	var given struct {
		ID        string `json:"client_id"`
		Secret    string `json:"client_secret"`
		ToolCalls []call
	}
	_ = json.Unmarshal([]byte(os.Getenv("MCP_CONFORMANCE_CONTEXT")), &given)
	if scenario == "auth/basic-cimd" {
		given.ID = "https://conformance-test.local/client-metadata.json" // a name, which nothing fetches
	}
	u := newMCPUser(t, fmt.Sprintf("url = %q\noauth = {client_id = %q, client_secret = %q, client_credentials = %t}\n",
		os.Args[len(os.Args)-1], given.ID, given.Secret, strings.Contains(scenario, "client-credentials")))

	logins := 0
	insist := func(try func() string) string {
		out := try()
		for ; strings.Contains(out, "pawl mcp login") && logins < 3; out = try() {
			if _, code := u.pawl("mcp", "login", "s"); code != 0 {
				break
			}
			logins++
		}
		return out
	}
	var servers []struct {
		Tools []struct {
			ID     string
			Schema json.RawMessage
		}
	}
	if err := json.Unmarshal([]byte(insist(func() string { out, _ := u.pawl("mcp", "list", "--json"); return out })), &servers); err != nil {
		t.Fatal(err)
	}
	calls, arguments := given.ToolCalls, map[string]string{"add_numbers": `{"a": 5, "b": 3}`, "valid_tool": `{"region": "north"}`}
	for _, tool := range servers[0].Tools {
		if tool.ID == "mcp__s__json_schema_2020_12_tool" {
			arguments["json_schema_echo"] = `{"schema": ` + string(tool.Schema) + "}"
		}
		name := strings.TrimPrefix(tool.ID, "mcp__s__")
		if !slices.ContainsFunc(given.ToolCalls, func(c call) bool { return c.Name == name }) {
			calls = append(calls, call{name, []byte(cmp.Or(arguments[name], "{}"))})
		}
	}
	for _, c := range calls {
		// These scenarios want one client to see a question through.
		if strings.HasPrefix(scenario, "elicitation") || strings.Contains(c.Name, "mrtr") {
			u.agreeAtTerminal("mcp__s__" + c.Name)
			continue
		}
		insist(func() string { return u.call("mcp__s__"+c.Name, string(c.Arguments), "ok") })
	}
}
