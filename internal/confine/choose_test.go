package confine

import (
	"errors"
	"strings"
	"testing"

	"github.com/pawl-runtime/pawl/sandbox"
)

func TestAPolicyGoesToABackEndThatEnforcesAllOfIt(t *testing.T) {
	list := []backend{
		{name: "absent", probe: func() (abilities, error) { return abilities{}, errors.New("install it") }},
		{name: "weak", probe: func() (abilities, error) {
			return abilities{features: []feature{readOnly, maskedPaths, networkOff}}, nil
		}},
		{name: "planted", program: "/work/bin/bwrap", probe: func() (abilities, error) { panic("it was run") }},
	}
	policy := sandbox.Policy{Writes: sandbox.ReadOnly, Network: sandbox.NetworkOff, Dirs: []string{"/work"}}
	if choice, err := choose(list, policy); choice.Name != "weak" {
		t.Errorf("got %q, %v", choice.Name, err)
	}
	policy.Writes, policy.Network = sandbox.Workspace, sandbox.NetworkLocal
	_, err := choose(list, policy)
	for _, want := range []string{"absent: install it", "weak: cannot enforce workspace writes or network local", "inside the workspace", "--sandbox off"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v does not say %q", err, want)
		}
	}
}
