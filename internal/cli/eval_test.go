package cli_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/resource"
)

// A doubler is a model's server. The agent "careful" doubles the number in its prompt, and "careless" adds two.
// The nth task that it is given hangs.
type doubler struct {
	hangAt  int
	hanging chan struct{}

	mu    sync.Mutex
	tasks map[string]int // how often each agent was given each
	begun int
}

func (d *doubler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	task := regexp.MustCompile(`(?s)You are (\w+)\..*Double (\d+)`).FindStringSubmatch(string(body))
	if task == nil {
		http.NotFound(w, r)
		return
	}
	delta := `{"content": "Done."}`
	if !strings.Contains(string(body), `"role":"tool"`) {
		d.mu.Lock()
		d.tasks[task[1]+" "+task[2]]++
		d.begun++
		hang := d.begun == d.hangAt
		d.mu.Unlock()
		if hang {
			close(d.hanging)
			<-r.Context().Done()
			return
		}
		n, _ := strconv.Atoi(task[2])
		args := fmt.Sprintf(`{"path": "out", "content": "%d"}`, map[string]int{"careful": 2 * n, "careless": n + 2}[task[1]])
		delta = fmt.Sprintf(`{"tool_calls": [{"index": 0, "function": {"name": "write", "arguments": %q}}]}`, args)
	}
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, `data: {"choices": [{"delta": %s, "finish_reason": "stop"}], "usage": {"prompt_tokens": 1000, "completion_tokens": 100}}`+"\n\ndata: [DONE]\n\n", delta)
}

func TestAnEvaluationKilledHalfwayRepeatsNoRunAndTellsGoodFromBad(t *testing.T) {
	t.Parallel()
	d := &doubler{hangAt: 11, hanging: make(chan struct{}), tasks: map[string]int{}}
	server := httptest.NewServer(d)
	defer server.Close()
	s := &site{t: t, home: t.TempDir(), work: t.TempDir()}
	write := func(text string, path ...string) {
		s.check(os.MkdirAll(filepath.Dir(filepath.Join(path...)), 0o700))
		s.check(os.WriteFile(filepath.Join(path...), []byte(text), 0o600))
	}
	write(fmt.Sprintf("model = 'local/m'\n[providers.local]\nbase_url = '%s/v1'\n", server.URL), s.home, "config.toml")
	for _, agent := range []string{"careful", "careless"} {
		write("---\ndescription: Doubles.\n---\nYou are "+agent+".", s.work, ".pawl", "agents", agent+".md")
	}
	for n := range 10 {
		write(fmt.Sprintf("prompt = 'Double %d, into the file out.'\ncheck = 'cmp out want'", n), s.work, "evals", fmt.Sprint("double-", n), "case.toml")
		write(fmt.Sprint(2*n), s.work, "evals", fmt.Sprint("double-", n), "check", "want")
	}

	args := []string{"eval", "evals", "--agent", "careful,careless", "--runs", "1", "--parallel", "1"}
	if _, err := app.Enforcer("workspace", "off"); err == nil {
		args = append(args, "--sandbox", "workspace")
	}
	cmd := s.command(args...)
	s.check(cmd.Start())
	ended := make(chan struct{})
	go func() { _ = cmd.Wait(); close(ended) }()
	select {
	case <-ended:
		t.Fatalf("it ended before it was killed: %v", cmd.ProcessState)
	case <-d.hanging:
		s.check(cmd.Process.Kill())
		<-ended
	}
	s.pawl(4, "It is interrupted, with 10 of 20 runs scored", "eval", "show")
	s.check(os.RemoveAll(filepath.Join(s.work, "evals")))
	s.pawl(1, "careless@1 on local/m is worse than the first", "eval", "resume", "--no-worse")

	d.mu.Lock()
	defer d.mu.Unlock()
	for task, times := range d.tasks {
		if want := map[bool]int{false: 1, true: 2}[task == "careful 5"]; times != want || len(d.tasks) != 20 {
			t.Errorf("%s, one of %d, was begun %d times", task, len(d.tasks), times)
		}
	}
	var e resource.Eval
	out, err := s.command("eval", "show", "--json").Output()
	s.check(err)
	s.check(json.Unmarshal(out, &e))
	good, bad := e.Results[0], e.Results[1]
	if good.Rate != 1 || bad.Rate != 0.1 || bad.High >= good.Low || bad.Versus.P > 0.01 || good.Usage.Input != 20_000 || good.Seconds <= 0 {
		t.Errorf("the results are %s", out)
	}
}

func TestAWorkerGoesOnWithTheEvaluationOfOneThatDied(t *testing.T) {
	s := pooledSite(t, "say One.\nhang Two\nsay Two.")
	s.serve("--workers", "0")
	first := s.startWorking(s.command("worker"))
	id := s.do("POST /v1/evals", `{"runs": 2, "parallel": 1, "cases": [{"name": "a", "prompt": "Go.", "check": "true"}]}`).ID
	if !eventually(func() bool { return s.read(s.home, "request2") != "" }) {
		t.Fatalf("the second run never began: %s", s.expect("GET /v1/evals/"+id, "", http.StatusOK, ""))
	}
	s.startWorking(s.command("worker"))
	s.check(first.Process.Kill())
	s.comesToSay("GET /v1/evals/"+id, `"state":"finished".*"passed":2`)
	if s.read(s.home, "request4") != "" {
		t.Error("a run was repeated")
	}
}
