package compose

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/disk"
	"github.com/pawl-runtime/pawl/internal/media"
)

const (
	maxImages = 20
	maxPath   = 4096
	maxWords  = 10_000 // looked at, of the lines that have an image's extension
)

// Images loads the images and PDFs that a message names: as @path, or as terminals write
// a file that is dropped on them, bare, quoted, with backslashes or as a file:// URL.
// A name is known by its extension. One that no file has is only a word.
func Images(text, dir string) ([]event.File, error) {
	paths := imagePaths(text, dir)
	if len(paths) > maxImages {
		return nil, fmt.Errorf("the message names %d images and PDFs, and can carry %d", len(paths), maxImages)
	}
	var files []event.File
	for _, path := range paths {
		file, err := media.Load(path)
		if errors.Is(err, media.ErrNotMedia) {
			continue // the model can still be asked what is wrong with it
		}
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

func imagePaths(text, dir string) (paths []string) {
	extensions := []string{".png", ".jpg", ".jpeg", ".gif", ".webp", ".pdf"}
	words := 0
	for line := range strings.Lines(text) {
		lower := strings.ToLower(line)
		if !slices.ContainsFunc(extensions, func(ext string) bool { return strings.Contains(lower, ext) }) {
			continue
		}
		for ; words < maxWords; words++ {
			if line = strings.TrimLeft(line, " \t\r\n([<@"); line == "" {
				break
			}
			all := readings(line[:min(len(line), maxPath)])
			i := slices.IndexFunc(all, func(r reading) bool {
				if !slices.Contains(extensions, strings.ToLower(filepath.Ext(r.path))) {
					return false
				}
				info, err := os.Stat(disk.Absolute(dir, r.path))
				return err == nil && info.Mode().IsRegular()
			})
			if i >= 0 && !slices.Contains(paths, disk.Absolute(dir, all[i].path)) {
				paths = append(paths, disk.Absolute(dir, all[i].path))
			}
			line = line[all[max(i, 0)].length:]
		}
	}
	return paths
}

// A reading is a path, and how many bytes spell it.
type reading struct {
	path   string
	length int
}

// readings returns the paths that text may start with, and first its first word.
func readings(text string) []reading {
	const punctuation = ".,;:!?)]>"
	bare := text
	if end := strings.IndexAny(text, " \t\r\n"); end >= 0 {
		bare = text[:end]
	}
	all := []reading{{bare, len(bare)}}
	if strings.ContainsAny(bare, "\\\"'`") {
		all = append(all, unquote(text))
	}
	// Some terminals drop a path with its spaces as they are.
	if line := strings.TrimRight(text, "\r\n"); strings.HasPrefix(line, "/") || strings.HasPrefix(line, "~/") {
		for end := len(bare) + 1; end <= min(len(line), 512); end++ {
			if end == len(line) || line[end] == ' ' {
				all = append(all, reading{line[:end], end})
			}
		}
	}
	for i, r := range all {
		all[i].path = strings.TrimRight(r.path, punctuation)
		if !strings.HasPrefix(r.path, "file://") {
			continue
		}
		if u, err := url.Parse(all[i].path); err == nil && (u.Host == "" || u.Host == "localhost") {
			all[i].path = u.Path
		}
	}
	return all
}

// unquote reads a word as a shell does.
func unquote(text string) reading {
	var (
		word  []byte
		quote byte
		i     int
	)
	for ; i < len(text) && text[i] != '\n' && (quote != 0 || text[i] > ' '); i++ {
		switch c := text[i]; {
		case c == '\\' && quote != '\'' && i+1 < len(text):
			i++
			word = append(word, text[i])
		case c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\'' || c == '`'):
			quote = c
		default:
			word = append(word, c)
		}
	}
	return reading{string(word), i}
}
