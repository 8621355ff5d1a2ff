package tui

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/extend"
	"github.com/pawl-runtime/pawl/internal/match"
	"github.com/pawl-runtime/pawl/internal/progress"
	"github.com/pawl-runtime/pawl/internal/tui/compose"
	"github.com/pawl-runtime/pawl/internal/tui/look"
	"github.com/pawl-runtime/pawl/internal/worktree"
)

const initPrompt = "Write an AGENTS.md for this project, or improve the one that there is. It is what an agent reads before it works here. " +
	"Find out, and keep to what you have checked: what the project is, the commands that build, test and lint it, how it is laid out, " +
	"and the conventions and traps that the code does not show at a glance. Keep it under 60 lines."

// A command is a slash command of the interface's own.
type command struct {
	compose.Command
	// inSession says that it makes no sense before the first prompt.
	inSession bool
	run       func(args string)
}

func (m *model) commands() []command {
	anywhere := func(name, hint, description string, run func(string)) command {
		return command{compose.Command{Name: name, Hint: hint, Description: description}, false, run}
	}
	inSession := func(name, hint, description string, run func(string)) command {
		return command{compose.Command{Name: name, Hint: hint, Description: description}, true, run}
	}
	return []command{
		anywhere("new", "[PROMPT]", "start another session", m.newSession),
		anywhere("resume", "[SESSION]", "open an earlier session", m.pickSession),
		inSession("pause", "", "pause the turn after its step", func(string) { m.try(m.session.Pause) }),
		anywhere("abandon", "", "end a turn that is interrupted or paused", m.abandon),
		inSession("fork", "[NAME]", "branch the conversation", m.fork),
		inSession("rewind", "[undo]", "take back turns, and what they did to files", m.rewind),
		inSession("diff", "[TURN]", "show what the session did to files", m.diff),
		anywhere("model", "[NAME]", "choose the model", m.model),
		anywhere("effort", "[LEVEL]", "choose how hard it reasons", m.effort),
		anywhere("permissions", "[MODE]", "choose what it may do unasked", m.permissions),
		anywhere("sandbox", "[WRITES] [NETWORK]", "choose what commands may reach", m.sandbox),
		anywhere("add-dir", "DIR", "add a directory to the workspace", m.addDir),
		anywhere("limits", "[NAME N]…", "show or set the limits of turns", m.limits),
		inSession("compact", "[FOCUS]", "replace the conversation with a summary", m.compact),
		inSession("context", "", "show what fills the window", m.context),
		anywhere("usage", "[FLAGS]", "show tokens and cost", m.usage),
		inSession("tasks", "", "show the task list", m.tasks),
		anywhere("goal", "[OBJECTIVE]", "work until an objective is met", m.goal),
		inSession("agents", "", "open, message or cancel children", m.agents),
		inSession("jobs", "", "read or stop background commands", m.jobs),
		anywhere("memory", "[COMMAND]", "list or change what is remembered", m.delegate("memory", "list")),
		anywhere("skills", "", "list skills, commands and agents", m.delegate("skills", "")),
		anywhere("mcp", "[COMMAND]", "list, add or log in to MCP servers", m.delegate("mcp", "list")),
		anywhere("plugins", "[COMMAND]", "list or install plugins", m.delegate("plugins", "list")),
		inSession("export", "[FILE]", "save the session as .md or .jsonl", m.export),
		anywhere("review", "[BRANCH]", "review what is uncommitted, or all since a branch", m.review),
		anywhere("init", "", "write an AGENTS.md", func(more string) { m.send(message{text: strings.TrimSpace(initPrompt + " " + more)}) }),
		anywhere("help", "", "list commands and keys", m.help),
		anywhere("quit", "", "leave", func(string) { m.quit() }),
	}
}

// completions are the interface's own commands, and then the templates and skills whose names are free.
func (m *model) completions() (all []compose.Command) {
	for _, c := range m.commands() {
		all = append(all, c.Command)
	}
	ctx, stop := m.briefly()
	defer stop()
	own, _ := m.host.Commands(ctx, m.next)
	for _, c := range own {
		if !slices.ContainsFunc(all, func(have compose.Command) bool { return have.Name == c.Name }) {
			all = append(all, compose.Command{Name: c.Name, Hint: c.ArgumentHint, Description: c.Description})
		}
	}
	return all
}

// command reports whether text was for the interface. A template is a message, which the app expands.
func (m *model) command(text string) bool {
	name, args, ok := extend.Invocation(text)
	if !ok || strings.HasPrefix(name, "mcp__") {
		return false
	}
	name = strings.ToLower(name)
	if alias := map[string]string{"exit": "quit", "clear": "new"}[name]; alias != "" {
		name = alias
	}
	commands := m.commands()
	if i := slices.IndexFunc(commands, func(c command) bool { return c.Name == name }); i >= 0 {
		if c := commands[i]; c.inSession && m.reading.ID == "" {
			m.say("/" + name + " is for a session that has begun.")
		} else if args = strings.TrimSpace(args); args != "" && c.Hint == "" && name != "init" {
			m.say("/" + name + " takes nothing after it.")
		} else {
			c.run(args)
		}
		return true
	}
	var names []string
	for _, c := range m.completions() {
		names = append(names, c.Name)
		if strings.EqualFold(c.Name, name) || strings.HasSuffix(c.Name, ":"+name) {
			return false
		}
	}
	problem := "There is no command /" + name + "."
	if near := match.Closest(name, names, 1); len(near) > 0 {
		problem += " Did you mean /" + near[0] + "?"
	}
	m.warn(problem + " To send it as it is, put a space before it.")
	m.composer.Prepend(text)
	return true
}

func (m *model) help(string) {
	rows := [][2]string{
		{"enter", "send; during a turn, steer it"}, {"tab", "during a turn, queue for after it"}, {"esc", "cancel the turn"},
		{"ctrl+j", "new line; also shift+enter, alt+enter"}, {"↑, ctrl+r", "take a message back; history, and its search"},
		{"ctrl+o", "the whole session, with each call's output"}, {"ctrl+g", "write in $EDITOR"}, {"shift+tab", "next mode: edit, plan, ask"},
		{"ctrl+d", "leave; also ctrl+c twice"}, {"@path", "name a file, or attach an image"}, {"!command", "run it yourself; the model sees it"},
		{"#note", "remember it in this project"}, {},
	}
	for _, c := range m.completions() {
		rows = append(rows, [2]string{"/" + c.Name, c.Description})
	}
	m.table(rows)
}

// table prints names, each with its text wrapped beside it.
func (m *model) table(rows [][2]string) {
	column := 0
	for _, row := range rows {
		column = min(max(column, look.Width(look.Clean(row[0]))), m.width/3)
	}
	lines := []string{""}
	for _, row := range rows {
		name := look.Fit(look.Clean(row[0]), column)
		for _, text := range look.Wrap(look.Clean(row[1]), m.width-column-4) {
			lines = append(lines, strings.TrimRight("  "+m.theme.Accent(name)+strings.Repeat(" ", column-look.Width(name)+2)+text, " "))
			name = ""
		}
	}
	m.print(lines...)
}

func (m *model) compact(focus string) {
	session := m.session
	m.do("Summarising", func(ctx context.Context) then {
		done, err := session.Compact(ctx, focus)
		if err == nil && done.Reason == "" {
			return func() { m.say("The turn does that before its next step.") }
		}
		return m.failure(err)
	})
}

func (m *model) goal(objective string) {
	switch r := &m.reading; {
	case objective != "":
		m.send(message{text: objective, turn: func(s *event.Settings) { s.Finish = event.Finish{Goal: true} }})
	case r.Settings.Finish.Goal && r.Status.Open():
		m.say(fmt.Sprintf("The goal is %s, with a limit of %d rounds. /pause pauses it, and esc ends it.", r.Status, r.Settings.Limits.Rounds))
	default:
		m.say("/goal OBJECTIVE keeps the model at work, round after round, until it declares the objective met or blocked.")
	}
}

// review has a session of its own, so that the reviewer does not share the author's view.
func (m *model) review(base string) {
	dir := m.next.Dir
	if m.options.Home == nil {
		m.say("/review reads the change on this machine, and the session is on a server. Ask for a review in a prompt.")
		return
	}
	if !m.mayLeave() {
		return
	}
	m.do("Reading the change", func(ctx context.Context) then {
		diff, err := worktree.Diff(ctx, dir, worktree.Change{Base: base}, app.MaxReviewed+1)
		var prompt string
		if err == nil {
			prompt, err = app.Review(&event.Settings{}, "", diff)
		}
		return func() {
			if err != nil {
				m.fail(err)
				return
			}
			m.switchTo(m.host.NewSession())
			m.say("The review has a session of its own, in which you can then ask for mends.")
			m.send(message{text: prompt, turn: func(s *event.Settings) { _, _ = app.Review(s, "", diff) }})
		}
	})
}

func (m *model) abandon(string) {
	session := m.session
	if m.offered != nil {
		session, m.offered = m.host.Session(m.offered.ID), nil
	} else if !m.reading.Status.Open() {
		m.say("No turn is under way.")
		return
	}
	m.do("Ending the turn", func(ctx context.Context) then {
		err := session.Cancel(ctx)
		return func() {
			if err != nil && !errors.Is(err, pawl.ErrNoTurn) {
				m.fail(err)
			} else if session != m.session {
				m.say("That turn is ended, with its commands.")
			}
		}
	})
}

func (m *model) usage(flags string) {
	if m.reading.ID != "" && flags == "" {
		m.say("This session: " + progress.Usage(m.reading.usage()))
	}
	m.delegate("usage", "")(flags)
}
