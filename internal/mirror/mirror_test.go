package mirror

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/store/sqlite"
)

type machine struct {
	*Mirror
	t        *testing.T
	dir, key string
	warned   []error
}

func check(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

// twoMachines share notes, the sealed vaults, and a file of settings that must not say "broken".
func twoMachines(t *testing.T) (a, b *machine) {
	db, err := sqlite.Open(t.Context(), sqlite.Memory)
	check(t, err)
	t.Cleanup(func() { check(t, db.Close()) })
	one := func() *machine {
		m := &machine{t: t, dir: t.TempDir(), key: "one"}
		m.Mirror = &Mirror{
			DB: db.Backend(), State: filepath.Join(t.TempDir(), "agreed.json"),
			Key: func() (string, error) { return m.key, nil }, Warn: func(err error) { m.warned = append(m.warned, err) },
			Areas: []Area{
				{Name: "notes", Path: filepath.Join(m.dir, "notes")},
				{Name: "vaults", Path: filepath.Join(m.dir, "vaults"), Sealed: true},
				{Name: "settings", Path: filepath.Join(m.dir, "settings"), Check: func(string) error {
					if m.read("settings") == "broken" {
						return errors.New("it is broken")
					}
					return nil
				}},
			},
		}
		return m
	}
	return one(), one()
}

func (m *machine) write(name, text string) {
	check(m.t, os.MkdirAll(filepath.Dir(filepath.Join(m.dir, name)), 0o700))
	check(m.t, os.WriteFile(filepath.Join(m.dir, name), []byte(text), 0o600))
}

// read takes a glob, and returns "none" if no file matches.
func (m *machine) read(pattern string) string {
	found, _ := filepath.Glob(filepath.Join(m.dir, pattern))
	if found == nil {
		return "none"
	}
	data, err := os.ReadFile(found[0])
	check(m.t, err)
	return string(data)
}

func (m *machine) want(pattern, text string) {
	if m.t.Helper(); m.read(pattern) != text {
		m.t.Errorf("%s has %q, want %q", pattern, m.read(pattern), text)
	}
}

func syncAll(machines ...*machine) (conflicts []error) {
	for _, m := range machines {
		more, err := m.Sync(m.t.Context())
		check(m.t, err)
		conflicts = append(conflicts, more...)
	}
	return conflicts
}

func TestEditsAndRemovalsReachTheOtherMachineAndLeaveNoBlobs(t *testing.T) {
	a, b := twoMachines(t)
	a.write("notes/deep/one", "1")
	a.write("notes/empty", "")
	a.write("notes/.hidden", "litter")
	syncAll(a, b)
	b.want("notes/deep/one", "1")
	b.want("notes/empty", "")
	b.want("notes/.hidden", "none")

	b.write("notes/deep/one", "2")
	syncAll(b)
	check(t, a.Refresh(t.Context()))
	a.want("notes/deep/one", "2")

	check(t, os.RemoveAll(filepath.Join(a.dir, "notes", "deep")))
	syncAll(a, b)
	b.want("notes/deep", "none")
	if blobs, _ := a.DB.Records(t.Context(), BlobKind, "", 10); len(blobs) != 1 {
		t.Errorf("%d blobs are left, want just the index", len(blobs))
	}
}

func TestAFileAndADirectoryCanTakeEachOthersPlace(t *testing.T) {
	a, b := twoMachines(t)
	for _, name := range []string{"notes/ref", "notes/ref/one", "notes/ref"} {
		check(t, os.RemoveAll(filepath.Join(a.dir, "notes", "ref")))
		a.write(name, name)
		syncAll(a, b)
		b.want(name, name)
	}
	if a.warned != nil || b.warned != nil {
		t.Error(a.warned, b.warned)
	}
}

func TestNoEditIsLostToAnotherOrToARemoval(t *testing.T) {
	a, b := twoMachines(t)
	a.write("notes/both", "old")
	a.write("notes/removed", "old")
	syncAll(a, b)
	a.write("notes/both", "a's")
	b.write("notes/both", "b's")
	check(t, os.Remove(filepath.Join(a.dir, "notes", "removed")))
	b.write("notes/removed", "edited")
	if conflicts := syncAll(a, b, a); len(conflicts) != 1 || !errors.Is(conflicts[0], ErrOvertaken) {
		t.Errorf("the conflicts are %v", conflicts)
	}
	b.want("notes/both", "a's")
	b.want("notes/both.mine-*", "b's")
	a.want("notes/both.mine-*", "none")
	a.want("notes/removed", "edited")
}

func TestPublishChangesNoFileOfItsOwn(t *testing.T) {
	a, b := twoMachines(t)
	a.write("settings", "a's")
	a.write("notes/a", "a")
	b.write("settings", "b's")
	b.write("notes/b", "b")
	syncAll(a)
	if conflicts, err := b.Publish(t.Context()); err != nil || len(conflicts) != 1 {
		t.Errorf("got %v, %v", conflicts, err)
	}
	syncAll(a)
	b.want("settings", "b's")
	b.want("notes/a", "none")
	a.want("settings", "a's")
	a.want("notes/b", "b")
}

func TestBrokenSettingsLinksAndSecretsOfAnotherKeyStayOnTheirMachine(t *testing.T) {
	a, b := twoMachines(t)
	a.write("settings", "good")
	a.write("vaults/a", "sealed")
	syncAll(a, b)
	b.key = "another"
	b.write("settings", "broken")
	b.write("vaults/b", "sealed otherwise")
	b.write("private", "mine")
	b.write("notes/plain", "text")
	check(t, os.Symlink(filepath.Join(b.dir, "private"), filepath.Join(b.dir, "notes", "link")))
	syncAll(b, a)
	a.want("settings", "good")
	a.want("vaults/b", "none")
	a.want("notes/link", "none")
	a.want("notes/plain", "text")
	b.want("settings", "broken")
	if said := errors.Join(b.warned...); !errors.Is(said, ErrKey) || !strings.Contains(said.Error(), "broken") || b.CheckKey() == nil || a.CheckKey() != nil {
		t.Errorf("it warned of %v, and the keys are %v and %v", said, a.CheckKey(), b.CheckKey())
	}
}

func TestADatabaseThatGoesBackRemovesNoFile(t *testing.T) {
	a, b := twoMachines(t)
	a.write("notes/one", "1")
	syncAll(a)
	check(t, backend.Table[head]{DB: a.DB, Kind: Kind}.Delete(t.Context(), headID))
	syncAll(a, b)
	a.want("notes/one", "1")
	b.want("notes/one", "1")
}

func TestMachinesThatPublishAtOnceLoseNothing(t *testing.T) {
	a, b := twoMachines(t)
	var both sync.WaitGroup
	for i, m := range []*machine{a, b} {
		both.Go(func() {
			for n := range 10 {
				m.write(fmt.Sprint("notes/", i, "-", n), "x")
				syncAll(m)
			}
		})
	}
	both.Wait()
	syncAll(a, b)
	for _, m := range []*machine{a, b} {
		if files, _ := os.ReadDir(filepath.Join(m.dir, "notes")); len(files) != 20 {
			t.Errorf("a machine has %d files", len(files))
		}
	}
}
