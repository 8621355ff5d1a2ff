package cli_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sys/unix"

	"github.com/pawl-runtime/pawl/internal/cli"
	"github.com/pawl-runtime/pawl/internal/confine"
	"github.com/pawl-runtime/pawl/internal/pgtest"
	"github.com/pawl-runtime/pawl/internal/scripted"
	"github.com/pawl-runtime/pawl/sandbox"
)

const testKey = "key-4f9a71c2e8"

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"pawl": func() { os.Exit(cli.Main(os.Args[1:])) }})
}

// TestScripts runs testdata/*.txtar, each in a directory of its own with a home beside it.
// Besides testscript's commands there are:
//
//	model FILE                 serve the script in FILE: see scripted.Serve
//	exits CODE COMMAND...      run a command, and expect an exit code
//	start COMMAND...           run a command in the background
//	signal NAME                send it a signal
//	finish CODE                wait for it; -1 stands for death by a signal
//	serve [FLAGS]              run pawl serve at $SERVER, and after the first time with the same home and port
//	unserve SIGNAL             end it, and wait for that
//	await PATTERN FILE         wait until the file matches
//	capture NAME PATTERN FILE  set a variable to the first match
func TestScripts(t *testing.T) { testscript.Run(t, scripts(t, "testdata")) }

func scripts(t *testing.T, dir string) testscript.Params {
	database := pgtest.Instead(t)
	released, _ := filepath.Abs("testdata/released")
	return testscript.Params{
		Dir: dir,
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, "PAWL_HOME="+t.TempDir(), "PAWL_PERMISSIONS=all", "PAWL_SANDBOX=off", "USER=ada", "LOCAL_KEY="+testKey, "GORACE=atexit_sleep_ms=0")
			env.Setenv("PAWL_DATABASE_URL", database())
			env.Setenv("RELEASED", released)
			env.Values["server"] = &served{}
			env.Values["background"] = &background{}
			return nil
		},
		Condition: func(name string) (bool, error) {
			switch name {
			case "postgres":
				return os.Getenv("PAWL_TEST_POSTGRES") != "", nil
			case "sandbox":
				_, err := confine.Check(sandbox.Policy{Writes: sandbox.Workspace, Network: sandbox.NetworkOff, Dirs: []string{t.TempDir()}, Masked: []string{t.TempDir()}})
				return err == nil || os.Getenv("CI") == "true", nil
			}
			return name == "root" && os.Geteuid() == 0, nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"model": func(ts *testscript.TestScript, _ bool, args []string) {
				server, err := scripted.Serve(ts.Getenv("PAWL_HOME"), ts.ReadFile(args[0]))
				ts.Defer(func() { server.CloseClientConnections(); server.Close() })
				ts.Check(err)
				ts.Setenv("URL", server.URL+"/v1")
			},
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				expectExit(ts, ts.Exec(args[1], args[2:]...), args[0])
			},
			"start": func(ts *testscript.TestScript, _ bool, args []string) { backgroundOf(ts).start(ts, args) },
			"signal": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(syscall.Kill(-backgroundOf(ts).cmd.Process.Pid, unix.SignalNum("SIG"+args[0])))
			},
			"finish": func(ts *testscript.TestScript, _ bool, args []string) {
				err := backgroundOf(ts).cmd.Wait()
				_, _ = ts.Stdout().Write([]byte(ts.ReadFile(filepath.Join(ts.Getenv("PAWL_HOME"), "out"))))
				expectExit(ts, err, args[0])
			},
			"serve":   func(ts *testscript.TestScript, _ bool, args []string) { ts.Value("server").(*served).start(ts, args) },
			"unserve": func(ts *testscript.TestScript, _ bool, args []string) { ts.Value("server").(*served).end(args[0]) },
			"await": func(ts *testscript.TestScript, _ bool, args []string) {
				if !eventually(func() bool {
					text, _ := os.ReadFile(ts.MkAbs(args[1]))
					return regexp.MustCompile(args[0]).Match(text)
				}) {
					ts.Fatalf("%s never matched", args[1])
				}
			},
			"capture": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Setenv(args[0], regexp.MustCompile(args[1]).FindString(ts.ReadFile(args[2])))
			},
		},
	}
}

func eventually(holds func() bool) bool {
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if holds() {
			return true
		}
	}
	return false
}

func codeOf(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	} else if err != nil {
		return -2
	}
	return 0
}

func expectExit(ts *testscript.TestScript, err error, want string) {
	if got := strconv.Itoa(codeOf(err)); got != want {
		ts.Fatalf("exit code %s (%v), want %s", got, err, want)
	}
}

// background is a command in a process group of its own. Both its outputs go to $PAWL_HOME/out.
type background struct{ cmd *exec.Cmd }

func backgroundOf(ts *testscript.TestScript) *background { return ts.Value("background").(*background) }

func (b *background) start(ts *testscript.TestScript, args []string) {
	out, err := os.Create(filepath.Join(ts.Getenv("PAWL_HOME"), "out"))
	ts.Check(err)
	defer out.Close()
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = ts.MkAbs("."), out, out, &syscall.SysProcAttr{Setsid: true}
	for name := range strings.FieldsSeq("PATH HOME TMPDIR PAWL_HOME PAWL_DATABASE_URL PAWL_PERMISSIONS PAWL_SANDBOX LOCAL_KEY GORACE GOCOVERDIR") {
		cmd.Env = append(cmd.Env, name+"="+ts.Getenv(name))
	}
	ts.Check(cmd.Start())
	ts.Defer(func() { _ = cmd.Process.Kill() })
	b.cmd = cmd
}
