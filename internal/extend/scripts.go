package extend

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/hook/command"
	"github.com/pawl-runtime/pawl/internal/script"
)

// Scripts returns the files that a hook's command seems to run, free of links, whether
// or not they exist. For one in a directory named hooks it returns that directory,
// which holds what the script imports. It cannot see what a script runs in its turn.
func (l Library) Scripts(c command.Command, dir string) (paths []string) {
	lines := [][]string{append([]string{c.Run}, c.Args...)}
	if c.Args == nil {
		lines = nil
		for _, simple := range script.Parse(c.Run).Commands {
			var words []string
			for _, word := range simple.Args {
				words = append(words, word.Text)
			}
			lines = append(lines, words)
		}
	}
	// A substitution at the start of a path is nearly always git rev-parse --show-toplevel.
	expand := strings.NewReplacer("${CLAUDE_PROJECT_DIR}", l.Root, "$CLAUDE_PROJECT_DIR", l.Root, "$(…)/", dir+"/", "$PWD", dir, "$HOME", l.Home, "~/", l.Home+"/")
	for _, words := range lines {
		for i, word := range words {
			path := expand.Replace(word)
			if strings.ContainsAny(strings.TrimPrefix(strings.TrimPrefix(path, dir), l.Root), "$*?[{\n") {
				continue
			}
			if !filepath.IsAbs(path) {
				path = filepath.Join(dir, path)
			}
			if i == 0 && !strings.Contains(word, "/") || i > 0 && !isScript(path) {
				continue
			}
			paths = append(paths, resolve(path))
			if filepath.Base(filepath.Dir(path)) == "hooks" && filepath.Dir(path) != dir {
				paths = append(paths, resolve(filepath.Dir(path)))
			}
		}
	}
	return paths
}

func isScript(path string) bool {
	info, err := os.Stat(path)
	// A missing one such as ".py" or "fix a.py" is a pattern or a message.
	if name := filepath.Base(path); err == nil && !info.Mode().IsRegular() || err != nil && (name[0] == '.' || strings.Contains(name, " ")) {
		return false
	}
	return err == nil && info.Mode()&0o111 != 0 ||
		slices.Contains(strings.Fields(".sh .bash .zsh .py .js .mjs .cjs .ts .rb .pl .php .lua .go .jq .awk"), filepath.Ext(path))
}
