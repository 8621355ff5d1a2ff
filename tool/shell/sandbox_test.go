package shell_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pawl-runtime/pawl/internal/confine"
	"github.com/pawl-runtime/pawl/internal/toolcall"
	"github.com/pawl-runtime/pawl/sandbox"
	"github.com/pawl-runtime/pawl/tool"
	"github.com/pawl-runtime/pawl/tool/shell"
)

func confined() sandbox.Policy {
	return sandbox.Policy{Writes: sandbox.Workspace, Network: sandbox.NetworkOff}
}

// newConfinedRig returns the options too, for a restart.
func newConfinedRig(t *testing.T) (*rig, shell.Options) {
	if _, err := confine.Check(confined()); err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(err)
	}
	t.Parallel()
	o := shell.Options{CacheDir: t.TempDir(), Env: func() []string { return []string{"VAULT=heron-9"} }}
	r := newRig(t, o)
	r.sandbox = confined()
	r.restart(o)
	return r, o
}

// running reports whether any process has text in its arguments. Ids from inside a sandbox mean nothing here.
func (r *rig) running(text string) bool {
	out, err := exec.Command("ps", "-A", "-ww", "-o", "args=").Output()
	r.check(err)
	return strings.Contains(string(out), text)
}

func (r *rig) listing() (names string) {
	entries, err := os.ReadDir(r.work)
	r.check(err)
	for _, entry := range entries {
		names += entry.Name() + " "
	}
	return names
}

func TestASandboxedCommandEndsAsAnyOtherAndLeavesNothingBehind(t *testing.T) {
	r, _ := newConfinedRig(t)
	r.matches(r.bash("echo out; echo err >&2; exit 3"), `^out\nerr\n\[exit code 3\]$`)
	r.matches(r.bash("kill -9 $$"), `^\[killed by SIGKILL, exit code 137\]$`)
	r.matches(r.bash("trap '' TERM; kill 0; echo $VAULT"), `^heron-9\n\[exit code 0\]$`)
	r.matches(r.listing(), `^$`)
}

func TestABlockedCommandIsToldAboutTheSandbox(t *testing.T) {
	r, _ := newConfinedRig(t)
	r.matches(r.bash("touch .pawl/x"), `may write only in the workspace.*network is off.*set unsandboxed.*\[exit code 1\]$`)
}

func TestASandboxedCommandOutlivesItsRuntime(t *testing.T) {
	r, o := newConfinedRig(t)
	r.start("bash", command("echo x >>count; "+waitForGo+"echo real; exit 37"))
	r.file("count")
	r.restart(o)
	r.letGo()
	r.matches(r.resume(), `^real\n\[exit code 37\]$`)
	r.matches(r.file("count"), `^x$`)
}

func TestATimeoutInASandboxGivesGraceAndThenEndsTheTree(t *testing.T) {
	r, _ := newConfinedRig(t)
	script := `(trap '' TERM; exec -a "$PWD-stubborn" sleep 999) & trap 'sleep 0.1; echo tidied; exit' TERM; wait`
	r.matches(r.bash(script, `"timeout":2`), `tidied\n\[timed out`)
	if r.running(r.work + "-stubborn") {
		t.Error("a process outlived the timeout")
	}
	r.matches(r.listing(), `^$`)
}

func TestWhatASandboxedCommandLeavesBehindBecomesAJob(t *testing.T) {
	r, _ := newConfinedRig(t)
	first := r.bash(`(echo >up; exec -a "$PWD-server" sleep 999) >/dev/null 2>&1 &`)
	r.matches(first, `^\[exit code 0; processes that it started are still running`)
	r.until("the server", func() bool { return r.running(r.work + "-server") })
	r.job(first, `"stop":true`)
	if r.running(r.work + "-server") {
		t.Error("the server outlived its job")
	}
	r.matches(r.listing(), `^up $`)

	second := r.bash("(" + waitForGo + "echo late) &")
	r.letGo()
	r.matches(r.job(second, `"wait":60`), `^late\n\[exit code 0\]$`)
}

func TestASandboxedJobTakesInputButNoCommandCanSendAny(t *testing.T) {
	r, _ := newConfinedRig(t)
	first := r.bash(`while read x; do echo "got $x"; done`, `"background":true`)
	r.matches(r.job(first, `"input":"a\n"`), `^got a\n\[still running`)
	pipes, _ := filepath.Glob(filepath.Join(r.home, "output", "*", "control", "*"))
	if len(pipes) != 1 {
		t.Fatalf("the control pipes are %q", pipes)
	}
	r.matches(r.bash("ls "+filepath.Dir(filepath.Dir(pipes[0]))+"/*.out"), `exit code 0`)
	r.matches(r.bash("echo > "+pipes[0]), `exit code 1`)
}

// A fakeHost serves a call's description and nothing else.
type fakeHost struct {
	toolcall.Host
	info toolcall.Info
}

func (h fakeHost) Info() toolcall.Info { return h.info }

func TestAnIntentSaysWhetherACallStaysInTheSandbox(t *testing.T) {
	dir := t.TempDir()
	for name, header := range map[string]string{
		"outside": `{}`, "same": `{"sandbox":{"Writes":"workspace","Network":"off"}}`,
		"looser": `{"sandbox":{"Writes":"workspace"}}`, "tighter": `{"sandbox":{"Writes":"read-only","Network":"off"}}`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name+".job"), []byte(header), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	tools := shell.New(shell.Options{}).Tools()
	bash, job := tools[0], tools[1]
	for _, c := range []struct {
		tool               tool.Tool
		args               string
		policy             sandbox.Policy
		sandboxed, escapes bool
	}{
		{bash, `{"command":"x"}`, confined(), true, false},
		{bash, `{"command":"x"}`, sandbox.Policy{Network: sandbox.NetworkOff}, false, false},
		{bash, `{"command":"x","unsandboxed":true}`, confined(), false, true},
		{bash, `{"command":"x","unsandboxed":true}`, sandbox.Policy{}, false, false},
		{job, `{"input":"x","id":"same"}`, confined(), true, false},
		{job, `{"input":"x","id":"tighter"}`, confined(), true, false},
		{job, `{"input":"x","id":"looser"}`, confined(), false, true},
		{job, `{"input":"x","id":"outside"}`, confined(), false, true},
		{job, `{"input":"x","id":"outside"}`, sandbox.Policy{}, false, false},
	} {
		ctx := toolcall.With(t.Context(), fakeHost{info: toolcall.Info{OutputDir: dir, Sandbox: c.policy}})
		got := c.tool.(tool.Inspector).Inspect(ctx, json.RawMessage(c.args))
		if got.Command != "x" || got.Sandboxed != c.sandboxed || got.Escapes != c.escapes {
			t.Errorf("%s under %v: %+v", c.args, c.policy, got)
		}
	}
}
