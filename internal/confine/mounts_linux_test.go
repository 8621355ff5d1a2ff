package confine

import (
	"net"
	"path/filepath"
	"slices"
	"testing"

	"github.com/pawl-runtime/pawl/internal/confine/layout"
	"github.com/pawl-runtime/pawl/sandbox"
)

// This is what kernels before Landlock's version 9 rely on.
func TestAListeningSocketIsCoveredIfItCanBeSeen(t *testing.T) {
	dir := layout.Resolve(t.TempDir())
	path := filepath.Join(dir, "s")
	listener, err := net.Listen("unix", path)
	if err != nil {
		t.Skip(err) // the path is too long
	}
	defer listener.Close()
	paths, err := layout.New(sandbox.Policy{Writes: sandbox.ReadOnly})
	if err != nil {
		t.Fatal(err)
	}
	for want, m := range map[bool]*mounts{false: {replaced: []string{"/"}}, true: {replaced: []string{"/"}, shown: []string{dir}}} {
		if m.blockSockets(paths); slices.Contains(m.args, path) != want {
			t.Errorf("shown %q: got %q", m.shown, m.args)
		}
	}
}
