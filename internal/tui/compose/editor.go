package compose

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/internal/disk"
	"github.com/pawl-runtime/pawl/internal/textfile"
)

// edited is what came back from the user's editor.
type edited struct {
	text string
	err  error
}

func (c *Composer) edit() tea.Cmd {
	editor := cmp.Or(strings.TrimSpace(os.Getenv("VISUAL")), strings.TrimSpace(os.Getenv("EDITOR")))
	if editor == "" {
		c.notice = "To write in an editor, set VISUAL or EDITOR."
		return nil
	}
	path, err := c.draft()
	if err != nil {
		c.takeEdit(edited{err: err})
		return nil
	}
	// The variable is a command for the shell, as it is for Git.
	return c.o.Exec(exec.Command("/bin/sh", "-c", editor+` "$1"`, "sh", path), func(err error) tea.Msg {
		defer os.Remove(path)
		if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 127 {
			return edited{err: fmt.Errorf("%s was not found", editor)}
		}
		if err != nil {
			return edited{err: fmt.Errorf("%s: %w", editor, err)}
		}
		return readDraft(path)
	})
}

// draft writes the text beside the history if it can, for an agent's commands may write in the temporary directory.
func (c *Composer) draft() (path string, err error) {
	dir := ""
	if c.o.History != "" && os.MkdirAll(filepath.Dir(c.o.History), 0o700) == nil {
		dir = filepath.Dir(c.o.History)
	}
	f, err := os.CreateTemp(dir, "message-*.md")
	if err != nil {
		return "", err
	}
	_, err = f.WriteString(c.Text())
	if err = errors.Join(err, f.Close()); err != nil {
		return "", errors.Join(err, os.Remove(f.Name()))
	}
	return f.Name(), nil
}

func readDraft(path string) edited {
	data, _, err := disk.Head(disk.Host(), path, pawl.MaxPrompt+1)
	if err != nil {
		return edited{err: err}
	}
	if len(data) > pawl.MaxPrompt {
		return edited{err: fmt.Errorf("a message holds at most %d MiB", pawl.MaxPrompt>>20)}
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return edited{err: fmt.Errorf("what the editor saved %w", err)}
	}
	return edited{text: strings.TrimRight(text.String(), "\n")}
}

func (c *Composer) takeEdit(e edited) {
	c.endPaste()
	if e.err != nil {
		c.notice = "The text is unchanged: " + e.err.Error()
	} else if e.text != c.Text() {
		c.show(c.folds.whole(e.text))
	}
}
