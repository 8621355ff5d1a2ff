// Package worktree gives a session a Git worktree of its own.
package worktree

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/pawl-runtime/pawl/internal/confine/layout"
)

// A Worktree is a checkout on a branch of its own.
type Worktree struct {
	Root   string
	Dir    string // the place in it that matches where it was asked for
	Branch string

	origin string
}

// Add makes a worktree under parent from the HEAD of the repository that dir lies in.
func Add(ctx context.Context, dir, parent string) (Worktree, error) {
	top, err := git(ctx, dir, "rev-parse", "--show-toplevel")
	if err != nil {
		return Worktree{}, err
	}
	if _, err := git(ctx, dir, "rev-parse", "--verify", "HEAD"); err != nil {
		return Worktree{}, fmt.Errorf("%s has no commit yet to start a worktree from", top)
	}
	within, err := filepath.Rel(top, dir)
	if err == nil {
		err = os.MkdirAll(parent, 0o700)
	}
	if err == nil {
		parent, err = filepath.EvalSymlinks(parent)
	}
	if err != nil {
		return Worktree{}, err
	}
	id := strings.ToLower(rand.Text()[:8])
	w := Worktree{Root: filepath.Join(parent, filepath.Base(top)+"-"+id), Branch: "pawl/" + id, origin: top}
	w.Dir = filepath.Join(w.Root, within)
	if _, err := git(ctx, top, "worktree", "add", "--quiet", "-b", w.Branch, w.Root, "HEAD"); err != nil {
		return Worktree{}, err
	}
	gitDir, err := git(ctx, w.Root, "rev-parse", "--absolute-git-dir")
	if err == nil {
		err = os.WriteFile(filepath.Join(gitDir, layout.OwnWorktree), nil, 0o600)
	}
	if err != nil {
		w.Discard(ctx)
		return Worktree{}, err
	}
	return w, os.MkdirAll(w.Dir, 0o777) // Git has no directory without a tracked file
}

// BranchOf returns the branch that the worktree at root was made with.
func BranchOf(root string) string { return "pawl/" + root[strings.LastIndexByte(root, '-')+1:] }

// Discard removes a worktree that was never used, and its branch.
func (w Worktree) Discard(ctx context.Context) {
	_, _ = git(ctx, w.origin, "worktree", "remove", w.Root)
	_, _ = git(ctx, w.origin, "branch", "--delete", w.Branch)
}

// command runs none of a repository's hooks: they may lie in the workspace, as the agent's own work.
func command(ctx context.Context, args []string) *exec.Cmd {
	safe := []string{"-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false", "-c", "core.quotePath=false"}
	return exec.CommandContext(ctx, "git", append(safe, args...)...)
}

func git(ctx context.Context, dir string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := command(ctx, args)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, strings.TrimSpace(stderr.String()))
	}
	return strings.TrimSuffix(string(out), "\n"), nil
}
