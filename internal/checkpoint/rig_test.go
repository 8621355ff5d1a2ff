package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// failer is what a rig needs of a test, a benchmark or a property.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// A rig is a workspace, a store, and the spans that an agent has made there.
type rig struct {
	t     failer
	dir   string
	opts  Options
	store *Store
	spans []Span
}

func newRig(t testing.TB, setup string) *rig {
	r := rigIn(t, t.TempDir())
	t.Cleanup(func() { r.store.Close() })
	r.sh(setup)
	return r
}

func rigIn(t failer, top string) *rig {
	r := &rig{t: t, dir: filepath.Join(resolve(top), "work"), opts: Options{Dir: filepath.Join(top, "store")}}
	r.must(os.Mkdir(r.dir, 0o755))
	r.restart()
	return r
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatalf("%v", err)
	}
}

// restart stands for a new process, with the present options.
func (r *rig) restart() {
	if r.store != nil {
		r.store.Close()
	}
	r.store = New(r.opts)
}

func (r *rig) sh(script string) {
	r.t.Helper()
	cmd := exec.Command("sh", "-ec", "umask 022\n"+script)
	cmd.Dir = r.dir
	if out, err := cmd.CombinedOutput(); err != nil {
		r.t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func (r *rig) take() string {
	r.t.Helper()
	id, err := r.store.Take(context.Background(), []string{r.dir})
	r.must(err)
	return id
}

// watched makes the next checkpoint rely on the watcher.
func (r *rig) watched() {
	r.take()
	r.store.open[0].rescans = watchAfter
	r.take()
}

func (r *rig) span(call func()) {
	r.t.Helper()
	before := r.take()
	call()
	r.spans = append(r.spans, Span{Before: before, After: r.take()})
}

func (r *rig) agent(script string) {
	r.t.Helper()
	r.span(func() { r.sh(script) })
}

func (r *rig) undo(force bool) (notKept []string) {
	r.t.Helper()
	_, notKept, err := r.store.Undo(context.Background(), r.spans, force)
	r.must(err)
	return notKept
}

// refused checks that an undo names these paths as conflicts, and changes nothing.
func (r *rig) refused(names ...string) {
	r.t.Helper()
	was := r.state()
	_, _, err := r.store.Undo(context.Background(), r.spans, false)
	conflict, ok := errors.AsType[*ConflictError](err)
	if !ok {
		r.t.Fatalf("got %v, want a conflict", err)
	}
	r.paths(conflict.Paths, names...)
	r.is(was)
}

func (r *rig) paths(got []string, want ...string) {
	r.t.Helper()
	if !slices.EqualFunc(got, want, func(path, name string) bool { return path == filepath.Join(r.dir, name) }) {
		r.t.Fatalf("got paths %q, want %q", got, want)
	}
}

func (r *rig) changes(want string) {
	r.t.Helper()
	changes, err := r.store.Changes(context.Background(), r.spans)
	r.must(err)
	var got []string
	for _, c := range changes {
		got = append(got, fmt.Sprint(c.Kind, " ", strings.TrimPrefix(c.Path, r.dir+"/")))
	}
	if strings.Join(got, ", ") != want {
		r.t.Fatalf("got changes %q, want %q", got, want)
	}
}

// state describes the workspace without the code under test.
func (r *rig) state() map[string]string {
	r.t.Helper()
	state := map[string]string{}
	r.must(filepath.Walk(r.dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		text, _ := os.Readlink(path)
		if info.Mode().IsRegular() {
			var data []byte
			data, err = os.ReadFile(path)
			text = string(data)
		}
		state[strings.TrimPrefix(path, r.dir)] = info.Mode().String() + " " + text
		return err
	}))
	return state
}

func (r *rig) is(want map[string]string) {
	r.t.Helper()
	if got := r.state(); !maps.Equal(got, want) {
		r.t.Fatalf("the workspace is\n%.80q, want\n%.80q", got, want)
	}
}

// stored returns the files of the store whose names match pattern, and their total size.
func (r *rig) stored(pattern string) (paths []string, size int64) {
	paths, _ = filepath.Glob(filepath.Join(r.store.dir, pattern))
	for _, path := range paths {
		info, err := os.Stat(path)
		r.must(err)
		size += info.Size()
	}
	return paths, size
}
