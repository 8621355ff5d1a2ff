package files

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/disk"
	"github.com/pawl-runtime/pawl/internal/media"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/textfile"
	"github.com/pawl-runtime/pawl/tool"
)

const (
	maxListed  = 1000    // entries in one listing
	maxScanned = 100_000 // entries of a directory that are looked at
)

// Read returns the tool that shows a text file, an image, a PDF or a directory.
func Read() tool.Tool {
	return tool.New("read",
		"Read a text file, image or PDF, or list a directory. Each line of text follows its number and a tab, which are not part of the file.",
		read, tool.ReadOnly)
}

type readInput struct {
	Path   string `json:"path"`
	Offset int    `json:"offset,omitempty" jsonschema:"first line to show, counting from 1"`
	Limit  int    `json:"limit,omitempty" jsonschema:"most lines to show (default 2000)"`
}

func (in readInput) Intent(ctx context.Context) tool.Intent {
	w := workspaceOf(ctx)
	return tool.Intent{Subject: w.subject(in.Path), Reads: w.reads(in.Path)}
}

func read(ctx context.Context, in readInput) (tool.Result, error) {
	if in.Offset < 0 || in.Limit < 0 {
		return tool.Result{}, errors.New("offset and limit cannot be negative; lines count from 1")
	}
	in.Offset = max(in.Offset, 1)
	w, done := workspaceOf(ctx).confine()
	defer done()
	f, err := w.lookup(in.Path)
	if err == nil {
		err = w.reach(f)
	}
	if err != nil {
		return tool.Result{}, err
	}
	opened, info, err := disk.Open(w.fs, f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return tool.Result{}, w.missing(f)
	}
	if err != nil {
		if info, statErr := w.fs.Stat(f.path); statErr == nil && info.IsDir() {
			return w.list(f, in)
		}
		return tool.Result{}, f.fault(err)
	}
	defer opened.Close()
	result, err := w.show(ctx, f, opened, info.Size(), in)
	if errors.Is(err, textfile.ErrBinary) {
		err = fmt.Errorf("%w of %d bytes; inspect it with a command such as file or xxd", err, info.Size())
	}
	if err != nil {
		if ctx.Err() == nil {
			markSeen(ctx, f, "") // or a file that can no longer be shown could never be replaced
		}
		return tool.Result{}, f.fault(err)
	}
	return result, nil
}

// show streams the file, so that its size costs no memory.
func (w workspace) show(ctx context.Context, f file, r io.Reader, size int64, in readInput) (tool.Result, error) {
	// The hash is of the very bytes that are shown. A file too large to change needs none.
	sum, tracked := sha256.New(), size <= maxChanged
	source := &limitedReader{ctx: ctx, r: r, left: maxRead}
	if tracked {
		source.r = io.TeeReader(r, sum)
	}
	buffer := textfile.BufferSize
	if size < int64(buffer) {
		buffer = int(size) + 512
	}
	raw := bufio.NewReaderSize(source, buffer)

	var result tool.Result
	head, err := raw.Peek(media.SniffSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return result, err
	}
	if media.TypeOf(head) != "" {
		attached, err := media.Read(f.name, raw)
		if err != nil {
			return result, err
		}
		result.Files = []event.File{attached}
		result.Text = fmt.Sprintf("%s is attached (%s).%s", f.name, attached.Type, w.nested(ctx, f))
	} else {
		text, err := textfile.NewReader(raw)
		if err != nil {
			return result, err
		}
		nested := w.nested(ctx, f)
		p := page{first: in.Offset, limit: in.Limit, room: maxResult - len(nested), count: tracked}
		if result.Text, err = p.fill(text); err != nil {
			return result, err
		}
		result.Text += nested
	}
	if tracked {
		markSeen(ctx, f, shorten(sum.Sum(nil)))
	}
	return result, nil
}

func (w workspace) list(dir file, in readInput) (tool.Result, error) {
	entries, more, err := disk.List(w.fs, dir.path, maxScanned)
	if err != nil {
		return tool.Result{}, dir.fault(err)
	}
	entries = w.visible(dir.path, entries)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	out := listing{limit: maxListed}
	if in.Limit > 0 {
		out.limit = min(in.Limit, maxListed)
	}
	for _, e := range entries[min(in.Offset-1, len(entries)):] {
		name := printable(e.Name())
		if e.IsDir() {
			name += "/"
		}
		if !out.add(name) {
			break
		}
	}
	switch {
	case len(entries) == 0:
		out.note("%s is an empty directory.", dir.name)
	case out.full:
		out.note("Entries %d-%d of %d. Read on with offset=%d.", in.Offset, in.Offset+out.count-1, len(entries), in.Offset+out.count)
	case out.count == 0:
		out.note("The directory has only %s.", plain.Count(len(entries), "entry", "entries"))
	}
	if more {
		out.note("Only %d of its entries were looked at; use glob.", maxScanned)
	}
	return tool.Result{Text: out.String()}, nil
}
