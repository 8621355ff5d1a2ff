// Package files gives an agent its tools for reading, searching and changing files.
package files

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/pawl-runtime/pawl/tool"
)

type pathInput struct {
	Path string `json:"path"`
}

// Read returns the tool that shows a file.
func Read() tool.Tool {
	return tool.New("read", "Read a file.", func(ctx context.Context, in pathInput) (string, error) {
		if !filepath.IsAbs(in.Path) {
			in.Path = filepath.Join(tool.CallOf(ctx).Dir, in.Path)
		}
		data, err := os.ReadFile(in.Path)
		return string(data), err
	}, tool.ReadOnly)
}

// Write returns the tool that creates or replaces a file.
func Write() tool.Tool { return unsupported("write", tool.Idempotent) }

// Edit returns the tool that replaces text in a file.
func Edit() tool.Tool { return unsupported("edit", tool.Idempotent) }

// ApplyPatch returns the tool that changes several files at once.
func ApplyPatch() tool.Tool { return unsupported("apply_patch", tool.Idempotent) }

// Glob returns the tool that finds files by name.
func Glob() tool.Tool { return unsupported("glob", tool.ReadOnly) }

// Grep returns the tool that finds lines by pattern.
func Grep() tool.Tool { return unsupported("grep", tool.ReadOnly) }

func unsupported(name string, trait tool.Trait) tool.Tool {
	return tool.New(name, "Not supported.", func(context.Context, pathInput) (string, error) {
		return "", errors.ErrUnsupported
	}, trait)
}
