package progress

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/computer"
	"github.com/pawl-runtime/pawl/internal/plain"
)

// IsTerminal reports whether f is a terminal.
func IsTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// A Style says whether text is coloured.
type Style bool

// StyleOf colours a terminal, unless NO_COLOR is set or the terminal is dumb.
func StyleOf(f *os.File) Style {
	return Style(os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && IsTerminal(f))
}

func (s Style) paint(code, text string) string {
	if !s || text == "" {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

// Dim makes text recede.
func (s Style) Dim(text string) string { return s.paint("2", text) }

func (s Style) bold(text string) string   { return s.paint("1", text) }
func (s Style) red(text string) string    { return s.paint("31", text) }
func (s Style) green(text string) string  { return s.paint("32", text) }
func (s Style) yellow(text string) string { return s.paint("33", text) }

// Diff colours a unified diff.
func (s Style) Diff(diff string) string {
	var out strings.Builder
	for line := range strings.Lines(plain.Visible(diff)) {
		switch line = strings.TrimSuffix(line, "\n"); {
		case strings.HasPrefix(line, "+++ "), strings.HasPrefix(line, "--- "), strings.HasPrefix(line, "@@"):
			line = s.Dim(line)
		case strings.HasPrefix(line, "+"):
			line = s.green(line)
		case strings.HasPrefix(line, "-"):
			line = s.red(line)
		}
		out.WriteString(line + "\n")
	}
	return out.String()
}

// diffStart is the first lines of a diff, indented.
func (s Style) diffStart(diff string, most int) string {
	lines := strings.Split(strings.TrimSuffix(diff, "\n"), "\n")
	text := s.Diff(strings.Join(lines[:min(len(lines), most)], "\n"))
	if len(lines) > most {
		text += s.Dim(fmt.Sprintf("… %d more lines", len(lines)-most))
	}
	return indent(text)
}

// Request shows a request whole: what a person approves is never cut short.
func (s Style) Request(r event.RequestOpened) string {
	var asker string
	if r.Child != "" {
		asker = s.Dim(" (child " + plain.Visible(r.Child) + ")")
	}
	if r.Kind == event.Question {
		lines := []string{s.bold("? "+plain.Visible(r.Question)) + asker}
		for i, option := range r.Options {
			lines = append(lines, fmt.Sprintf("    %d. %s", i+1, plain.Visible(option)))
		}
		return strings.Join(lines, "\n") + "\n"
	}
	text := s.bold("? "+plain.Visible(r.Tool)+" needs approval") + asker + "\n"
	if r.Subject != "" {
		text += indent(squeeze(plain.Visible(r.Subject)))
	}
	if r.Preview != "" {
		text += indent(s.Diff(r.Preview))
	}
	if rest := OtherArgs(r); rest != "" {
		text += indent(plain.Visible(rest))
	}
	if r.Why != "" && !r.Plan {
		text += s.yellow("  "+plain.Line(r.Why, 1000)) + "\n"
	}
	return text
}

// squeeze keeps blank space from pushing the start of a command off the screen,
// and says how long the command is in case it goes anyway.
func squeeze(text string) string {
	lines := slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool { return strings.TrimSpace(line) == "" })
	if text = strings.Join(lines, "\n"); len(lines) > 10 || len(text) > 800 {
		text += fmt.Sprintf("\n(%d lines, %d bytes: read it from its start)", len(lines), len(text))
	}
	return text
}

// OtherArgs returns the arguments that neither the subject nor a whole diff shows.
func OtherArgs(r event.RequestOpened) string {
	// No line of a diff begins with a bracket. One that does says what was left out.
	isWhole := strings.HasPrefix(r.Preview, "--- ") && !strings.Contains(r.Preview, "\n[")
	if _, worded := computer.Marks(r); worded || isWhole {
		return ""
	}
	var args map[string]json.RawMessage
	if json.Unmarshal(r.Args, &args) != nil {
		return string(r.Args)
	}
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(args)) {
		var text string
		if json.Unmarshal(args[name], &text) != nil || text != r.Subject {
			lines = append(lines, name+": "+string(args[name]))
		}
	}
	return strings.Join(lines, "\n")
}

func indent(text string) string {
	return "    " + strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n    ") + "\n"
}

// Usage says what model calls consumed and cost.
func Usage(u event.Usage) string {
	if u == (event.Usage{}) {
		return "no tokens used"
	}
	in := Tokens(u.Input+u.CacheRead+u.CacheWrite) + " in"
	if u.CacheRead > 0 {
		in += " (" + Tokens(u.CacheRead) + " cached)"
	}
	return in + ", " + Tokens(u.Output) + " out, " + Cost(u)
}

// Cost never shows an unknown price as zero.
func Cost(u event.Usage) string {
	switch {
	case u.Unpriced && u.Cost == 0:
		return "unpriced"
	case u.Unpriced:
		return fmt.Sprintf("$%.4f + unpriced", u.Cost)
	}
	return fmt.Sprintf("$%.4f", u.Cost)
}

// Fill says how full a context window is.
func Fill(f event.Fill) string {
	text := fmt.Sprintf("context %d%% of %s", 100*f.Tokens/f.Window, Tokens(int64(f.Window)))
	if !f.Measured {
		text += " (estimated)"
	}
	return text
}

// Remedy says what a turn does about a failed model call, or nothing if it gives up.
func Remedy(r event.Remedy) string {
	return map[event.Remedy]string{
		event.Retry:         "trying again",
		event.FallBack:      "falling back to the next model",
		event.DropFiles:     "trying again without the attached files",
		event.DropReasoning: "trying again without the earlier reasoning",
		event.Compact:       "trying again with a shorter conversation",
	}[r]
}

// Compaction says what was dropped from a conversation.
func Compaction(d event.ContextCompacted) string {
	var did []string
	if d.Keep > 0 && d.Summary == "" {
		did = append(did, fmt.Sprintf("dropped %d messages", d.Summarised))
	} else if d.Keep > 0 {
		did = append(did, fmt.Sprintf("summarised %d messages", d.Summarised))
	}
	if d.Cleared > 0 || d.Keep == 0 {
		did = append(did, fmt.Sprintf("cleared or cut %d results", d.Cleared))
	}
	return fmt.Sprintf("compacted from about %s to %s tokens: %s; the log keeps them",
		Tokens(int64(d.Before)), Tokens(int64(d.After)), strings.Join(did, ", "))
}

// Tokens shortens a count.
func Tokens(n int64) string {
	switch {
	case n >= 1e6:
		return fmt.Sprintf("%.2fM", float64(n)/1e6)
	case n >= 1e4:
		return fmt.Sprintf("%.1fk", float64(n)/1e3)
	}
	return fmt.Sprint(n)
}

// Ago says how long ago t was.
func Ago(t time.Time) string {
	switch d := time.Since(t); {
	case d < time.Minute:
		return "just now"
	case d < time.Hour:
		return fmt.Sprintf("%dm ago", int(d.Minutes()))
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh ago", int(d.Hours()))
	default:
		return fmt.Sprintf("%dd ago", int(d.Hours()/24))
	}
}
