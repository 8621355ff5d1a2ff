package plurnk

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/app"
)

// The origins of rows.
const byModel, byClient, byRuntime = "model", "client", "plurnk"

// The signals of a SEND.
const midTurn, final, question = 102, 200, 300

// A place is where a row stands in its session.
type place struct {
	WorkerID int64 `json:"worker_id"`
	LoopID   int64 `json:"loop_id"`
	LoopSeq  int64 `json:"loop_seq"`
	TurnID   int64 `json:"turn_id"`
	TurnSeq  int64 `json:"turn_seq"`
	Sequence int64 `json:"sequence"`
}

func (p place) coordinate() string { return fmt.Sprintf("%d/%d/%d", p.LoopSeq, p.TurnSeq, p.Sequence) }

type address struct {
	Scheme   *string `json:"scheme"`
	Hostname *string `json:"hostname"`
	Pathname *string `json:"pathname"`
	Fragment *string `json:"fragment"`
}

// A row is something that was said or done, in plurnk's terms.
type row struct {
	ID int64 `json:"id"`
	place
	At     time.Time `json:"at"`
	Origin string    `json:"origin"`
	Op     string    `json:"op"`
	Suffix string    `json:"suffix"`
	Signal any       `json:"signal"`
	address
	LineMarker any    `json:"lineMarker"`
	Tx         tx     `json:"tx"`
	Rx         result `json:"rx"`
	Status     int    `json:"status_rx"`
	Tokens     int    `json:"tokens"` // an estimate
	Attrs      object `json:"attrs"`

	turn string
	// These are a call's. key names its command, and entry is the id of its output.
	call   *event.Call
	key    string
	entry  int64
	denied bool
	heard  int // how many characters of output
}

type tx struct {
	Op     string  `json:"op"`
	Target *string `json:"target"`
	Signal any     `json:"signal"`
	Body   *body   `json:"body"`
}

type body struct {
	Raw string `json:"raw"`
}

func (t tx) text() string { return cmp.Or(t.Body, &body{}).Raw }

// A result is that of a statement.
type result struct {
	Status  int      `json:"status"`
	Content *string  `json:"content,omitempty"`
	Results []string `json:"results,omitzero"`
	Diff    string   `json:"diff,omitempty"`
	Target  string   `json:"target,omitempty"` // of a command's output
	Error   string   `json:"error,omitempty"`
}

func (r *row) isCommand() bool { return r.call != nil && r.call.Name == "bash" }
func (r *row) stream() string  { return "sh:///" + r.coordinate() }

// describe says what a call does. A tool that has no op is an EXEC, with its name as the runtime.
func (r *row) describe(tool string, args json.RawMessage) {
	var in struct {
		Path, URL, Pattern, Content, Command, Patch, Question, Prompt string
		NewString                                                     string `json:"new_string"`
	}
	_ = json.Unmarshal(args, &in) // what does not fit is not shown
	op, target, text := "EXEC", in.Path, ""
	switch tool {
	case "read", "fetch":
		op, target = "READ", cmp.Or(in.Path, in.URL)
	case "glob":
		op, target = "FIND", in.Pattern
	case "grep":
		op, text = "FIND", "#"+in.Pattern+"#"
	case "write", "edit", "apply_patch":
		op, text = "EDIT", cmp.Or(in.Content, in.NewString, in.Patch)
	case "ask":
		op, text, r.Signal = "SEND", in.Question, question
	case "agent":
		op, text = "WORK", in.Prompt
	case "bash":
		text = in.Command
	default:
		target, text, r.Signal = "", string(args), tool
	}
	r.Op, r.address, r.Attrs = op, address{Pathname: orNull(target)}, object{"tool": tool}
	if u, err := url.Parse(in.URL); err == nil && tool == "fetch" {
		r.address = address{orNull(u.Scheme), orNull(u.Host), &u.Path, orNull(u.Fragment)}
	}
	if r.Tx = (tx{Op: op, Target: orNull(target), Signal: r.Signal}); text != "" {
		r.Tx.Body = &body{text}
	}
}

// conclude gives a call its result.
func (r *row) conclude(d event.ToolFinished) {
	text, reads := d.Text, r.Op == "READ" || r.Op == "FIND"
	if strings.HasPrefix(text, "[A hook changed the call.") {
		_, text, _ = strings.Cut(text, "]\n")
	}
	r.Rx, r.Tokens = result{Status: http.StatusOK, Diff: d.Diff}, (len(r.call.Args)+len(text))/4
	switch {
	case !d.Failed:
	case d.DeniedBy == "hook "+app.LinesHook:
		r.Rx.Status = http.StatusRequestedRangeNotSatisfiable
	case reads && d.DeniedBy != "", !r.isCommand() && strings.Contains(text, "does not exist"):
		r.Rx.Status = http.StatusNotFound
	case d.DeniedBy != "" || r.denied:
		r.Rx.Status = http.StatusForbidden
	case r.isCommand() || d.Lost:
		r.Rx.Status = http.StatusInternalServerError
	default:
		r.Rx.Status = http.StatusBadRequest
	}
	if r.Status = r.Rx.Status; r.isCommand() && r.entry != 0 {
		// The tool's last line says how the command ended.
		cut := strings.LastIndex("\n"+text, "\n[")
		if cut < 0 {
			cut = len(text)
		}
		r.Rx.Content, r.Rx.Target, r.Attrs["summary"] = new(text[:cut]), r.stream(), strings.Trim(text[cut:], "[]")
		text = cmp.Or(strings.Trim(text[cut:], "[]"), text)
	} else if !d.Failed {
		r.Rx.Content = new(contentOf(r.call.Name, text))
	}
	if d.Failed {
		r.Rx.Error = text
	}
}

// contentOf takes out what the file tools add for a model: the numbers of lines, and notes.
func contentOf(tool, text string) string {
	if tool != "read" && tool != "glob" && tool != "grep" {
		return text
	}
	var lines []string
	numbered := false
	for line := range strings.SplitSeq(strings.TrimSuffix(text, "\n"), "\n") {
		number, rest, ok := strings.Cut(line, "\t")
		if ok && tool == "read" && strings.Trim(number, " 0123456789") == "" {
			line, numbered = rest, true
		} else if numbered || strings.HasPrefix(line, "[") && strings.HasSuffix(line, "]") {
			break
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

// A ledger folds a log into rows. It has no clock and no store, so an id is the same in every reading.
type ledger struct {
	emit func(*row)
	at   place

	loops  map[string]int64 // by turn
	script *script          // if the turn is one
	calls  []*row           // of the turn
	// text is a reply with no calls, until the next event shows whether it is the answer.
	text     *row
	requests map[string]int64
	turnIDs  []int64
	fill     event.Fill
	usage    event.Usage // of the turn's own steps
}

func newLedger(worker int64, emit func(*row)) *ledger {
	return &ledger{emit: emit, at: place{WorkerID: worker}, loops: map[string]int64{}, requests: map[string]int64{}}
}

// read folds a session's log as it stands.
func (c *call) read(ctx context.Context, session string, emit func(*row)) (*ledger, error) {
	worker, err := c.numbers.of(ctx, session)
	l := newLedger(worker, emit)
	if err != nil {
		return l, err
	}
	for e, err := range c.hub.App.Session(session).Log(ctx, 0) {
		if err != nil {
			return l, err
		}
		l.fold(e)
	}
	return l, nil
}

func (l *ledger) id(e event.Event) int64 { return idOf(l.at.WorkerID, e.Seq) }

func (l *ledger) newRow(e event.Event, origin string) *row {
	if l.script != nil {
		origin = byClient
	}
	l.at.Sequence++
	return &row{ID: l.id(e), place: l.at, At: e.Time, Origin: origin, Attrs: object{}, turn: e.Turn}
}

func (l *ledger) say(e event.Event, origin, op, text string) *row {
	r := l.newRow(e, origin)
	r.Op, r.Tx, r.Tokens = op, tx{Op: op, Body: &body{text}}, len(text)/4
	r.Status, r.Rx.Status = http.StatusOK, http.StatusOK
	return r
}

func (l *ledger) sayPrompt(e event.Event, text string) {
	r := l.say(e, byRuntime, "EDIT", text)
	r.address = address{Scheme: new("plurnk"), Pathname: new("/prompt/" + r.coordinate())}
	l.emit(r)
}

func (l *ledger) flush(signal int) {
	if r := l.text; r != nil {
		r.Signal, r.Tx.Signal, r.Status, r.Rx.Status, l.text = signal, signal, signal, signal, nil
		l.emit(r)
	}
}

func (l *ledger) call(id string) *row {
	for _, r := range slices.Backward(l.calls) {
		if r.call.ID == id {
			return r
		}
	}
	return nil
}

func (l *ledger) fold(e event.Event) {
	switch d := e.Data.(type) {
	case event.PromptQueued:
		l.loops[d.Turn] = l.id(e)
	case event.TurnQueued:
		l.flush(midTurn)
		l.at = place{WorkerID: l.at.WorkerID, LoopID: cmp.Or(l.loops[e.Turn], l.id(e)), LoopSeq: l.at.LoopSeq + 1, TurnID: l.id(e)}
		l.script, l.calls, l.turnIDs, l.usage = nil, nil, []int64{}, event.Usage{}
		if s, ok := app.ScriptIn(d.Prompt); ok && app.IsScript(d.Settings) {
			l.script = scriptOf(s.Note)
		} else {
			l.sayPrompt(e, d.Prompt)
		}
	case event.TurnSteered:
		l.flush(midTurn)
		l.sayPrompt(e, d.Text)
	case event.StepStarted:
		l.flush(midTurn)
	case event.StepFinished:
		l.foldReply(e, d)
	case event.TurnFinished:
		if l.text != nil && d.Status == event.Completed {
			l.text.Tx.Body.Raw = d.Text // which a hook may have replaced
			l.flush(final)
		}
		l.flush(midTurn)
	default:
		l.foldCall(e)
	}
}

func (l *ledger) foldReply(e event.Event, d event.StepFinished) {
	l.at.TurnID, l.at.TurnSeq, l.at.Sequence = l.id(e), l.at.TurnSeq+1, 0
	l.turnIDs, l.fill, l.usage = append(l.turnIDs, l.at.TurnID), d.Fill, l.usage.Add(d.Usage)
	var text, reasoning string
	for _, p := range d.Parts {
		text, reasoning = text+p.Text, reasoning+p.Reasoning
	}
	if reasoning != "" {
		l.emit(l.say(e, byModel, "PLAN", reasoning))
	}
	if text != "" && l.script == nil {
		l.text = l.say(e, byModel, "SEND", text)
		l.text.ID++
	}
	for _, p := range d.Parts {
		if p.Call != nil {
			l.flush(midTurn)
			r := l.newRow(e, byModel)
			r.ID, r.call, r.key = 0, p.Call, fmt.Sprintf("%s-%d", e.Turn, len(l.calls)+1)
			if r.describe(p.Call.Name, p.Call.Args); l.script != nil {
				l.script.restate(r, len(l.calls))
			}
			l.calls = append(l.calls, r)
		}
	}
}

// foldCall gives a row the id of its request, if it has one, and else of its result.
func (l *ledger) foldCall(e event.Event) {
	switch d := e.Data.(type) {
	case event.RequestOpened:
		l.requests[d.ID] = l.id(e)
		if r := l.call(d.Call); r != nil && d.Child == "" {
			r.ID = l.id(e)
		}
	case event.RequestResolved:
		for _, r := range l.calls {
			if r.ID == l.requests[d.ID] {
				if r.denied = d.Decision == event.Deny; d.Args != nil {
					r.describe(r.call.Name, d.Args)
				}
			}
		}
	case event.ToolStarted:
		if r := l.call(d.Call); r != nil {
			r.entry = l.id(e)
		}
	case event.ToolFinished:
		if r := l.call(d.Call); r != nil {
			r.ID, r.At = cmp.Or(r.ID, l.id(e)), e.Time
			r.conclude(d)
			l.emit(r)
		}
	}
}
