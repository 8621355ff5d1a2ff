package openai

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/wire"
	"github.com/pawl-runtime/pawl/model"
)

type responsesEvent struct {
	Type         string          `json:"type"`
	OutputIndex  int             `json:"output_index"`
	SummaryIndex int             `json:"summary_index"`
	ItemID       string          `json:"item_id"`
	Delta        json.RawMessage `json:"delta"`
	Item         outputItem      `json:"item"`
	Response     response        `json:"response"`
	Error        json.RawMessage `json:"error"`
}

type response struct {
	Status            string          `json:"status"`
	Output            []outputItem    `json:"output"`
	Error             json.RawMessage `json:"error"`
	IncompleteDetails struct {
		Reason string `json:"reason"`
	} `json:"incomplete_details"`
	Usage struct {
		Input         int64        `json:"input_tokens"`
		Output        int64        `json:"output_tokens"`
		InputDetails  tokenDetails `json:"input_tokens_details"`
		OutputDetails tokenDetails `json:"output_tokens_details"`
	} `json:"usage"`
}

type outputItem struct {
	Type             string          `json:"type"`
	ID               string          `json:"id"`
	Phase            string          `json:"phase"`
	Content          []outputText    `json:"content"`
	CallID           string          `json:"call_id"`
	Name             string          `json:"name"`
	Arguments        json.RawMessage `json:"arguments"`
	Summary          json.RawMessage `json:"summary"`
	EncryptedContent string          `json:"encrypted_content"`
}

type outputText struct {
	Text    string `json:"text"`
	Refusal string `json:"refusal"`
}

// An itemDraft is an output item and its fragments. Where the finished item has
// content, that is the truth; the fragments stand in where it has none.
type itemDraft struct {
	outputItem
	fragments wire.Text
	done      bool
}

// A responsesParser gathers a reply from the events of the Responses API.
type responsesParser struct {
	emit    wire.Emitter
	items   []*itemDraft
	byIndex map[int]*itemDraft
	byID    map[string]*itemDraft
	refused bool
	stop    event.Stop
	usage   event.Usage
}

func (p *responsesParser) Parse(data []byte) (wire.Progress, error) {
	if string(data) == "[DONE]" {
		return wire.Partial, nil // some servers add it, but it is not this format's end marker
	}
	var e responsesEvent
	err := json.Unmarshal(data, &e)
	if e.Type == "error" || wire.Present(e.Error) {
		return wire.Partial, wire.Failure(data)
	}
	if err != nil {
		return wire.Partial, err
	}
	switch e.Type {
	case "response.output_item.added":
		e.Item.EncryptedContent = "" // it may be incomplete until the item is done
		p.add(e.OutputIndex, e.Item)
	case "response.output_item.done":
		item := p.find(e.OutputIndex, e.Item.ID, e.Item.Type)
		if item.done && item.CallID != e.Item.CallID {
			item = p.add(e.OutputIndex, e.Item)
		}
		e.Item.CallID, e.Item.Name = cmp.Or(e.Item.CallID, item.CallID), cmp.Or(e.Item.Name, item.Name)
		item.outputItem, item.done = e.Item, true
	case "response.output_text.delta", "response.refusal.delta":
		p.refused = p.refused || e.Type == "response.refusal.delta"
		p.emit.Text(p.find(e.OutputIndex, e.ItemID, "message").fragments.Add(e.Delta))
	case "response.reasoning_summary_text.delta", "response.reasoning_text.delta":
		p.emit.Reasoning(p.find(e.OutputIndex, e.ItemID, "reasoning").fragments.Add(e.Delta))
	case "response.reasoning_summary_part.added":
		if e.SummaryIndex > 0 {
			p.emit.Reasoning(p.find(e.OutputIndex, e.ItemID, "reasoning").fragments.Add([]byte(`"\n\n"`)))
		}
	case "response.function_call_arguments.delta":
		p.find(e.OutputIndex, e.ItemID, "function_call").fragments.Add(e.Delta)
	case "response.completed", "response.incomplete", "response.failed":
		return wire.Ended, p.finish(e.Type, e.Response)
	}
	return wire.Partial, nil
}

func (p *responsesParser) add(index int, item outputItem) *itemDraft {
	if p.byIndex == nil {
		p.byIndex, p.byID = map[int]*itemDraft{}, map[string]*itemDraft{}
	}
	draft := &itemDraft{outputItem: item}
	p.items, p.byIndex[index] = append(p.items, draft), draft
	if item.ID != "" {
		p.byID[item.ID] = draft
	}
	return draft
}

// find returns the item that an event is about, and makes one if the server
// announced none. Some servers send no index, and others change the id at
// every event, so either will do.
func (p *responsesParser) find(index int, id, kind string) *itemDraft {
	for _, item := range []*itemDraft{p.byID[id], p.byIndex[index]} {
		if item != nil && item.Type == kind {
			return item
		}
	}
	return p.add(index, outputItem{Type: kind, ID: id})
}

func (p *responsesParser) finish(how string, r response) error {
	p.usage = usageOf(r.Usage.Input, r.Usage.Output, r.Usage.InputDetails, r.Usage.OutputDetails)
	switch {
	case how == "response.failed" || r.Status == "failed" || wire.Present(r.Error):
		return wire.Failure(r.Error)
	case r.IncompleteDetails.Reason == "content_filter":
		p.stop = event.StopRefused
	case how == "response.incomplete" || r.Status == "incomplete":
		p.stop = event.StopLength
	}
	// Some servers stream only the text, and name the other items here.
	if len(r.Output) > len(p.items) {
		p.items = nil
		for i, item := range r.Output {
			p.add(i, item)
		}
	}
	return nil
}

func (p *responsesParser) Reply() model.Reply {
	reply := model.Reply{Stop: cmp.Or(p.stop, event.StopDone), Usage: p.usage}
	for _, item := range p.items {
		if part := item.part(); part.Text != "" || part.Reasoning != "" || part.Call != nil || part.Replay != nil {
			reply.Parts = append(reply.Parts, part)
		}
		for _, c := range item.Content {
			p.refused = p.refused || c.Refusal != ""
		}
	}
	if p.refused {
		reply.Stop = event.StopRefused
	}
	return reply
}

func (d *itemDraft) part() (part event.Part) {
	switch d.Type {
	case "message":
		part.Text = cmp.Or(joinTexts(d.Content, ""), d.fragments.String())
		if part.Text != "" && d.Phase != "" {
			part.Replay = wire.Seal(responsesFormat, responsesReplay{Phase: d.Phase})
		}
	case "reasoning":
		var summary []outputText
		_ = json.Unmarshal(d.Summary, &summary) // there may be none
		part.Reasoning = cmp.Or(joinTexts(summary, "\n\n"), joinTexts(d.Content, "\n\n"), d.fragments.String())
		if d.EncryptedContent != "" {
			part.Replay = wire.Seal(responsesFormat, responsesReplay{ID: d.ID, Summary: d.Summary, Encrypted: d.EncryptedContent})
		}
	case "function_call":
		var whole wire.Text
		args := cmp.Or(whole.Add(d.Arguments), d.fragments.String())
		if !d.done {
			args = cmp.Or(d.fragments.String(), args)
		}
		part.Call = &event.Call{ID: d.CallID, Name: d.Name, Args: []byte(args)}
	}
	return part
}

func joinTexts(texts []outputText, separator string) string {
	all := make([]string, len(texts))
	for i, t := range texts {
		all[i] = t.Text + t.Refusal
	}
	return strings.Join(all, separator)
}
