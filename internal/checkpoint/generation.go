package checkpoint

import (
	"crypto/rand"
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	packSuffix  = ".pack"
	sweptName   = "swept"   // its time is that of the last sweep
	retiredName = "retired" // a file in a generation that takes no more checkpoints
	sweepEvery  = time.Hour
)

// A generation is a directory of packs: a whole copy of a workspace, then the
// changes to it. The directory's time is that of its last checkpoint.
type generation struct {
	Name    string
	Created time.Time
	Boot    time.Time        // of the machine, when the packs were last known to be sound
	Base    int64            // bytes of the first checkpoint
	Size    int64            // bytes of all
	Packs   map[string]int64 // the packs that the last scan depends on, and their sizes then
}

func (t tag) String() string { return hex.EncodeToString(t[:]) }

func (s *Store) newGeneration(t tag, now time.Time) (*generation, error) {
	gen := &generation{Name: t.String() + "-" + rand.Text()[:16], Created: now, Boot: bootTime(), Packs: map[string]int64{}}
	return gen, os.MkdirAll(filepath.Join(s.dir, gen.Name), 0o700)
}

// renew reports whether gen takes another checkpoint, and if so marks it as used.
// A generation must end some time, or what is old in it could never be deleted.
func (s *Store) renew(gen *generation, now time.Time) bool {
	if gen.Size-gen.Base > s.opts.MaxBytes/4 {
		s.sweep(now) // the store grows too fast to wait for the hour
		return false
	}
	dir := filepath.Join(s.dir, gen.Name)
	if _, err := os.Lstat(filepath.Join(dir, retiredName)); err == nil {
		return false
	}
	return now.Sub(gen.Created) < s.opts.Retention/2 && os.Chtimes(dir, now, now) == nil
}

// retire ends a damaged generation. Later checkpoints would lean on the same lost objects.
func retire(dir string) { _ = os.WriteFile(filepath.Join(dir, retiredName), nil, 0o600) }

// intact reports whether the packs are as long as they were, which after a power
// cut they may not be. It counts the packs of other processes into gen.Size.
func (s *Store) intact(gen *generation) bool {
	found := 0
	gen.Size = 0
	for _, info := range list(filepath.Join(s.dir, gen.Name)) {
		gen.Size += info.Size()
		if size, ok := gen.Packs[info.Name()]; ok && info.Size() >= size {
			found++
		}
	}
	return found > 0 && found == len(gen.Packs)
}

// Sweep deletes the checkpoints that have expired, and then the oldest until the
// store is within its limit. It looks once an hour, whichever process calls it.
func (s *Store) Sweep(now time.Time) {
	s.evict(now)
	if info, err := os.Stat(filepath.Join(s.dir, sweptName)); err != nil || now.Sub(info.ModTime()).Abs() >= sweepEvery {
		s.sweep(now)
	}
}

// sweep reports nothing: what it fails to delete, the next one meets again.
func (s *Store) sweep(now time.Time) {
	swept := filepath.Join(s.dir, sweptName)
	if err := os.WriteFile(swept, nil, 0o600); os.IsNotExist(err) {
		return
	}
	_ = os.Chtimes(swept, now, now)

	infos := list(s.dir)
	slices.SortFunc(infos, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	const doomed = ".deleted"
	var total int64
	living := map[string]bool{} // by tag
	for _, info := range infos {
		dir := filepath.Join(s.dir, info.Name())
		if !info.IsDir() {
			continue
		}
		if strings.HasSuffix(dir, doomed) {
			_ = os.RemoveAll(dir)
			continue
		}
		for _, file := range list(dir) {
			total += file.Size()
		}
		if total <= s.opts.MaxBytes && now.Sub(info.ModTime()) <= s.opts.Retention {
			prefix, _, _ := strings.Cut(info.Name(), "-")
			living[prefix] = true
		} else if os.Rename(dir, dir+doomed) == nil { // first, so that no writer builds on half a generation
			_ = os.RemoveAll(dir + doomed)
		}
	}
	for _, info := range infos {
		if name := info.Name(); strings.HasSuffix(name, cacheSuffix) && !living[name[:min(len(name), 2*len(tag{}))]] {
			_ = os.Remove(filepath.Join(s.dir, name))
		}
	}
}

// list passes over what another process deletes meanwhile.
func list(dir string) (infos []os.FileInfo) {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if info, err := e.Info(); err == nil {
			infos = append(infos, info)
		}
	}
	return infos
}
