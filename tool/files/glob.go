package files

import (
	"context"
	"io/fs"

	"github.com/pawl-runtime/pawl/tool"
)

const maxPaths = 500

// Glob returns the tool that finds files by name.
func Glob() tool.Tool {
	return tool.New("glob",
		"Find files by name, such as *.go or src/**/*.{ts,tsx}. A pattern without a slash matches at any depth. Skips what .gitignore excludes.",
		glob, tool.ReadOnly)
}

type globInput struct {
	Pattern string `json:"pattern"`
	Path    string `json:"path,omitempty" jsonschema:"directory to search (default: the working directory)"`
}

func (in globInput) Intent(ctx context.Context) tool.Intent {
	return tool.Intent{Subject: in.Pattern, Reads: workspaceOf(ctx).searchReads(in.Path, in.Pattern)}
}

func glob(ctx context.Context, in globInput) (string, error) {
	w, done := workspaceOf(ctx).confine()
	defer done()
	s, err := w.search(in.Path, in.Pattern)
	if err != nil {
		return "", err
	}
	timed, cancel := context.WithTimeout(ctx, maxSearchTime)
	defer cancel()
	out := listing{limit: maxPaths}
	s.files(timed, func(f file, _ fs.FileMode) bool { return out.add(printable(f.name)) })
	return s.finish(&out, timed.Err() != nil, 0), ctx.Err()
}
