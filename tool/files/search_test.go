package files

import (
	"fmt"
	"go/build"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func project(t *testing.T) *session {
	s := newSession(t, tree{
		".gitignore": "\ufeffbuild/\r\n*.log\r\n", ".git/config": "needle", ".hidden.go": "",
		"main.go": "one\r\nNeedle\r\n", "src/a.go": "needle\n", "src/deep/b.ts": "x\nneedle", "src/x.log": "needle",
		"build/out.go": "needle", "data.bin": "needle\x00\x00", "wide.txt": "\xff\xfen\x00e\x00e\x00d\x00l\x00e\x00",
	})
	s.must(os.Symlink("..", s.path("src/loop")))
	s.must(syscall.Mkfifo(s.path("src/pipe.go"), 0o644))
	return s
}

func TestGlobFindsWhatGitWouldNotIgnore(t *testing.T) {
	s := project(t)
	s.says(globInput{Pattern: "*.go"}, ".hidden.go", "main.go", "src/a.go")
	s.says(globInput{Pattern: "./*.go"}, ".hidden.go", "main.go")
	s.says(globInput{Pattern: "src/**/*.{go,ts}"}, "src/a.go", "src/deep/b.ts")
	s.says(globInput{Pattern: "*/*/b.ts"}, "src/deep/b.ts")
	s.says(globInput{Pattern: s.path("src/*.go")}, "src/a.go")
	s.says(globInput{Pattern: "src/deep/"}, "src/deep/b.ts")
	s.says(globInput{"*", "src"}, "src/a.go", "src/deep/b.ts", "src/loop")
	s.put(tree{"app/[id]/page.tsx": ""})
	s.says(globInput{Pattern: `app/\[id\]/*.tsx`}, "app/[id]/page.tsx")
	s.says(globInput{"*", "app/[id]"}, "app/[id]/page.tsx")
	s.says(globInput{"*", "build"}, "build/out.go")
	s.ok(globInput{Pattern: "*.log"}, "No matches", ".gitignore")
	s.fails(globInput{Pattern: "[a"}, "not a usable glob")
	s.fails(globInput{Pattern: strings.Repeat("{a,a}", 40)}, "not a usable glob")
	s.fails(globInput{"*", "srcs"}, "did you mean src?")
}

func TestGrepFindsLinesInTextThatGitWouldNotIgnore(t *testing.T) {
	s := project(t)
	s.says(grepInput{Pattern: "needle"}, "src/a.go:1:needle", "src/deep/b.ts:2:needle", "wide.txt:1:needle")
	s.says(grepInput{Pattern: "^needle$", Glob: "*.go", IgnoreCase: true}, "main.go:2:Needle", "src/a.go:1:needle")
	s.says(grepInput{Pattern: "needle", Glob: "!src/**", FilesOnly: true}, "wide.txt")
	s.says(grepInput{Pattern: "needle", Path: "src/x.log"}, "src/x.log:1:needle")
	s.says(grepInput{Pattern: "absent", Path: "main.go"}, "[No matches.]")
	s.fails(grepInput{Pattern: "needle", Path: "data.bin"}, "binary")
	s.fails(grepInput{Pattern: "needle", Path: "src/pipe.go"}, "named pipe")
	s.fails(grepInput{Pattern: "f("}, "missing closing )", "before punctuation")
}

func TestSearchesAreCutAtTheSamePlaceEachTime(t *testing.T) {
	files := tree{}
	for i := range 600 {
		files[fmt.Sprintf("d%d/f%03d", i/100, i)] = "hit\n"
	}
	s := newSession(t, files)
	s.ok(globInput{Pattern: "*"}, "d4/f499\n[Cut after 500 results")
	s.ok(grepInput{Pattern: "hit"}, "d1/f199:1:hit\n[Cut after 200 results")
}

func TestGrepShowsTheMatchInAVeryLongLine(t *testing.T) {
	s := newSession(t, tree{"bundle": strings.Repeat("é", 2<<20) + "needle" + strings.Repeat("x", 1000) + "\nneedle"})
	if text := s.ok(grepInput{Pattern: "needle"}, "bundle:1:…é", "éneedlex", "x…\nbundle:2:needle").Text; len(text) > 400 {
		t.Errorf("%d bytes", len(text))
	}
}

func BenchmarkGrepGoSource(b *testing.B) {
	s := newSession(b, nil)
	for b.Loop() {
		s.ok(grepInput{Pattern: `func \w+Quokka\(`, Path: filepath.Join(build.Default.GOROOT, "src")}, "No matches")
	}
}
