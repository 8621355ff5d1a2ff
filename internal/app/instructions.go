package app

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/pawl-runtime/pawl/internal/disk"
	"github.com/pawl-runtime/pawl/internal/instructions"
	"github.com/pawl-runtime/pawl/internal/private"
	"github.com/pawl-runtime/pawl/internal/textfile"
)

// maxInstructions is as much as a turn is shown.
const maxInstructions = 64 << 10

// UserInstructions returns the user's AGENTS.md, or the file that stands in for it.
func (a *App) UserInstructions() (instructions.File, error) {
	a.freshen()
	files, err := instructions.Find(disk.Host(), []string{a.Paths.ConfigDir}, func(string) bool { return true })
	if len(files) == 0 {
		return instructions.File{Path: filepath.Join(a.Paths.ConfigDir, "AGENTS.md")}, err
	}
	if len(files[0].Text) > maxInstructions { // and so may not have been read to its end
		return instructions.File{}, settingsError{errors.New(files[0].Path + " is over 64 KiB: shorten it by hand")}
	}
	return files[0], err
}

// SetUserInstructions replaces that file's text.
func (a *App) SetUserInstructions(text string) error {
	f, err := a.UserInstructions()
	if err != nil {
		return err
	}
	text = strings.TrimSpace(textfile.LF(text))
	if len(text) > maxInstructions || strings.ContainsFunc(text, func(r rune) bool { return r < ' ' && r != '\n' && r != '\t' }) {
		return settingsError{errors.New("instructions are text of up to 64 KiB, with no control characters")}
	}
	if target, err := filepath.EvalSymlinks(f.Path); err == nil {
		f.Path = target
	}
	return a.Change(func() error {
		return private.Update(f.Path, func([]byte) ([]byte, error) { return []byte(text + "\n"), nil })
	})
}
