package spill_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/pawl-runtime/pawl/internal/spill"
)

func TestLongTextBecomesHeadTailAndPath(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s_1", "call.txt")
	text := "HEAD" + strings.Repeat("🦩", 5000) + "TAIL"
	for limit := 2000; limit < 2008; limit++ {
		got := spill.Clip(text, limit, path)
		if len(got) > limit || !utf8.ValidString(got) || !strings.Contains(got, path) ||
			!strings.HasPrefix(got, "HEAD") || !strings.HasSuffix(got, "TAIL") {
			t.Fatalf("limit %d gave %d bytes: %q", limit, len(got), got)
		}
	}
	if whole, _ := os.ReadFile(path); string(whole) != text {
		t.Error("the file does not hold the whole")
	}
	if got := spill.Clip(text, 2000, filepath.Join(path, "under-a-file")); !strings.Contains(got, "could not be kept") {
		t.Errorf("with nowhere to write: %q", got)
	}
}

func TestOutputExpiresACallAtATime(t *testing.T) {
	root, now := t.TempDir(), time.Now()
	kept := map[string]bool{"s_1/a.out": true, "s_1/a.job": true, "s_1/b.out": false, "s_2/c.txt": false, "s_2/tmp/x": false, "notes/mine.txt": true}
	for name := range kept {
		path := filepath.Join(root, name)
		_ = os.MkdirAll(filepath.Dir(path), 0o700)
		_ = os.WriteFile(path, nil, 0o600)
		_ = os.Chtimes(filepath.Dir(path), now, now.Add(-spill.Retention-time.Hour))
		if name != "s_1/a.job" {
			_ = os.Chtimes(path, now, now.Add(-spill.Retention-time.Hour))
		}
	}
	spill.Sweep(root, now)
	kept["s_2"] = false
	for name, want := range kept {
		if _, err := os.Stat(filepath.Join(root, name)); (err == nil) != want {
			t.Errorf("%s: kept should be %v", name, want)
		}
	}
}
