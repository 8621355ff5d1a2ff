// Package progress shows a turn's events to a person, as lines of text.
//
// All that comes from a model, a tool or a user goes through package plain
// first, so none of it can command the terminal.
package progress

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/plain"
)

const (
	lineWidth   = 200
	diffLines   = 40
	outputLines = 4
)

// Options say what a [Printer] shows.
type Options struct {
	// Transcript shows all that was said. Otherwise the user's own words are left
	// out, and so is the answer, unless it is streamed.
	Transcript bool
	// Prefix starts each line, where several turns share a file. There is then no streaming.
	Prefix string
}

// A Printer writes events to a file. On a terminal it streams text and shows a spinner.
type Printer struct {
	Options
	style  Style
	screen *screen

	uncovered bool   // the lack of checkpoints has been said
	streamed  bool   // the text of the latest reply is on the screen
	held      string // the text of a reply, until it is known not to be the answer
	keeping   Keeping
	running   []event.ToolStarted
	awaiting  map[string]bool // calls that wait for a child
	lastLine  string          // the call whose line was printed last
}

// New returns a printer, which must be closed.
func New(f *os.File, o Options) *Printer {
	live := !o.Transcript && o.Prefix == "" && os.Getenv("TERM") != "dumb" && IsTerminal(f)
	return &Printer{Options: o, style: StyleOf(f), screen: newScreen(f, live), awaiting: map[string]bool{}}
}

// Close takes the spinner away.
func (p *Printer) Close() { p.screen.close() }

// Reopen lets a printer that was closed go on with the same turn, whose calls it still knows.
func (p *Printer) Reopen() {
	p.screen.open()
	p.streamed = false
}

// Aside prints a line that is no event's. Unlike the other methods, it may be called from any goroutine.
func (p *Printer) Aside(text string) { p.screen.writeLines(plain.Visible(text) + "\n") }

// Streamed reports whether the answer has been shown as it came.
func (p *Printer) Streamed() bool { return p.streamed }

// Print shows an event.
func (p *Printer) Print(e event.Event) {
	if news := p.keeping.News(e.Data); news != "" {
		p.note(news)
	}
	p.printTurn(e)
	p.printStep(e)
	p.printWait(e)
}

func (p *Printer) printTurn(e event.Event) {
	switch d := e.Data.(type) {
	case event.SessionForked:
		p.note("forked from " + d.Parent)
	case event.SessionImported:
		p.note("imported from " + d.From)
	case event.SessionRewound:
		p.note(fmt.Sprintf("rewound to before event %d (conversation: %v, files: %v)", d.To, d.Conversation, d.Files))
	case event.ModeChanged:
		p.note("the mode is now " + d.Mode)
	case event.ModelChanged:
		p.note(strings.TrimSpace("going on with " + d.Model + " " + d.Effort))

	case event.TurnQueued:
		p.queued(e, d)
	case event.PromptQueued:
		if p.Transcript {
			p.lines(p.style.Dim(plain.Line(Queued(d)+": "+d.Prompt, lineWidth)))
		}
	case event.TurnSteered:
		p.lines(p.style.bold("> " + plain.Visible(d.Text)))
	case event.TurnResumed:
		if d.From == event.Interrupted {
			p.note("recovered after an interruption")
		}
		p.screen.status("resuming")
	case event.TurnFeedback:
		p.release()
		p.note("told the model: " + d.Text)
	case event.TurnChecked:
		p.checked(d)
	case event.TurnWarned:
		p.note(d.Text)
	case event.ContextCompacting:
		p.screen.status("summarising")
	case event.ContextCompacted:
		p.note(Compaction(d))
	case event.TurnCancelling:
		p.screen.status("cancelling")
	case event.TurnWaiting, event.TurnPaused, event.TurnFinished:
		p.stopped(d)
	}
}

func (p *Printer) printStep(e event.Event) {
	switch d := e.Data.(type) {
	case event.StepStarted:
		p.release()
		p.streamed = false
		p.screen.status("waiting for " + d.Model)
	case event.ReasoningDelta:
		p.screen.relabel("reasoning")
	case event.TextDelta:
		if p.screen.live {
			p.streamed = true
			p.screen.write(plain.Visible(strings.ReplaceAll(d.Text, "\r", "")))
		}
	case event.StepFailed:
		p.failed(e.Time, d)
	case event.StepFinished:
		p.replied(d)

	case event.ToolStarted:
		p.started(d)
	case event.ToolProgress:
		if lines := lastLines(d.Text, 1); len(lines) > 0 {
			p.screen.relabel(lines[0])
		}
	case event.ToolFinished:
		p.finished(d)
	}
}

// printWait shows what a turn waits for: children and people.
func (p *Printer) printWait(e event.Event) {
	switch d := e.Data.(type) {
	case event.ChildStarted:
		p.lines(indent(p.style.Dim("child " + d.Session + " starts")))
		p.screen.status("waiting for children")
	case event.ChildAwaited:
		p.awaiting[d.Call] = true
	case event.ChildStopped:
		if !d.Status.Open() {
			p.lines(indent(p.style.Dim(fmt.Sprintf("child %s %s · %s", d.Session, d.Status, Usage(d.Spent.Usage)))))
		}

	case event.RequestOpened:
		if p.Transcript {
			p.lines(p.style.Request(d))
		} else if d.Child != "" { // its siblings may keep the turn running for long
			p.note(fmt.Sprintf("child %s waits on request %s; `pawl requests` shows it", d.Child, d.ID))
		}
	case event.RequestResolved:
		if p.Transcript {
			p.said(strings.TrimSpace(fmt.Sprintf("[%s] %s", d.Decision, d.Text)))
		}
	}
}

func (p *Printer) lines(text string) {
	if text = strings.TrimRight(text, "\n"); text != "" {
		p.lastLine = ""
		p.screen.writeLines(p.Prefix + strings.ReplaceAll(text, "\n", "\n"+p.Prefix) + "\n")
	}
}

func (p *Printer) said(text string) {
	if p.Transcript {
		p.lines(p.style.bold("> " + strings.ReplaceAll(plain.Visible(strings.TrimSpace(text)), "\n", "\n> ")))
	}
}

func (p *Printer) note(text string) { p.lines(p.style.yellow("! " + plain.Line(text, 3*lineWidth))) }

func (p *Printer) release() {
	p.lines(plain.Visible(p.held))
	p.held = ""
}

func (p *Printer) queued(e event.Event, d event.TurnQueued) {
	if p.Transcript {
		p.lines(p.style.Dim(fmt.Sprintf("turn %s, event %d", e.Turn, e.Seq)))
	}
	p.screen.status("queued")
	p.said(d.Prompt)
	for _, f := range d.Files {
		p.said("[" + f.Name + "]")
	}
}

func (p *Printer) replied(d event.StepFinished) {
	last := d.Stop != event.StopCancelled && !p.Transcript
	for _, part := range d.Parts {
		last = last && part.Call == nil
		if !p.streamed {
			p.held += part.Text
		}
	}
	p.screen.writeLines("")
	if !last {
		p.release()
	}
	if d.Warning != "" {
		p.note(d.Warning)
	}
}

func (p *Printer) failed(at time.Time, d event.StepFailed) {
	remedy := Remedy(d.Remedy)
	if d.Remedy == event.Retry {
		remedy += " in " + d.RetryAt.Sub(at).Round(100*time.Millisecond).String()
	}
	if remedy != "" { // or the turn's end will say it
		p.note(d.Model + ": " + plain.Line(d.Error, 2*lineWidth) + "; " + remedy)
		p.screen.status("waiting to retry")
	}
}

func (p *Printer) checked(d event.TurnChecked) {
	if d.Text != nil {
		p.streamed = false // what is on the screen is not the answer
	}
	if d.Feedback != "" && d.Pause == "" {
		p.release()
		p.note("sent back by " + d.By)
		for _, line := range lastLines(d.Feedback, outputLines+1) {
			p.lines(indent(p.style.Dim(line)))
		}
	}
}

func (p *Printer) started(d event.ToolStarted) {
	if d.NoCheckpoint != "" && d.NoCheckpoint != event.CheckpointsOff && !p.uncovered {
		p.uncovered = true
		p.note("what follows cannot be undone: " + d.NoCheckpoint)
	}
	if !p.awaiting[d.Call] { // or it only fetches a child's answer
		p.running = append(p.running, d)
		p.call(d)
	}
	delete(p.awaiting, d.Call)
	p.screen.status(d.Name)
}

func (p *Printer) call(d event.ToolStarted) {
	p.lines(strings.TrimSpace("• " + p.style.bold(plain.Visible(d.Name)) + " " + plain.Line(d.Subject, lineWidth)))
	p.lastLine = d.Call
}

// finished shows what a person wants of a result: a diff, a failure, or the end of a command's output.
func (p *Printer) finished(d event.ToolFinished) {
	started := event.ToolStarted{Call: d.Call, Name: d.Name, Subject: d.Subject}
	if i := slices.IndexFunc(p.running, func(s event.ToolStarted) bool { return s.Call == d.Call }); i >= 0 {
		started = p.running[i]
		p.running = slices.Delete(p.running, i, i+1)
	}
	var detail string
	switch {
	case d.Diff != "":
		detail = p.style.diffStart(d.Diff, diffLines)
	case d.Failed && (d.Name != "bash" || !strings.HasSuffix(d.Text, "]")): // a command that ran ends in its state
		first, _, _ := strings.Cut(d.Text, "\n")
		detail = indent(p.style.red(plain.Line(first, 3*lineWidth)))
	case d.Name == "tasks":
		detail = indent(plain.Visible(d.Text))
	case d.Name == "bash" || d.Name == "job":
		lines := lastLines(d.Text, outputLines+1)
		for i, line := range lines {
			if d.Failed && i == len(lines)-1 {
				detail += indent(p.style.red(line))
			} else {
				detail += indent(p.style.Dim(line))
			}
		}
	default:
		return
	}
	if p.lastLine != d.Call {
		p.call(started)
	}
	p.lines(detail)
}

func lastLines(text string, n int) []string {
	lines := strings.Split(strings.TrimSpace(text[max(0, len(text)-4096):]), "\n")
	lines = slices.DeleteFunc(lines, func(line string) bool { return strings.TrimSpace(line) == "" })
	lines = lines[max(0, len(lines)-n):]
	for i, line := range lines {
		lines[i] = fmt.Sprintf("%.*s", lineWidth, plain.Visible(line))
	}
	return lines
}

func (p *Printer) stopped(d event.Data) {
	p.screen.status("")
	if !p.Transcript {
		p.held = "" // the answer, which the caller prints
		return
	}
	switch d := d.(type) {
	case event.TurnPaused:
		p.note("paused: " + d.Message)
	case event.TurnFinished:
		if d.Error != "" {
			p.note(d.Error)
		}
		p.lines(p.style.Dim(fmt.Sprintf("%s · %s", d.Status, Usage(d.Usage))))
	}
}
