package cli_test

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pawl-runtime/pawl/event"
)

// TestARealModelsTurnSurvivesAKill needs llama-server on the PATH, and the path of
// a ChatML model in PAWL_TEST_GGUF. A small model's own template may know no tools,
// so the test brings one, and forces the first step to call a tool; the model writes
// the call itself. The test approves only the command that the prompt asked for.
func TestARealModelsTurnSurvivesAKill(t *testing.T) {
	gguf := os.Getenv("PAWL_TEST_GGUF")
	if gguf == "" {
		t.Skip("set PAWL_TEST_GGUF to a model file to run this")
	}
	c := &console{T: t, home: t.TempDir(), work: t.TempDir()}
	url := serveLlama(t, gguf)
	write := func(path, text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	configure := func(choice string) {
		write(filepath.Join(c.home, "config.toml"), fmt.Sprintf(`model = "llamacpp/m"
			[providers.llamacpp]
			base_url = %q
			max_output = 80
			extra_body = { temperature = 0, stop = ["</tool_call>"], tool_choice = %q }`, url+"/v1", choice))
	}
	run := func(want int, args ...string) string {
		t.Helper()
		out, err := c.pawl(args...).CombinedOutput()
		if codeOf(err) != want {
			t.Fatalf("pawl %s: %v\n%s", args[0], err, out)
		}
		return string(out)
	}
	write(filepath.Join(c.work, "count.sh"), "echo x >>runs; until [ -e go ]; do sleep 0.1; done; echo 'The count is 4127.'")

	configure("required")
	run(3, "exec", "-s", "s", "--permissions", "ask", `Call the tool named "bash" with the command "sh count.sh". Then tell me the count that it prints.`)
	var requests []event.RequestOpened
	if err := json.Unmarshal([]byte(run(0, "requests", "--json")), &requests); err != nil || requests[0].Subject != "sh count.sh" {
		t.Fatalf("the model asked for something else:\n%s", run(0, "sessions", "show", "s"))
	}
	run(0, "approve", requests[0].ID)

	configure("auto")
	doomed := c.pawl("resume", "s")
	if err := doomed.Start(); err != nil || !eventually(func() bool { return c.ran("runs") }) {
		t.Fatalf("the command never started: %v", err)
	}
	_, _ = doomed.Process.Kill(), doomed.Wait()
	write(filepath.Join(c.work, "go"), "")
	run(0, "resume", "s")

	transcript := run(0, "sessions", "show", "s")
	t.Log("\n" + transcript)
	runs, _ := os.ReadFile(filepath.Join(c.work, "runs"))
	if string(runs) != "x\n" || !strings.Contains(transcript, "recovered") || !strings.Contains(transcript, "The count is 4127.") {
		t.Errorf("the command ran %q", runs)
	}
}

func serveLlama(t *testing.T, gguf string) (url string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	url = "http://" + listener.Addr().String()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	_ = listener.Close()
	server := exec.CommandContext(t.Context(), "llama-server", "-m", gguf, "--host", "127.0.0.1", "--port", port,
		"--jinja", "--chat-template-file", "testdata/chatml.jinja", "-c", "8192", "-np", "1")
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() })
	for range 600 {
		if resp, err := http.Get(url + "/health"); err == nil {
			if _ = resp.Body.Close(); resp.StatusCode == http.StatusOK {
				return url
			}
		}
		time.Sleep(200 * time.Millisecond)
	}
	t.Fatal("llama-server never became ready")
	return ""
}
