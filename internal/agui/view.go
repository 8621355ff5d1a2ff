package agui

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/agui/run"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/resource"
)

// The names of custom events.
const (
	warning  = "pawl.warning"
	progress = "pawl.progress"
)

// A view folds a log into messages and state, and from some event on also sends what each one changes.
type view struct {
	w     *run.Writer
	after int64
	live  bool

	thread
	clientState json.RawMessage
	own         ownState
	patches     bool // the client's state has Pawl's member

	settings event.Settings
	step     step
}

// ownState is Pawl's member of the state.
type ownState struct {
	Session string      `json:"session"`
	Tasks   []task      `json:"tasks"`
	Usage   event.Usage `json:"usage"` // of the session's own steps
	Context event.Fill  `json:"context"`
}

type task struct {
	Text   string `json:"text"`
	Status string `json:"status"`
}

type step struct {
	id              string
	text, reasoning []byte // as much as has been sent, until the reply is in the log
	reply           *run.Message
	// calls are shown only as each begins, so that a client never runs one of its own ahead of its turn.
	calls []event.Call
	sent  map[string]bool
}

func newView(w *run.Writer, in run.Input, session string, after int64) *view {
	return &view{w: w, after: after, thread: newThread(in.Messages), clientState: in.State, own: ownState{Session: session, Tasks: []task{}}}
}

// messageID names a message after the event that began it, so that every run gives it the same id.
func messageID(e event.Event) string { return fmt.Sprintf("%s-%d", e.Turn, e.Seq) }

func (v *view) see(e event.Event) {
	v.fold(e)
	v.foldStep(e)
	v.foldCall(e)
	if !v.live && e.Seq >= v.after {
		v.begin()
	}
}

// begin brings the client up to the point from which events are sent.
func (v *view) begin() {
	v.live = true
	v.sendState()
	all := v.merged()
	// A client keeps the order of the messages that it has, and appends the others.
	if settled := v.settled(all); settled < len(all) {
		v.w.Messages(all[:settled])
	}
	if !slices.EqualFunc(all, v.client, isSame) {
		v.w.Messages(all)
	}
}

func (v *view) end() {
	if v.w.EndStep(); v.live {
		v.sendState()
		v.w.Messages(v.merged())
	}
}

func (v *view) sendState() {
	var state map[string]any
	if state, v.patches = run.StateWith(v.clientState, ownKey, v.own); v.patches {
		v.w.State(state)
	}
}

func (v *view) patch(member string, value any) {
	if v.patches {
		v.w.Patch(run.Patch{Op: "replace", Path: "/" + ownKey + "/" + member, Value: value})
	}
}

func (v *view) warn(text string) {
	if v.live && text != "" {
		v.w.Custom(warning, resource.Text{Text: text})
	}
}

func (v *view) foldStep(e event.Event) {
	switch d := e.Data.(type) {
	case event.TurnQueued:
		if v.settings = d.Settings; v.live {
			v.w.EndStep()
		}
	case event.StepStarted:
		v.void()
		if v.step = (step{id: messageID(e), sent: map[string]bool{}}); v.live {
			v.w.Step(fmt.Sprint("step-", e.Seq))
		}
	case event.TextDelta:
		if v.live && v.step.reply == nil {
			v.step.text = append(v.step.text, d.Text...)
			v.w.Text(v.step.id, d.Text)
		}
	case event.ReasoningDelta:
		if v.live && v.step.reply == nil {
			v.step.reasoning = append(v.step.reasoning, d.Text...)
			v.w.Reasoning(v.step.id+"-reasoning", d.Text)
		}
	case event.StepFailed:
		v.void()
		v.warn(d.Error)
	case event.StepFinished:
		v.finishStep(d)
	case event.TurnWarned:
		v.warn(d.Text)
	}
}

// void takes back the fragments of a step that gave no reply.
func (v *view) void() {
	if v.step.text != nil || v.step.reasoning != nil {
		v.step.text, v.step.reasoning = nil, nil
		v.w.Messages(v.merged())
	}
}

func (v *view) finishStep(d event.StepFinished) {
	s := &v.step
	var text, reasoning string
	for _, p := range d.Parts {
		if text, reasoning = text+p.Text, reasoning+p.Reasoning; p.Call != nil {
			s.calls = append(s.calls, *p.Call)
		}
	}
	if reasoning != "" {
		v.add(&run.Message{ID: s.id + "-reasoning", Role: run.Reasoning, Content: run.TextContent(reasoning)})
	}
	if s.reply = (&run.Message{ID: s.id, Role: run.Assistant}); text != "" {
		s.reply.Content = run.TextContent(text)
	}
	v.add(s.reply)
	if v.own.Usage, v.own.Context = v.own.Usage.Add(d.Usage), d.Fill; !v.live {
		return
	}
	moreReasoning, sameReasoning := strings.CutPrefix(reasoning, string(s.reasoning))
	if moreText, sameText := strings.CutPrefix(text, string(s.text)); sameText && sameReasoning {
		v.w.Reasoning(s.id+"-reasoning", moreReasoning)
		v.w.Text(s.id, moreText)
		s.text, s.reasoning = nil, nil
	}
	v.w.EndMessages()
	v.void()
	v.warn(d.Warning)
	v.patch("usage", v.own.Usage)
	v.patch("context", v.own.Context)
}

func (v *view) foldCall(e event.Event) {
	switch d := e.Data.(type) {
	case event.ToolScreened:
		if c := v.step.call(d.Call); c != nil && d.Args != nil {
			c.Name, c.Args = cmp.Or(d.Name, c.Name), d.Args
		}
	case event.ToolStarted:
		v.showCall(d.Call, false)
	case event.RequestOpened:
		if d.Child == "" {
			v.showCall(d.Call, false)
		}
	case event.ToolProgress:
		if v.live {
			v.w.Custom(progress, map[string]string{"toolCallId": d.Call, "text": d.Text})
		}
	case event.ToolFinished:
		v.showCall(d.Call, false)
		m := &run.Message{ID: messageID(e), Role: run.Tool, ToolCallID: d.Call, Content: run.TextContent(d.Text)}
		if d.Failed {
			m.Error = "The call failed."
		}
		if v.add(m); v.live && !v.hasOwnResult(d.Call) {
			v.w.Result(*m)
		}
		if d.Name == "tasks" && !d.Failed {
			v.own.Tasks = tasksOf(d.Text)
			v.patch("tasks", v.own.Tasks)
		}
	}
}

func (s *step) call(id string) *event.Call {
	if i := slices.IndexFunc(s.calls, func(c event.Call) bool { return c.ID == id }); i >= 0 {
		return &s.calls[i]
	}
	return nil
}

// showCall adds a call to its message. With again, it also sends one that an earlier run has.
func (v *view) showCall(id string, again bool) {
	s := &v.step
	c := s.call(id)
	if c == nil {
		return
	}
	f := run.Function{Name: app.ClientName(v.settings, c.Name), Arguments: string(c.Args)}
	isNew := !slices.ContainsFunc(s.reply.ToolCalls, func(shown run.ToolCall) bool { return shown.ID == id })
	if isNew {
		s.reply.ToolCalls = append(s.reply.ToolCalls, run.ToolCall{ID: id, Type: "function", Function: f})
	}
	if v.live && (isNew || again) && !s.sent[id] {
		s.sent[id] = true
		v.w.Call(s.id, id, f)
	}
}

// waitFor returns the outcome of a run whose turn waits. People's requests go before the client's tools.
func (v *view) waitFor(open []event.RequestOpened) *run.Outcome {
	var interrupts []run.Interrupt
	var pending []string
	for _, r := range open {
		if !app.IsClientCall(r) {
			interrupts = append(interrupts, interruptOf(r))
		}
	}
	if interrupts != nil {
		return &run.Outcome{Type: "interrupt", Interrupts: interrupts}
	}
	for _, c := range v.step.calls {
		if slices.ContainsFunc(open, func(r event.RequestOpened) bool { return r.Call == c.ID }) {
			v.showCall(c.ID, true)
			pending = append(pending, c.ID)
		}
	}
	return &run.Outcome{Type: "success", Pending: pending}
}

func tasksOf(list string) []task {
	statuses, tasks := map[string]string{"[ ]": "pending", "[>]": "in_progress", "[x]": "done"}, []task{}
	for line := range strings.Lines(list) {
		if status := statuses[line[:min(len(line), 3)]]; status != "" {
			tasks = append(tasks, task{strings.TrimSpace(line[3:]), status})
		}
	}
	return tasks
}
