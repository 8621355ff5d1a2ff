package files

import (
	"context"
	"errors"

	"github.com/pawl-runtime/pawl/internal/textfile"
	"github.com/pawl-runtime/pawl/tool"
)

// Write returns the tool that creates a file, or replaces all its content.
func Write() tool.Tool {
	return tool.New("write",
		"Create a file, with any missing directories, or replace all of its content.",
		run[writeInput], tool.Idempotent)
}

type writeInput struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

func (in writeInput) Intent(ctx context.Context) tool.Intent {
	i := intent(ctx, in)
	i.Subject = workspaceOf(ctx).subject(in.Path)
	return i
}

func (in writeInput) changes(w workspace) ([]change, error) {
	return w.only(in.Path, false, rewrite(in.Content))
}

// rewrite replaces a file's text, and keeps its encoding and line endings.
func rewrite(content string) derive {
	return func(old []byte) ([]byte, string, error) {
		text, err := textfile.Decode(old)
		if errors.Is(err, textfile.ErrBinary) {
			return []byte(content), "", nil
		}
		data, err := text.Rewrite(content)
		if errors.Is(err, textfile.ErrUnencodable) {
			return []byte(content), "It is now UTF-8, as its old encoding lacks some of the characters.", nil
		}
		return data, "", err
	}
}
