package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"sync"

	"github.com/pawl-runtime/pawl/internal/disk"
	"github.com/pawl-runtime/pawl/internal/grep"
	"github.com/pawl-runtime/pawl/internal/textfile"
	"github.com/pawl-runtime/pawl/tool"
)

const (
	maxMatches   = 200
	maxMatchText = 300 // bytes of a line, around its match
	maxWorkers   = 8
	maxAhead     = 128 // files searched before their turn to be listed
)

// Grep returns the tool that finds lines by a regular expression.
func Grep() tool.Tool {
	return tool.New("grep",
		"Find lines that match a regular expression (RE2 syntax), as path:line:text. Skips binary files and what .gitignore excludes.",
		grepFiles, tool.ReadOnly)
}

type grepInput struct {
	Pattern    string `json:"pattern"`
	Path       string `json:"path,omitempty" jsonschema:"file or directory to search (default: the working directory)"`
	Glob       string `json:"glob,omitempty" jsonschema:"search only files that match this, such as *.go"`
	IgnoreCase bool   `json:"ignore_case,omitempty"`
	FilesOnly  bool   `json:"files_only,omitempty" jsonschema:"list the files that match, not their lines"`
}

func (in grepInput) Intent(ctx context.Context) tool.Intent {
	return tool.Intent{Subject: in.Pattern, Reads: workspaceOf(ctx).searchReads(in.Path, in.Glob)}
}

// A scan is the search of one file. Its results may be read once done is closed.
type scan struct {
	file
	done  chan struct{}
	lines []string
	err   error
}

func grepFiles(ctx context.Context, in grepInput) (string, error) {
	pattern, err := grep.Compile(in.Pattern, in.IgnoreCase)
	if err != nil {
		return "", fmt.Errorf("%w; put \\ before punctuation that is meant as text (RE2 has no lookaround or backreferences)", err)
	}
	w, done := workspaceOf(ctx).confine()
	defer done()
	s, err := w.search(in.Path, in.Glob)
	if err != nil {
		return "", err
	}
	timed, cancel := context.WithTimeout(ctx, maxSearchTime)
	defer cancel()

	ordered, wait := s.scanAll(timed, pattern, in.FilesOnly)
	out, unread := listing{limit: maxMatches}, 0
	var failure error
	for next := range ordered {
		<-next.done
		for _, line := range next.lines {
			if !out.add(line) {
				cancel()
			}
		}
		switch {
		case next.err == nil, timed.Err() != nil:
		case !s.isDir:
			failure = next.fault(next.err)
		case !errors.Is(next.err, textfile.ErrBinary):
			unread++
		}
	}
	wait()
	return s.finish(&out, timed.Err() != nil, unread), errors.Join(failure, ctx.Err())
}

// scanAll gives each file's scan to workers, who finish in any order, and to its caller in the order of the walk.
// The caller must take them all, and then wait.
func (s *search) scanAll(ctx context.Context, pattern *grep.Pattern, filesOnly bool) (_ <-chan *scan, wait func()) {
	work, ordered := make(chan *scan, maxAhead), make(chan *scan, maxAhead)
	var wg sync.WaitGroup
	wg.Go(func() {
		defer close(ordered)
		defer close(work)
		s.files(ctx, func(f file, kind fs.FileMode) bool {
			if kind.IsRegular() {
				next := &scan{file: f, done: make(chan struct{})}
				work <- next
				ordered <- next
			}
			return true
		})
	})
	for range min(runtime.GOMAXPROCS(0), maxWorkers) {
		wg.Go(func() {
			searcher := pattern.Searcher()
			for next := range work {
				next.err = next.run(ctx, s.w.fs, searcher, filesOnly)
				close(next.done)
			}
		})
	}
	return ordered, wg.Wait
}

func (s *scan) run(ctx context.Context, fsys disk.FS, searcher *grep.Searcher, filesOnly bool) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	f, _, err := disk.Open(fsys, s.path)
	if err != nil {
		return err
	}
	defer f.Close()
	return searcher.Search(ctx, f, func(m grep.Match) bool {
		if filesOnly {
			s.lines = []string{printable(s.name)}
			return false
		}
		s.lines = append(s.lines, fmt.Sprintf("%s:%d:%s", printable(s.name), m.Line, excerpt(m)))
		return len(s.lines) <= maxMatches // one over, which tells the listing that there is more
	})
}

// excerpt returns a line, or the part of a long one where it matches.
func excerpt(m grep.Match) string {
	if len(m.Text) <= maxMatchText {
		return string(m.Text)
	}
	skipped := len(textfile.Clip(m.Text, max(m.Start-maxMatchText/3, 0)))
	part := textfile.Clip(m.Text[skipped:], maxMatchText)
	text := string(part)
	if skipped > 0 {
		text = "…" + text
	}
	if skipped+len(part) < len(m.Text) {
		text += "…"
	}
	return text
}
