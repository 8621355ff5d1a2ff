package workbench

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pawl-runtime/pawl/store/sqlite"
)

func check(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

// newShelf also returns what offers it a page of a workbench.
func newShelf(t *testing.T) (*Shelf, func(page string) History) {
	db, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "db"))
	check(t, err)
	s, dir := NewShelf(db.Backend(), t.TempDir()), t.TempDir()
	t.Cleanup(func() { s.Close(); check(t, db.Close()) })
	check(t, os.WriteFile(filepath.Join(dir, manifestFile), []byte(`{"title": "Notes"}`), 0o600))
	return s, func(page string) History {
		check(t, os.WriteFile(filepath.Join(dir, "index.html"), []byte(page), 0o600))
		h, err := s.Offer(t.Context(), Offer{
			Folder: Folder{Ref: Ref{"p", "pawl", "notes"}, Root: dir, Dir: dir},
			Hides:  func(string) bool { return false }, Try: func(Version) error { return nil },
		})
		check(t, err)
		return h
	}
}

func TestARunOfFailuresKeepsTheLastGoodVersionAndFillsNoDisk(t *testing.T) {
	s, offer := newShelf(t)
	h := offer("")
	for n := 1; n < 2*maxVersions; n++ {
		var err error
		h, err = s.Report(t.Context(), h.ID, offer(strings.Repeat("x", n)).Live, "SyntaxError")
		check(t, err)
	}
	if dirs, _ := os.ReadDir(s.Dir(h.ID, Version{})); h.Live != 1 || len(dirs) != maxVersions {
		t.Errorf("version %d is live, and there are %d directories", h.Live, len(dirs))
	}
}

func TestAVersionWhoseFilesAreLostIsLiveNoLonger(t *testing.T) {
	s, offer := newShelf(t)
	h := offer("")
	check(t, os.RemoveAll(s.Dir(h.ID, Version{})))
	offer(`<script src="missing.js"></script>`)
	h, err := s.History(t.Context(), h.ID)
	if check(t, err); h.Live != 0 || h.Problem == "" || h.Stamp == "" {
		t.Errorf("the refusal is not remembered: %+v", h)
	}
	if _, err := s.Rollback(t.Context(), h.ID, 1); err == nil {
		t.Error("it rolled back to nothing")
	}
}

func TestAWorkbenchIsForgottenOnlyAfterItsFolderHasBeenGoneForATime(t *testing.T) {
	s, offer := newShelf(t)
	id := offer("").ID
	_, err := s.Put(t.Context(), id, "key", []byte("1"), nil)
	check(t, err)
	for i, step := range []struct {
		exists bool
		grace  time.Duration
		left   int
	}{{false, 0, 1}, {false, time.Hour, 1}, {true, 0, 1}, {false, 0, 1}, {false, 0, 0}} {
		check(t, s.Sweep(t.Context(), func(string) bool { return step.exists }, step.grace))
		values, _ := s.State(t.Context(), id, "")
		if dirs, _ := os.ReadDir(s.dir); len(values) != step.left || len(dirs) != step.left {
			t.Errorf("step %d leaves %d values and %d directories", i, len(values), len(dirs))
		}
	}
}
