package files

import (
	"context"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/pawl-runtime/pawl/internal/disk"
)

// A faultyDisk asks before each operation that opens or changes a file.
type faultyDisk struct {
	disk.FS
	before func(op, name string) error
}

func (d faultyDisk) OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error) {
	op := "open"
	if flag&os.O_CREATE != 0 {
		op = "create"
	}
	if err := d.before(op, name); err != nil {
		return nil, err
	}
	return d.FS.OpenFile(name, flag, perm)
}

func (d faultyDisk) Rename(from, to string) error {
	if err := d.before("rename", to); err != nil {
		return err
	}
	return d.FS.Rename(from, to)
}

func (d faultyDisk) Remove(name string) error {
	if err := d.before("remove", name); err != nil {
		return err
	}
	return d.FS.Remove(name)
}

func (s *session) faulty(before func(op, name string) error) workspace {
	w := workspaceOf(s.call())
	w.fs = faultyDisk{disk.Host(), before}
	return w
}

// crash runs a call until at picks an operation, and reports whether it did.
func (s *session) crash(ctx context.Context, in changer, at func(op, name string) bool) (crashed bool) {
	defer func() {
		if crashed {
			_ = recover()
		}
	}()
	_, err := s.faulty(func(op, name string) error {
		if crashed = at(op, name); crashed {
			panic("crash")
		}
		return nil
	}).apply(ctx, in)
	s.must(err)
	return false
}

func TestAChangeIsFinishedOnceAfterACrashAtAnyPoint(t *testing.T) {
	for name, c := range map[string]struct {
		in            changer
		before, after tree
	}{
		"an edit that contains its own quote": {edit("a", "x", "xx"), tree{"a": "x\n"}, tree{"a": "xx\n"}},
		"a write in a new directory":          {writeInput{"d/e/a", "new"}, tree{}, tree{"d/e/a": "new"}},
		"a patch of every kind": {
			patchOf("*** Delete File: gone", "*** Add File: d/new", "+new", "*** Update File: kept", "@@", " k", "+k",
				"*** Update File: from", "*** Move to: to", "@@", "-f", "+t"),
			tree{"gone": "g\n", "kept": "k\n", "from": "f\n"},
			tree{"d/new": "new\n", "kept": "k\nk\n", "to": "t\n"},
		},
		"moves into vacated places": {
			patchOf("*** Update File: a", "@@", "+more", "*** Update File: a", "*** Move to: b",
				"*** Update File: c", "*** Move to: a", "*** Add File: c", "+fresh"),
			tree{"a": "A\n", "c": "C\n"},
			tree{"b": "A\nmore\n", "a": "C\n", "c": "fresh\n"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			for point, crashed := 1, true; crashed; point++ {
				s := newSession(t, c.before)
				for path := range c.before {
					s.ok(readInput{Path: path})
				}
				ctx, ops := s.call(), 0
				crashed = s.crash(ctx, c.in, func(string, string) bool { ops++; return ops == point })
				for path, content := range s.tree() {
					if !strings.HasSuffix(path, ".tmp") && content != c.before[path] && content != c.after[path] {
						t.Errorf("point %d: %s is half changed: %q", point, path, content)
					}
				}
				if result, err := s.run(ctx, c.in); err != nil || result.Failed {
					t.Fatalf("point %d: %v %s", point, err, result.Text)
				}
				s.want(c.after)
				for path := range c.after {
					s.ok(writeInput{path, "the model knows each file as it now is"})
				}
			}
		})
	}
}

func atRename(op, _ string) bool { return op == "rename" }

func TestAFileChangedDuringACrashIsLeftAloneAndTheRestIsFinished(t *testing.T) {
	s := newSession(t, tree{"a": "1\n", "b": "1\n"})
	ctx, in := s.call(), patchOf("*** Update File: a", "-1", "+2", "*** Update File: b", "-1", "+2")
	s.crash(ctx, in, atRename)
	s.put(tree{"a": "1\nmine\n"})
	result, err := s.run(ctx, in)
	if err != nil || !result.Failed {
		t.Errorf("got %+v, %v", result, err)
	}
	holds(t, result.Text, "a was changed by something else", "Updated b.")
	s.want(tree{"a": "1\nmine\n", "b": "2\n"})
}

func TestAMoveThatCannotArriveKeepsItsSource(t *testing.T) {
	s := newSession(t, tree{"a": "only copy\n"})
	ctx, in := s.call(), patchOf("*** Update File: a", "*** Move to: b")
	s.crash(ctx, in, atRename)
	s.put(tree{"b": "mine\n"})
	result, _ := s.run(ctx, in)
	holds(t, result.Text, "b was changed", "a: kept")
	s.want(tree{"a": "only copy\n", "b": "mine\n"})
}

func TestAFullDiskChangesNoFile(t *testing.T) {
	before := tree{"a": "1\n", "b": "1\n", "c": "1\n"}
	s, drafts := newSession(t, before), 0
	_, err := s.faulty(func(op, _ string) error {
		if op != "create" {
			return nil
		}
		if drafts++; drafts == 2 {
			return syscall.ENOSPC
		}
		return nil
	}).apply(s.call(), patchOf("*** Delete File: c", "*** Update File: a", "-1", "+2", "*** Update File: b", "-1", "+2"))
	if err == nil {
		t.Fatal("no error")
	}
	holds(t, err.Error(), "b: no space left")
	s.want(before)
}
