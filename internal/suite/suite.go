// Package suite reads the cases of an evaluation from a folder, and lays their files out for a run.
package suite

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"unicode"
)

// The limits of a suite. Its bytes must fit in one request.
const (
	MaxCases = 500
	MaxFiles = 10_000
	MaxBytes = 16 << 20

	maxCheck   = 64 << 10
	maxSeconds = 24 * 60 * 60
)

var errTooLarge = fmt.Errorf("the cases have over %d MiB or %d files: split them into several folders", MaxBytes>>20, MaxFiles)

// A Case is a task, and how to tell that it was done. With a check and a rubric it must pass both.
type Case struct {
	Name         string  `json:"name"`
	Prompt       string  `json:"prompt"`
	Check        string  `json:"check,omitempty" doc:"A command that succeeds if the task is done."`
	CheckSeconds float64 `json:"check_seconds,omitempty" doc:"After which the check fails; 600 by default."`
	Rubric       string  `json:"rubric,omitempty" doc:"What a model is to judge the work by."`
	HeldOut      bool    `json:"held_out,omitempty" doc:"An improver may not see it."`
	Files        []File  `json:"files,omitempty" doc:"What the agent starts with."`
	CheckFiles   []File  `json:"check_files,omitempty" doc:"What is put over its files once it has finished."`
}

// A File is a regular file or a directory.
type File struct {
	Path       string `json:"path" doc:"Relative, with slashes."`
	Data       []byte `json:"data,omitempty"`
	Executable bool   `json:"executable,omitempty"`
	Dir        bool   `json:"dir,omitempty"`
}

// Validate refuses cases that could not be run.
func Validate(cases []Case) error {
	if len(cases) == 0 || len(cases) > MaxCases {
		return fmt.Errorf("an evaluation has 1 to %d cases, not %d", MaxCases, len(cases))
	}
	var used budget
	names := map[string]bool{}
	for _, c := range cases {
		if names[c.Name] {
			return fmt.Errorf("two cases are named %q", c.Name)
		} else if err := c.validate(&used); err != nil {
			return fmt.Errorf("case %.100q: %w", c.Name, err)
		}
		names[c.Name] = true
	}
	return nil
}

func (c Case) validate(used *budget) error {
	blank := func(text string) bool { return strings.TrimSpace(text) == "" }
	switch {
	case blank(c.Name) || len(c.Name) > 100 || strings.ContainsFunc(c.Name, unicode.IsControl):
		return errors.New("its name must be 1 to 100 bytes of text on one line")
	case blank(c.Prompt):
		return errors.New("it needs a prompt")
	case blank(c.Check) && blank(c.Rubric):
		return errors.New("it needs a check or a rubric")
	case blank(c.Check) && c.Check != "", blank(c.Rubric) && c.Rubric != "":
		return errors.New("a check or a rubric of only spaces would pass anything: leave it out")
	case len(c.Check) > maxCheck || strings.Contains(c.Check, "\x00"):
		return errors.New("a check is up to 64 KiB of text: put a longer one in a file under check/")
	case c.Check == "" && c.CheckSeconds != 0:
		return errors.New("it has a timeout for a check, but no check")
	case c.CheckSeconds < 0 || c.CheckSeconds > maxSeconds:
		return errors.New("a check's timeout is up to 24 hours")
	}
	for _, files := range [][]File{c.Files, c.CheckFiles} {
		if err := validateFiles(files, used); err != nil {
			return err
		}
	}
	return used.spend(len(c.Prompt) + len(c.Check) + len(c.Rubric))
}

func validateFiles(files []File, used *budget) error {
	regular := map[string]bool{}
	for _, f := range files {
		if !fs.ValidPath(f.Path) || f.Path == "." || len(f.Path) > 1024 || strings.Contains(f.Path, "\x00") {
			return fmt.Errorf("%.100q is not a path below the working directory", f.Path)
		} else if _, twice := regular[f.Path]; twice {
			return fmt.Errorf("it has %s twice", f.Path)
		} else if err := used.spend(len(f.Data) + len(f.Path)); err != nil {
			return err
		}
		regular[f.Path] = !f.Dir
	}
	for _, f := range files {
		for dir := path.Dir(f.Path); dir != "."; dir = path.Dir(dir) {
			if regular[dir] {
				return fmt.Errorf("%s is both a file and a directory", dir)
			}
		}
	}
	return nil
}

type budget struct{ files, bytes int }

func (b *budget) spend(bytes int) error {
	if b.files, b.bytes = b.files+1, b.bytes+bytes; b.files > MaxFiles || b.bytes > MaxBytes {
		return errTooLarge
	}
	return nil
}

// Lay writes files below dir, in place of whatever is in their way. An agent may have
// worked there, so no link is followed, and no file that exists is written to.
func Lay(dir string, files []File) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	} else if err := os.Chmod(dir, 0o700); err != nil { // the agent may have closed it
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, f := range files {
		if err := f.lay(root); err != nil {
			return err
		}
	}
	return nil
}

func (f File) lay(root *os.Root) error {
	if f.Dir {
		return makeDir(root, f.Path)
	}
	if err := makeDir(root, path.Dir(f.Path)); err != nil {
		return err
	} else if err := remove(root, f.Path); err != nil {
		return err
	} else if f.Executable {
		return root.WriteFile(f.Path, f.Data, 0o755)
	}
	return root.WriteFile(f.Path, f.Data, 0o644)
}

func makeDir(root *os.Root, name string) error {
	if name == "." {
		return nil
	} else if err := makeDir(root, path.Dir(name)); err != nil {
		return err
	}
	if info, err := root.Lstat(name); err == nil && info.IsDir() {
		return root.Chmod(name, info.Mode()|0o700)
	} else if err := root.RemoveAll(name); err != nil {
		return err
	}
	return root.Mkdir(name, 0o755)
}

// Remove deletes a directory, even one in which a command has left some read-only.
func Remove(dir string) error {
	root, err := os.OpenRoot(path.Dir(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer root.Close()
	return remove(root, path.Base(dir))
}

func remove(root *os.Root, name string) error {
	if root.RemoveAll(name) == nil {
		return nil
	}
	_ = fs.WalkDir(root.FS(), name, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = root.Chmod(name, 0o700) // the removal says what is left
		}
		return nil
	})
	return root.RemoveAll(name)
}
