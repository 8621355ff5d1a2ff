package workbench

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func filesOf(namesAndTexts ...string) Files {
	files := Files{manifestFile: {Data: []byte(`{"title": "Notes"}`)}, "index.html": {}}
	for i := 0; i < len(namesAndTexts); i += 2 {
		files[namesAndTexts[i]] = File{Data: []byte(namesAndTexts[i+1])}
	}
	return files
}

func TestACheckNamesWhatIsWrong(t *testing.T) {
	const page = `<script type="module" src="js/app.js?v=2"></script>`
	for want, files := range map[string]Files{
		`unknown field "titel"`:      filesOf(manifestFile, `{"titel": "Notes"}`),
		`needs a "title"`:            filesOf(manifestFile, `null`),
		`"page" or "tab"`:            filesOf(manifestFile, `{"title": "Notes", "show": "window"}`),
		`an .html file in the`:       filesOf(manifestFile, `{"title": "Notes", "entry": "../other/index.html"}`),
		`there is no main.html`:      filesOf(manifestFile, `{"title": "Notes", "entry": "main.html"}`),
		`only its own files`:         filesOf("index.html", `<script src="https://example.com/chart.js"></script>`),
		`"a.css", which is not in`:   filesOf("index.html", `<LINK REL=stylesheet HREF=a.css>`),
		`index.html loads "./b.js"`:  filesOf("index.html", "<script type=module>\n  import './b.js'</script>"),
		`js/app.js loads "../c.js"`:  filesOf("index.html", page, "js/app.js", "import {\n  a,\n} from '../c.js';"),
		`loads "./_pawl/pawl.js", w`: filesOf("index.html", page, "js/app.js", `import * as pawl from "./_pawl/pawl.js";`),
	} {
		if _, err := files.Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestACheckPassesWhatWouldLoad(t *testing.T) {
	for _, files := range []Files{
		filesOf(manifestFile, "\ufeff{\r\n\"Title\": \"Notes\", \"entry\": \"./index.html\", \"show\": \"Tab\"}\r\n"),
		filesOf("index.html", `<!-- <script src="old.js"></script> --><img src="data:,"><img src="a%20b.png"><a href="https://example.com">`, "a b.png", ""),
		filesOf("index.html", `<script src="a.js"></script>`, "a.js", "// import './old.js'\nimport './a.js'\nimport 'mapped'"),
	} {
		if _, err := files.Check(); err != nil {
			t.Error(err)
		}
	}
}

func TestAFolderOverItsLimitsIsRefused(t *testing.T) {
	dir := t.TempDir()
	f, hides := Folder{Root: dir, Dir: dir}, func(string) bool { return false }
	if err := os.WriteFile(filepath.Join(dir, "big"), make([]byte, maxBytes+1), 0o600); err != nil {
		t.Fatal(err)
	} else if _, err := f.Read(hides); err == nil || !strings.Contains(err.Error(), "8 MiB") {
		t.Errorf("got %v", err)
	}
	if err := os.MkdirAll(filepath.Join(dir, strings.Repeat("d/", maxEntries)), 0o700); err != nil {
		t.Fatal(err)
	} else if _, err := f.Read(func(string) bool { return true }); err == nil || !strings.Contains(err.Error(), "200 files") {
		t.Errorf("got %v", err)
	}
}

func FuzzAnyFilesCanBeChecked(f *testing.F) {
	f.Add(`{"title": "Notes"}`, `<script type="module">import "./a.js"</script><img src="#">`, `export * from "./a.js"`)
	f.Fuzz(func(t *testing.T, manifest, page, module string) {
		files := filesOf(manifestFile, manifest, "index.html", page, "a.js", module)
		if m, err := files.Check(); err == nil && m.Entry != "index.html" {
			t.Errorf("the entry %q is not there", m.Entry)
		}
	})
}
