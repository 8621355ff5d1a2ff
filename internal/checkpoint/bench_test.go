package checkpoint

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

// filled returns a rig with encryption, whose workspace has dirs directories of so many files.
func filled(b *testing.B, dirs, files int) *rig {
	r := newRig(b, "")
	r.opts.Key = func() ([]byte, error) { return make([]byte, 32), nil }
	r.restart()
	for d := range dirs {
		dir := filepath.Join(r.dir, fmt.Sprint("group", d/25), fmt.Sprint("package", d))
		r.must(os.MkdirAll(dir, 0o755))
		for f := range files {
			r.must(os.WriteFile(filepath.Join(dir, fmt.Sprintf("file%d.go", f)), fmt.Appendf(nil, "package p%d // file %d\n", d, f), 0o644))
		}
	}
	time.Sleep(1100 * time.Millisecond) // Git, too, rereads files that are as new as its index
	return r
}

// timings collects the durations of named parts of a benchmark.
type timings map[string][]time.Duration

func (t timings) time(name string, part func()) {
	began := time.Now()
	part()
	t[name] = append(t[name], time.Since(began))
}

func (t timings) median(name string) float64 {
	slices.Sort(t[name])
	return t[name][len(t[name])/2].Seconds() * 1000
}

func (t timings) report(b *testing.B) {
	b.ReportMetric(0, "ns/op")
	for name := range t {
		b.ReportMetric(t.median(name), name+"-ms")
	}
}

// The parts take turns, so that the machine's load weighs on all alike.
func BenchmarkOneChangeIn50000Files(b *testing.B) {
	if _, err := exec.LookPath("git"); err != nil {
		b.Skip(err)
	}
	r := filled(b, 1000, 50)
	b.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	r.sh("echo '*.o' >.gitignore; git init -q; git -c core.bigFileThreshold=1 add .; git -c user.name=a -c user.email=a@example.com -c gc.auto=0 commit -qm a")
	t := timings{}
	t.time("first", func() { r.take() })
	r.watched()
	for b.Loop() {
		r.must(os.WriteFile(filepath.Join(r.dir, "group0/package0/file0.go"), []byte(time.Now().String()), 0o644))
		t.time("git-status", func() { r.must(exec.Command("git", "-C", r.dir, "status", "--porcelain").Run()) })
		cold := *r
		cold.store = New(r.opts)
		t.time("new-process", func() { cold.take() })
		t.time("close", cold.store.Close)
		t.time("watched", func() { r.take() })
	}
	t.report(b)
	b.ReportMetric(t.median("new-process")/t.median("git-status"), "new-process/git")
}

func Benchmark500Files(b *testing.B) {
	r := filled(b, 1, 500)
	t := timings{}
	for b.Loop() {
		r.must(os.RemoveAll(r.opts.Dir))
		t.time("first", func() { r.take() })
		t.time("scanned", func() { r.take() })
		t.time("close", r.restart)
		t.time("new-process", func() { r.take() })
		r.watched()
		t.time("watched", func() { r.take() })
		t.time("close-watched", r.restart)
	}
	t.report(b)
}
