package tui

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/tui/pick"
	llm "github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/sandbox"
)

// choose takes the value that was typed, or else offers some, each a value and what it means.
func (m *model) choose(typed, title, current string, set func(string), options ...[2]string) {
	if typed != "" {
		set(typed)
		return
	}
	o := pick.Options{Title: title}
	for i, option := range options {
		o.Items = append(o.Items, pick.Item{Label: option[0], Detail: option[1], Value: option[0]})
		if option[0] == current {
			o.Selected = i
		}
	}
	m.pick(o, func(c pick.Choice) { set(c.Value) })
}

func (m *model) model(name string) {
	if name == "" && m.options.Server != nil {
		m.pickServersModel()
		return
	}
	if name == "" {
		m.chooseModel(false)
		return
	}
	if strings.Contains(name, " ") {
		m.say("A model's name has no spaces. /model alone offers a list.")
		return
	}
	// The address stays for another model of the same server, and must get no other provider's key.
	s := m.next
	provider, _, named := strings.Cut(name, "/")
	if named && !strings.HasPrefix(s.Model, provider+"/") {
		s.BaseURL = ""
	}
	s.Model = name
	m.do("Opening the model", func(ctx context.Context) then {
		if err := m.host.CheckModel(ctx, s); err != nil {
			return m.failure(err)
		}
		return func() { m.setModel(event.ModelChanged{Model: name, BaseURL: s.BaseURL}) }
	})
}

func (m *model) effort(level string) {
	m.choose(level, "Effort", m.next.Effort, func(level string) {
		if effort, err := llm.ParseEffort(level); err != nil {
			m.fail(err)
		} else {
			m.setModel(event.ModelChanged{Effort: effort})
		}
	}, [2]string{"none"}, [2]string{"minimal"}, [2]string{"low"}, [2]string{"medium"}, [2]string{"high"}, [2]string{"xhigh"}, [2]string{"max"})
}

// setModel holds for later turns, and for the one under way.
func (m *model) setModel(change event.ModelChanged) {
	m.wish.Settings = change.Apply(m.wish.Settings)
	m.foresee()
	if !m.reading.Status.Open() {
		m.say("Going on with " + strings.TrimSpace(m.next.Model+" "+m.next.Effort) + ".")
		return
	}
	session := m.session
	m.try(func(ctx context.Context) error { return unlessEnded(session.SetModel(ctx, change)) })
}

func unlessEnded(err error) error {
	if errors.Is(err, pawl.ErrNoTurn) {
		return nil
	}
	return err
}

func (m *model) permissions(name string) {
	current, _ := policy.ParseMode(m.next.Mode)
	m.choose(name, "Permissions", string(current), func(name string) {
		if mode, err := policy.ParseMode(name); err != nil {
			m.fail(err)
		} else {
			m.setMode(mode)
		}
	}, [2]string{"plan", "reads, and presents a plan"}, [2]string{"ask", "asks before every change"},
		[2]string{"edit", "works in the workspace and the sandbox unasked"}, [2]string{"all", "asks only to leave the sandbox"})
}

func (m *model) setMode(mode policy.Mode) {
	m.next.Mode = string(mode)
	m.queue = append(m.queue, &task{what: "Working", prepare: func() func(context.Context) then {
		session, exists := m.session, m.reading.ID != ""
		// Between turns it is only a wish, so that cycling through the modes leaves no trail.
		m.wish.Settings.Mode = string(mode)
		if !exists || !m.reading.Status.Open() && m.driving == nil {
			return func(context.Context) then { return nil }
		}
		m.wish.Settings.Mode = ""
		return func(ctx context.Context) then { return m.failure(session.SetMode(ctx, mode)) }
	}})
}

func (m *model) sandbox(args string) {
	m.choose(args, "Sandbox: where commands write, and what they reach", m.next.Sandbox+" "+m.next.Network, func(args string) {
		first, second, _ := strings.Cut(args, " ")
		writes, errWrites := sandbox.ParseWrites(first)
		_, _, errNetwork := sandbox.ParseNetwork(strings.TrimSpace(second))
		if err := errors.Join(errWrites, errNetwork); err != nil {
			m.fail(err)
			return
		}
		m.wish.Settings.Sandbox = string(writes)
		m.wish.Settings.Network = strings.TrimSpace(second)
		m.foresee()
		m.say(fmt.Sprintf("From the next turn on, the sandbox is %s and the network is %s.", m.next.Sandbox, m.next.Network))
	}, [2]string{"workspace off", "the workspace; no network"}, [2]string{"workspace local", "the workspace; this machine's services"},
		[2]string{"workspace on", "the workspace; any host"}, [2]string{"read-only off", "nowhere; no network"}, [2]string{"off on", "no sandbox"})
}

func (m *model) addDir(dir string) {
	if dir == "" {
		m.say("The workspace is: " + strings.Join(slices.Concat([]string{m.next.Dir}, m.reading.Settings.AddDirs, m.wish.Settings.AddDirs), ", "))
		return
	}
	dir = resolve(m.next.Dir, dir)
	if !m.isDir(dir) {
		m.fail(fmt.Errorf("%s is not a directory", dir))
		return
	}
	m.wish.Settings.AddDirs = append(slices.Clip(m.wish.Settings.AddDirs), dir)
	m.say("From the next turn on, " + dir + " is in the workspace.")
}

// resolve reads a path as a shell in dir would.
func resolve(dir, path string) string {
	path = strings.Trim(strings.TrimPrefix(path, "@"), `"'`)
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		path = home + path[1:]
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	return path
}

// limits sets those of later turns, and of the one under way, which goes on if a limit had paused it.
func (m *model) limits(args string) {
	before, words := m.wish.Limits, strings.Fields(args)
	if before == nil {
		before = func(l event.Limits) event.Limits { return l }
	}
	var changes []func(*event.Limits)
	for pair := range slices.Chunk(words, 2) {
		change, err := config.ParseLimit(strings.TrimPrefix(strings.TrimLeft(pair[0], "-"), "max-"), strings.Join(pair[1:], ""))
		if err != nil {
			m.fail(err)
			return
		}
		changes = append(changes, change)
	}
	apply := func(l event.Limits) event.Limits {
		for _, change := range changes {
			change(&l)
		}
		return l
	}
	m.wish.Limits = func(l event.Limits) event.Limits { return apply(before(l)) }

	limits, r := m.wish.Limits(m.next.Limits), &m.reading
	if r.Status.Open() {
		limits = apply(r.Settings.Limits)
	}
	m.say(fmt.Sprintf("Limits, with 0 for none: steps %d, calls %d, tokens %d, cost %g, timeout %gs, rounds %d. Set one as in: /limits cost 5",
		limits.Steps, limits.Calls, limits.Tokens, limits.Cost, limits.Seconds, limits.Rounds))
	if session := m.session; r.Status.Open() && limits != r.Settings.Limits {
		m.try(func(ctx context.Context) error { return unlessEnded(session.SetLimits(ctx, limits)) })
		if r.Paused == event.Limit {
			m.resume()
		}
	}
}
