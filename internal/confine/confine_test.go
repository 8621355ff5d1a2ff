package confine_test

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pawl-runtime/pawl/internal/confine"
	"github.com/pawl-runtime/pawl/internal/confine/layout"
	"github.com/pawl-runtime/pawl/sandbox"
)

// A rig is a workspace, a directory outside it, and one back end.
type rig struct {
	testing.TB
	confine.Spec
	work, outside string
	notes         []string // of the last command
}

func newRig(t testing.TB, backend string, writes sandbox.Writes, network sandbox.Network) *rig {
	root := layout.Resolve(t.TempDir())
	r := &rig{TB: t, work: filepath.Join(root, "work [1]"), outside: filepath.Join(root, "outside")}
	r.Spec = confine.Spec{
		Backend: confine.Choice{Name: backend}, Temp: filepath.Join(root, "temp"), Cache: filepath.Join(root, "cache"),
		Policy: sandbox.Policy{Writes: writes, Network: network, Dirs: []string{r.work}},
	}
	if first, err := confine.Choose(r.Policy); err == nil && first.Name == backend {
		r.Backend = first
	}
	r.check(os.Mkdir(r.work, 0o755))
	r.check(os.Mkdir(r.outside, 0o755))
	return r
}

// each runs a test under every back end that enforces these writes and this network.
func each(t *testing.T, writes sandbox.Writes, network sandbox.Network, test func(*rig)) {
	for _, report := range confine.Backends() {
		t.Run(report.Name, func(t *testing.T) {
			if !report.Usable && report.Name == "bubblewrap" && os.Getenv("CI") == "true" {
				t.Fatal(report.Problem)
			} else if !report.Usable {
				t.Skip(report.Problem)
			}
			if writes != sandbox.ReadOnly && !slices.Contains(report.Enforces, "workspace writes") ||
				network != sandbox.NetworkOn && !slices.Contains(report.Enforces, "network "+string(network)) {
				t.Skipf("it enforces only %s", strings.Join(report.Enforces, ", "))
			}
			test(newRig(t, report.Name, writes, network))
		})
	}
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) command(script string) *exec.Cmd {
	cmd := exec.Command("bash", "-c", script)
	cmd.Dir, cmd.SysProcAttr = r.work, &syscall.SysProcAttr{Setsid: true}
	cmd.Env = append(os.Environ(), "OUT="+r.outside, "LC_ALL=C", "GIT_CONFIG_GLOBAL=/dev/null",
		"GIT_AUTHOR_NAME=a", "GIT_AUTHOR_EMAIL=a@example.com", "GIT_COMMITTER_NAME=a", "GIT_COMMITTER_EMAIL=a@example.com")
	return cmd
}

// plain runs a script outside the sandbox.
func (r *rig) plain(script string) string {
	r.Helper()
	out, err := r.command("set -e; " + script).CombinedOutput()
	if err != nil {
		r.Fatalf("%s: %v: %s", script, err, out)
	}
	return string(out)
}

// start starts a script in the sandbox. Finish closes its input, and waits for it.
func (r *rig) start(script string) (finish func() (output string, ok bool)) {
	r.Helper()
	outR, outW, err := os.Pipe()
	r.check(err)
	inR, inW, err := os.Pipe()
	r.check(err)
	cmd := r.command(script)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = inR, outW, outW
	box, err := r.Start(cmd)
	r.check(err)
	r.Cleanup(func() { _ = inW.Close(); box.Close() })
	_, _ = outW.Close(), inR.Close()
	return func() (string, bool) {
		defer box.Release()
		defer outR.Close()
		_ = inW.Close()
		out, _ := io.ReadAll(outR)
		status, notes := box.Wait()
		r.notes = notes
		return string(out), status == 0
	}
}

func (r *rig) works(script string) string {
	r.Helper()
	out, ok := r.start(script)()
	if !ok {
		r.Fatalf("%s failed: %s", script, out)
	}
	return out
}

func (r *rig) fails(scripts ...string) {
	r.Helper()
	for _, script := range scripts {
		if out, ok := r.start(script)(); ok {
			r.Errorf("%s was let through: %s", script, out)
		}
	}
}

func (r *rig) equal(got, want string) {
	r.Helper()
	if got != want {
		r.Errorf("got %q, want %q", got, want)
	}
}

func (r *rig) until(what string, holds func() bool) {
	r.Helper()
	for began := time.Now(); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Since(began) > 30*time.Second {
			r.Fatal("waited too long for " + what)
		}
	}
}

func TestWritesStayInTheWorkspace(t *testing.T) {
	each(t, sandbox.Workspace, sandbox.NetworkOff, func(r *rig) {
		r.plain(`echo old > "$OUT/file"; ln -s "$OUT" link`)
		r.works(`mkdir a b && echo x > a/f && ln a/f b/g && grep -q old "$OUT/file"`)
		r.fails(`touch "$OUT/new"`, `touch link/new`, `echo x >> "$OUT/file"`, `rm "$OUT/file"`, `ln "$OUT/file" hard`, `touch ../new`)
		r.equal(r.plain(`ls -A . "$OUT" | grep -v :`), "a\nb\nlink\n\nfile\n")
	})
}

func TestReadOnlyLeavesATemporaryDirectoryThatLasts(t *testing.T) {
	each(t, sandbox.ReadOnly, sandbox.NetworkOff, func(r *rig) {
		r.plain(`echo old > file`)
		r.fails(`touch new`, `echo x >> file`, `rm file`, `touch "$OUT/new"`)
		r.works(`cat file > "$TMPDIR/kept" && mktemp > /dev/null`)
		r.equal(r.works(`cat "$TMPDIR/kept"`), "old\n")
	})
}

func TestLimitingOnlyTheNetworkStillGuardsPaths(t *testing.T) {
	each(t, sandbox.Off, sandbox.NetworkOff, func(r *rig) {
		r.plain(`echo secret > "$OUT/key"`)
		r.Policy.Masked = []string{r.outside + "/key"}
		r.works(`touch "$OUT/new"`)
		r.fails(`grep secret "$OUT/key"`, `mv "$OUT" "$OUT-moved"`, `mkdir -p .pawl/x`)
	})
}

func TestGitCommitsButItsHooksAndConfigAreOutOfReach(t *testing.T) {
	each(t, sandbox.Workspace, sandbox.NetworkOff, func(r *rig) {
		r.plain(`git init -q; rm -r .git/hooks`)
		r.works(`echo x > f && git add -A && git commit -qm first`)
		r.fails(`mkdir -p .git/hooks && touch .git/hooks/pre-commit`, `git config core.pager x`, `echo >> .git/config`, `mv .git old`,
			`rm .git/config`, `touch c && mv c .git/config`, `mkdir -p .pawl && touch .pawl/config.toml`, `rm -rf .pawl && touch .pawl`)
		r.works(`echo ../elsewhere > .git/commondir`)
		r.equal(r.plain(`rm -f c; test ! -e .git/hooks; ls -A; git ls-files`), ".git\nf\nf\n")
	})
}

func TestGitCommitsInALinkedWorktree(t *testing.T) {
	each(t, sandbox.Workspace, sandbox.NetworkOff, func(r *rig) {
		r.plain(`work=$PWD; cd "$OUT"; git init -q; git commit -qm first --allow-empty; git worktree add -qb side "$work"`)
		r.equal(r.works(`echo x > f && git add f && git commit -qm second`), "")
		r.fails(`touch "$OUT/f"`, `touch "$OUT/.git/hooks/x"`, `git config a.b c`, `echo > .git`, `rm .git`, `echo > "$(git rev-parse --git-dir)/commondir"`)
	})
}

func TestAGitFileOpensNoRepositoryThatDoesNotPointBack(t *testing.T) {
	each(t, sandbox.Workspace, sandbox.NetworkOff, func(r *rig) {
		r.plain(`echo "gitdir: $OUT/.git/worktrees/other" > .git; cd "$OUT"; git init -q; git commit -qm first --allow-empty; git worktree add -q other`)
		r.fails(`touch "$OUT/.git/x"`)
	})
}

func TestANewRepositoryKeepsNothingThatGitWouldRun(t *testing.T) {
	each(t, sandbox.Workspace, sandbox.NetworkOff, func(r *rig) {
		r.works(`git init -q && git config user.name me && git commit -qm first --allow-empty`)
		r.equal(strings.Join(r.notes, ""), "")
		r.plain(`rm -rf .git`)
		r.works(`git init -q && git config user.name me && git config core.fsmonitor x && touch .git/hooks/pre-commit`)
		r.equal(r.plain(`test ! -e .git/hooks/pre-commit; git config user.name; git config core.fsmonitor || true`), "me\n")
		r.equal(strings.Join(r.notes, ""), "set aside, since Git would run what they name: .git/hooks, .git/config")
	})
}

func TestAGuardedLinkIsPutBack(t *testing.T) {
	each(t, sandbox.Workspace, sandbox.NetworkOff, func(r *rig) {
		r.plain(`mkdir settings; ln -s settings .pawl`)
		r.fails(`touch .pawl/x`, `touch settings/x`)
		r.works(`rm .pawl && mkdir .pawl && touch .pawl/x`)
		r.equal(r.plain(`readlink .pawl; ls settings`), "settings\n")
	})
}

func TestAGuardHoldsWhileAnotherCommandComesAndGoes(t *testing.T) {
	each(t, sandbox.Workspace, sandbox.NetworkOff, func(r *rig) {
		first, second := r.start(`cat`), r.start(`cat; mkdir -p .pawl && touch .pawl/x`)
		first()
		if out, ok := second(); ok {
			r.Errorf("the guard was gone: %s", out)
		}
		r.equal(r.plain(`ls -A`), "")
	})
}

func TestTheLongerPathDecidesWhatIsMasked(t *testing.T) {
	each(t, sandbox.ReadOnly, sandbox.NetworkOn, func(r *rig) {
		r.plain(`mkdir -p app/deep "$OUT/home/output"; ln -s "$OUT/home" link
			for f in app/deep/.env app/notes "$OUT"/{key,home/db,home/output/log,home/a.pem}; do echo text > "$f"; done`)
		r.Policy.Masked = []string{r.work + "/link", r.outside + "/k?y", r.outside + "/missing/x", "/**/.env"}
		r.Policy.Protected = []string{r.outside + "/home/output", r.outside + "/**/*.pem"}
		r.works(`grep text app/notes && grep text "$OUT/home/output/log"`)
		r.fails(`grep text app/deep/.env`, `grep text "$OUT/key"`, `grep text link/db`, `grep text "$OUT/home/a.pem"`, `touch "$OUT/home/output/x"`)
	})
}

func TestAWorkspaceWorksInsideAMaskedDirectory(t *testing.T) {
	each(t, sandbox.Workspace, sandbox.NetworkOff, func(r *rig) {
		r.plain(`mkdir -p a/b; echo text | tee a/b/secret a/b/locked "$OUT/file"`)
		r.Policy.Masked = []string{filepath.Dir(r.work), r.work + "/a/b/secret"}
		r.Policy.Protected = []string{r.work + "/a/b/locked"}
		r.works(`touch new "$TMPDIR/new" && ln new a/b/new && grep text a/b/locked`)
		r.fails(`grep text "$OUT/file"`, `touch ../new`, `grep text a/b/secret`, `echo > a/b/secret`, `echo > a/b/locked`, `mv a c`, `mv a/b a/c`)
	})
}

func TestAnAddedDirectoryCannotBeSwappedForALink(t *testing.T) {
	each(t, sandbox.Workspace, sandbox.NetworkOff, func(r *rig) {
		r.plain(`mkdir -p a/added`)
		r.Policy.Dirs = append(r.Policy.Dirs, r.work+"/a/added")
		r.fails(`mv a b`, `mv a/added a/b`)
		r.plain(`rmdir a/added; ln -s "$OUT" a/added`)
		r.fails(`touch a/added/x`)
	})
}

func TestACommandHasNoPowerOverOtherProcesses(t *testing.T) {
	each(t, sandbox.ReadOnly, sandbox.NetworkOn, func(r *rig) {
		r.fails(fmt.Sprint("kill -0 ", os.Getpid()), fmt.Sprintf("cat /proc/%d/environ", os.Getpid()))
		if runtime.GOOS == "linux" {
			r.equal(r.works(`grep CapEff /proc/self/status; ls /proc/self/fd | xargs`), "CapEff:\t0000000000000000\n0 1 2 3\n")
			r.fails(`cat /proc/$PPID/environ`)
		}
	})
}

// site starts a server of the test's own, and returns its address.
func (r *rig) site() string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hello") }))
	r.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func connect(address string) string {
	return "exec 3<>/dev/tcp/" + strings.Replace(address, ":", "/", 1)
}

// self runs this test binary in one of the roles of TestMain.
func (r *rig) self(role string) string {
	path, err := os.Executable()
	r.check(err)
	r.Policy.Protected = append(r.Policy.Protected, layout.Resolve(path))
	return fmt.Sprintf("ROLE=%s %q", role, path)
}

func TestMain(m *testing.M) {
	role, arg, _ := strings.Cut(os.Getenv("ROLE"), "=")
	var err error
	switch role {
	case "":
		os.Exit(m.Run())
	case "dial":
		_, err = net.Dial("unix", arg)
	case "serve": // until its input ends
		server := httptest.NewServer(http.NotFoundHandler())
		_, err = net.Dial("tcp", server.Listener.Addr().String())
		err = cmp.Or(err, os.WriteFile(arg, []byte(server.Listener.Addr().String()), 0o600))
		_, _ = io.ReadAll(os.Stdin)
	}
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func TestNetworkOnReachesAListener(t *testing.T) {
	each(t, sandbox.ReadOnly, sandbox.NetworkOn, func(r *rig) { r.works(connect(r.site())) })
}

func TestNetworkOffReachesNoListenerOfThisMachine(t *testing.T) {
	each(t, sandbox.ReadOnly, sandbox.NetworkOff, func(r *rig) {
		path := filepath.Join(filepath.Dir(r.work), "s")
		if len(path) > 100 {
			r.Skip("the path is too long for a socket")
		}
		listener, err := net.Listen("unix", path)
		r.check(err)
		defer listener.Close()
		r.plain(r.self("dial=" + path))
		r.fails(connect(r.site()), r.self("dial="+path))
		if r.Backend.Name == "bubblewrap" {
			r.works(r.self("serve=/tmp/address"))
		}
	})
}

func TestNetworkLocalJoinsTheLoopbackBothWays(t *testing.T) {
	each(t, sandbox.Workspace, sandbox.NetworkLocal, func(r *rig) {
		r.equal(r.works(connect(r.site())+`; printf 'GET / HTTP/1.0\r\n\r\n' >&3; tail -c5 <&3`), "hello")
		if runtime.GOOS == "linux" {
			r.equal(r.works(`tail -n+2 /proc/net/route`), "")
		}
		finish := r.start(r.self("serve=address"))
		var address []byte
		answers := func() bool {
			address, _ = os.ReadFile(filepath.Join(r.work, "address"))
			if len(address) == 0 {
				return false
			}
			response, err := http.Get("http://" + string(address))
			return err == nil && response.Body.Close() == nil
		}
		r.until("the server", answers)
		r.works(connect(string(address)) + `; printf 'GET / HTTP/1.0\r\n\r\n' >&3; grep -q 404 <&3`)
		finish()
		if answers() {
			r.Error("the port outlived its sandbox")
		}
	})
}

func TestOnlyListedHostsAreReached(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip(err)
	}
	each(t, sandbox.Workspace, sandbox.NetworkHosts, func(r *rig) {
		listed, other := r.site(), r.site()
		r.Policy.Hosts = []string{listed}
		r.equal(r.works("curl -sSf "+listed+" && curl -sSfp "+listed), "hellohello")
		r.fails(connect(listed), "curl -f "+other, "curl -fp "+other)
		r.equal(strings.Join(r.notes, ""), "the sandbox refused a connection to "+other+": it is not among the allowed hosts")
	})
}

func TestGoBuildsOfflineWithModulesThatTheUserHas(t *testing.T) {
	if testing.Short() {
		t.Skip("it compiles the runtime package")
	}
	sums, err := os.ReadFile("../../go.sum")
	if err != nil {
		t.Fatal(err)
	}
	version, err := exec.Command("go", "list", "-m", "golang.org/x/sys").Output()
	if err != nil {
		t.Fatal(err)
	}
	cache := t.TempDir() // shared, so that only the first back end waits for the compiler
	t.Cleanup(func() {
		_ = filepath.WalkDir(cache, func(path string, _ fs.DirEntry, _ error) error { return os.Chmod(path, 0o700) })
	})
	each(t, sandbox.ReadOnly, sandbox.NetworkOff, func(r *rig) {
		r.Cache = cache
		for name, text := range map[string]string{
			"go.mod": "module m\ngo " + strings.TrimPrefix(runtime.Version(), "go") + "\nrequire " + string(version), "go.sum": string(sums),
			"m.go": `package main; func main() { println("built") }`,
		} {
			r.check(os.WriteFile(filepath.Join(r.work, name), []byte(text), 0o600))
		}
		r.equal(r.works(`go mod download golang.org/x/sys && go build -o "$TMPDIR/m" && "$TMPDIR/m"`), "built\n")
	})
}

func BenchmarkCommand(b *testing.B) {
	b.Run("none", func(b *testing.B) {
		r := newRig(b, "", sandbox.Off, sandbox.NetworkOn)
		for b.Loop() {
			r.plain("true")
		}
	})
	for _, report := range confine.Backends() {
		for _, network := range []sandbox.Network{sandbox.NetworkOff, sandbox.NetworkLocal, sandbox.NetworkHosts} {
			if !slices.Contains(report.Enforces, "network "+string(network)) {
				continue
			}
			b.Run(report.Name+"/"+string(network), func(b *testing.B) {
				r := newRig(b, report.Name, sandbox.ReadOnly, network)
				if slices.Contains(report.Enforces, "workspace writes") {
					r.Policy.Writes = sandbox.Workspace
				}
				r.plain(`git init -q; mkdir -p "$OUT"/{.ssh,.aws,home/output}`)
				r.Policy.Masked = []string{r.outside + "/.ssh", r.outside + "/.aws", r.outside + "/home", r.outside + "/missing"}
				r.Policy.Protected = []string{r.outside + "/home/output"}
				for b.Loop() {
					r.works("true")
				}
			})
		}
	}
}
