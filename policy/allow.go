package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/internal/reach"
	"github.com/pawl-runtime/pawl/sandbox"
	"github.com/pawl-runtime/pawl/tool"
)

// A tally goes through what the mode would ask about, and notes which of it allow rules cover.
type tally struct {
	rules    ruleList
	used     *rule    // the first rule that covered something
	open     *Verdict // the first thing that none covered
	remember []string
}

// need notes one thing that the mode asks about. r is the rule that covers it, if
// any, and remedy a rule that would, or "".
func (t *tally) need(r *rule, by, reason, remedy string) {
	if r != nil {
		t.used = cmp.Or(t.used, r)
		return
	}
	t.open = cmp.Or(t.open, &Verdict{Decision: Asked, By: by, Reason: reason})
	if remedy != "" && !slices.Contains(t.remember, remedy) && CheckRule(remedy) == nil {
		t.remember = append(t.remember, remedy)
	}
}

// permitted decides a call that nothing restricts, by the mode and these allow rules.
func (c *call) permitted(allow []string) Verdict {
	var t tally
	t.rules, _ = c.parse(Allowed, allow) // a broken rule allows nothing
	c.needPaths(&t)
	if c.modeAsksForTool() {
		c.needTool(&t)
	} else if !c.Harmless {
		c.needNetwork(&t)
	}
	switch {
	case t.open != nil:
		t.open.Remember = t.remember
		return *t.open
	case t.used != nil:
		return Verdict{Decision: Allowed, By: t.used.by()}
	}
	return Verdict{Decision: Allowed, By: c.byMode()}
}

// needPaths notes the paths that only a rule with a path can open.
func (c *call) needPaths(t *tally) {
	for _, path := range c.Reads {
		if c.Mode != All && zoneOf(c.Sandbox, path) == outside {
			c.needPath(t, reads, path, c.byMode(), "is outside the workspace")
		}
	}
	for _, path := range c.Writes {
		switch out := zoneOf(c.Sandbox, path) == outside; {
		case out && c.Mode != All:
			c.needPath(t, writes, path, c.byMode(), "is outside the workspace")
		case out && c.Sandbox.LimitsWrites():
			c.needPath(t, writes, path, "sandbox", "is outside the workspace")
		case c.Sandbox.Writes == sandbox.ReadOnly:
			c.needPath(t, writes, path, "sandbox", "would change, and the sandbox is read-only")
		}
	}
}

func (c *call) needPath(t *tally, k kind, path, by, why string) {
	t.need(t.rules.forPath(k, path), by, c.show(path)+" "+why+".", fmt.Sprintf("%s(%s)", k, escapeGlob(path)))
}

func (c *call) modeAsksForTool() bool {
	switch {
	case c.Mode == All, c.Harmless:
		return false
	case c.Sandboxed && (c.Mode == Edit || c.Mode == Plan):
		return false
	case c.traits.HasAny(tool.NeedsApproval):
		return true
	}
	return c.Mode != Edit && !c.traits.HasAny(tool.ReadOnly)
}

// needTool notes the call itself. A rule covers it by the tool's name, or else by all that it acts on.
func (c *call) needTool(t *tally) {
	changesFiles := len(c.Writes) > 0 && !c.traits.HasAny(tool.NeedsApproval)
	for _, r := range t.rules {
		if r.names(c.name, c.Subject) || changesFiles && r.tool == "edit" && r.pattern == "" && c.name == "apply_patch" {
			t.need(r, "", "", "")
			return
		}
	}
	if c.Command != "" {
		c.needCommand(t)
	} else if !changesFiles && (len(c.Hosts) == 0 || len(c.Writes) > 0) {
		t.need(nil, c.byMode(), fmt.Sprintf("%s needs approval in mode %s.", c.name, c.Mode), strings.ToLower(c.name))
		return
	}
	for _, path := range c.Writes {
		c.needPath(t, writes, path, c.byMode(), "would change")
	}
	for _, host := range c.Hosts {
		c.needHost(t, t.rules.forHost(host), host)
	}
}

// needNetwork notes the hosts that the sandbox keeps from commands, so that no tool is a way round it.
func (c *call) needNetwork(t *tally) {
	// The mode plan has a sandbox of its own, which says nothing of the hosts that the user wants.
	unbounded := c.Mode == Plan && c.Sandboxed && !c.Sandbox.On()
	for _, host := range c.Hosts {
		if reach.Within(c.Sandbox, host) && !unbounded {
			continue
		}
		r := t.rules.forHost(host)
		if i := slices.IndexFunc(t.rules, func(r *rule) bool { return r.names(c.name, c.Subject) }); i >= 0 {
			r = t.rules[i]
		}
		c.needHost(t, r, host)
	}
}

func (c *call) needHost(t *tally, r *rule, host string) {
	by, why := c.byMode(), "Connecting to "+host+" needs approval."
	if !reach.Within(c.Sandbox, host) {
		by = "sandbox"
		why = "Connecting to " + host + " needs approval: the sandbox's network does not reach it."
	}
	t.need(r, by, why, "host("+strings.ReplaceAll(host, "*", `\*`)+")")
}
