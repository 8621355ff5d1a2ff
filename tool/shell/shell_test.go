package shell_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/model/modeltest"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/sandbox"
	"github.com/pawl-runtime/pawl/store/sqlite"
	"github.com/pawl-runtime/pawl/tool/shell"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const secret = "sk-0123456789abcdef"

// A rig is a runtime whose model makes the call that its prompt spells out, and answers with the result.
type rig struct {
	*testing.T
	home, work string
	session    *pawl.Session
	close      func()
	sandbox    sandbox.Policy
}

func newRig(t *testing.T, o shell.Options) *rig {
	r := &rig{T: t, home: t.TempDir(), work: t.TempDir()}
	r.restart(o)
	t.Cleanup(func() {
		_ = r.session.Cancel(context.Background())
		_ = r.session.Delete(context.Background())
		r.close()
	})
	return r
}

// restart stands for a new process, with a keeper of its own.
func (r *rig) restart(o shell.Options) {
	if r.close != nil {
		r.close()
	}
	echo := &modeltest.Model{Answer: func(_ context.Context, req *model.Request) (model.Reply, error) {
		last := req.Messages[len(req.Messages)-1]
		if name, args, _ := strings.Cut(last.Parts[0].Text, " "); last.Role == model.User {
			return modeltest.Reply(modeltest.Call(name, args)), nil
		}
		return modeltest.Reply(last.Parts[0]), nil
	}}
	sh := shell.New(o)
	db, err := sqlite.Open(context.Background(), filepath.Join(r.home, "pawl.db"))
	r.check(err)
	agent := pawl.Agent{Model: echo, Tools: sh.Tools(), Mode: policy.All, Sandbox: r.sandbox, Dir: r.work, Secrets: []string{secret}}
	rt, err := pawl.Open(context.Background(), db, agent, pawl.WithOutputDir(filepath.Join(r.home, "output")))
	r.check(err)
	r.session, r.close = rt.Session("s"), func() { _, _, _ = rt.Close(), sh.Close(), db.Close() }
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) start(name, args string) *pawl.Turn {
	r.Helper()
	turn, err := r.session.Prompt(r.Context(), name+" "+args)
	r.check(err)
	return turn
}

func (r *rig) result(turn *pawl.Turn) string {
	r.Helper()
	outcome, err := turn.Wait(r.Context())
	r.check(err)
	return outcome.Text
}

func (r *rig) resume() string {
	r.Helper()
	turn, err := r.session.Resume(r.Context())
	r.check(err)
	return r.result(turn)
}

func command(text string, more ...string) string {
	quoted, _ := json.Marshal(text)
	return "{" + strings.Join(append(more, `"command":`+string(quoted)), ",") + "}"
}

func (r *rig) bash(text string, more ...string) string {
	r.Helper()
	return r.result(r.start("bash", command(text, more...)))
}

// job calls the job tool on the job that an earlier result names.
func (r *rig) job(earlier string, more ...string) string {
	r.Helper()
	id := regexp.MustCompile(`as job ([\w-]+)`).FindStringSubmatch(earlier)
	if id == nil {
		r.Fatalf("no job is named in %q", earlier)
	}
	return r.result(r.start("job", "{"+strings.Join(append(more, `"id":"`+id[1]+`"`), ",")+"}"))
}

func (r *rig) matches(text, pattern string) {
	r.Helper()
	if !regexp.MustCompile("(?s)" + pattern).MatchString(text) {
		r.Fatalf("%.2000q does not match %q", text, pattern)
	}
}

func (r *rig) until(what string, holds func() bool) {
	r.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("waited in vain for %s", what)
		}
	}
}

func (r *rig) file(name string) string {
	r.Helper()
	var text []byte
	r.until(name, func() bool {
		text, _ = os.ReadFile(filepath.Join(r.work, name))
		return strings.HasSuffix(string(text), "\n")
	})
	return strings.TrimSpace(string(text))
}

func (r *rig) letGo() { r.check(os.WriteFile(filepath.Join(r.work, "go"), nil, 0o600)) }

// alive reports whether the process whose id is in a file is running.
func (r *rig) alive(pidFile string) bool {
	state, _ := exec.Command("ps", "-o", "stat=", "-p", r.file(pidFile)).Output()
	return cmp.Or(strings.TrimSpace(string(state)), "Z")[0] != 'Z'
}

func (r *rig) ended(pidFiles ...string) {
	r.Helper()
	for _, name := range pidFiles {
		r.until("the end of "+name, func() bool { return !r.alive(name) })
	}
}

const waitForGo = "until [ -e go ]; do sleep 0.02; done; "

func TestACommandGivesItsOutputAndHowItEnded(t *testing.T) {
	t.Setenv("HIDDEN", "key")
	r := newRig(t, shell.Options{Hide: []string{"HIDDEN"}})
	profile := filepath.Join(r.home, "profile")
	r.check(os.WriteFile(profile, []byte("echo noise; sleep 999"), 0o600))
	t.Setenv("BASH_ENV", profile)
	for text, want := range map[string]string{
		"echo out; echo err >&2; exit 3":           `^out\nerr\n\[exit code 3\]$`,
		"kill -9 $$":                               `^\[killed by SIGKILL, exit code 137\]$`,
		"cat; read x </dev/tty 2>&-; echo through": `through\n\[exit code 0\]$`,
		`printf '\033[31mred\033[0m\0\377'`:        "^red\uFFFD+\n",
		`echo "[$HIDDEN]" $PAGER`:                  `^\[\] cat\n`,
		"echo " + secret:                           `^\[redacted\]\n`,
		"echo x >&3":                               `Bad file descriptor`,
		" ":                                        `not run: it is empty`,
		": " + strings.Repeat("x", 300_000) + "; pwd": regexp.QuoteMeta(filepath.Base(r.work)) + `\n`,
	} {
		r.matches(r.bash(text), want)
	}
}

func TestAFloodIsBoundedOnDiskAndKeepsItsEnds(t *testing.T) {
	r := newRig(t, shell.Options{})
	got := r.bash("echo first " + secret + "; yes 0123456789 | head -c 40000000; echo; echo last " + secret)
	r.matches(got, `^first \[redacted\]\n.*bytes left out; read or grep the first 16 MiB in /.*last \[redacted\]\n\[exit code 0\]$`)
	stored := 0
	r.check(filepath.WalkDir(filepath.Join(r.home, "output"), func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.Type().IsRegular() {
			content, _ := os.ReadFile(path)
			if stored += len(content); strings.Contains(string(content), secret) {
				t.Errorf("the secret is in %s", path)
			}
		}
		return nil
	}))
	if len(got) > 31_000 || stored > 17<<20 {
		t.Errorf("the model got %d bytes, and the disk %d", len(got), stored)
	}
}

// stubborn starts processes that ignore SIGTERM, leave the process group, and lose their parent.
func stubborn() (script string, pidFiles []string) {
	script = "trap '' TERM; sleep 999 & echo $! >child; set -m; sleep 999 & echo $! >grouped; "
	if runtime.GOOS != "linux" {
		return script + "echo early; wait", []string{"child", "grouped"}
	}
	return script + "(setsid sh -c 'echo $$ >daemon; exec sleep 999' >/dev/null 2>&1 &); echo early; wait", []string{"child", "grouped", "daemon"}
}

func TestATimeoutEndsTheTreeThoughNobodyWatches(t *testing.T) {
	t.Parallel()
	r := newRig(t, shell.Options{})
	script, pids := stubborn()
	r.start("bash", command(script, `"timeout":2`))
	r.file("child")
	r.restart(shell.Options{})
	r.ended(pids...)
	r.matches(r.resume(), `early\n.*\[timed out`)
}

func TestCancelEndsTheTreeFromAnyProcess(t *testing.T) {
	for _, crash := range []bool{false, true} {
		t.Run(fmt.Sprint("crash=", crash), func(t *testing.T) {
			t.Parallel()
			r := newRig(t, shell.Options{})
			r.bash("echo $$ >earlier; sleep 999", `"background":true`)
			script, pids := stubborn()
			r.start("bash", command(script))
			if r.file(pids[len(pids)-1]); crash {
				r.restart(shell.Options{})
			}
			r.check(r.session.Cancel(t.Context()))
			for _, name := range pids {
				if r.alive(name) {
					t.Errorf("%s outlived the cancel", name)
				}
			}
			var result event.ToolFinished
			for e, err := range r.session.Log(t.Context(), 0) {
				r.check(err)
				if d, ok := e.Data.(event.ToolFinished); ok {
					result = d
				}
			}
			r.matches(result.Text, `\[stopped before it ended`)
			if !r.alive("earlier") {
				t.Error("an earlier turn's job was stopped")
			}
			r.check(r.session.Delete(t.Context()))
			r.ended("earlier")
		})
	}
}

func TestACommandOutlivesItsRuntimeAndItsKeeperThenExits(t *testing.T) {
	t.Parallel()
	r := newRig(t, shell.Options{})
	r.start("bash", command("echo x >>count; echo $PPID >keeper; "+waitForGo+"echo real; exit 37"))
	r.file("keeper")
	r.restart(shell.Options{})
	r.letGo()
	r.ended("keeper")
	r.matches(r.resume(), `^real\n\[exit code 37\]$`)
	r.matches(r.file("count"), `^x$`)
}

func TestIfTheKeeperDiesTheOutcomeIsUnknownAndANewOneStarts(t *testing.T) {
	t.Parallel()
	r := newRig(t, shell.Options{})
	turn := r.start("bash", command("echo x >>count; echo $$ >command; echo $PPID >keeper; "+waitForGo))
	pid, _ := strconv.Atoi(r.file("keeper"))
	r.check(syscall.Kill(pid, syscall.SIGKILL))
	r.matches(r.result(turn), `the outcome is unknown`)
	r.letGo()
	r.ended("command")
	r.matches(r.bash("cat count"), `^x\n\[exit code 0\]$`)
}

func TestASlowCommandBecomesAJobUnlessItHasATimeout(t *testing.T) {
	t.Parallel()
	r := newRig(t, shell.Options{Wait: 50 * time.Millisecond})
	r.matches(r.bash("sleep 0.3; echo waited", `"timeout":60`), `^waited\n\[exit code 0\]$`)
	first := r.bash("echo one; " + waitForGo + "echo two; exit 5")
	r.matches(r.job(first, `"input":"x"`), `no standard input`)
	r.restart(shell.Options{})
	r.letGo()
	rest := r.job(first, `"wait":60`)
	r.matches(regexp.MustCompile(`\[still.*\]`).ReplaceAllString(first, "")+rest, `^one\ntwo\n\[exit code 5\]$`)
}

func TestAJobTakesInputAndCanBeStopped(t *testing.T) {
	t.Parallel()
	r := newRig(t, shell.Options{})
	first := r.bash(`echo $$ >job; while read x; do echo "got $x"; done; echo closed; sleep 999`, `"background":true`)
	r.matches(r.job(first, `"input":"a\n"`), `^got a\n\[still running`)
	r.matches(r.job(first, `"eof":true`), `^closed\n\[still running`)
	r.matches(r.job(first, `"stop":true`), `\[stopped`)
	r.ended("job")
	r.matches(r.job(first, `"input":"b\n"`), `not sent: the job has ended`)
	r.matches(r.job("as job t_nothing"), `no job "t_nothing". Its running jobs are: none`)
}

func TestWhatACommandLeavesBehindBecomesAJob(t *testing.T) {
	t.Parallel()
	r := newRig(t, shell.Options{})
	first := r.bash("(" + waitForGo + "echo late; sleep 999) & echo $! >server; echo started")
	r.matches(first, `^started\n\[exit code 0; processes that it started are still running`)
	r.letGo()
	r.matches(r.job(first), `^late\n`)
	r.job(first, `"stop":true`)
	r.ended("server")

	// This one has a process group of its own, and has let go of the output.
	r.job(r.bash("set -m; sleep 999 >/dev/null 2>&1 & echo $! >quiet"), `"stop":true`)
	r.ended("quiet")
}

func TestARunningCommandShowsProgress(t *testing.T) {
	t.Parallel()
	r := newRig(t, shell.Options{})
	for e, err := range r.start("bash", command("echo working; "+waitForGo, `"timeout":30`)).Events(t.Context()) {
		r.check(err)
		switch d := e.Data.(type) {
		case event.ToolProgress:
			r.matches(d.Text, "^working\n$")
			r.letGo()
		case event.ToolFinished:
			r.matches(d.Text, "exit code 0")
		}
	}
}

func TestAMissingDirectoryIsNamedAndAMissingBashIsReplaced(t *testing.T) {
	t.Setenv("PATH", "/nowhere")
	r := newRig(t, shell.Options{})
	turn := r.start("bash", command(`echo here; /bin/rmdir "$PWD"`))
	r.matches(r.result(turn), `^here\n\[exit code 0`)
	if _, err := r.session.Prompt(t.Context(), "bash "+command("true")); err == nil || !strings.Contains(err.Error(), "working directory") {
		t.Errorf("got %v", err)
	}
}
