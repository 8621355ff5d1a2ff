package policy_test

import (
	"testing"

	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/tool"
)

func TestEachModeAsksForWhatItShould(t *testing.T) {
	writes := func(paths ...string) tool.Intent { return tool.Intent{Writes: paths} }
	for name, c := range map[string]struct {
		traits    tool.Trait
		intent    tool.Intent
		ask, edit bool
	}{
		"a read":                   {tool.ReadOnly, tool.Intent{}, false, false},
		"a guarded read":           {tool.ReadOnly | tool.NeedsApproval, tool.Intent{}, true, true},
		"a plain tool":             {0, tool.Intent{}, true, false},
		"a command":                {tool.NeedsApproval, tool.Intent{}, true, true},
		"a harmless call":          {tool.NeedsApproval, tool.Intent{Harmless: true}, false, false},
		"a write inside":           {0, writes("/w/a/b.go", "/w/.gitignore"), true, false},
		"a write beside":           {0, writes("/w/a", "/w2/a"), true, true},
		"a write to a git hook":    {0, writes("/w/.git/hooks/pre-commit"), true, true},
		"a write to a nested .git": {0, writes("/w/sub/.GIT/config"), true, true},
	} {
		for mode, want := range map[policy.Mode]bool{policy.Ask: c.ask, policy.Edit: c.edit, policy.All: false} {
			if got := mode.Asks(c.traits, c.intent, "/w"); got != want {
				t.Errorf("%s in mode %s: asks is %v", name, mode, got)
			}
		}
	}
}

func TestModesAreParsedInAnyCase(t *testing.T) {
	for name, want := range map[string]policy.Mode{"": policy.Edit, "ASK": policy.Ask, "all": policy.All, "yolo": ""} {
		if got, err := policy.ParseMode(name); got != want || (err != nil) != (want == "") {
			t.Errorf("%q gave %q, %v", name, got, err)
		}
	}
}
