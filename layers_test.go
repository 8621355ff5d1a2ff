package pawl_test

import (
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"
)

// layers lists every package from the top down. A package imports only those of
// later rows, so none in a row imports another. The packages below one in
// internal count as parts of it.
var layers = [][]string{
	{"cmd/pawl", "examples/*", "clients"},
	{"internal/cli"},
	{"internal/server"},
	{"internal/demo", "internal/tui", "internal/acp", "internal/mcpserve", "internal/api", "internal/web", "internal/agui"},
	{"internal/schedule", "internal/webhook", "internal/resident", "internal/eval"},
	{"internal/team"},
	{"internal/chat"},
	{"internal/client", "internal/hub"},
	{"internal/metrics", "internal/handover", "internal/front", "internal/access", "internal/timeline"},
	{"internal/resource"},
	{"internal/app", "internal/attend"},
	{"internal/extend", "internal/crew", "internal/timetable", "internal/diary", "internal/transcript", "internal/workbench", "internal/queue"},
	{"internal/versions", "internal/suite", "internal/replay"},
	{"internal/config", "internal/progress"},
	{"internal/provider"},
	{"internal/keyring"},
	{"internal/vault", "internal/terminal", "internal/oauth", "internal/worktree"},
	{"hook/*", "internal/computer", "telemetry"},
	{"model/azure", "model/bedrock", "model/vertex"},
	{"tool/*", "store/*", "model/*"},
	{"."},
	{"internal/mirror", "internal/outputs", "internal/peer", "internal/reading", "internal/relay"},
	{"internal/backend", "internal/state", "internal/feed", "internal/keeper", "internal/instructions", "internal/media", "internal/grep", "internal/patch"},
	{"hook", "internal/digest", "internal/claude"},
	{"policy", "internal/wire", "internal/checkpoint", "internal/confine", "internal/otlp"},
	{"internal/walk", "internal/match", "internal/frontmatter"},
	{"tool", "store", "model", "internal/ignore"},
	{"internal/*"},
	{"event", "sandbox", "internal/rawjson", "internal/sleep"},
}

func layerOf(pkg string) int {
	if exact := slices.IndexFunc(layers, func(row []string) bool { return slices.Contains(row, pkg) }); exact >= 0 {
		return exact
	}
	return slices.IndexFunc(layers, func(row []string) bool { return slices.Contains(row, path.Dir(pkg)+"/*") })
}

func TestImportsPointDown(t *testing.T) {
	const module = "github.com/pawl-runtime/pawl"
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	check(t, err)
	relative := func(pkg string) string {
		parts := strings.Split(path.Clean("."+strings.TrimPrefix(pkg, module)), "/")
		return path.Join(parts[:min(len(parts), 2)]...)
	}
	for line := range strings.Lines(string(out)) {
		fields := strings.Fields(line)
		from := relative(fields[0])
		if layerOf(from) < 0 {
			t.Errorf("%s has no place in the layers", from)
		}
		for _, imported := range fields[1:] {
			if strings.HasPrefix(imported, module) && relative(imported) != from && layerOf(relative(imported)) <= layerOf(from) {
				t.Errorf("%s imports %s, which is not below it", from, relative(imported))
			}
		}
	}
}
