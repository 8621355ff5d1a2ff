package checkpoint

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pawl-runtime/pawl/internal/checkpoint/pack"
	"github.com/pawl-runtime/pawl/internal/checkpoint/tree"
)

const cacheSuffix = ".cache"

func (w *workspace) cachePath() string {
	return filepath.Join(w.store.dir, hex.EncodeToString(w.key[:])+cacheSuffix)
}

// saveCache lets the next process go on from the last scan. It reports nothing:
// an old cache, or none, costs time and room but loses no checkpoint.
func (w *workspace) saveCache() {
	w.unsaved.Store(0)
	header, err := json.Marshal(w.gen)
	if err != nil {
		return
	}
	file, err := os.CreateTemp(filepath.Join(w.store.dir, w.gen.Name), "cache")
	if err != nil {
		return
	}
	data := tree.AppendCache(append(slices.Grow(header, w.cached+w.cached/8), '\n'), w.entries)
	w.cached = len(data)
	_, err = file.Write(w.keys.Seal(nil, w.key, data))
	if file.Close() != nil || err != nil || os.Rename(file.Name(), w.cachePath()) != nil {
		_ = os.Remove(file.Name())
	}
}

// loadCache returns the last saved scan and its generation, or nil.
func (w *workspace) loadCache() (*generation, []tree.Entry) {
	sealed, err := os.ReadFile(w.cachePath())
	if err != nil {
		return nil, nil
	}
	data, ok := w.keys.Open(w.key, sealed)
	w.cached = len(data)
	header, body, _ := bytes.Cut(data, []byte{'\n'})
	var gen generation
	if !ok || json.Unmarshal(header, &gen) != nil || !w.store.intact(&gen) {
		return nil, nil
	}
	// Packs are not synced, so the cache may have outlived a power cut that they did not.
	if boot := bootTime(); boot.Sub(gen.Boot).Abs() > 2*time.Second {
		for name := range gen.Packs {
			if pack.Verify(filepath.Join(w.store.dir, gen.Name, name), w.keys) != nil {
				return nil, nil
			}
		}
		gen.Boot = boot
		w.unsaved.Add(gen.Size)
	}
	entries, err := tree.DecodeCache(body)
	if err != nil {
		return nil, nil
	}
	return &gen, entries
}

// bootTime also moves when the machine sleeps or its clock is set, which costs only a needless check.
func bootTime() time.Time {
	var up unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &up)
	return time.Now().Add(-time.Duration(up.Nano()))
}
