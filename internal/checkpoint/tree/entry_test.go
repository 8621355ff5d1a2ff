package tree

import (
	"bytes"
	"path/filepath"
	"testing"
)

func FuzzDecode(f *testing.F) {
	entries := []Entry{{Name: "a", Kind: File, Perm: 0o644}, {Name: "d", Kind: Dir, dir: &listing{entries: []Entry{{Name: "\xff\n", Kind: Symlink}}}}}
	f.Add(Encode(entries))
	f.Add(AppendCache(nil, entries))
	f.Add(Encode([]Entry{{Name: "..", Kind: Dir}}))
	f.Add(Encode([]Entry{{Name: "../a", Kind: File}}))
	f.Fuzz(func(t *testing.T, data []byte) {
		if entries, err := Decode(data); err == nil {
			if !bytes.Equal(Encode(entries), data) {
				t.Error("a directory has two encodings")
			}
			for _, e := range entries {
				if filepath.Dir(filepath.Join("/top/dir", e.Name)) != "/top/dir" {
					t.Errorf("%q leads elsewhere", e.Name)
				}
			}
		}
		if entries, err := DecodeCache(data); err == nil && !bytes.Equal(AppendCache(nil, entries), data) {
			t.Error("a cache has two encodings")
		}
	})
}
