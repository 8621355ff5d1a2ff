package workbench

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/html"

	"github.com/pawl-runtime/pawl/internal/disk"
	"github.com/pawl-runtime/pawl/internal/textfile"
)

const (
	manifestFile = "workbench.json"
	maxManifest  = 4 << 10
)

// Where a workbench shows.
const (
	Page = "page"
	Tab  = "tab"
)

// A Manifest is what workbench.json says.
type Manifest struct {
	Title       string `json:"title"`
	Description string `json:"description,omitempty"`
	Entry       string `json:"entry" doc:"The page to open."`
	Show        string `json:"show" enum:"page,tab" doc:"As a page of its own, or as a tab of its agent's sessions."`
	Run         string `json:"run,omitempty" doc:"The shell command that serves its routes."`
}

func parseManifest(data []byte) (m Manifest, err error) {
	if len(data) > maxManifest {
		return m, fmt.Errorf("it is over the limit of %d KiB", maxManifest>>10)
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return m, err
	}
	decoder := json.NewDecoder(strings.NewReader(text.String()))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&m); err != nil {
		return m, fmt.Errorf("%w; it is an object with the strings title, description, entry, show and run", err)
	}
	m.Entry = path.Clean(cmp.Or(m.Entry, "index.html"))
	m.Show = strings.ToLower(cmp.Or(m.Show, Page))
	switch {
	case decoder.More():
		return m, errors.New("there is more after its object")
	case strings.TrimSpace(m.Title) == "" || len(m.Title) > 80 || strings.ContainsFunc(m.Title, unicode.IsControl):
		return m, errors.New(`it needs a "title" of up to 80 bytes on one line`)
	case m.Show != Page && m.Show != Tab:
		return m, fmt.Errorf(`"show" is %q, and must be "page" or "tab"`, m.Show)
	case !fs.ValidPath(m.Entry) || !isHTML(m.Entry):
		return m, fmt.Errorf(`"entry" is %q, and must be an .html file in the folder`, m.Entry)
	}
	return m, nil
}

func isHTML(name string) bool { return strings.EqualFold(path.Ext(name), ".html") }

// Manifest returns the folder's, or one of just its name if that cannot be read. It checks nothing else.
func (f Folder) Manifest(hides func(path string) bool) Manifest {
	fsys := disk.Confine([]string{f.Root}, nil)
	defer fsys.Close()
	if path := filepath.Join(f.Dir, manifestFile); !hides(path) {
		data, _, _ := disk.Head(fsys, path, maxManifest+1)
		if m, err := parseManifest(data); err == nil {
			return m
		}
	}
	return Manifest{Title: f.Name, Entry: "index.html", Show: Page}
}

// Check returns the manifest if that is sound, and the entry and all that it loads are there.
func (files Files) Check() (Manifest, error) {
	file, ok := files[manifestFile]
	if !ok {
		return Manifest{}, fmt.Errorf(`there is no %s; the least is {"title": "Notes"}`, manifestFile)
	}
	m, err := parseManifest(file.Data)
	if err != nil {
		return m, fmt.Errorf("%s: %w", manifestFile, err)
	}
	if _, ok := files[m.Entry]; !ok {
		return m, fmt.Errorf("there is no %s, which is the entry", m.Entry)
	}
	// Only imports that begin a line count, so that one in a comment or a string refuses nothing.
	imports := regexp.MustCompile(`(?m)^[ \t]*(?:import\s*|(?:import|export)\b[\w\s{},*$]*?\bfrom\s*)["']([^"'\n]+)["']`)
	for queue, i := []string{m.Entry}, 0; i < len(queue); i++ {
		for _, ref := range references(queue[i], files[queue[i]].Data, imports) {
			name, err := files.resolve(queue[i], ref)
			if err != nil {
				return m, fmt.Errorf("%s loads %.200q, %w", queue[i], ref, err)
			}
			if name != "" && !slices.Contains(queue, name) {
				queue = append(queue, name)
			}
		}
	}
	return m, nil
}

// resolve returns the file that a reference in another leads to, or "" if it needs none of the folder's.
func (files Files) resolve(from, ref string) (string, error) {
	u, err := url.Parse(strings.TrimSpace(ref))
	switch {
	case strings.HasPrefix(ref, "data:"), err == nil && *u == url.URL{Fragment: u.Fragment}:
		return "", nil
	case err != nil || u.Scheme != "" || u.Host != "" || path.IsAbs(u.Path):
		return "", errors.New("but a workbench can load only its own files, by relative paths")
	}
	name := path.Join(path.Dir(from), u.Path)
	if _, ok := fromKit(name); ok {
		return "", nil
	}
	if _, ok := files[name]; !ok {
		return "", errors.New("which is not in the folder")
	}
	return name, nil
}

// references returns what a page or a module cannot do without.
func references(name string, data []byte, imports *regexp.Regexp) (refs []string) {
	inScript := func(text string) {
		for _, match := range imports.FindAllStringSubmatch(text, -1) {
			if strings.HasPrefix(match[1], ".") || strings.Contains(match[1], "://") { // an import map may know the others
				refs = append(refs, match[1])
			}
		}
	}
	if ext := strings.ToLower(path.Ext(name)); ext == ".js" || ext == ".mjs" {
		inScript(asText(data))
	}
	if !isHTML(name) {
		return refs
	}
	for tokens := html.NewTokenizer(strings.NewReader(asText(data))); tokens.Next() != html.ErrorToken; {
		t, attrs := tokens.Token(), map[string]string{}
		for _, a := range t.Attr {
			attrs[a.Key] = a.Val
		}
		switch {
		case t.Type != html.StartTagToken && t.Type != html.SelfClosingTagToken:
		case t.Data == "link" && strings.EqualFold(attrs["rel"], "stylesheet"):
			refs = append(refs, attrs["href"])
		case (t.Data == "script" || t.Data == "img") && attrs["src"] != "":
			refs = append(refs, attrs["src"])
		case t.Data == "script" && attrs["type"] == "module" && tokens.Next() == html.TextToken:
			inScript(string(tokens.Text()))
		}
	}
	return refs
}

// asText returns a file in UTF-8, whatever an editor saved it as.
func asText(data []byte) string {
	if text, err := textfile.Decode(data); err == nil {
		return text.String()
	}
	return string(data)
}
