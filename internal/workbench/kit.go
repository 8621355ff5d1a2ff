package workbench

import (
	"embed"
	"io/fs"
	"mime"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

//go:embed kit/*.js kit/*.css example skill.md
var embedded embed.FS

// kitDir is where every version seems to have the files of kit.
const kitDir = "_pawl/"

func fromKit(name string) (data []byte, ok bool) {
	if base, inKit := strings.CutPrefix(name, kitDir); inKit {
		data, err := embedded.ReadFile("kit/" + base)
		return data, err == nil
	}
	return nil, false
}

// Example returns the files of a task board for the built-in agent, by their paths in a project.
func Example() map[string][]byte {
	files := map[string][]byte{}
	entries, _ := embedded.ReadDir("example")
	for _, e := range entries {
		files[path.Join(Home, builtIn, ExampleName, e.Name())], _ = embedded.ReadFile("example/" + e.Name())
	}
	return files
}

// ExampleName is that of the folder of [Example].
const ExampleName = "board"

// Skill returns the skill that teaches an agent to write a workbench, as [Example] does its files.
func Skill() map[string][]byte {
	text, _ := embedded.ReadFile("skill.md")
	return map[string][]byte{".agents/skills/workbench/SKILL.md": text}
}

// Serve returns a file of a version as a browser is to get it. A page begins with the script that reports how it loads.
func (s *Shelf) Serve(id string, v Version, name string) (data []byte, mediaType string, err error) {
	if !fs.ValidPath(name) {
		return nil, "", fs.ErrNotExist
	}
	data, ok := fromKit(name)
	if !ok {
		if data, err = os.ReadFile(filepath.Join(s.Dir(id, v), name)); err != nil {
			return nil, "", err
		}
	}
	if mediaType = mime.TypeByExtension(path.Ext(name)); mediaType == "" {
		return data, "application/octet-stream", nil
	}
	if !strings.HasPrefix(mediaType, "text/") {
		return data, mediaType, nil
	}
	text := asText(data)
	if isHTML(name) {
		doctype := regexp.MustCompile(`(?is)^(?:\s|<!--.*?-->)*<!doctype[^>]*>`).FindString(text)
		watch := strings.Repeat("../", strings.Count(name, "/")) + kitDir + "watch.js"
		text = doctype + `<script src="` + watch + `"></script>` + text[len(doctype):]
	}
	return []byte(text), mediaType, nil
}
