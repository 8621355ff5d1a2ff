package cli_test

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sys/unix"
)

// served is the server of a script. What it prints goes to serve.log in its home.
type served struct {
	cmd           *exec.Cmd
	home, address string
}

func (s *served) start(ts *testscript.TestScript, flags []string) {
	s.home = cmp.Or(s.home, ts.Getenv("PAWL_HOME"))
	log, err := os.Create(filepath.Join(s.home, "serve.log"))
	ts.Check(err)
	defer log.Close()
	s.cmd = exec.Command("pawl", append([]string{"serve", "--listen", cmp.Or(s.address, "127.0.0.1:0")}, flags...)...)
	s.cmd.Dir, s.cmd.Stdout, s.cmd.Stderr, s.cmd.Env = ts.MkAbs("."), log, log, []string{"PAWL_HOME=" + s.home}
	for name := range strings.FieldsSeq("PATH HOME TMPDIR PAWL_DATABASE_URL PAWL_PERMISSIONS PAWL_SANDBOX LOCAL_KEY GORACE GOCOVERDIR") {
		s.cmd.Env = append(s.cmd.Env, name+"="+ts.Getenv(name))
	}
	ts.Check(s.cmd.Start())
	ts.Defer(func() { s.end("KILL") })
	listening := regexp.MustCompile(`(?m)^listening on http://(\S+)\n`)
	if !eventually(func() bool { return listening.MatchString(ts.ReadFile(log.Name())) }) {
		ts.Fatalf("the server did not come up:\n%s", ts.ReadFile(log.Name()))
	}
	s.address = listening.FindStringSubmatch(ts.ReadFile(log.Name()))[1]
	ts.Setenv("SERVER", "http://"+s.address)
}

func (s *served) end(signal string) {
	_ = s.cmd.Process.Signal(unix.SignalNum("SIG" + signal))
	_ = s.cmd.Wait()
}
