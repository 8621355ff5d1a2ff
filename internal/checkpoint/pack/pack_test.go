package pack

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func FuzzDamagedPackGivesTheObjectOrNothing(f *testing.F) {
	var keys Keys
	const content = "content"
	name, path := keys.Sum([]byte(content)), filepath.Join(f.TempDir(), "pack")
	w := NewWriter(path, keys, map[Hash]struct{}{})
	defer w.Close()
	errPut := w.Put(name, []byte(content))
	_, errFlush := w.Flush()
	whole, err := os.ReadFile(path)
	if err := errors.Join(errPut, errFlush, err); err != nil {
		f.Fatal(err)
	}
	for n := range len(whole) + 1 {
		f.Add(whole[:n])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		index, path := NewIndex(keys), filepath.Join(t.TempDir(), "pack")
		if err := errors.Join(os.WriteFile(path, data, 0o600), index.Add(path)); err != nil && !errors.Is(err, ErrDamaged) {
			t.Fatal(err)
		}
		if got, err := index.Get(name); err == nil && string(got) != content || err != nil && string(data) == string(whole) {
			t.Errorf("got %q, %v", got, err)
		}
	})
}
