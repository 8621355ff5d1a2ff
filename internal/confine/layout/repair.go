package layout

import (
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// Repair takes back what no rule could prevent, and says what that was. It
// renames and never deletes, since the user may have made the file meanwhile.
func (l *Layout) Repair() (notes []string) {
	for _, repair := range l.repairs {
		if note := repair(); note != "" {
			notes = append(notes, note)
		}
	}
	return notes
}

// keepLink has path put back if it is a symbolic link: a rule binds only where it leads.
func (l *Layout) keepLink(path string) {
	target, err := os.Readlink(path)
	if err != nil || l.Access(Resolve(filepath.Dir(path))) != Write {
		return
	}
	l.repairLater(path, func(dir *os.Root, name string) bool {
		if now, _ := dir.Readlink(name); now == target {
			return false
		}
		setAside(dir, name)
		return dir.Symlink(target, name) == nil
	})
}

// forbid guards a file that Git would trip over if a placeholder stood in for it.
func (l *Layout) forbid(path string) {
	if exists(path) {
		l.guard(path)
	} else {
		l.repairLater(path, setAside)
	}
}

func (l *Layout) repairLater(path string, repair func(dir *os.Root, name string) (changed bool)) {
	l.repairs = append(l.repairs, func() string {
		dir, err := os.OpenRoot(filepath.Dir(path))
		if err != nil {
			return ""
		}
		defer dir.Close()
		if !repair(dir, filepath.Base(path)) {
			return ""
		}
		return "the change to " + path + " was taken back"
	})
}

func setAside(dir *os.Root, name string) bool {
	if _, err := dir.Lstat(name); err != nil {
		return false
	}
	_ = dir.Chmod(filepath.Dir(name), 0o755) // in case the command locked it
	return dir.Rename(name, name+".untrusted-"+rand.Text()[:6]) == nil
}

// disarm leaves a repository that a command has made with no hooks, and no settings that run programs.
func disarm(git string) (note string) {
	info, err := os.Lstat(git)
	if err != nil {
		return ""
	}
	// Through a root, a link that is swapped in meanwhile cannot lead out of the workspace.
	dir, err := os.OpenRoot(filepath.Dir(git))
	if err != nil {
		return ""
	}
	defer dir.Close()
	var moved []string
	aside := func(name string) {
		if setAside(dir, name) {
			moved = append(moved, name)
		}
	}
	if !info.IsDir() {
		aside(".git")
	}
	aside(".git/commondir")
	if !onlySamples(dir, ".git/hooks") {
		aside(".git/hooks")
	}
	if info, err := dir.Lstat(".git/config"); err == nil {
		config := readSmall(filepath.Join(git, "config"))
		if safe := harmless(config); safe != config || !info.Mode().IsRegular() || info.Size() >= smallFile {
			aside(".git/config")
			_ = dir.WriteFile(".git/config", []byte(safe), 0o644)
		}
	}
	if len(moved) == 0 {
		return ""
	}
	return "set aside, since Git would run what they name: " + strings.Join(moved, ", ")
}

func onlySamples(dir *os.Root, hooks string) bool {
	if info, err := dir.Lstat(hooks); err != nil || !info.IsDir() {
		return false
	}
	entries, err := fs.ReadDir(dir.FS(), hooks)
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".sample") {
			return false
		}
	}
	return err == nil
}

// harmless keeps the lines of a Git config that init, clone and setting one's name write.
func harmless(config string) string {
	section := regexp.MustCompile(`^\[(\w+)( "[\w./-]+")?\]\n$`)
	setting := regexp.MustCompile(`^(core\t(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks)` +
		`|extensions\t(objectformat|refstorage)|user\t(name|email)|remote\t(url|fetch)|branch\t(remote|merge)) = [^\\\r]*\n$`)
	var kept strings.Builder
	current := ""
	for line := range strings.Lines(config) {
		if match := section.FindStringSubmatch(line); match != nil {
			current = match[1]
			kept.WriteString(line)
		} else if setting.MatchString(current + line) {
			kept.WriteString(line)
		}
	}
	return kept.String()
}
