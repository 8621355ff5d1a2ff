// Package static holds the styles and the modules that browsers load.
package static

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"sync"
)

//go:embed *.css *.js *.svg
var embedded embed.FS

// Pattern is where [Files] must be served. The version is in the path, so that
// browsers keep the files for good, and a module's imports are of its own version.
const Pattern = "GET /static/{version}/{name}"

// Files is an [http.Handler]. It does no work until a page is asked for.
type Files struct {
	once    sync.Once
	version string
	zipped  map[string][]byte
}

func (f *Files) load() {
	f.zipped = map[string][]byte{}
	sum := sha256.New()
	names, _ := fs.Glob(embedded, "*")
	for _, name := range names {
		content, _ := embedded.ReadFile(name)
		var zipped bytes.Buffer
		w := gzip.NewWriter(&zipped)
		_, _ = w.Write(content) // to memory
		_ = w.Close()
		f.zipped[name] = zipped.Bytes()
		sum.Write(content)
	}
	f.version = fmt.Sprintf("%x", sum.Sum(nil)[:6])
}

// Version changes whenever a file does.
func (f *Files) Version() string {
	f.once.Do(f.load)
	return f.version
}

// URL returns the path of a file.
func (f *Files) URL(name string) string { return "/static/" + f.Version() + "/" + name }

func (f *Files) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	content, err := embedded.ReadFile(name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	h := w.Header()
	if r.PathValue("version") == f.Version() {
		h.Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	types := map[string]string{".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml"}
	h.Set("Content-Type", types[path.Ext(name)])
	h.Set("Vary", "Accept-Encoding")
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		h.Set("Content-Encoding", "gzip")
		content = f.zipped[name]
	}
	_, _ = w.Write(content)
}
