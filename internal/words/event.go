package words

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/pawl-runtime/pawl/event"
)

// Of returns the text by which an event is found. Reasoning and the system prompt are not part of it.
func Of(data event.Data) string {
	switch d := data.(type) {
	case event.SessionCreated:
		return d.Name
	case event.SessionForked:
		return d.Name
	case event.SessionTitled:
		return d.Title
	case event.TurnQueued:
		return d.Prompt
	case event.TurnSteered:
		return d.Text
	case event.ToolFinished:
		return d.Text
	case event.StepFinished:
		var text strings.Builder
		for _, p := range d.Parts {
			text.WriteString(p.Text + "\n")
			if p.Call != nil {
				writeValues(&text, p.Call.Args)
			}
		}
		return text.String()
	}
	return ""
}

// writeValues decodes arguments, since in JSON the word after a line break begins with an n.
func writeValues(text *strings.Builder, args json.RawMessage) {
	decoder := json.NewDecoder(bytes.NewReader(args))
	decoder.UseNumber()
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		isKey := bytes.HasPrefix(args[decoder.InputOffset():], []byte(":"))
		switch token.(type) {
		case string, json.Number:
			if !isKey {
				fmt.Fprintln(text, token)
			}
		}
	}
}
