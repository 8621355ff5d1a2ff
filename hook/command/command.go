// Package command runs programs as hooks. They speak Claude Code's hook JSON, so those that were written for it work.
//
//	commands, err := command.Parse(settingsJSON)
//	h, err := command.New(command.Options{}, commands...)
//
// The programs run outside any sandbox, with the rights of this process.
package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/hook"
	"github.com/pawl-runtime/pawl/model"
)

// An Event is a point at which commands run.
type Event string

// The events. All but BeforeStep are Claude Code's.
const (
	SessionStart       Event = "SessionStart"
	UserPromptSubmit   Event = "UserPromptSubmit"
	BeforeStep         Event = "BeforeStep"
	PreToolUse         Event = "PreToolUse"
	PostToolUse        Event = "PostToolUse"
	PostToolUseFailure Event = "PostToolUseFailure"
	Stop               Event = "Stop"
	SubagentStop       Event = "SubagentStop"
)

func events() []Event {
	return []Event{SessionStart, UserPromptSubmit, BeforeStep, PreToolUse, PostToolUse, PostToolUseFailure, Stop, SubagentStop}
}

func (e Event) aboutTool() bool {
	return e == PreToolUse || e == PostToolUse || e == PostToolUseFailure
}

// takesText reports whether what a command prints is context for the model, if it is no JSON.
func (e Event) takesText() bool { return e == SessionStart || e == UserPromptSubmit }

// A Command is a program and when it runs.
type Command struct {
	Event Event
	// Matcher picks tools, or for SubagentStop agents: names with | between them, or a regular expression. Empty matches all.
	Matcher string
	// If narrows that with a permission rule, such as "Bash(git push *)".
	If string

	// Run is a shell command, or, if Args is not nil, the program that gets them.
	Run  string
	Args []string
	// Env holds NAME=value entries. ${NAME} stands for the value in Run and Args too.
	Env []string

	// Timeout is by default 30 seconds for UserPromptSubmit, and otherwise ten minutes.
	Timeout time.Duration
	// Async starts the program and lets go of it. It has no say and no timeout.
	Async bool
	// Required makes a crash, a timeout or a wrong answer block, as exit code 2 does. Otherwise they only warn.
	Required bool
}

// Check returns what [New] would find wrong with the command.
func (c Command) Check() error {
	switch {
	case !slices.Contains(events(), c.Event):
		return fmt.Errorf("unknown event %q: use one of %v", c.Event, events())
	case strings.TrimSpace(c.Run) == "":
		return errors.New("the command is empty")
	case c.Timeout < 0 || c.Timeout > 24*time.Hour:
		return errors.New("the timeout is in seconds, up to a day")
	case c.Async && c.Required:
		return errors.New("nothing waits for an async hook, so it cannot be required")
	case c.If != "" && !c.Event.aboutTool():
		return fmt.Errorf(`"if" is about a tool call, and %s has none`, c.Event)
	}
	_, err := matcherOf(c.Matcher)
	return err
}

// Options apply to all the commands of a hook. The zero value is fine.
type Options struct {
	// ProjectDir is CLAUDE_PROJECT_DIR. The default is the turn's directory, in which commands run.
	ProjectDir string
	// Hide names environment variables that commands do not get.
	Hide []string
	// Model, if set, opens a model that a BeforeStep command names.
	Model func(ctx context.Context, name string) (model.Model, error)
	// Warn, if set, gets the warnings of commands that run for a prompt, which has no turn yet to record them in.
	Warn func(text string)
}

type runner struct {
	Options
	byEvent map[Event][]entry
}

type entry struct {
	Command
	matches func(names []string) bool
}

// New returns a hook that runs the commands. Those of one event run one after
// another, and each sees the changes of those before. A repeated one runs once.
func New(o Options, commands ...Command) (hook.Hook, error) {
	r := &runner{o, map[Event][]entry{}}
	for i, c := range commands {
		if err := c.Check(); err != nil {
			return hook.Hook{}, err
		}
		if !slices.ContainsFunc(commands[i+1:], func(later Command) bool { return reflect.DeepEqual(c, later) }) {
			matches, _ := matcherOf(c.Matcher)
			r.byEvent[c.Event] = append(r.byEvent[c.Event], entry{c, matches})
		}
	}
	// A point with no function costs a turn nothing.
	h := hook.Hook{Name: "commands"}
	if r.has(SessionStart, UserPromptSubmit) {
		h.Prompt = r.prompt
	}
	if r.has(BeforeStep, PreToolUse, PostToolUse, PostToolUseFailure) {
		h.BeforeStep = r.beforeStep
	}
	if r.has(PreToolUse) {
		h.BeforeTool = r.beforeTool
	}
	if r.has(PostToolUse, PostToolUseFailure) {
		h.AfterTool = r.afterTool
	}
	if r.has(Stop, SubagentStop) {
		h.BeforeFinish = r.beforeFinish
	}
	return h, nil
}

func (r *runner) has(events ...Event) bool {
	return slices.ContainsFunc(events, func(e Event) bool { return len(r.byEvent[e]) > 0 })
}

func (c Command) timeout() time.Duration {
	if c.Event == UserPromptSubmit {
		return cmp.Or(c.Timeout, 30*time.Second)
	}
	return cmp.Or(c.Timeout, 10*time.Minute)
}
