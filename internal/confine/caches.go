package confine

import (
	"cmp"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/internal/confine/layout"
	"github.com/pawl-runtime/pawl/sandbox"
)

// buildEnv points build tools at caches of the sandbox's own. The user's stay
// read-only: what a command put there would end up in builds outside the sandbox.
func (s Spec) buildEnv(env []string) []string {
	added := []string{"TMPDIR=" + s.Temp, "GOTMPDIR="}
	for _, cache := range [][2]string{
		{"GOCACHE", "go-build"}, {"GOPATH", "go"}, {"GOMODCACHE", "go/pkg/mod"}, {"GOLANGCI_LINT_CACHE", "golangci-lint"},
		{"npm_config_cache", "npm"}, {"YARN_CACHE_FOLDER", "yarn"}, {"PIP_CACHE_DIR", "pip"}, {"UV_CACHE_DIR", "uv"},
	} {
		added = append(added, cache[0]+"="+filepath.Join(s.Cache, cache[1]))
	}
	if !s.Policy.LimitsNetwork() {
		return added
	}

	// The user's module cache has the form of a module proxy, so what is in it needs no network.
	setting := goSettings(env)
	gopath, _, _ := strings.Cut(cmp.Or(setting("GOPATH"), filepath.Join(lookup(env, "HOME"), "go")), ":")
	modules := cmp.Or(setting("GOMODCACHE"), filepath.Join(gopath, "pkg", "mod"))
	downloaded := (&url.URL{Scheme: "file", Path: filepath.Join(modules, "cache", "download")}).String()
	if s.Policy.Network == sandbox.NetworkOff {
		return append(added, "GOPROXY="+downloaded+",off", "GONOPROXY=none")
	}
	return append(added, "GOPROXY="+downloaded+","+cmp.Or(setting("GOPROXY"), "direct"))
}

// goSettings reads what `go env` would print, without running a program outside the sandbox.
func goSettings(env []string) func(name string) string {
	var files []string // a later one wins
	if program, err := exec.LookPath("go"); err == nil {
		files = append(files, filepath.Join(layout.Resolve(program), "..", "..", "go.env"))
	}
	if config, err := os.UserConfigDir(); err == nil {
		files = append(files, cmp.Or(lookup(env, "GOENV"), filepath.Join(config, "go", "env")))
	}
	var saved []string
	for _, file := range files {
		text, _ := os.ReadFile(file)
		saved = append(saved, strings.Split(string(text), "\n")...)
	}
	return func(name string) string { return cmp.Or(lookup(env, name), lookup(saved, name)) }
}

func lookup(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}
