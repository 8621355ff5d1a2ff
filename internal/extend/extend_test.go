package extend

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pawl-runtime/pawl/hook/command"
	"github.com/pawl-runtime/pawl/internal/frontmatter"
)

func entry(text string) Entry {
	d, _ := frontmatter.Parse(text)
	return Entry{Doc: d, root: "/project"}
}

func TestArgumentsFillATemplate(t *testing.T) {
	for _, c := range [][3]string{
		{"$1 then $2", `a "b c"`, "a then b c"},
		{"$0 then $1", "a b", "a then b"},
		{"$ARGUMENTS[1] then $ARGUMENTS[0]", "it's b's", "b's then it's"},
		{"<$ARGUMENTS> $1", `$2 ${CLAUDE_PROJECT_DIR} "`, `<$2 ${CLAUDE_PROJECT_DIR} "> $2`},
		{`\$1.00, $9, $HOME, \$HOME in ${CLAUDE_PROJECT_DIR}`, "a", "$1.00, $9, $HOME, \\$HOME in /project\n\na"},
		{"---\narguments: [from, to]\n---\n$from>$to.", "a", "a>."},
		{"<$ARGUMENTS>", "", "<>"},
	} {
		if got := entry(c[0]).Fill(c[1]); got != c[2] {
			t.Errorf("%q with %q gives %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func FuzzFill(f *testing.F) {
	f.Add(`$ARGUMENTS[99999999999999999999] \$0 ${a}`, `'a "b`)
	f.Fuzz(func(_ *testing.T, text, arguments string) { entry(text).Fill(arguments) })
}

func TestAnAgentFileForClaudeCodeIsTranslated(t *testing.T) {
	all := strings.Fields("read write edit apply_patch bash job agent fetch tasks mcp__db__get mcp__db__drop mcp__dbx__get")
	for head, want := range map[string]string{
		"model: sonnet": strings.Join(all, " "),
		"tools: []":     "",
		"tools: Read, Edit, Bash, Task(a, b), WebFetch, TodoWrite, Unknown": "read edit apply_patch bash job agent fetch tasks",
		"tools: mcp__db\ndisallowedTools: mcp__db__drop":                    "mcp__db__get",
		"disallowedTools: Write, Bash(rm *), mcp__*":                        "read edit agent fetch tasks",
		"tools: Read, Bash(git log *)":                                      "read",
	} {
		a, err := agentOf(entry("---\n" + head + "\n---"))
		got := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return !a.Allows(name) })
		if strings.Join(got, " ") != want || a.Model != "" || err != nil {
			t.Errorf("%q allows %s, with the model %q: %v", head, got, a.Model, err)
		}
	}
	if a, _ := agentOf(entry("---\nmodel: local/m\neffort: High\npermissionMode: acceptEdits\n---")); a.Model != "local/m" || a.Effort != "high" || a.Mode != "edit" {
		t.Errorf("%+v", a)
	}
	for _, head := range []string{"permissionMode: plna", "effort: huge", "tools:\n  write: false"} {
		if _, err := agentOf(entry("---\n" + head + "\n---")); err == nil {
			t.Errorf("%q is accepted", head)
		}
	}
}

func TestScriptsAreToldFromOtherArguments(t *testing.T) {
	root := resolve(t.TempDir())
	if err := os.WriteFile(filepath.Join(root, "lint"), nil, 0o700); err != nil {
		t.Fatal(err)
	}
	for run, want := range map[string]string{
		`"$CLAUDE_PROJECT_DIR"/bin/check --all`:            "bin/check",
		`uv run ${CLAUDE_PROJECT_DIR}/.claude/hooks/a.py`:  ".claude/hooks/a.py .claude/hooks",
		`cat TODO.md package.json | sh lint && node x.mjs`: "lint x.mjs",
		`sh "$(git rev-parse --show-toplevel)/a.sh"`:       "a.sh",
		`grep .py && ruff *.py "$FILE.py"`:                 "",
	} {
		got := strings.Join(Library{Root: root}.Scripts(command.Command{Run: run}, root), " ")
		if got = strings.ReplaceAll(got, root+"/", ""); got != want {
			t.Errorf("%s runs %q, want %q", run, got, want)
		}
	}
}
