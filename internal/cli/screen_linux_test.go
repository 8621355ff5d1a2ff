package cli_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/pawl-runtime/pawl/internal/scripted"
)

// A stage is a home with a model, and the binary as it is shipped.
type stage struct {
	*testing.B
	binary, work string
	env          []string
}

func newStage(b *testing.B, script string) stage {
	s, home := stage{B: b, binary: filepath.Join(b.TempDir(), "pawl"), work: b.TempDir()}, b.TempDir()
	if out, err := exec.Command("go", "build", "-o", s.binary, "../../cmd/pawl").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	server, err := scripted.Serve(home, script)
	if b.Cleanup(server.Close); err != nil {
		b.Fatal(err)
	}
	s.env = append(os.Environ(), "PAWL_HOME="+home, "HOME="+b.TempDir(), "LOCAL_KEY="+testKey, "TERM=xterm-256color")
	return s
}

func (s stage) command(argv ...string) *exec.Cmd {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = s.work, s.env
	return cmd
}

// An opened is a program on a pseudo-terminal that has shown what was typed.
type opened struct {
	stage
	cmd   *exec.Cmd
	tty   *os.File
	ready time.Duration
}

// open types once the program has turned the terminal's own echo off, and waits until it has drawn that.
func (s stage) open(argv ...string) opened {
	o, began := opened{stage: s, cmd: s.command(argv...)}, time.Now()
	var err error
	if o.tty, err = pty.StartWithSize(o.cmd, &pty.Winsize{Cols: 100, Rows: 40}); err != nil {
		s.Fatal(err)
	}
	for {
		if modes, err := unix.IoctlGetTermios(int(o.tty.Fd()), unix.TCGETS); err != nil || modes.Lflag&unix.ECHO == 0 {
			break
		}
		time.Sleep(200 * time.Microsecond)
	}
	o.show("ж")
	o.ready = time.Since(began)
	return o
}

func (o opened) show(key string) time.Duration {
	began, seen := time.Now(), []byte{}
	_, _ = o.tty.WriteString(key)
	for buf := make([]byte, 64<<10); !bytes.Contains(seen, []byte(key)); {
		n, err := o.tty.Read(buf)
		if seen = append(seen, buf[:n]...); err != nil {
			o.Fatalf("%v: %q", err, seen)
		}
	}
	return time.Since(began)
}

func (o opened) close() {
	_ = syscall.Kill(-o.cmd.Process.Pid, syscall.SIGKILL)
	_, _ = o.cmd.Wait(), o.tty.Close()
}

func median(times []time.Duration) float64 {
	slices.Sort(times)
	return float64(times[len(times)/2]) / float64(time.Millisecond)
}

// BenchmarkScreenReady times from the start of the process until a key is on the screen.
// PAWL_BENCH_PEER is the command line of another program to time in turn with it.
func BenchmarkScreenReady(b *testing.B) {
	s, peer := newStage(b, "say Done."), strings.Fields(os.Getenv("PAWL_BENCH_PEER"))
	var ours, theirs []time.Duration
	for b.Loop() {
		o := s.open(s.binary)
		o.close()
		if ours = append(ours, o.ready); len(peer) > 0 {
			o = s.open(peer...)
			o.close()
			theirs = append(theirs, o.ready)
		}
	}
	if b.ReportMetric(median(ours), "ready-ms"); len(peer) > 0 {
		b.ReportMetric(median(theirs), "peer-ms")
		b.ReportMetric(median(ours)/median(theirs), "ready/peer")
	}
}

// BenchmarkScreenLongSession compares a session of 10,000 events with an empty one.
func BenchmarkScreenLongSession(b *testing.B) {
	s := newStage(b, strings.Repeat(`call read {"path":"a.txt"}`+"\n", 2500)+"say Done.")
	if err := os.WriteFile(filepath.Join(s.work, "a.txt"), bytes.Repeat([]byte("a line\n"), 10), 0o600); err != nil {
		b.Fatal(err)
	}
	if out, err := s.command(s.binary, "exec", "--json", "-s", "long", "Go.").Output(); err != nil || !bytes.Contains(out, []byte(`"seq":10000,`)) {
		b.Fatalf("the session was not made: %v", err)
	}
	ready, keys := map[string][]time.Duration{}, map[string][]time.Duration{}
	for b.Loop() {
		for _, name := range []string{"empty", "long"} {
			o := s.open(s.binary, "-s", name)
			ready[name] = append(ready[name], o.ready)
			for key := 'а'; key < 'ж'; key++ {
				time.Sleep(50 * time.Millisecond) // as a person types
				keys[name] = append(keys[name], o.show(string(key)))
			}
			o.close()
		}
	}
	b.ReportMetric(median(ready["long"]), "open-ms")
	b.ReportMetric(median(ready["long"])/median(ready["empty"]), "open/empty")
	b.ReportMetric(median(keys["long"]), "key-ms")
	b.ReportMetric(median(keys["long"])/median(keys["empty"]), "key/empty")
}

// BenchmarkScreenIdle reports the processor time of ten seconds in which nothing happens, after a turn.
func BenchmarkScreenIdle(b *testing.B) {
	s := newStage(b, "say Done.")
	for b.Loop() {
		o := s.open(s.binary, "Go.")
		time.Sleep(5 * time.Second)
		before := onProcessor(o.cmd.Process.Pid)
		time.Sleep(10 * time.Second)
		b.ReportMetric(float64(onProcessor(o.cmd.Process.Pid)-before)/1e6, "cpu-ms/10s")
		o.close()
	}
}

// onProcessor returns the nanoseconds that a process's threads have run.
func onProcessor(pid int) (total int64) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	for _, path := range threads {
		text, _ := os.ReadFile(path)
		first, _, _ := strings.Cut(string(text), " ")
		n, _ := strconv.ParseInt(first, 10, 64)
		total += n
	}
	return total
}
