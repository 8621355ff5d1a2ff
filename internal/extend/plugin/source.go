package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pawl-runtime/pawl/internal/disk"
	"github.com/pawl-runtime/pawl/internal/keeper"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/sleep"
)

const (
	maxBytes = 100 << 20
	maxFiles = 10_000
	// A repository may hold many plugins, and holds each file twice.
	maxClone     = 5 * maxBytes
	cloneTimeout = 5 * time.Minute
)

// A Source is where a plugin comes from.
type Source struct {
	// Location is a directory's absolute path, or what git can clone.
	Location string `json:"source"`
	Git      bool   `json:"git,omitempty"`
	// Ref is a branch or a tag, and Path the plugin's directory in Location.
	Ref  string `json:"ref,omitempty"`
	Path string `json:"path,omitempty"`
}

// ParseSource reads what a user typed.
func ParseSource(location, ref, path string) (s Source, err error) {
	s = Source{Location: location, Ref: ref, Path: path}
	info, statErr := os.Stat(location)
	host, _, _ := strings.Cut(location, ":")
	u, _ := url.Parse(location)
	switch {
	case path != "" && !filepath.IsLocal(path):
		return s, fmt.Errorf("%w: --path names a directory inside the source", ErrInvalid)
	case statErr == nil && info.IsDir():
		s.Location, err = filepath.Abs(location)
		s.Git = ref != "" || strings.HasSuffix(s.Location, ".git")
		return s, err
	case u == nil && strings.Contains(location, "://") && strings.Contains(location, "@"),
		u != nil && u.User != nil && (u.Scheme != "ssh" || strings.Contains(u.User.String(), ":")):
		return s, fmt.Errorf("%w: the URL is stored, so it may not hold a password or a token: use a Git credential helper", ErrInvalid)
	case u != nil && u.Opaque == "" && slices.Contains([]string{"https", "http", "ssh", "git", "file"}, u.Scheme) && !strings.HasPrefix(u.Host, "-"),
		// As in git@example.com:a/b. Two colons would name a program for git to run.
		host != location && host != "" && host[0] != '-' && !strings.ContainsAny(host, "/ ") && !strings.Contains(location, "::") && !strings.Contains(location, "://"):
		s.Git = true
		return s, nil
	}
	return s, fmt.Errorf("%w: %q is neither a directory nor a Git URL", ErrInvalid, location)
}

func (s Source) name() string {
	whole := strings.TrimSuffix(filepath.Join(s.Location, s.Path), ".git")
	return whole[strings.LastIndexAny(whole, "/:")+1:]
}

// fetch makes the directory to, and returns the commit that it holds, if any.
func (s Source) fetch(ctx context.Context, to string) (commit string, err error) {
	top := s.Location
	if s.Git {
		top = to + "-clone"
		defer os.RemoveAll(top)
		if commit, err = s.clone(ctx, top); err != nil {
			return "", err
		}
	}
	if top, err = filepath.EvalSymlinks(top); err != nil {
		return "", err
	}
	from, err := filepath.EvalSymlinks(filepath.Join(top, s.Path))
	if _, inside := disk.Within(top, from); err != nil || !inside {
		return "", fmt.Errorf("%w: %s has no directory %s", ErrInvalid, s.Location, s.Path)
	}
	if err := copyTree(ctx, from, to); err != nil {
		return "", fmt.Errorf("%w %s: %w", ErrInvalid, s.Location, err)
	}
	return commit, nil
}

func (s Source) clone(ctx context.Context, dir string) (commit string, err error) {
	var watcher sync.WaitGroup
	defer watcher.Wait()
	ctx, cancel := context.WithTimeoutCause(ctx, cloneTimeout, fmt.Errorf("it took over %s", cloneTimeout))
	defer cancel()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	watcher.Go(func() {
		for size(dir) <= maxClone {
			if sleep.For(ctx, 250*time.Millisecond) != nil {
				return
			}
		}
		stop(fmt.Errorf("the repository is over %d MB", maxClone>>20))
	})
	args := []string{"clone", "--quiet", "--depth=1", "--no-local", "--template="}
	if s.Ref != "" {
		args = append(args, "--branch="+s.Ref)
	}
	if _, err := git(ctx, "", append(args, "--", s.Location, dir)...); err != nil {
		return "", fmt.Errorf("cloning %s: %w", s.Location, err)
	}
	return git(ctx, dir, "rev-parse", "--verify", "HEAD")
}

func size(dir string) (bytes int64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, _ error) error {
		if info != nil {
			bytes += max(info.Size(), 4096)
		}
		return nil
	})
	return bytes
}

func git(ctx context.Context, dir string, args ...string) (string, error) {
	// These would point it at the repository of a Git hook that Pawl runs in.
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return name == "GIT_DIR" || name == "GIT_WORK_TREE" || name == "GIT_INDEX_FILE"
	})
	out, err := keeper.Foreground{
		Argv: append([]string{"git"}, args...), Dir: dir, MaxOutput: 4096,
		Env: append(env, "GIT_TERMINAL_PROMPT=0", "GIT_ALLOW_PROTOCOL=https:http:ssh:git:file"),
	}.Run(ctx)
	if err == nil && out.Code != 0 {
		err = errors.New(strings.TrimSpace(plain.Output(string(out.Stderr))))
	}
	return strings.TrimSpace(string(out.Stdout)), err
}

// copyTree copies and syncs all but .git. The directory from is free of links.
func copyTree(ctx context.Context, from, to string) error {
	files, room := 0, int64(maxBytes)
	dirs := []string{filepath.Dir(to)}
	err := filepath.WalkDir(from, func(path string, e fs.DirEntry, err error) error {
		rel, _ := filepath.Rel(from, path)
		target := filepath.Join(to, rel)
		files++
		switch {
		case cmp.Or(err, ctx.Err()) != nil:
			return cmp.Or(err, ctx.Err())
		case files > maxFiles:
			return fmt.Errorf("it has over %d files", maxFiles)
		case e.IsDir() && e.Name() == ".git":
			return fs.SkipDir
		case e.IsDir():
			dirs = append(dirs, target)
			return os.Mkdir(target, 0o755)
		case e.Type() == fs.ModeSymlink:
			// The copy leads straight to where the link ends, so no step of it can pass outside.
			end, err := filepath.EvalSymlinks(path)
			if _, inside := disk.Within(from, end); err != nil || !inside {
				return fmt.Errorf("%s is a link that does not lead to a file of the plugin", rel)
			}
			end, _ = filepath.Rel(filepath.Dir(path), end)
			return os.Symlink(end, target)
		}
		n, err := copyFile(path, target, room)
		room -= n
		return err
	})
	for _, dir := range dirs {
		if err == nil {
			err = disk.Host().SyncDir(dir)
		}
	}
	return err
}

func copyFile(from, to string, room int64) (int64, error) {
	in, info, err := disk.Open(disk.Host(), from)
	if err != nil {
		return 0, err
	}
	defer in.Close()
	if info.Size() > room {
		return 0, fmt.Errorf("it is over %d MB", maxBytes>>20)
	}
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644|info.Mode()&0o111)
	if err != nil {
		return 0, err
	}
	n, err := io.Copy(out, io.LimitReader(in, info.Size()))
	return n, errors.Join(err, out.Sync(), out.Close())
}
