package hub

import (
	"context"
	"errors"
	"io"
	"path/filepath"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/checkpoint"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/store"
)

// This file carries files for the server's own jobs, which have no request that could be forwarded to a pool.

// Written lists the files that a turn made or changed, as far as checkpoints tell, and that can still be read.
func (h *Hub) Written(ctx context.Context, c access.Caller, s store.Session, turn string) ([]resource.File, error) {
	if out, settled, err := send[[]resource.File](ctx, h, c, errand{Call: "Written", Session: s, Name: turn}); settled {
		return out, err
	}
	paths, err := h.App.Session(s.ID).ChangedIn(ctx, turn)
	if errors.Is(err, pawl.ErrInvalid) || errors.Is(err, checkpoint.ErrExpired) {
		return nil, nil // checkpoints are off or gone, or the turn was rewound
	} else if err != nil || len(paths) == 0 {
		return nil, err
	}
	w, err := h.Workspace(ctx, s)
	if err != nil {
		return nil, err
	}
	defer w.Close()
	return w.Describe(paths), nil
}

// ReadFile returns a file of the workspace that has at most limit bytes.
func (h *Hub) ReadFile(ctx context.Context, c access.Caller, s store.Session, path string, limit int64) (resource.Attachment, error) {
	if out, settled, err := send[resource.Attachment](ctx, h, c, errand{Call: "ReadFile", Session: s, Name: path, Limit: limit}); settled {
		return out, err
	}
	w, err := h.Workspace(ctx, s)
	if err != nil {
		return resource.Attachment{}, err
	}
	defer w.Close()
	f, _, err := w.Open(path)
	if err != nil {
		return resource.Attachment{}, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, limit+1))
	if int64(len(data)) > limit {
		return resource.Attachment{}, resource.Invalidf("it has more than %d MiB", limit>>20)
	}
	return resource.Attachment{Name: filepath.Base(path), Data: data}, err
}

// WriteFile puts a file into the workspace.
func (h *Hub) WriteFile(ctx context.Context, c access.Caller, s store.Session, u resource.Upload) error {
	if _, settled, err := send[struct{}](ctx, h, c, errand{Call: "WriteFile", Session: s, Upload: u}); settled {
		return err
	} else if err := h.MayDirect(c, s); err != nil {
		return err
	}
	w, err := h.Workspace(ctx, s)
	if err != nil {
		return err
	}
	defer w.Close()
	_, err = w.Write(u)
	return err
}
