// Package clients_test drives the pawl binary from outside, as other programs do. The
// scripts beside it use each protocol's official client, which "npm ci" installs.
package clients_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/pawl-runtime/pawl/internal/cli"
	"github.com/pawl-runtime/pawl/internal/scripted"
)

// TestMain puts this binary on the PATH as pawl. So it is built once, and has the race detector if the tests do.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"pawl": func() { os.Exit(cli.Main(os.Args[1:])) }, "mcp-whoami": serveWhoami})
}

// A rig is a home whose model follows a script, and a directory to work in.
type rig struct {
	*testing.T
	home, dir string
	env       []string // of every command; a later entry wins
}

// newRig takes a script as [scripted.Serve] does.
func newRig(t *testing.T, script string) *rig {
	r := &rig{T: t, home: t.TempDir()}
	var err error
	r.dir, err = filepath.EvalSymlinks(t.TempDir())
	r.check(err)
	server, err := scripted.Serve(r.home, script)
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	r.check(err)
	r.env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "USER=ada", "GORACE=atexit_sleep_ms=0",
		"PAWL_HOME=" + r.home, "PAWL_SANDBOX=off", "LOCAL_KEY=key-4f9a71c2e8",
	}
	return r
}

func (r *rig) check(err error) {
	if r.Helper(); err != nil {
		r.Fatal(err)
	}
}

// command returns one that is killed after a minute, or when the test ends.
func (r *rig) command(name string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(r.Context(), time.Minute)
	r.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = r.dir, r.env, time.Second
	return cmd
}

// run returns the output of a command that must succeed.
func (r *rig) run(name string, args ...string) string {
	r.Helper()
	out, err := r.command(name, args...).CombinedOutput()
	if err != nil {
		r.Fatalf("%s %q: %v\n%s", name, args, err, out)
	}
	return string(out)
}

// node runs a script of this directory, which must succeed.
func (r *rig) node(script string, args ...string) string {
	r.Helper()
	_, err := exec.LookPath("node")
	if err == nil {
		_, err = os.Stat("node_modules")
	}
	if err != nil && os.Getenv("CI") != "true" {
		r.Skipf("install Node.js, and run `npm ci` in clients/: %v", err)
	}
	r.check(err)
	_, err = os.Stat(script) // so that go test does not keep the result of an older script
	r.check(err)
	script, err = filepath.Abs(script)
	r.check(err)
	return r.run("node", append([]string{script}, args...)...)
}
