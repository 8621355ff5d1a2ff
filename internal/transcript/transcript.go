// Package transcript writes a session's log as Markdown, for people to read.
//
// All that a person, a model or a tool said stands in code fences, so it cannot
// forge a heading, or have a viewer run HTML or load an image.
package transcript

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/progress"
	"github.com/pawl-runtime/pawl/store"
)

// A page keeps its first error for Flush.
type page struct{ *bufio.Writer }

// Write writes the whole log, turns that were rewound or summarised included. It
// leaves out reasoning, the system prompt and the contents of attached files.
func Write(w io.Writer, s store.Session, log iter.Seq2[event.Event, error]) error {
	p := page{bufio.NewWriter(w)}
	fmt.Fprintf(p, "# %s\n", code(s.Title))
	p.line("Session %s, begun %s.", code(s.ID), stamp(s.Created))
	var keeping progress.Keeping
	for e, err := range log {
		if err != nil {
			return err
		}
		if news := keeping.News(e.Data); news != "" {
			p.line("Noted: %s", code(news))
		}
		p.event(e)
	}
	return p.Flush()
}

func (p page) event(e event.Event) {
	switch d := e.Data.(type) {
	case event.TurnQueued:
		p.line("## User, %s", stamp(e.Time))
		p.block("text", d.Prompt)
		p.files(d.Files)
	case event.PromptQueued:
		p.line("A prompt was %s: %s", code(progress.Queued(d)), code(d.Prompt))
	case event.TurnSteered:
		p.line("### User, during the turn")
		p.block("text", d.Text)
	case event.TurnFeedback:
		p.line("### Sent back")
		p.block("text", d.Text)
	case event.TurnChecked:
		if d.Feedback != "" {
			p.line("### Sent back by %s", code(d.By))
			p.block("text", d.Feedback)
		} else if d.Text != nil {
			p.line("### The answer, as hooks left it")
			p.block("markdown", *d.Text)
		}
	case event.StepFinished:
		p.reply(d)
	case event.ToolFinished:
		if d.Failed {
			p.line("Failure of %s:", code(d.Name))
		} else {
			p.line("Result of %s:", code(d.Name))
		}
		p.block("text", d.Text)
		p.block("diff", d.Diff)
		p.files(d.Files)
	case event.RequestResolved:
		p.line("A request was closed with %s.", code(string(d.Decision)))
		p.block("text", d.Text)
	case event.TurnPaused:
		p.line("The turn paused: %s", code(d.Message))
	case event.TurnFinished:
		if d.Status != event.Completed {
			p.line("The turn ended as %s.", code(string(d.Status)))
			p.block("text", d.Error)
		}
	case event.ContextCompacted:
		if d.Summary != "" {
			p.line("### Summary of the conversation so far")
			p.block("markdown", d.Summary)
		}
	case event.SessionRewound:
		p.line("Rewound to before event %d.", d.To)
	case event.SessionForked:
		p.line("Forked from %s.", code(d.Parent))
	case event.SessionImported:
		p.line("Imported from %s.", code(d.From))
	}
}

func (p page) reply(d event.StepFinished) {
	p.line("### Assistant, %s", code(d.Model))
	for _, part := range d.Parts {
		p.block("markdown", part.Text)
		if part.Call != nil {
			var args bytes.Buffer
			_ = json.Indent(&args, part.Call.Args, "", "  ") // the log holds only JSON
			p.line("Call of %s:", code(part.Call.Name))
			p.block("json", args.String())
		}
	}
}

func (p page) files(files []event.File) {
	for _, f := range files {
		p.line("Attached: %s, %d bytes.", code(f.Name+" "+f.Type), len(f.Data))
	}
}

func (p page) line(format string, args ...any) { fmt.Fprintf(p, "\n"+format+"\n", args...) }

func (p page) block(language, text string) {
	if text = strings.TrimRight(plain.Visible(strings.ReplaceAll(text, "\r\n", "\n")), "\n"); text != "" {
		p.line("%s%s\n%s\n%[1]s", fence(text, 3), language, text)
	}
}

func code(text string) string {
	text = strings.TrimSpace(plain.Line(text, 400))
	if text == "" || strings.Contains(text, "`") {
		text = " " + text + " "
	}
	return fence(text, 1) + text + fence(text, 1)
}

// fence returns more backticks than text has in a row.
func fence(text string, least int) string {
	run := 0
	for _, r := range text {
		run++
		if r != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}

func stamp(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }
