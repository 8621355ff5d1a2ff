package disk

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
)

func resolvedTemp(t *testing.T) string {
	dir, err := Resolve(Host(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestALinkInAResolvedPathIsNeverFollowed(t *testing.T) {
	for name, confine := range map[string]func(dir string) *Confined{
		"in a workspace": func(dir string) *Confined { return Confine([]string{dir}, nil) },
		"in a grant":     func(dir string) *Confined { return Confine(nil, []string{dir + "/dir/secret", dir + "/file"}) },
	} {
		t.Run(name, func(t *testing.T) {
			dir := resolvedTemp(t)
			if err := errors.Join(os.Mkdir(dir+"/real", 0o755), os.WriteFile(dir+"/real/secret", []byte("x"), 0o644),
				os.Symlink("real", dir+"/dir"), os.Symlink("real/secret", dir+"/file")); err != nil {
				t.Fatal(err)
			}
			c := confine(dir)
			defer c.Close()
			for _, name := range []string{"/dir/secret", "/file"} {
				if f, err := c.OpenFile(dir+name, os.O_RDONLY, 0); err == nil {
					f.Close()
					t.Errorf("%s was opened", name)
				}
			}
			if NewDraft(c, dir+"/dir/secret", "k").Write(nil, nil) == nil || c.Remove(dir+"/dir/secret") == nil {
				t.Error("a change went through the link")
			}
		})
	}
}

func TestManyDirectoriesAreReachedSideBySide(t *testing.T) {
	dir := resolvedTemp(t)
	c := Confine([]string{dir}, nil)
	defer c.Close()
	var wg sync.WaitGroup
	for i := range 2 * maxOpen {
		wg.Go(func() {
			name := filepath.Join(dir, "a", fmt.Sprint(i))
			if err := os.MkdirAll(name+"/b", 0o755); err != nil {
				t.Error(err)
			}
			if _, _, err := List(c, name+"/b", 1); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	if len(c.roots) > maxOpen+2 {
		t.Errorf("%d directories are open", len(c.roots))
	}
}
