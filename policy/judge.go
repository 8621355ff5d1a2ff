package policy

import (
	"cmp"
	"slices"

	"github.com/pawl-runtime/pawl/internal/script"
	"github.com/pawl-runtime/pawl/tool"
)

// A call is one judgement in progress.
type call struct {
	Policy
	tool.Intent
	name   string
	traits tool.Trait
	parsed *script.Script // of Command, once a rule has needed it
}

func (c *call) judge() Verdict {
	deny, err := c.parse(Denied, c.Rules.Deny)
	ask, askErr := c.parse(Asked, c.Rules.Ask)
	if err = cmp.Or(err, askErr); err != nil {
		// What the rule was meant to stop is unknown, so it might be this.
		return *verdict(Denied, "broken rule", "No call can run until the permissions are mended: %v.", err)
	}
	if v := cmp.Or(c.offLimits(), c.restricted(deny), c.outOfTurn()); v != nil {
		return *v
	}
	if v := cmp.Or(c.alwaysAsked(), c.restricted(ask), c.doubted(deny), c.doubted(ask)); v != nil {
		return *v
	}
	v := c.permitted(c.Rules.Allow)
	// Trying the rules is the one sure way to know that they would do.
	if v.Remember != nil && c.permitted(slices.Concat(c.Rules.Allow, v.Remember)).Decision != Allowed {
		v.Remember = nil
	}
	return v
}

func (c *call) byMode() string { return "mode " + string(c.Mode) }

// offLimits denies the paths that no rule or person can open.
func (c *call) offLimits() *Verdict {
	for _, path := range slices.Concat(c.Reads, c.Writes) {
		if zoneOf(c.Sandbox, path) == masked {
			return verdict(Denied, "masked path", "%s is masked: it can be neither read nor written.", c.show(path))
		}
	}
	for _, path := range c.Writes {
		if zoneOf(c.Sandbox, path) == protected || holdsSettings(c.Sandbox.Dirs, path) {
			return verdict(Denied, "protected path", "%s is protected: only the user may change it.", c.show(path))
		}
	}
	return nil
}

// restricted applies deny rules, or ask rules.
func (c *call) restricted(rules ruleList) *Verdict {
	if len(rules) == 0 {
		return nil
	}
	for _, r := range rules {
		if r.names(c.name, c.Subject) || r.namesKindOf(c.Intent) {
			return r.verdict("This call of " + c.name)
		}
	}
	for _, path := range c.Reads {
		if r := rules.forPath(reads, path); r != nil {
			return r.verdict("Reading " + c.show(path))
		}
	}
	for _, path := range c.Writes {
		if r := rules.forChange(path); r != nil {
			return r.verdict("Changing " + c.show(path))
		}
	}
	for _, host := range c.Hosts {
		if r := rules.forHost(host); r != nil {
			return r.verdict("Connecting to " + host)
		}
	}
	return c.restrictedCommand(rules)
}

// outOfTurn denies changes before a plan is approved, and a plan when none is wanted.
func (c *call) outOfTurn() *Verdict {
	changesNothing := len(c.Writes) == 0 && (c.traits.HasAny(tool.ReadOnly) || c.Harmless || c.Sandboxed)
	switch {
	case c.Mode != Plan && c.Plan:
		return verdict(Denied, c.byMode(), "The session is not in plan mode, so go on with the work.")
	case c.Mode != Plan || c.Plan || c.Escapes || changesNothing:
		return nil
	case c.Unattended:
		return verdict(Denied, c.byMode(), "Nothing may change in plan mode, and nobody is here to approve a plan: read on, and say what should be changed.")
	}
	// It names no tool, since a child has none for that.
	return verdict(Denied, c.byMode(), "Nothing may change in plan mode: finish reading, then present your plan.")
}

func (c *call) alwaysAsked() *Verdict {
	switch {
	case c.Plan:
		return verdict(Asked, c.byMode(), "A plan needs approval before the work begins.")
	case c.Escapes:
		return verdict(Asked, "sandbox", "Running outside the sandbox needs approval in every mode.")
	}
	return nil
}
