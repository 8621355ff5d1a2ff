// Package buildinfo says which Pawl is running, also inside another program.
package buildinfo

import (
	"cmp"
	"runtime/debug"
	"sync"
)

const module, unstamped = "github.com/pawl-runtime/pawl", "(devel)"

var version = sync.OnceValue(func() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return versionIn(info)
	}
	return unstamped
})

// Version is what Go stamps into a build: the tag, or else the commit's time and hash.
func Version() string { return version() }

func versionIn(info *debug.BuildInfo) string {
	for _, m := range append([]*debug.Module{&info.Main}, info.Deps...) {
		if m.Path == module {
			return cmp.Or(cmp.Or(m.Replace, m).Version, unstamped)
		}
	}
	return unstamped
}
