// Package policy decides whether a call runs, waits for a person or is refused.
//
// [Policy.Judge] takes the first of these that has something to say:
//
//  1. What is never allowed: masked and protected paths, deny rules, and changes in the mode [Plan].
//  2. What always asks: a plan, leaving the sandbox, and ask rules.
//  3. Allow rules.
//  4. The [Mode].
//
// Rules that restrict are read widely, so that another spelling or another tool
// does not get round them. Rules that allow are read narrowly.
//
// The package keeps no state. It looks at the disk only to learn where a path leads.
package policy

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/pawl-runtime/pawl/sandbox"
	"github.com/pawl-runtime/pawl/tool"
)

// A Policy is all that decides a call.
type Policy struct {
	Mode  Mode
	Rules Rules
	// Sandbox gives the workspace, whose first directory is the working directory,
	// and the paths that are masked or protected.
	Sandbox sandbox.Policy
	// Home is what ~ stands for.
	Home string
	// Unattended denies what would be asked.
	Unattended bool
}

// A Decision is what becomes of a call.
type Decision string

// The decisions.
const (
	Allowed Decision = "allow"
	Asked   Decision = "ask"
	Denied  Decision = "deny"
)

// A Verdict is a decision and its grounds.
type Verdict struct {
	Decision Decision
	// By names what decided, such as "mode edit" or "rule deny bash(git push *)".
	By string
	// Reason is a sentence for the model or the person. It is empty if the call is allowed.
	Reason string
	// Remember lists narrow allow rules under which a call that is asked about would
	// be allowed. It is nil if there are none.
	Remember []string
}

// Judge decides a call of the named tool.
func (p Policy) Judge(name string, traits tool.Trait, intent tool.Intent) Verdict {
	p.Mode = cmp.Or(p.Mode, Edit)
	c := &call{Policy: p, name: name, traits: traits, Intent: intent}
	v := c.judge()
	if v.Decision == Asked && p.Unattended {
		return Verdict{Decision: Denied, By: "unattended", Reason: v.Reason + " Nobody is here to approve it."}
	}
	return v
}

// ForCommands returns the sandbox with the deny rules and the mode worked in, so
// that the operating system refuses what the text of a command does not show.
func (p Policy) ForCommands() sandbox.Policy {
	s := p.Sandbox
	if p.Mode == Plan {
		s.Writes, s.Network, s.Hosts = sandbox.ReadOnly, sandbox.NetworkOff, nil
	}
	s.Masked = slices.Clip(s.Masked)
	s.Protected = slices.Clip(s.Protected)
	s.DeniedHosts = slices.Clip(s.DeniedHosts)
	rules, _ := p.parse(Denied, p.Rules.Deny) // with a broken rule, Judge lets no command run
	for _, r := range rules.of(reads) {
		for _, g := range r.globs {
			s.Masked = append(s.Masked, g.bounded(s.Dirs)...)
		}
	}
	for _, r := range rules.of(writes) {
		for _, g := range r.globs {
			// To protect a path is also to let it be read, even in a masked directory.
			if zoneOf(s, g.base) != masked {
				s.Protected = append(s.Protected, g.bounded(s.Dirs)...)
			}
		}
	}
	for _, r := range rules.of(hosts) {
		s.DeniedHosts = append(s.DeniedHosts, r.pattern)
	}
	return s
}

// Hider returns the test of whether searches and listings leave a path out: it is
// masked, or a rule denies reading it or asks first. The test reads the rules once,
// on first use, so it is for the length of one call. It is safe for concurrent use.
func (p Policy) Hider() func(path string) bool {
	rules := sync.OnceValue(p.readRules)
	return func(path string) bool { return p.hides(rules(), path) }
}

func (p Policy) readRules() ruleList {
	deny, _ := p.parse(Denied, p.Rules.Deny)
	ask, _ := p.parse(Asked, p.Rules.Ask)
	return append(deny, ask...).of(reads)
}

func (p Policy) hides(rules ruleList, path string) bool {
	return len(p.Sandbox.Masked) > 0 && zoneOf(p.Sandbox, path) == masked || rules.forPath(reads, path) != nil
}

func verdict(d Decision, by, format string, args ...any) *Verdict {
	return &Verdict{Decision: d, By: by, Reason: fmt.Sprintf(format, args...)}
}
