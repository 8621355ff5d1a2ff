package buildinfo

import (
	"runtime/debug"
	"testing"
)

func TestTheVersionIsPawlsOwnInAnyProgram(t *testing.T) {
	shop := debug.Module{Path: "example.com/shop", Version: "v9.0.0"}
	for want, info := range map[string]debug.BuildInfo{
		"v1.0.0":  {Main: debug.Module{Path: module, Version: "v1.0.0"}},
		"v1.1.0":  {Main: shop, Deps: []*debug.Module{{Path: module, Version: "v1.1.0"}}},
		unstamped: {Main: shop, Deps: []*debug.Module{{Path: module, Version: "v1.1.0", Replace: &debug.Module{Path: "../pawl"}}}},
	} {
		if got := versionIn(&info); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
