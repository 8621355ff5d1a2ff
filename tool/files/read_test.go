package files

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"image/png"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
)

func TestEveryFormOfTextReadsAlike(t *testing.T) {
	for _, content := range []string{
		"é\n\nb\n", "é\n\nb", "\ufeffé\r\n\r\nb\r\n", "\xe9\n\r\nb", "\xff\xfe\xe9\x00\r\x00\n\x00\n\x00b\x00", "\xfe\xff\x00\xe9\x00\n\x00\n\x00b",
	} {
		newSession(t, tree{"f": content}).says(readInput{Path: "f"}, "1\té", "2\t", "3\tb")
	}
}

func TestAPartialReadSaysHowToReadOn(t *testing.T) {
	s := newSession(t, tree{"f": "a\nb\nc\n", "empty": ""})
	s.says(readInput{"f", 2, 1}, "2\tb", "[Lines 2-2 of 3. Read on with offset=3.]")
	s.says(readInput{"f", 3, 1}, "3\tc")
	s.says(readInput{"f", 9, 0}, "[The file has only 3 lines.]")
	s.says(readInput{Path: "empty"}, "[The file is empty.]")
	s.fails(readInput{"f", -1, 0}, "negative")
}

func TestPagesCoverALargeFileWithoutGaps(t *testing.T) {
	line := strings.Repeat("é", 100)
	s := newSession(t, tree{"f": strings.Repeat(line+"\r\n", 1000)})
	seen := 0
	for offset := 1; ; {
		text := s.ok(readInput{Path: "f", Offset: offset}).Text
		seen += strings.Count(text, "\t"+line)
		_, next, more := strings.Cut(text, "offset=")
		if !more {
			break
		}
		_, err := fmt.Sscanf(next, "%d", &offset)
		s.must(err)
	}
	if seen != 1000 {
		t.Errorf("saw %d lines", seen)
	}
}

func TestReadingWhatIsNotOrdinaryTextIsBounded(t *testing.T) {
	s := newSession(t, tree{"bundle": "x" + strings.Repeat("é", 3<<20) + "\nend", "zeros": "", "vast": strings.Repeat("text\n", 3000)})
	s.must(syscall.Mkfifo(s.path("pipe"), 0o644))
	s.must(os.Symlink("loop", s.path("loop")))
	s.must(os.Truncate(s.path("zeros"), 5<<30))
	s.must(os.Truncate(s.path("vast"), 5<<30))

	s.ok(readInput{Path: "bundle"}, "é… [line cut", "2\tend")
	s.ok(readInput{Path: "vast"}, "[Lines 1-2000. Read on with offset=2001.]")
	s.ok(readInput{Path: "vast", Offset: 4000}, "Stopped in line 3001, after 256 MB")
	s.fails(readInput{Path: "zeros"}, "binary file of 5368709120 bytes")
	s.fails(readInput{Path: "pipe"}, "pipe: is a named pipe")
	s.fails(readInput{Path: "loop"}, "too many levels")
	s.fails(s.judged(readInput{Path: os.DevNull}), "is a device")
}

func TestToolsStopWithTheirContext(t *testing.T) {
	s := newSession(t, tree{"f": "a"})
	for _, in := range []any{readInput{Path: "f"}, globInput{Pattern: "*"}, grepInput{Pattern: "a"}, edit("f", "a", "b")} {
		ctx, cancel := context.WithCancel(s.call())
		cancel()
		if _, err := s.run(ctx, in); !errors.Is(err, context.Canceled) {
			t.Errorf("%T: %v", in, err)
		}
	}
}

func TestReadingADirectoryListsIt(t *testing.T) {
	s := newSession(t, tree{"b": "", "a/f": "", "c\nd": ""})
	s.says(readInput{Path: "."}, "a/", "b", `"c\nd"`)
	s.says(readInput{".", 2, 1}, "b", "[Entries 2-2 of 3. Read on with offset=3.]")
}

func TestAMissingFileSuggestsNearNames(t *testing.T) {
	s := newSession(t, tree{"README.md": "", "internal/server.go": "", "internal/log.go": ""})
	s.fails(readInput{Path: "readme"}, "did you mean README.md?")
	s.fails(readInput{Path: "internal/sever.go"}, "did you mean internal/server.go?")
	s.fails(readInput{Path: "internl/log.go"}, "did you mean internal/log.go?")
	s.fails(readInput{Path: "zzz"}, "glob")
}

func TestATildeIsTheHomeDirectory(t *testing.T) {
	home := newSession(t, tree{"f": "home"})
	t.Setenv("HOME", home.dir)
	s := newSession(t, nil)
	s.says(s.judged(readInput{Path: "~/f"}), "1\thome")
}

func TestAnImageIsAttachedWhateverItsName(t *testing.T) {
	var data bytes.Buffer
	if err := png.Encode(&data, image.NewGray(image.Rect(0, 0, 4, 4))); err != nil {
		t.Fatal(err)
	}
	s := newSession(t, tree{"shot.txt": data.String(), "cut.png": data.String()[:40], "text.png": "words"})
	if files := s.ok(readInput{Path: "shot.txt"}).Files; len(files) != 1 || !bytes.Equal(files[0].Data, data.Bytes()) {
		t.Errorf("got %v", files)
	}
	s.fails(readInput{Path: "cut.png"}, "damaged")
	s.says(readInput{Path: "text.png"}, "1\twords")
}

func TestNestedInstructionsComeOnceWithTheFirstFileBelowThem(t *testing.T) {
	s := newSession(t, tree{
		"AGENTS.md": "in the system prompt", "a/AGENTS.md": "outer", "a/b/CLAUDE.md": "inner", "a/b/f": "x",
		"c/AGENTS.md": "for writers", "d/AGENTS.md": "itself",
	})
	s.says(readInput{Path: "a/b/f"}, "1\tx", "", "Instructions from a/AGENTS.md:", "", "outer", "", "Instructions from a/b/CLAUDE.md:", "", "inner")
	s.says(edit("a/b/f", "x", "y"), "Updated a/b/f.")
	s.ok(writeInput{"c/new/f", ""}, "for writers")
	s.says(readInput{Path: "d/AGENTS.md"}, "1\titself")
}

func TestReadsSideBySideShareNestedInstructionsOnce(t *testing.T) {
	s := newSession(t, tree{"a/AGENTS.md": strings.Repeat("rule ", 20_000), "a/f": strings.Repeat("some long line of text\n", 9000)})
	var wg sync.WaitGroup
	var given atomic.Int32
	for range 8 {
		wg.Go(func() {
			if strings.Contains(s.ok(readInput{Path: "a/f"}).Text, "rule") {
				given.Add(1)
			}
		})
	}
	if wg.Wait(); given.Load() != 1 {
		t.Errorf("given %d times", given.Load())
	}
}

func BenchmarkReadSmallFile(b *testing.B) {
	s := newSession(b, tree{"f.txt": strings.Repeat("a line of a small text file\n", 10)})
	ctx, read, args := s.call(), Read(), json.RawMessage(`{"path":"f.txt"}`)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := read.Run(ctx, args); err != nil {
			b.Fatal(err)
		}
	}
}
