package files

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/pawl-runtime/pawl/internal/match"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/textfile"
	"github.com/pawl-runtime/pawl/tool"
)

// Edit returns the tool that replaces a piece of text in a file.
func Edit() tool.Tool {
	return tool.New("edit",
		"Replace text in a file. Quote old_string exactly, without line numbers, and with enough around it that it occurs once.",
		run[editInput], tool.Idempotent)
}

type editInput struct {
	Path       string `json:"path"`
	OldString  string `json:"old_string"`
	NewString  string `json:"new_string"`
	ReplaceAll bool   `json:"replace_all,omitempty" jsonschema:"replace every occurrence"`
}

func (in editInput) Intent(ctx context.Context) tool.Intent {
	i := intent(ctx, in)
	i.Subject = workspaceOf(ctx).subject(in.Path)
	return i
}

func (in editInput) changes(w workspace) ([]change, error) {
	return w.only(in.Path, in.OldString != "", in.derive)
}

func (in editInput) derive(old []byte) (data []byte, remark string, err error) {
	text, err := textfile.Decode(old)
	if err != nil {
		return nil, "", fmt.Errorf("%w; change it with a command", err)
	}
	quote, replacement := textfile.LF(in.OldString), textfile.LF(in.NewString)
	switch {
	case quote == replacement:
		return nil, "", errors.New("old_string and new_string are the same, line endings aside, so there is nothing to change")
	case quote == "" && text.String() != "":
		return nil, "", errors.New("old_string is empty; quote the text next to where the new text goes, or use write")
	case quote == "":
		return rewrite(in.NewString)(old)
	}

	edits, near, err := match.Replace(text.String(), quote, replacement, in.ReplaceAll)
	switch {
	case errors.Is(err, match.ErrAmbiguous):
		return nil, "", fmt.Errorf("old_string %w; quote more around the one you mean, or quote exactly and set replace_all", err)
	case err != nil:
		return nil, "", fmt.Errorf("old_string %w\nQuote the file's text exactly; read it if you are unsure", err)
	case len(edits) > match.MaxPlaces:
		return nil, "", fmt.Errorf("old_string occurs over %d times; use a command such as sed", match.MaxPlaces)
	case len(old)+len(edits)*(len(replacement)-len(quote)) > 2*maxChanged:
		return nil, "", fmt.Errorf("the file would grow beyond %d MB; use a command such as sed", 2*maxChanged>>20)
	case near:
		line := 1 + strings.Count(text.String()[:edits[0].Start], "\n")
		remark = fmt.Sprintf("old_string matched at line %d apart from white space or punctuation, and the file's own was kept.", line)
	case in.ReplaceAll:
		remark = "Replaced " + plain.Count(len(edits), "occurrence", "occurrences") + "."
	}
	data, err = applyEdits(text, edits)
	return data, remark, err
}

func applyEdits(text *textfile.Text, edits []textfile.Edit) ([]byte, error) {
	data, err := text.Apply(edits)
	if err != nil {
		return nil, fmt.Errorf("%w; write it as an escape, or convert the file first, for example with iconv", err)
	}
	return data, nil
}
