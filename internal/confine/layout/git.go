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
		if common, own := linkedGitDirs(dir); common != "" {
			l.guardRepository(common)
			for _, name := range []string{"commondir", "gitdir", "config.worktree", OwnWorktree} {
				if path := filepath.Join(own, name); exists(path) {
					l.guard(path)
				} else {
					l.forbid(path)
				}
			}
		}
	}
}

// OwnWorktree names a file in the Git directory of a worktree that Pawl made.
const OwnWorktree = "pawl"

// openWorktree gives a linked worktree what a commit needs of its repository, and
// no more. One that Pawl made can move only Pawl's branches.
func (l *Layout) openWorktree(dir string, access Access) {
	common, own := linkedGitDirs(dir)
	if common == "" {
		return
	}
	refs := "refs"
	if exists(filepath.Join(own, OwnWorktree)) {
		refs = "refs/heads/pawl"
	}
	if l.root != Write && l.Access(common) != Write {
		l.set(common, Read) // it may lie where a back end would hide it
	}
	l.set(own, access)
	for _, name := range []string{"objects", refs, filepath.Join("logs", refs)} {
		_ = os.MkdirAll(filepath.Join(common, name), 0o777) // Git removes a directory whose refs it has packed
		l.set(filepath.Join(common, name), access)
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

// linkedGitDirs returns the repository that dir is a linked worktree of, or "", and the
// worktree's own directory in it. The repository must point back, or a file in the workspace could open up any directory.
func linkedGitDirs(dir string) (common, own string) {
	link := filepath.Join(dir, ".git")
	own = pointer(link, "gitdir: ")
	if filepath.Base(filepath.Dir(own)) != "worktrees" || pointer(filepath.Join(own, "gitdir"), "") != Resolve(link) {
		return "", ""
	}
	if common := filepath.Dir(filepath.Dir(own)); exists(filepath.Join(common, "objects")) {
		return common, own
	}
	return "", ""
}

// pointer returns the path that file holds after prefix, or "".
func pointer(file, prefix string) string {
	path, ok := strings.CutPrefix(strings.TrimSpace(readSmall(file)), prefix)
	if !ok || path == "" {
		return ""
	}
	if !filepath.IsAbs(path) {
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
