package conversation

import (
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/tui/look"
	"github.com/pawl-runtime/pawl/internal/tui/markdown"
)

// An entry is one thing that is shown.
type entry interface {
	// lines may be none. They may be too wide on a very narrow page, so the caller cuts them.
	lines(p page) []string
	// source returns the text that a search looks through.
	source() string
}

// growing reports whether an entry may yet change.
func growing(e entry) bool {
	switch e := e.(type) {
	case *reply:
		return e.growing
	case *thought:
		return e.growing
	case *call:
		return e.result == nil && !e.interrupted
	}
	return false
}

// A spacer puts an empty line between entries, except within a run of short steps.
type spacer struct{ close bool }

func (s *spacer) space(e entry, lines []string) []string {
	if len(lines) == 0 {
		return nil
	}
	gap := !s.close || !minor(e)
	s.close = minor(e) && len(lines) == 1
	if gap {
		return append([]string{""}, lines...)
	}
	return lines
}

func minor(e entry) bool {
	switch e.(type) {
	case prompt, *reply, told, footer:
		return false
	}
	return true
}

// A prompt is a person's message.
type prompt struct {
	text  string
	files []string
}

func newPrompt(text string, files []event.File) prompt {
	return prompt{strings.Trim(text, "\r\n"), names(files)}
}

func names(files []event.File) []string {
	var names []string
	for _, f := range files {
		names = append(names, strings.TrimSpace(f.Name+" ("+f.Type+")"))
	}
	return names
}

func (m prompt) source() string { return m.text }

func (m prompt) lines(p page) []string {
	lines := p.start(m.text, look.Bold, 2, promptRows)
	if len(m.files) > 0 {
		lines = append(lines, p.wrap("+ "+strings.Join(m.files, ", "), look.Dim, 2)...)
	}
	return hang(p.Styled(look.Accent|look.Bold, "›")+" ", "  ", lines)
}

// A told is what the model was given to know, such as a command that a person ran and its output.
type told struct{ command, text string }

func newTold(text string) told {
	if first, rest, ok := strings.Cut(text, "\n"); ok && strings.HasPrefix(first, "[") && strings.HasSuffix(first, "]") {
		text = rest
	}
	if command, output, _ := strings.Cut(text, "\n"); strings.HasPrefix(command, "$ ") {
		return told{command, output}
	}
	return told{text: text}
}

func (t told) source() string { return t.command + "\n" + t.text }

func (t told) lines(p page) []string {
	if t.command == "" {
		return p.start(t.text, look.Dim, 0, promptRows)
	}
	return append(p.start(t.command, 0, 0, promptRows), p.output(t.text, toldRows)...)
}

// A reply is the text of a step.
type reply struct {
	text    strings.Builder
	growing bool
	told    bool // it is among the entries, which white space alone never is
	partial bool // it may lack its start, so none of it is final
}

func (r *reply) source() string { return r.text.String() }

func (r *reply) lines(p page) []string { return markdown.Render(p.Theme, r.source(), p.width) }

// A reader renders a reply as it grows, each part once.
type reader struct {
	stream *markdown.Stream
	read   int
}

// next returns the lines that have become final. It is not called again once the reply has ended.
func (d *reader) next(r *reply, p page) []string {
	if r.partial {
		return nil
	}
	if d.stream == nil {
		d.stream = markdown.NewStream(p.Theme, p.width)
	}
	lines := d.stream.Write(r.source()[d.read:])
	d.read = r.text.Len()
	if !r.growing {
		lines = append(lines, d.stream.Close()...)
	}
	return lines
}

// live returns the lines after those of next.
func (d *reader) live(r *reply, p page) []string {
	if d.stream == nil {
		return markdown.Render(p.Theme, tail(r.source(), maxTail), p.width)
	}
	return d.stream.Live()
}

// A thought is the reasoning of a step.
type thought struct {
	text    strings.Builder
	growing bool
}

func (t *thought) source() string { return t.text.String() }

func (t *thought) lines(p page) []string {
	const mark, style = "∴ ", look.Dim | look.Italic
	text := strings.TrimSpace(t.source())
	if text == "" {
		return nil
	}
	if p.open {
		return hang(p.Dim(mark), "  ", p.wrap(strings.ReplaceAll(text, "**", ""), style, 2))
	}
	// The end is what a person watches, and the start what says most afterwards.
	if t.growing {
		text = tail(text, maxTail)
		rows := p.wrap(oneLine(strings.ReplaceAll(text[strings.LastIndexByte(text, '\n')+1:], "**", ""), maxTail), style, 2)
		return hang(p.Dim(mark), "", rows[max(len(rows)-1, 0):])
	}
	text, _, _ = strings.Cut(text, "\n")
	return []string{p.Dim(mark) + p.Styled(style, fit(strings.ReplaceAll(text, "**", ""), p.width-2))}
}

// A note is something that the runtime did, in plain words.
type note struct {
	style look.Style
	text  string
	more  string // shown when it is open
	tail  bool   // the end of more is always shown
}

func (n note) source() string { return n.text + "\n" + n.more }

func (n note) lines(p page) []string {
	mark := "· "
	switch n.style {
	case look.Warn:
		mark = "! "
	case look.Bad:
		mark = "✗ "
	}
	lines := hang(p.Styled(n.style, mark), "  ", p.start(n.text, n.style, 2, promptRows))
	if p.open || n.tail {
		lines = append(lines, p.output(n.more, failureRows)...)
	}
	return lines
}

// A decision is a request that was closed.
type decision struct {
	verb, subject, remark string
	refused               bool
}

func (d decision) source() string { return d.verb + " " + d.subject + "\n" + d.remark }

func (d decision) lines(p page) []string {
	mark, verb := p.Dim("· "), p.Dim(d.verb+" ")
	if d.refused {
		mark, verb = p.Warn("⊘ "), p.Warn(d.verb+" ")
	}
	subject, remark := oneLine(d.subject, maxSubject), oneLine(d.remark, maxSubject)
	room := p.width - 2 - look.Width(verb)
	if p.open {
		return hang(mark, "  ", append(p.wrap(d.verb+" "+d.subject, look.Dim, 2), p.wrap(d.remark, 0, 2)...))
	}
	if remark == "" {
		return []string{mark + verb + p.Dim(look.Fit(subject, room))}
	}
	subject = look.Fit(subject, max(room-3-look.Width(remark), room/2))
	return []string{mark + verb + p.Dim(subject+" → ") + look.Fit(remark, room-3-look.Width(subject))}
}

// A footer ends a turn.
type footer struct {
	text, usage string
	style       look.Style
}

func (f footer) source() string { return f.text }

func (f footer) lines(p page) []string {
	flow := look.Flow{Theme: p.Theme, Width: p.width}
	flow.Write(f.text, f.style)
	if f.usage != "" {
		flow.Write(" · "+f.usage, look.Dim)
	}
	return flow.Close()
}
