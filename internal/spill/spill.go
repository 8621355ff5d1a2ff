// Package spill keeps output that is too long for a model, for a while.
//
// Its root has a directory for each session, which holds files named after
// calls: long results, and the records of the keeper.
package spill

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

const (
	// Retention is how long a file is kept after it last changed.
	Retention = 7 * 24 * time.Hour
	// MaxFile is the most bytes that are kept of one output, apart from its tail.
	MaxFile = 16 << 20
)

// Clip returns text if it fits in limit bytes. Otherwise it writes text to path,
// and returns its head and its tail around a note of where the rest is.
func Clip(text string, limit int, path string) string {
	if len(text) <= limit {
		return text
	}
	where := Where(path, int64(len(text)))
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if err == nil {
		err = os.WriteFile(path, []byte(text[:min(len(text), MaxFile)]), 0o600)
	}
	if err != nil {
		where = "the whole could not be kept: " + err.Error()
	}
	half := (limit - len(where) - 100) / 2
	return Join(text[:half], text[len(text)-half:], int64(len(text)-2*half), where)
}

// Where tells a model where to find an output of the given size.
func Where(path string, size int64) string {
	if size > MaxFile {
		return fmt.Sprintf("read or grep the first %d MiB in %s", MaxFile>>20, path)
	}
	return "read or grep the whole in " + path
}

// Named returns the files in dir that the notes in a text send a model to.
func Named(text, dir string) (names []string) {
	for _, after := range strings.Split(text, " in "+dir+"/")[1:] {
		if name, _, ok := strings.Cut(after, " …]\n"); ok && !strings.ContainsAny(name, "/ \n") && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// Join puts a note between the head and the tail of an output, and does not split a character.
func Join(head, tail string, omitted int64, where string) string {
	for i := 0; i < utf8.UTFMax-1 && tail != "" && !utf8.RuneStart(tail[0]); i++ {
		tail, omitted = tail[1:], omitted+1
	}
	for i := max(0, len(head)-utf8.UTFMax+1); i < len(head); i++ {
		if !utf8.FullRuneInString(head[i:]) {
			head, omitted = head[:i], omitted+int64(len(head)-i)
		}
	}
	return fmt.Sprintf("%s\n[… %d bytes left out; %s …]\n%s", head, omitted, where, tail)
}

// ID tells root from other directories, and from one that took its place after
// it was removed. It is empty if root cannot be written.
func ID(root string) string {
	path := filepath.Join(root, ".id")
	if id, err := os.ReadFile(path); err == nil {
		return string(id)
	}
	draft := path + rand.Text()
	defer os.Remove(draft)
	if os.MkdirAll(root, 0o700) == nil && os.WriteFile(draft, []byte(filepath.Base(draft)), 0o600) == nil {
		_ = os.Link(draft, path) // a rival's is as good
	}
	id, _ := os.ReadFile(path)
	return string(id)
}

// Sweep removes what has expired under root. It does the work at most once a
// day, and otherwise costs one stat.
func Sweep(root string, now time.Time) {
	stamp := filepath.Join(root, ".swept")
	if info, err := os.Stat(stamp); err == nil && now.Sub(info.ModTime()).Abs() < 24*time.Hour {
		return
	}
	if os.WriteFile(stamp, nil, 0o600) != nil || os.Chtimes(stamp, now, now) != nil {
		return
	}
	sessions, _ := os.ReadDir(root)
	for _, session := range sessions {
		if session.IsDir() && strings.HasPrefix(session.Name(), "s_") {
			sweepSession(filepath.Join(root, session.Name()), now.Add(-Retention))
		}
	}
}

// sweepSession removes the files of a call together, or not at all. The keeper
// touches the record of a command for as long as that runs.
func sweepSession(dir string, cutoff time.Time) {
	files, _ := os.ReadDir(dir)
	call := func(f os.DirEntry) string { return strings.TrimSuffix(f.Name(), filepath.Ext(f.Name())) }
	fresh := map[string]bool{}
	for _, f := range files {
		if info, err := f.Info(); err != nil || info.ModTime().After(cutoff) {
			fresh[call(f)] = true
		}
	}
	if len(files) > 0 && len(fresh) == 0 {
		_ = os.RemoveAll(dir)
	}
	for _, f := range files {
		// A directory, such as a sandbox's temporary one, serves the whole session.
		if !fresh[call(f)] && !f.IsDir() {
			_ = os.Remove(filepath.Join(dir, f.Name()))
		}
	}
}
