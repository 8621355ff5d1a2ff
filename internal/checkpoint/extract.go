package checkpoint

import (
	"context"
	"os"
	"path"

	"github.com/pawl-runtime/pawl/internal/checkpoint/tree"
)

// Extract writes what a checkpoint has of dir into an empty directory. It returns the paths, from
// there, of what the checkpoint names and does not hold. If dir is none of its roots, that is [ErrExpired].
func (s *Store) Extract(ctx context.Context, id, dir string, into *os.Root) (notKept []string, _ error) {
	r := &reader{store: s}
	roots, err := r.roots(id)
	if err != nil {
		return nil, err
	}
	for _, root := range roots {
		if root.Name == dir {
			err := r.extract(ctx, root, ".", into, &notKept)
			return notKept, err
		}
	}
	return nil, ErrExpired
}

func (r *reader) extract(ctx context.Context, e tree.Entry, name string, into *os.Root, notKept *[]string) error {
	if err := ctx.Err(); err != nil {
		return err
	} else if !e.Kept() {
		*notKept = append(*notKept, name)
		return nil
	} else if e.Kind == tree.Dir {
		children, err := r.children(e)
		if err == nil {
			err = into.MkdirAll(name, e.Mode().Perm()|0o700)
		}
		for i := 0; err == nil && i < len(children); i++ {
			err = r.extract(ctx, children[i], path.Join(name, children[i].Name), into, notKept)
		}
		return err
	}
	data, err := r.content(e)
	if err != nil {
		return err
	}
	if e.Kind == tree.Symlink {
		return into.Symlink(string(data), name)
	}
	return into.WriteFile(name, data, e.Mode().Perm())
}
