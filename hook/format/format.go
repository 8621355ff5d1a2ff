// Package format is the hook that runs a formatter or a checker on each file that a call has changed.
//
//	sh := shell.New(shell.Options{})
//	gofmt, err := format.New(sh, format.Rule{Glob: "*.go", Command: "gofmt -w"})
package format

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/pawl-runtime/pawl/hook"
	"github.com/pawl-runtime/pawl/internal/disk"
	"github.com/pawl-runtime/pawl/internal/spill"
	"github.com/pawl-runtime/pawl/tool"
	"github.com/pawl-runtime/pawl/tool/files"
	"github.com/pawl-runtime/pawl/tool/shell"
)

const (
	timeout      = time.Minute
	maxComplaint = 6000
)

// A Rule says what to run on which files.
type Rule struct {
	// Glob is matched with the file's path from the working directory, or, if it has no slash, with its name.
	Glob string
	// Command is a shell command that gets the file's absolute path as $1. If it does
	// not mention that, the path is its last argument.
	Command string
}

// New returns a hook that applies each rule that matches, in order, in the call's
// sandbox and for at most a minute. The model is shown what a command changed in
// the file, and the output of one that fails.
func New(sh *shell.Shell, rules ...Rule) (hook.Hook, error) {
	for _, r := range rules {
		if r.Glob == "" || !doublestar.ValidatePattern(r.Glob) {
			return hook.Hook{}, fmt.Errorf(`%q is no glob, such as "*.go" or "web/**/*.{js,ts}"`, r.Glob)
		}
		if strings.TrimSpace(r.Command) == "" {
			return hook.Hook{}, fmt.Errorf("the command for %q is empty", r.Glob)
		}
	}
	return hook.Hook{Name: "format", AfterTool: func(ctx context.Context, result *hook.Result) error {
		if result.Failed || len(result.Intent.Writes) == 0 {
			return nil
		}
		dir := tool.CallOf(ctx).Dir
		paths := slices.DeleteFunc(slices.Clone(result.Intent.Writes), func(path string) bool {
			info, err := os.Lstat(path)
			return err != nil || !info.Mode().IsRegular() || !slices.ContainsFunc(rules, func(r Rule) bool { return r.matches(dir, path) })
		})
		files.Follow(ctx, &result.Result, paths, func() {
			for _, path := range paths {
				for _, r := range rules {
					if r.matches(dir, path) && ctx.Err() == nil {
						result.Text += r.apply(ctx, sh, path)
					}
				}
			}
		})
		return nil
	}}, nil
}

func (r Rule) matches(dir, path string) bool {
	if !strings.Contains(r.Glob, "/") {
		path = filepath.Base(path)
	} else if rel, inside := disk.Within(dir, path); inside && !filepath.IsAbs(r.Glob) {
		path = rel
	}
	return doublestar.MatchUnvalidated(strings.TrimPrefix(r.Glob, "./"), path)
}

// apply returns the command's complaint, if it has one. The edit stands either way.
func (r Rule) apply(ctx context.Context, sh *shell.Shell, path string) string {
	script := strings.TrimSpace(r.Command)
	if !slices.ContainsFunc([]string{"$1", "${1", "$@"}, func(mention string) bool { return strings.Contains(script, mention) }) {
		script += ` "$1"`
	}
	out, err := sh.Run(ctx, timeout, script, path)
	if err != nil {
		out.Text = "It could not be run: " + err.Error()
	} else if !out.Failed && !out.Lost {
		return ""
	}
	if extra := len(out.Text) - maxComplaint; extra > 0 {
		out.Text = spill.Join(out.Text[:maxComplaint-500], out.Text[len(out.Text)-500:], int64(extra), "run it yourself for the rest")
	}
	return fmt.Sprintf("\n\nThe change was made, but `%s` failed on %s:\n%s", r.Command, filepath.Base(path), out.Text)
}
