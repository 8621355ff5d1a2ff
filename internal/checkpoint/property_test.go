package checkpoint

import (
	"context"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"testing"

	"pgregory.net/rapid"
)

// check runs a property in a new rig for each case, from a fixed seed unless -rapid.seed gives one.
func check(t *testing.T, property func(*rapid.T, *rig)) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		_ = seed.Value.Set("1")
	}
	rapid.Check(t, func(rt *rapid.T) {
		r := rigIn(rt, t.TempDir())
		defer func() { r.store.Close() }()
		property(rt, r)
	})
}

// mutate makes random changes among few names, so that they collide. Many fail, which changes nothing.
func mutate(t *rapid.T, dir string, names ...string) {
	paths := rapid.Custom(func(t *rapid.T) string {
		return filepath.Join(dir, filepath.Join(rapid.SliceOfN(rapid.SampledFrom(names), 1, 3).Draw(t, "path")...))
	})
	for range rapid.IntRange(0, 6).Draw(t, "changes") {
		path := paths.Draw(t, "path")
		switch rapid.IntRange(0, 7).Draw(t, "change") {
		case 0, 1, 2:
			_ = os.MkdirAll(filepath.Dir(path), 0o755)
			_ = os.WriteFile(path, []byte(rapid.SampledFrom(names).Draw(t, "text")), 0o644)
		case 3:
			_ = os.RemoveAll(path)
		case 4:
			_ = os.MkdirAll(path, 0o755)
		case 5:
			_ = os.Rename(path, paths.Draw(t, "to"))
		case 6:
			_ = os.Symlink("nowhere/"+rapid.SampledFrom(names).Draw(t, "target"), path)
		case 7:
			_ = os.Chmod(path, rapid.SampledFrom([]os.FileMode{0o700, 0o755}).Draw(t, "mode"))
		}
	}
}

func TestUndoOfAnyChangesGivesTheFirstState(t *testing.T) {
	check(t, func(t *rapid.T, r *rig) {
		mutate(t, r.dir, "a", "a.b", "c")
		was := r.state()
		for range rapid.IntRange(1, 3).Draw(t, "calls") {
			r.span(func() { mutate(t, r.dir, "a", "a.b", "c") })
		}
		r.undo(false)
		r.is(was)
	})
}

func TestUndoNeverLosesTheUsersWork(t *testing.T) {
	check(t, func(t *rapid.T, r *rig) {
		mutate(t, r.dir, "a", "b")
		first, last := map[string]string{}, map[string]string{} // of the paths that the agent changed
		for range rapid.IntRange(1, 3).Draw(t, "calls") {
			before := r.state()
			r.span(func() { mutate(t, r.dir, "a", "b") })
			after := r.state()
			for _, state := range []map[string]string{before, after} {
				for path := range state {
					if before[path] == after[path] {
						continue
					}
					if _, ok := first[path]; !ok {
						first[path] = before[path]
					}
					last[path] = after[path]
				}
			}
			mutate(t, r.dir, "a", "b", "mine")
		}
		was, force := r.state(), rapid.Bool().Draw(t, "force")
		_, left, err := r.store.Undo(context.Background(), r.spans, force)
		if _, ok := errors.AsType[*ConflictError](err); ok && !force {
			r.is(was)
			return
		}
		r.must(err)
		now := r.state()
		for path, state := range was {
			agents := first[path] != last[path] && (force || state == last[path])
			if !agents && state[0] != 'd' && now[path] != state {
				t.Fatalf("the user's %s went from %q to %q", path, state, now[path])
			}
		}
		for path, state := range first {
			if len(left) == 0 && state != last[path] && state != "" && now[path] != state {
				t.Fatalf("%s is %q, want %q", path, now[path], state)
			}
		}
	})
}

func TestWatcherSeesWhatAFullScanSees(t *testing.T) {
	check(t, func(t *rapid.T, r *rig) {
		r.watched()
		for range rapid.IntRange(1, 6).Draw(t, "takes") {
			mutate(t, r.dir, "a", "b", ".gitignore")
			scanning := New(Options{Dir: r.opts.Dir + "2"})
			want, err := scanning.Take(context.Background(), []string{r.dir})
			scanning.Close()
			r.must(errors.Join(err, os.RemoveAll(scanning.opts.Dir)))
			if got := r.take(); got != want {
				t.Fatalf("the watcher missed a change that led to %q", r.state())
			}
		}
	})
}
