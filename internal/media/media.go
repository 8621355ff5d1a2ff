// Package media loads images and PDFs in a form that every provider accepts.
//
// A file that a provider refuses stays in the history and fails each later
// request, so files are checked on the way in, against the strictest limits.
package media

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/disk"
)

// ErrNotMedia reports a file that is neither an image nor a PDF.
var ErrNotMedia = errors.New("not a PNG, JPEG, GIF, WebP or PDF file")

// SniffSize is how much of a file [TypeOf] needs.
const SniffSize = 12

const (
	typePNG  = "image/png"
	typeJPEG = "image/jpeg"
	typeGIF  = "image/gif"
	typeWebP = "image/webp"
	typePDF  = "application/pdf"

	megabyte = 1 << 20
)

// TypeOf returns the media type of a file that starts with head, or "".
func TypeOf(head []byte) string {
	switch s := string(head[:min(len(head), SniffSize)]); {
	case strings.HasPrefix(s, "\x89PNG\r\n\x1a\n"):
		return typePNG
	case strings.HasPrefix(s, "\xff\xd8\xff"):
		return typeJPEG
	case strings.HasPrefix(s, "GIF87a"), strings.HasPrefix(s, "GIF89a"):
		return typeGIF
	case strings.HasPrefix(s, "RIFF") && len(s) == SniffSize && s[8:] == "WEBP":
		return typeWebP
	case strings.HasPrefix(s, "%PDF-"):
		return typePDF
	}
	return ""
}

// Load reads the image or PDF at path, whatever its extension. An image may
// come back smaller, or in another format.
func Load(path string) (event.File, error) {
	f, _, err := disk.Open(disk.Host(), path)
	if err != nil {
		return event.File{}, err
	}
	defer f.Close()
	file, err := Read(filepath.Base(path), f)
	if err != nil {
		return event.File{}, fmt.Errorf("%s: %w", path, err)
	}
	return file, nil
}

// Read is [Load] for a file that is open.
func Read(name string, r io.Reader) (event.File, error) {
	data, err := io.ReadAll(io.LimitReader(r, SniffSize))
	if err != nil {
		return event.File{}, err
	}
	kind, limit := TypeOf(data), maxImageFile
	switch kind {
	case "":
		return event.File{}, ErrNotMedia
	case typePDF:
		limit = maxPDF
	}
	rest, err := io.ReadAll(io.LimitReader(r, int64(limit)))
	if err != nil {
		return event.File{}, err
	}
	if data = append(data, rest...); len(data) > limit {
		return event.File{}, fmt.Errorf("the file is over the limit of %d MB for %s; make a smaller one", limit/megabyte, kind)
	}
	if kind == typePDF {
		err = checkPDF(data)
	} else {
		kind, data, err = fitImage(kind, data)
	}
	if err != nil {
		return event.File{}, err
	}
	return event.File{Name: name, Type: kind, Data: data}, nil
}
