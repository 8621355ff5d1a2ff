package worktree

import (
	"context"
	"fmt"
	"io"
	"strings"
)

// A Change names a diff. Its zero value is all that is not committed.
type Change struct {
	Base   string // all since the work left this branch, committed or not
	Commit string
}

// Diff returns up to most bytes of a change in the repository that dir lies in. Files
// that Git does not track are only named, so that whoever reads them does so under a policy.
func Diff(ctx context.Context, dir string, c Change, most int64) (string, error) {
	if _, err := git(ctx, dir, "rev-parse", "--show-toplevel"); err != nil {
		return "", err
	}
	// A repository's settings can name programs to make a diff with.
	plain := []string{"--no-ext-diff", "--no-textconv", "--no-color"}
	if c.Commit != "" {
		commit, err := resolve(ctx, dir, c.Commit)
		if err != nil {
			return "", err
		}
		return output(ctx, dir, most, append([]string{"show", "--first-parent", commit}, plain...))
	}
	from, err := resolve(ctx, dir, "HEAD")
	if c.Base != "" {
		if from, err = resolve(ctx, dir, c.Base); err == nil {
			from, err = git(ctx, dir, "merge-base", from, "HEAD")
		}
		if err != nil {
			return "", fmt.Errorf("%w; in a shallow clone, fetch more history first", err)
		}
	} else if err != nil {
		from = "--cached" // there is no commit yet
	}
	diff, err := output(ctx, dir, most, append([]string{"diff", from}, plain...))
	if err != nil {
		return "", err
	}
	added, err := output(ctx, dir, most, []string{"ls-files", "--others", "--exclude-standard", ":/"})
	if added != "" {
		diff += "\nThese new files are part of the change; read them:\n" + added
	}
	return diff, err
}

func resolve(ctx context.Context, dir, name string) (string, error) {
	commit, err := git(ctx, dir, "rev-parse", "--verify", "--quiet", "--end-of-options", name+"^{commit}")
	if err != nil {
		return "", fmt.Errorf("the repository has no branch or commit %q", name)
	}
	return commit, nil
}

// output stops Git once it has written most bytes.
func output(ctx context.Context, dir string, most int64, args []string) (string, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var stderr strings.Builder
	cmd := command(ctx, args)
	cmd.Dir, cmd.Stderr = dir, &stderr
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(io.LimitReader(stdout, most))
	cut := int64(len(text)) == most
	if cut {
		stop()
	}
	if failure := cmd.Wait(); failure != nil && !cut {
		return "", fmt.Errorf("git %s: %w: %s", args[0], failure, strings.TrimSpace(stderr.String()))
	}
	return string(text), err
}
