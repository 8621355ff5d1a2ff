package layout

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestASearchThatReachesItsBoundFails(t *testing.T) {
	root := t.TempDir()
	if err := os.MkdirAll(filepath.Join(root, "a/b/c/d"), 0o700); err != nil {
		t.Fatal(err)
	}
	if _, err := search(root, []string{root + "/**/.env"}, 3); err == nil || !strings.Contains(err.Error(), "too many files") {
		t.Errorf("got %v", err)
	}
	if matches, err := search(root, []string{root + "/*/b"}, 3); err != nil || len(matches) != 1 {
		t.Errorf("a glob of fixed depth gave %q, %v", matches, err)
	}
}
