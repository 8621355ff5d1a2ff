package chat

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/chat/markup"
	"github.com/pawl-runtime/pawl/internal/digest"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/progress"
)

// This file is what the bridge says, in Markdown.

const (
	welcome = "You are paired. What you write here goes to the agent. Say `help` for the few words that do not."

	help = "What you write here goes to the agent, but for these:\n\n" +
		"- `status`: what the session is doing\n" +
		"- `stop`: cancel the turn under way\n" +
		"- `resume`: go on with a turn that is paused\n" +
		"- `approve NUMBER`, `always NUMBER`, `deny NUMBER REASON`: decide on a request\n" +
		"- `answer NUMBER TEXT`: answer a question; the text alone answers the last\n" +
		"- `more`: get replies that had to wait for a message of yours"

	promptContext = "[This came from a person on %s, who gets your answer there. To send them a file, write it in the workspace " +
		"during this turn and name its path in your answer; up to %d are sent.]"

	// lastReply ends the last message that a window allows. Platforms with windows leave room for it.
	lastReply = "\n\n(Say \"more\" for what follows.)"

	maxPreview = 3000
	maxReason  = 1000
)

// news returns what a sender is told of the event that follows their cursor, or "".
func (r *record) news(c cursor, e event.Event) string {
	if c.Other {
		return ""
	}
	switch d := e.Data.(type) {
	case event.StepFinished:
		// A reply with no calls is the answer, or one that a check sends back.
		if r.Steps && slices.ContainsFunc(d.Parts, func(p event.Part) bool { return p.Call != nil }) {
			var text strings.Builder
			for _, p := range d.Parts {
				text.WriteString(p.Text)
			}
			return strings.TrimSpace(text.String())
		}
	case event.RequestOpened:
		return request(d)
	case event.TurnPaused:
		if d.Reason != c.Paused {
			return "The turn is paused: " + literal(d.Message) + "\n\nSay `resume` or `stop`."
		}
	case event.TurnFinished:
		return outcome(d)
	}
	return ""
}

func outcome(d event.TurnFinished) string {
	switch d.Status {
	case event.Failed:
		return "The turn failed: " + literal(d.Error)
	case event.Cancelled:
		return "The turn was cancelled."
	}
	return cmp.Or(strings.TrimSpace(d.Text), literal(d.Stopped), "The turn is done, with no answer.")
}

func request(d event.RequestOpened) string {
	n := numberOf(d.ID)
	if d.Kind == event.Question {
		var options strings.Builder
		for i, option := range d.Options {
			fmt.Fprintf(&options, "%d. %s\n", i+1, literal(option))
		}
		return fmt.Sprintf("**Question %s**\n\n%s\n\n%s\nYour next message is the answer. Or say `deny %[1]s`.", n, closed(d.Question), options.String())
	}
	parts := []string{"**Approval " + n + "** for `" + d.Tool + "`"}
	if d.Subject != "" {
		parts = append(parts, markup.Fence("", plain.Visible(d.Subject)))
	}
	if d.Preview != "" {
		parts = append(parts, markup.Fence("diff", plain.Visible(digest.Clip(d.Preview, maxPreview, "\n[… the web app shows the rest …]\n"))))
		if rest := progress.OtherArgs(d); rest != "" && len(d.Preview) <= maxPreview { // as for a binary file
			parts = append(parts, markup.Fence("", plain.Visible(digest.Clip(rest, maxPreview, "\n[… the web app shows the rest …]\n"))))
		}
	} else if args := argumentsOf(d); args != "" {
		parts = append(parts, markup.Fence("json", plain.Visible(args)))
	}
	parts = append(parts, literal(d.Why), fmt.Sprintf("Say `approve %s` or `deny %[1]s`.", n))
	if len(d.Remember) > 0 {
		parts[len(parts)-1] += fmt.Sprintf(" Or `always %s`, which for this session allows:", n)
		parts = append(parts, markup.Fence("", plain.Visible(strings.Join(d.Remember, "\n"))))
	}
	return strings.Join(parts, "\n\n")
}

// argumentsOf returns "" if the subject says it all.
func argumentsOf(d event.RequestOpened) string {
	var fields map[string]string
	err := json.Unmarshal(d.Args, &fields)
	if values := slices.Collect(maps.Values(fields)); err == nil && (values == nil || slices.Equal(values, []string{d.Subject})) {
		return ""
	}
	var text bytes.Buffer
	_ = json.Indent(&text, d.Args, "", "  ") // a call's are an object
	return text.String()
}

// closed quotes a model's Markdown, so that a fence that it leaves open ends with it.
func closed(markdown string) string { return "> " + strings.ReplaceAll(markdown, "\n", "\n> ") }

// literal returns Markdown for one line of text that is not Markdown.
func literal(text string) string {
	var out strings.Builder
	text = plain.Line(text, maxReason)
	start := len(text) - len(strings.TrimLeft(text, "0123456789")) // where a sign could make a list, a heading or a quote of it
	for i, r := range text {
		if strings.ContainsRune("\\`*_~[]<&", r) || i == start && strings.ContainsRune(">#-+.)", r) {
			out.WriteByte('\\')
		}
		out.WriteRune(r)
	}
	return out.String()
}
