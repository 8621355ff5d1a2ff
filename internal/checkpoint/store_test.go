package checkpoint

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

func (r *rig) expired() {
	r.t.Helper()
	was := r.state()
	if _, _, err := r.store.Undo(context.Background(), r.spans, true); !errors.Is(err, ErrExpired) {
		r.t.Fatalf("got %v, want ErrExpired", err)
	}
	r.is(was)
}

func TestCheckpointOutlivesAStoreThatWasNeverClosed(t *testing.T) {
	r := newRig(t, "echo 0 >a")
	r.take()
	r.sh("echo 1 >a")
	before := r.take()
	defer r.store.Close()
	r.store = New(r.opts)
	r.sh("echo 2 >a")
	r.spans = []Span{{Before: before, After: r.take()}}
	r.undo(false)
	r.sh("grep 1 a")
}

func TestWriteOfTheSameSizeAndTimeIsSeen(t *testing.T) {
	r := newRig(t, "")
	path, last := filepath.Join(r.dir, "a"), ""
	for i := range 100 {
		r.must(os.WriteFile(path, []byte{byte(i)}, 0o644))
		r.must(os.Chtimes(path, time.Unix(1, 0), time.Unix(1, 0)))
		if i%2 == 0 {
			r.restart()
		}
		id := r.take()
		if id == last {
			t.Fatalf("write %d was missed", i)
		}
		last = id
	}
}

func TestStoreGrowsWithWhatChanged(t *testing.T) {
	r := newRig(t, "for d in $(seq 20); do mkdir $d; for f in $(seq 20); do echo $d $f >$d/$f; done; done")
	r.take()
	_, first := r.stored("*/*.pack")
	r.restart()
	r.take()
	if _, size := r.stored("*/*.pack"); size != first {
		t.Errorf("no change cost %d bytes", size-first)
	}
	r.agent("echo x >1/1; mv 2 moved")
	if _, size := r.stored("*/*.pack"); size > first+2000 {
		t.Errorf("a small change cost %d bytes", size-first)
	}
}

func TestDamageIsDetectedAndDoesNotSpread(t *testing.T) {
	for name, damage := range map[string]func([]byte) []byte{
		"changed": func(b []byte) []byte { return bytes.ReplaceAll(b, []byte("precious"), []byte("garbage!")) },
		"cut":     func(b []byte) []byte { return b[:20] },
		"zeroed":  func(b []byte) []byte { clear(b[20:]); return b },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "echo 0 >a; echo precious >b; echo precious too >c")
			r.agent("echo 1 >a; rm b")
			r.restart()
			packs, _ := r.stored("*/*.pack")
			data, err := os.ReadFile(packs[0])
			r.must(err)
			r.must(os.WriteFile(packs[0], damage(data), 0o600))
			r.expired()
			r.spans = nil
			r.agent("rm c")
			r.undo(false)
			r.sh("grep precious c")
		})
	}
}

func TestCheckpointsAfterAPowerCutDoNotLeanOnWhatItDestroyed(t *testing.T) {
	r := newRig(t, "echo precious >a")
	r.take()
	r.store.open[0].gen.Boot = time.Unix(1, 0)
	r.store.open[0].saveCache()
	r.restart()
	packs, size := r.stored("*/*.pack")
	r.must(os.WriteFile(packs[0], make([]byte, size), 0o600))
	r.agent("rm a")
	r.undo(false)
	r.sh("grep precious a")
}

func TestKeyHidesContentsAndNames(t *testing.T) {
	r := newRig(t, "echo hunter2 >passwords")
	key := bytes.Repeat([]byte{1}, 32)
	r.opts.Key = func() ([]byte, error) { return key, nil }
	r.restart()
	r.agent("rm passwords")
	r.restart()
	r.sh("! grep -r -e hunter2 -e passwords ../store")
	r.undo(false)
	r.sh("grep hunter2 passwords")
	key[0]++
	r.restart()
	r.expired()
}

func TestCheckpointsExpire(t *testing.T) {
	r := newRig(t, "echo 0 >a; echo 0 >b")
	r.agent("rm a")
	r.store.Sweep(time.Now().Add(13 * 24 * time.Hour))
	r.changes("deleted a")
	r.watched()
	New(r.opts).Sweep(time.Now().Add(15 * 24 * time.Hour))
	r.expired()
	if paths, _ := r.stored("*"); len(paths) != 1 {
		t.Errorf("left over: %q", paths)
	}
	r.spans = nil
	r.agent("rm b") // by a process that had the swept generation open
	r.undo(false)
	r.sh("grep 0 b")
}

func TestSizeLimitTakesTheOldestFirst(t *testing.T) {
	r := newRig(t, "echo 0 >constant")
	r.opts.MaxBytes = 400_000
	r.restart()
	for range 30 {
		r.agent("head -c 40000 /dev/urandom >a")
	}
	r.agent("rm constant")
	r.store.Sweep(time.Now().Add(2 * sweepEvery))
	if _, size := r.stored("*/*"); size > r.opts.MaxBytes {
		t.Errorf("the store holds %d bytes", size)
	}
	r.expired()
	r.spans = r.spans[29:]
	r.undo(false)
	r.sh("grep 0 constant")
}

func TestOversizedWorkspaceIsRefusedOnceAndNotCopied(t *testing.T) {
	r := newRig(t, "head -c 2000 /dev/zero >a")
	r.opts.MaxBytes = 4000
	r.restart()
	for range 2 {
		if _, err := r.store.Take(t.Context(), []string{r.dir}); !errors.Is(err, ErrTooLarge) {
			t.Fatalf("got %v, want ErrTooLarge", err)
		}
		r.sh("rm -f a; test ! -e ../store") // a second scan would succeed
	}
}

func TestUnknownIDIsExpired(t *testing.T) {
	r := newRig(t, "")
	for _, id := range []string{"", "../x", "AAAAAAAAAAAAAAAAAAAAAA"} {
		r.spans = []Span{{Before: id, After: r.take()}}
		r.expired()
	}
}

func TestManyStoresAndWorkspacesWorkAtOnce(t *testing.T) {
	r := newRig(t, "")
	other := New(r.opts)
	defer other.Close()
	var wg sync.WaitGroup
	for i := range 2 * maxOpen {
		dir := filepath.Join(r.dir, fmt.Sprint(i))
		r.must(os.Mkdir(dir, 0o755))
		wg.Go(func() {
			for _, s := range []*Store{r.store, other, r.store, r.store} {
				_, err0 := s.Take(t.Context(), []string{r.dir})
				before, err1 := s.Take(t.Context(), []string{dir})
				err2 := os.WriteFile(filepath.Join(dir, "a"), nil, 0o644)
				after, err3 := r.store.Take(t.Context(), []string{dir})
				s.sweep(time.Now())
				changed, _, err4 := other.Undo(t.Context(), []Span{{Before: before, After: after}}, false)
				if err := errors.Join(err0, err1, err2, err3, err4); err != nil || len(changed) != 1 {
					t.Errorf("changed %v: %v", changed, err)
				}
			}
		})
	}
	wg.Wait()
}

func TestWatcherSurvivesAFloodAndAReplacedParent(t *testing.T) {
	r := newRig(t, "mkdir -p top/work/quiet; touch top/work/a top/work/b")
	r.dir += "/top/work"
	r.watched()
	r.span(func() {
		for i := range 20000 {
			r.must(os.Chmod(filepath.Join(r.dir, "ab"[i%2:][:1]), 0o644))
		}
		r.sh("touch quiet/f")
	})
	r.agent("cd ../..; cp -Rp top copy; mv top old; mv copy top; touch top/work/c")
	r.changes("added c, added quiet/f")
}

func TestVersionOneCanStillBeRead(t *testing.T) {
	s := New(Options{Dir: t.TempDir(), Key: func() ([]byte, error) { return make([]byte, 32), nil }})
	if err := os.CopyFS(s.opts.Dir, os.DirFS("testdata/store")); err != nil {
		t.Fatal(err)
	}
	var patch bytes.Buffer
	err := s.Diff(t.Context(), &patch, "/tmp/pawl-example", []Span{{Before: "gS9CQNe6lx0XQaepBvPSfg", After: "gS9CQDWcGKLX-KwlN_UAmw"}})
	if err != nil || !bytes.Contains(patch.Bytes(), []byte("-old\n+new\n")) {
		t.Errorf("got %v and\n%s", err, &patch)
	}
}
