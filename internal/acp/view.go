package acp

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/progress"
	"github.com/pawl-runtime/pawl/store"
)

// A view turns a session's events into updates for the editor.
type view struct {
	out     func(sdk.SessionUpdate)
	dir     string
	notices bool // the editor shows them
	muted   bool // it has the history already
	past    bool // the events are history, in which the person's own words are shown too

	seq  int64 // of the last event
	step int64 // the event that began the reply under way, which names its message
	// said and thought are what has been sent of that reply.
	said, thought strings.Builder
	calls         map[string]*call          // that have yet to finish
	relayed       map[string]sdk.ToolCallId // the calls of children, by their open requests
	spent, turn   event.Usage               // by the finished turns, and by the one under way
	paused        string                    // why the turn last did
}

func newView(out func(sdk.SessionUpdate), dir string, notices bool) *view {
	return &view{out: out, dir: dir, notices: notices, calls: map[string]*call{}, relayed: map[string]sdk.ToolCallId{}}
}

// catchUp shows what has happened up to the state that info describes, less what was rewound.
func (s *session) catchUp(ctx context.Context, info store.Session) error {
	v := s.view
	var events []event.Event
	for e, err := range s.Log(ctx, v.seq) {
		if err != nil {
			return err
		} else if e.Seq <= info.Seq {
			events = append(events, e)
		}
	}
	if v.seq > 0 && slices.ContainsFunc(events, isRewind) {
		v.remark("The conversation was rewound elsewhere. Load the session again to see what is left of it.")
	}
	loading := v.seq == 0
	v.past = true
	for _, e := range standing(events) {
		if _, mode := e.Data.(event.ModeChanged); !mode || !loading { // the response has the mode
			v.show(e)
		}
	}
	v.past, v.seq, v.spent = false, info.Seq, info.Usage
	return nil
}

func isRewind(e event.Event) bool {
	d, _ := e.Data.(event.SessionRewound)
	return d.Conversation
}

// standing drops what rewinds took back. It reads backwards, since a rewind may take back another.
func standing(events []event.Event) (kept []event.Event) {
	var from int64
	for _, e := range slices.Backward(events) {
		switch {
		case from > 0 && e.Seq >= from:
		case isRewind(e):
			from = e.Data.(event.SessionRewound).To
		default:
			kept = append(kept, e)
		}
	}
	slices.Reverse(kept)
	return kept
}

func (v *view) send(u sdk.SessionUpdate) {
	if !v.muted {
		v.out(u)
	}
}

func (v *view) show(e event.Event) {
	v.seq = max(v.seq, e.Seq)
	switch d := e.Data.(type) {
	case event.TurnQueued:
		v.person(d.Prompt, d.Files...)
	case event.TurnSteered:
		v.person(d.Text)
	case event.ModeChanged:
		v.send(sdk.SessionUpdate{CurrentModeUpdate: &sdk.SessionCurrentModeUpdate{CurrentModeId: sdk.SessionModeId(d.Mode)}})
	case event.SessionTitled:
		v.send(sdk.SessionUpdate{SessionInfoUpdate: &sdk.SessionSessionInfoUpdate{Title: sdk.PatchSet(d.Title)}})
	case event.TurnWarned:
		v.notify(d.Text)
	case event.ContextCompacted:
		v.remark("The conversation was " + progress.Compaction(d) + ".")
	case event.TurnChecked:
		v.checked(d)
	case event.TurnPaused:
		v.paused = d.Message
	case event.TurnFinished:
		if v.spent, v.turn = v.spent.Add(d.Usage), (event.Usage{}); v.past && d.Error != "" {
			v.remark("The turn failed: " + d.Error)
		}

	case event.StepStarted:
		v.void("its process ended")
		v.step = e.Seq
	case event.TextDelta:
		v.reply(d.Text, "")
	case event.ReasoningDelta:
		v.reply("", d.Text)
	case event.StepFailed:
		why := strings.TrimSuffix(d.Error+"; "+progress.Remedy(d.Remedy), "; ")
		if v.turn = v.turn.Add(d.Usage); !v.void(why) && d.Remedy != event.GiveUp {
			v.notify(d.Model + ": " + why)
		}
	case event.StepFinished:
		v.replied(d)
	case event.UsageSpent:
		v.turn = v.turn.Add(d.Usage)
	default:
		v.showCalls(d)
	}
}

func messageID(kind string, seq int64) *sdk.MessageId {
	return new(sdk.MessageId(fmt.Sprint(kind, "-", seq)))
}

func (v *view) person(text string, files ...event.File) {
	if !v.past {
		return
	}
	blocks := []sdk.ContentBlock{sdk.TextBlock(text)}
	for _, f := range files {
		blocks = append(blocks, fileBlock(f))
	}
	for _, b := range blocks {
		v.send(sdk.SessionUpdate{UserMessageChunk: &sdk.SessionUpdateUserMessageChunk{Content: b, MessageId: messageID("user", v.seq)}})
	}
}

func fileBlock(f event.File) sdk.ContentBlock {
	if !strings.HasPrefix(f.Type, "image/") {
		return sdk.TextBlock("[" + f.Name + "]")
	}
	return sdk.ImageBlock(base64.StdEncoding.EncodeToString(f.Data), f.Type)
}

func (v *view) reply(text, reasoning string) {
	if v.thought.WriteString(reasoning); reasoning != "" {
		v.send(sdk.SessionUpdate{AgentThoughtChunk: &sdk.SessionUpdateAgentThoughtChunk{Content: sdk.TextBlock(reasoning), MessageId: messageID("thought", v.step)}})
	}
	if v.said.WriteString(text); text != "" {
		v.send(sdk.SessionUpdate{AgentMessageChunk: &sdk.SessionUpdateAgentMessageChunk{Content: sdk.TextBlock(text), MessageId: messageID("reply", v.step)}})
	}
}

// replied sends what was not streamed: all of a reply in a replay, or if another process asked for it.
func (v *view) replied(d event.StepFinished) {
	var said, thought strings.Builder
	for _, part := range d.Parts {
		said.WriteString(part.Text)
		thought.WriteString(part.Reasoning)
	}
	reasoning, streamed := strings.CutPrefix(thought.String(), v.thought.String())
	if !streamed {
		reasoning = ""
	}
	text, streamed := strings.CutPrefix(said.String(), v.said.String())
	if !streamed && (d.Stop == event.StopCancelled || strings.TrimSpace(text) == strings.TrimSpace(v.said.String())) {
		text = ""
	} else if !streamed {
		v.void("what the model said in the end follows")
		v.step = v.seq
	}
	v.reply(text, reasoning)
	v.said.Reset()
	v.thought.Reset()

	for _, part := range d.Parts {
		if part.Call != nil {
			v.announce(*part.Call)
		}
	}
	if d.Warning != "" {
		v.notify(d.Warning)
	}
	if v.turn = v.turn.Add(d.Usage); d.Fill.Window > 0 {
		update := &sdk.SessionUsageUpdate{Used: int64(d.Fill.Tokens), Size: int64(d.Fill.Window)}
		if total := v.spent.Add(v.turn); !total.Unpriced {
			update.Cost = &sdk.Cost{Amount: total.Cost, Currency: "USD"}
		}
		v.send(sdk.SessionUpdate{UsageUpdate: update})
	}
}

// void disowns the text that was streamed, which the protocol cannot take back, and reports whether there was any.
func (v *view) void(why string) bool {
	streamed := v.said.Len() > 0
	if streamed {
		v.remark("Disregard the unfinished reply above: " + why + ".")
	}
	v.said.Reset()
	v.thought.Reset()
	return streamed
}

func (v *view) checked(d event.TurnChecked) {
	if d.Feedback != "" && d.Pause == "" {
		v.remark("The answer was sent back by " + d.By + ".")
	} else if d.Text != nil {
		v.remark("The answer was replaced by " + d.By + ":")
		v.step = v.seq
		v.reply(*d.Text, "")
		v.said.Reset()
	}
}

// remark puts Pawl's own words in the conversation.
func (v *view) remark(text string) { v.send(remark(text, fmt.Sprint(v.seq))) }

func remark(text, id string) sdk.SessionUpdate {
	return sdk.SessionUpdate{AgentMessageChunk: &sdk.SessionUpdateAgentMessageChunk{
		Content: sdk.TextBlock("\n\n> **Pawl:** " + strings.ReplaceAll(text, "\n", "\n> ") + "\n\n"), MessageId: new(sdk.MessageId("pawl-" + id)),
	}}
}

// notify says something that matters only now. Without notices it goes beside the reasoning, to stay out of the answer.
func (v *view) notify(text string) {
	switch {
	case v.past:
	case v.notices:
		v.send(sdk.SessionUpdate{Notice: &sdk.SessionUpdateNotice{Severity: sdk.NoticeSeverityWarning, Title: text}})
	default:
		v.send(sdk.UpdateAgentThoughtText("[Pawl: " + text + "]\n\n"))
	}
}
