package suite

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/pawl-runtime/pawl/internal/disk"
	"github.com/pawl-runtime/pawl/internal/textfile"
)

const caseFile = "case.toml"

// Load reads each directory of a folder that has a case.toml, or the folder itself if that has one.
// dir is absolute and free of links. A file that hides names is refused.
func Load(dir string, hides func(path string) bool) ([]Case, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	l := loader{fsys: root.FS(), dir: dir, hides: hides}
	if c, ok, err := l.load("."); err != nil {
		return nil, err
	} else if ok {
		return []Case{c}, Validate([]Case{c})
	}
	entries, err := fs.ReadDir(l.fsys, ".")
	if err != nil {
		return nil, err
	}
	var cases []Case
	for _, e := range entries {
		if e.Type().IsRegular() || strings.HasPrefix(e.Name(), ".") || strings.HasPrefix(e.Name(), "_") {
			continue
		}
		c, ok, err := l.load(e.Name())
		if err != nil {
			return nil, err
		} else if !ok {
			return nil, fmt.Errorf("%s has no %s: add one, or begin its name with _ to have it passed over", filepath.Join(dir, e.Name()), caseFile)
		}
		cases = append(cases, c)
	}
	if cases == nil {
		return nil, fmt.Errorf("%s has no cases: each is a directory with a %s", dir, caseFile)
	}
	return cases, Validate(cases)
}

type loader struct {
	fsys  fs.FS
	dir   string
	hides func(string) bool
	used  budget
}

func (l *loader) load(dir string) (c Case, ok bool, _ error) {
	if info, err := fs.Lstat(l.fsys, dir); err == nil && !info.IsDir() {
		return c, false, l.irregular(dir)
	}
	entries, err := fs.ReadDir(l.fsys, dir)
	if err != nil {
		return c, false, err
	}
	parts := map[string]string{}
	for _, e := range entries {
		parts[strings.ToLower(e.Name())] = path.Join(dir, e.Name())
	}
	if parts[caseFile] == "" {
		return c, false, nil
	}
	file, err := l.read(parts[caseFile])
	if err != nil {
		return c, false, err
	}
	if c, err = Parse(file.Data); err != nil {
		return c, false, fmt.Errorf("%s: %w", filepath.Join(l.dir, parts[caseFile]), err)
	}
	c.Name = filepath.Base(filepath.Join(l.dir, dir))
	if c.Files, err = l.tree(parts["files"]); err == nil {
		c.CheckFiles, err = l.tree(parts["check"])
	}
	return c, true, err
}

// Parse reads a case.toml.
func Parse(data []byte) (Case, error) {
	text, err := textfile.Decode(data)
	if err != nil {
		return Case{}, fmt.Errorf("it %w", err)
	}
	var v struct {
		Prompt, Check, Rubric string
		Timeout               string `toml:"check_timeout"`
		HeldOut               bool   `toml:"held_out"`
	}
	err = toml.NewDecoder(strings.NewReader(text.String())).DisallowUnknownFields().Decode(&v)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return Case{}, fmt.Errorf("line %d: unknown key %q; the keys are prompt, check, check_timeout, rubric and held_out", line, strings.Join(unknown.Errors[0].Key(), "."))
	} else if wrong, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := wrong.Position()
		return Case{}, fmt.Errorf("line %d: %w", line, err)
	} else if err != nil {
		return Case{}, err
	}
	timeout, _ := time.ParseDuration(v.Timeout)
	if v.Timeout != "" && timeout <= 0 {
		return Case{}, fmt.Errorf(`check_timeout is a time such as "90s" or "20m", not %q`, v.Timeout)
	}
	return Case{Prompt: v.Prompt, Check: v.Check, CheckSeconds: timeout.Seconds(), Rubric: v.Rubric, HeldOut: v.HeldOut}, nil
}

func (l *loader) tree(top string) (files []File, _ error) {
	if top == "" {
		return nil, nil
	} else if info, err := fs.Lstat(l.fsys, top); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s must be a directory", filepath.Join(l.dir, top))
	}
	err := fs.WalkDir(l.fsys, top, func(name string, _ fs.DirEntry, err error) error {
		if err != nil || name == top {
			return err
		}
		f, err := l.read(name)
		f.Path = strings.TrimPrefix(name, top+"/")
		files = append(files, f)
		return err
	})
	return files, err
}

func (l *loader) read(name string) (f File, _ error) {
	info, err := fs.Lstat(l.fsys, name)
	switch {
	case err != nil:
		return f, err
	case l.hides(filepath.Join(l.dir, name)):
		return f, fmt.Errorf("%s is masked, or a rule restricts reading it", filepath.Join(l.dir, name))
	case info.IsDir():
		return File{Dir: true}, l.used.spend(0)
	case !info.Mode().IsRegular():
		return f, l.irregular(name)
	}
	if err = l.used.spend(int(info.Size())); err == nil {
		f.Data, err = fs.ReadFile(l.fsys, name)
	}
	f.Executable = info.Mode()&0o100 != 0
	return f, err
}

func (l *loader) irregular(name string) error {
	return fmt.Errorf("%s is a link or a special file: a case holds only files and directories", filepath.Join(l.dir, name))
}

// Masks returns what an agent must not read if it is not to see a folder's checks: the folder, and the history of its repository.
func Masks(dir string) ([]string, error) {
	masks := []string{dir}
	if root, ok := disk.Repository(disk.Host(), dir); ok {
		git := filepath.Join(root, ".git")
		masks = append(masks, git)
		// In a worktree or a submodule it is a file that says where the history is.
		link, _, _ := disk.Head(disk.Host(), git, 4096)
		if target, ok := strings.CutPrefix(strings.TrimSpace(string(link)), "gitdir: "); ok {
			if !filepath.IsAbs(target) {
				target = filepath.Join(root, target)
			}
			if parent := filepath.Dir(target); filepath.Base(parent) == "worktrees" {
				target = filepath.Dir(parent)
			}
			masks = append(masks, target)
		}
	}
	for _, mask := range masks {
		if strings.ContainsAny(mask, `*?[{\`) {
			return nil, fmt.Errorf(`%s cannot be hidden from the agent, since one of * ? [ { \ makes its path a glob: rename it`, mask)
		}
	}
	return masks, nil
}
