package conversation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/progress"
	"github.com/pawl-runtime/pawl/internal/tui/look"
)

func (c *call) source() string {
	if c.result == nil {
		return c.name + " " + c.subject + "\n" + c.args + "\n" + string(c.output)
	}
	return c.name + " " + c.subject + "\n" + c.args + "\n" + c.result.Text + "\n" + c.result.Diff
}

func (c *call) lines(p page) []string {
	h := head{mark: "●", style: look.Accent, name: c.name, subject: c.subject}
	detail := []string(nil)
	switch {
	case c.interrupted:
		h.mark, h.style, h.outcome = "?", look.Warn, "interrupted"
	case c.result == nil:
		h.took, detail = elapsed(c.began, p.now), c.running(p)
	default:
		h.mark, h.style, h.took = "✓", look.Good, elapsed(c.began, c.ended)
		detail = c.finished(p, &h)
	}
	if c.repaired {
		h.outcome = joined(h.outcome, "repaired by a hook")
	}
	if p.open {
		detail = append(c.arguments(p), detail...)
	}
	return append([]string{h.line(p)}, detail...)
}

func (c *call) running(p page) []string {
	var lines []string
	for _, k := range c.children {
		if len(c.children) > 1 {
			lines = append(lines, hang("  ", "  ", k.lines(page{Theme: p.Theme, width: p.width - 2, key: p.key, now: p.now}))...)
		} else {
			lines = k.doing(p)
		}
	}
	output := string(c.output)
	if !p.open {
		output, p.key = tail(output, maxTail), ""
	}
	return append(lines, p.output(plain.Output(output), outputRows)...)
}

// finished fills in how the call ended, and returns what is worth showing of its result.
func (c *call) finished(p page, h *head) []string {
	r, text, rows := c.result, c.result.Text, 0
	if r.Failed {
		h.mark, h.style = "✗", look.Bad
	}
	output, state, ran := progress.CommandState(text)
	switch {
	case r.DeniedBy != "":
		h.mark, h.style, h.outcome = "⊘", look.Warn, "denied"
		text = strings.TrimSuffix(strings.TrimPrefix(text, "Denied, and not run: "), " Do not try to reach the same end by other means.")
	case r.Lost:
		h.mark, h.style, h.outcome = "?", look.Warn, "outcome unknown"
	case ran && (c.name == "bash" || c.name == "job"):
		h.outcome, rows = state, outputRows
		if r.Failed {
			rows = failureRows
		}
		if !p.open {
			text = output
		}
	case r.Failed && c.began.IsZero():
		h.mark, h.style, h.outcome = "⊘", look.Warn, "not run"
		text = strings.TrimPrefix(text, "Not run: ")
	case r.Diff != "":
		d := parseDiff(r.Diff)
		h.outcome = fmt.Sprintf("+%d -%d", d.Added, d.Removed)
		if p.open || r.Failed {
			return append(p.output(text, failureRows), d.under(p)...)
		}
		return d.under(p)
	case r.Failed:
	case c.name == "tasks":
		return checklist(p, h, text)
	default:
		h.outcome = c.outcome()
	}
	switch {
	case p.open && len(r.Files) > 0:
		return p.output(text+"\n+ "+strings.Join(names(r.Files), ", "), 0)
	case p.open || rows > 0:
		return p.output(text, rows)
	case r.Failed && !r.Lost:
		return hang("  ", "  ", p.start(strings.TrimSpace(text), look.Dim, 2, outputRows))
	}
	return nil
}

// outcome says in a few words what a call that succeeded gave.
func (c *call) outcome() string {
	r, found, cut := c.result, 0, ""
	for line := range strings.Lines(r.Text) {
		if line = strings.TrimSpace(line); !strings.HasPrefix(line, "[") || !strings.HasSuffix(line, "]") {
			found++
		} else if strings.HasPrefix(line, "[Cut after") {
			cut = "over "
		}
	}
	switch {
	case len(c.children) > 0:
		var spent event.Spent
		for _, k := range c.children {
			spent = spent.Add(k.stopped.Spent)
			if k.ended.IsZero() || k.ended.After(c.ended) {
				return "in the background"
			}
		}
		return effort(spent)
	case len(r.Files) > 0:
		return r.Files[0].Type
	case found == 0 && (c.name == "grep" || c.name == "glob"):
		return "no matches"
	case c.name == "grep":
		return cut + plain.Count(found, "match", "matches")
	case c.name == "glob":
		return cut + plain.Count(found, "file", "files")
	case c.name == "read" || found > 1:
		return plain.Count(found, "line", "lines")
	}
	return strings.TrimSuffix(oneLine(r.Text, 40), ".")
}

func checklist(p page, h *head, text string) []string {
	var lines []string
	all, done := 0, 0
	for line := range strings.Lines(text) {
		mark, style := "○", look.Style(0)
		switch line[:min(len(line), 4)] {
		case "[x] ":
			mark, style, done = p.Good("✓"), look.Dim, done+1
		case "[>] ":
			mark, style = p.Accent("●"), look.Bold
		case "[ ] ":
		default:
			continue
		}
		all++
		lines = append(lines, hang("  "+mark+" ", "    ", p.wrap(strings.TrimSpace(line[4:]), style, 4))...)
	}
	h.subject, h.outcome = "", fmt.Sprintf("%d of %d done", done, all)
	return lines
}

// guessSubject stands in for the subject of a call that never began, or whose tool names none.
func guessSubject(c *call) string {
	if c.subject != "" {
		return c.subject
	}
	all := progress.Arguments(c.args)
	if i := slices.IndexFunc(all, func(a progress.Argument) bool { return a.Text }); i >= 0 {
		return oneLine(all[i].Value, maxSubject)
	}
	return ""
}

func (c *call) arguments(p page) []string {
	flow := look.Flow{Theme: p.Theme, Width: p.width - 2, Verbatim: true}
	all := progress.Arguments(c.args)
	if all == nil && c.args != "{}" {
		flow.Write(cmp.Or(c.args, c.subject), 0)
	}
	for _, a := range all {
		flow.Write(a.Name+": ", look.Dim)
		if strings.Contains(a.Value, "\n") {
			flow.Break()
		}
		flow.Write(strings.TrimSuffix(a.Value, "\n")+"\n", 0)
	}
	return hang("  ", "  ", flow.Close())
}

func (k *child) source() string { return k.prompt + "\n" + k.stopped.Text }

func (k *child) lines(p page) []string {
	h := head{mark: "●", style: look.Accent, name: "child", subject: k.prompt, took: elapsed(k.began, cmp.Or(k.ended, p.now))}
	switch {
	case k.ended.IsZero():
		return append([]string{h.line(p)}, k.doing(p)...)
	case k.stopped.Status == event.Completed:
		h.mark, h.style, h.outcome = "✓", look.Good, effort(k.stopped.Spent)
	default:
		h.mark, h.style, h.outcome = "✗", look.Bad, string(k.stopped.Status)
	}
	lines := append([]string{h.line(p)}, hang("  ", "  ", p.start(k.stopped.Reason, look.Dim, 2, outputRows))...)
	if p.open {
		lines = slices.Concat(lines, hang("  ", "  ", p.wrap(k.prompt, 0, 2)), p.output(k.stopped.Text, 0))
	}
	return lines
}

func (k *child) doing(p page) []string {
	doing := k.latest
	if k.stopped.Status != "" {
		doing = strings.TrimSuffix(string(k.stopped.Status)+": "+k.stopped.Reason, ": ")
	}
	return []string{p.Dim("  └ " + fit(cmp.Or(doing, "thinking"), p.width-4))}
}

func effort(s event.Spent) string {
	text := plain.Count(int(s.Calls), "call", "calls")
	if s.Usage.Cost > 0 {
		text = joined(text, progress.Cost(s.Usage))
	}
	return text
}

// A head is the line of a call.
type head struct {
	mark                         string
	style                        look.Style
	name, subject, outcome, took string
}

// line shortens the subject before it shortens the outcome.
func (h head) line(p page) string {
	line := p.Styled(h.style, h.mark) + " " + p.Bold(fit(h.name, p.width/2))
	room := p.width - look.Width(line)
	end := joined(h.outcome, h.took)
	if end != "" {
		end = " · " + fit(end, room-3-min(len(h.subject)+1, room/3))
	}
	if subject := fit(h.subject, room-1-look.Width(end)); subject != "" {
		line += " " + subject
	}
	if h.style == look.Bad || h.style == look.Warn {
		return line + p.Styled(h.style, end)
	}
	return line + p.Dim(end)
}

// elapsed is empty for a time that nobody would have noticed.
func elapsed(from, to time.Time) string {
	if from.IsZero() || to.Sub(from) < time.Second {
		return ""
	}
	return duration(to.Sub(from))
}

func joined(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + " · " + b
}
