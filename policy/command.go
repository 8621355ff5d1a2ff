package policy

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/internal/script"
)

const (
	maxPlaces   = 8    // directories that a relative path in one command is tried from
	maxPath     = 1024 // a longer argument is not taken for a path
	maxFollowed = 200  // words of one command whose symlinks are followed
)

// script parses the command, once, and only when a rule could be about it.
func (c *call) script() *script.Script {
	if c.parsed == nil {
		c.parsed = script.Parse(c.Command)
	}
	return c.parsed
}

// restrictedCommand applies deny or ask rules to each part of the command, and to the paths that it names.
func (c *call) restrictedCommand(rules ruleList) *Verdict {
	if c.Command == "" {
		return nil
	}
	for _, r := range rules.of(commands) {
		for _, part := range c.script().Commands {
			if r.words.catches(part, false) {
				return r.verdict(quote(part))
			}
		}
	}
	if len(rules.of(reads))+len(rules.of(writes)) == 0 {
		return nil
	}
	places := c.places()
	for i, named := range namedPaths(c.script()) {
		for _, path := range c.meanings(places, named.Path.Text, i < maxFollowed) {
			if r := rules.forPath(reads, path); r != nil {
				return r.verdict("A command that names " + c.show(path))
			}
			if r := rules.forPath(writes, path); r != nil && named.Writes {
				return r.verdict("A command that changes " + c.show(path))
			}
		}
	}
	return nil
}

// doubted asks about a command that might break one of the rules, if its text cannot tell.
func (c *call) doubted(rules ruleList) *Verdict {
	if c.Command == "" {
		return nil
	}
	for _, r := range rules.of(commands) {
		if why := c.script().Doubt; why != "" {
			return verdict(Asked, r.by(), "The command cannot be checked against the rule %s, as %s.", r.text, why)
		}
		for _, part := range c.script().Commands {
			if r.words.catches(part, true) {
				return verdict(Asked, r.by(), "%s may match the rule %s once its arguments are worked out.", quote(part), r.text)
			}
		}
	}
	return nil
}

// needCommand notes each part of the command, and each file that it redirects.
func (c *call) needCommand(t *tally) {
	s := c.script()
	unjudged := func(why string) { t.need(nil, c.byMode(), "The command needs approval, as "+why+".", "") }
	switch {
	case s.Doubt != "":
		unjudged(s.Doubt)
	case s.Computes:
		unjudged("it sets or evaluates variables in a way that no rule covers")
	}
	covered := 0
	for _, part := range s.Commands {
		r := t.rules.first(commands, func(r *rule) bool { return r.words.allows(part) })
		if r != nil || !harmless(part) {
			covered++
			t.need(r, c.byMode(), fmt.Sprintf("%s needs approval in mode %s.", quote(part), c.Mode), ruleFor(part))
		}
	}
	moves := slices.ContainsFunc(s.Commands, func(part script.Command) bool { return listed("cd pushd popd env sudo find", part.Program()) })
	for _, r := range s.Redirects {
		text := r.Path.Text
		switch {
		case r.Path.Kind == script.Literal && listed("/dev/null /dev/stdout /dev/stderr", text):
		case r.Path.Kind != script.Literal || moves && !filepath.IsAbs(text):
			unjudged("where " + text + " leads is worked out as it runs")
		default:
			c.needRedirect(t, c.follow(c.dir(), text), r.Writes)
		}
	}
	// Harmless parts ride along with a rule. They do not stand in for one.
	if covered == 0 && len(t.rules.of(commands)) == 0 {
		t.need(nil, c.byMode(), fmt.Sprintf("The command needs approval in mode %s.", c.Mode), firstRule(s))
	}
}

func firstRule(s *script.Script) string {
	if len(s.Commands) == 0 {
		return ""
	}
	return ruleFor(s.Commands[0])
}

func (c *call) needRedirect(t *tally, path string, changes bool) {
	switch z := zoneOf(c.Sandbox, path); {
	case z == masked, changes && (z == protected || holdsSettings(c.Sandbox.Dirs, path)):
		t.need(nil, "protected path", "The command redirects to "+c.show(path)+", which is protected.", "")
	case changes:
		c.needPath(t, writes, path, c.byMode(), "would be written by a redirection")
	case z == outside:
		c.needPath(t, reads, path, c.byMode(), "is outside the workspace")
	}
}

// namedPaths returns each word of a script that may be a path, and whether the file would change.
func namedPaths(s *script.Script) []script.Redirect {
	named := slices.Clone(s.Redirects)
	add := func(words []script.Word, writes bool) {
		for _, w := range words {
			// As in --file=.env, @.env and HEAD:.env.
			if at := strings.IndexAny(w.Text, "=@:"); at >= 0 {
				named = append(named, script.Redirect{Path: script.Word{Text: strings.TrimPrefix(w.Text[at+1:], "@")}, Writes: writes})
			}
			if !isOption(w.Text) {
				named = append(named, script.Redirect{Path: w, Writes: writes})
			}
		}
	}
	for _, part := range s.Commands {
		add(part.Assigns, false)
		add(part.Args[min(1, len(part.Args)):], false)
		add(changedBy(part), true)
	}
	return named
}

// places returns the working directory, and those that the command may change to.
func (c *call) places() []string {
	places := []string{c.dir()}
	for _, part := range c.script().Commands {
		if !listed("cd pushd", part.Program()) {
			continue
		}
		target := "~"
		if len(part.Args) > 1 {
			target = part.Args[len(part.Args)-1].Text
		}
		for _, from := range slices.Backward(places) {
			if to := c.abs(from, usualValues(target)); len(places) < maxPlaces && !slices.Contains(places, to) {
				places = append(places, to)
			}
		}
	}
	return places
}

// meanings returns the files that a word may name: as it is written, and with follow, where that leads.
func (c *call) meanings(places []string, word string, follow bool) []string {
	if word == "" || len(word) > maxPath {
		return nil
	}
	word = usualValues(word)
	var paths []string
	for _, dir := range places {
		paths = append(paths, c.abs(dir, word))
		if follow {
			paths = append(paths, c.follow(dir, word))
		}
	}
	return slices.Compact(paths)
}

// follow resolves a path as the kernel would, which takes .. after a link, not before.
func (c *call) follow(dir, path string) string {
	switch {
	case path == "~" || strings.HasPrefix(path, "~/"):
		return resolve(c.Home + "/" + path[1:])
	case filepath.IsAbs(path):
		return resolve(path)
	}
	return resolve(dir + "/" + path)
}

// usualValues spells out the two variables that paths commonly start with.
func usualValues(word string) string {
	switch start, rest, _ := strings.Cut(word, "/"); start {
	case "$HOME":
		return "~/" + rest
	case "$PWD":
		return "./" + rest
	}
	return word
}

func quote(part script.Command) string { return fmt.Sprintf("`%.200s`", part) }
