package layout

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// guardGit keeps commands from the files through which Git, run later by the user, would run their code.
func (l *Layout) guardGit(dir string) {
	git := filepath.Join(dir, ".git")
	switch info, err := os.Stat(git); {
	case err != nil:
		// A placeholder would stop `git init`, and make build tools take the workspace for a broken repository.
		l.repairs = append(l.repairs, func() string { return disarm(git) })
	case info.IsDir():
		l.keepLink(git)
		l.guardRepository(Resolve(git))
	default:
		l.guard(git)
		if common := commonGitDir(dir); common != "" {
			l.guardRepository(common)
		}
	}
}

func (l *Layout) guardRepository(git string) {
	if l.Access(git) != Write {
		return
	}
	l.guard(filepath.Join(git, "hooks"))
	l.guard(filepath.Join(git, "config"))
	// A file named commondir has Git take hooks and config from elsewhere.
	l.forbid(filepath.Join(git, "commondir"))
	l.forbid(filepath.Join(git, "config.worktree"))
	worktrees, _ := os.ReadDir(filepath.Join(git, "worktrees"))
	for _, worktree := range worktrees {
		for _, name := range []string{"commondir", "config.worktree"} {
			if path := filepath.Join(git, "worktrees", worktree.Name(), name); exists(path) {
				l.guard(path)
			}
		}
	}
	l.guardSubmodules(filepath.Join(git, "modules"))
}

// guardSubmodules looks below dir, since a submodule's name may hold slashes.
func (l *Layout) guardSubmodules(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		switch path := filepath.Join(dir, entry.Name()); {
		case !entry.IsDir():
		case exists(filepath.Join(path, "HEAD")):
			l.guardRepository(path)
		default:
			l.guardSubmodules(path)
		}
	}
}

// commonGitDir returns the repository that dir is a linked worktree of, or "". The
// repository must point back, or a file in the workspace could open up any directory.
func commonGitDir(dir string) string {
	link := filepath.Join(dir, ".git")
	own := pointer(link, "gitdir: ")
	if filepath.Base(filepath.Dir(own)) != "worktrees" || pointer(filepath.Join(own, "gitdir"), "") != Resolve(link) {
		return ""
	}
	if common := filepath.Dir(filepath.Dir(own)); exists(filepath.Join(common, "objects")) {
		return common
	}
	return ""
}

// pointer returns the path that file holds after prefix, or "".
func pointer(file, prefix string) string {
	path, ok := strings.CutPrefix(strings.TrimSpace(readSmall(file)), prefix)
	if !ok || path == "" {
		return ""
	} else if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(file), path)
	}
	return Resolve(path)
}

const smallFile = 64 << 10

// readSmall reads a file that a command may have made: it could be huge, or a pipe.
func readSmall(path string) string {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	text, _ := io.ReadAll(io.LimitReader(file, smallFile))
	return string(text)
}
