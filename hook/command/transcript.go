package command

import (
	"cmp"
	"os"

	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/tool"
)

// writeTranscript makes a temporary file with the conversation's text and calls, in the shape of Claude Code's.
func writeTranscript(call tool.Call, messages []*model.Message) (string, error) {
	type block struct {
		Type  string `json:"type"`
		Text  string `json:"text,omitempty"`
		Name  string `json:"name,omitempty"`
		Input object `json:"input,omitzero"`
	}
	type message struct {
		Role    model.Role `json:"role"`
		Content []block    `json:"content"`
	}
	var data []byte
	for _, m := range messages {
		line := struct {
			Type    model.Role `json:"type"`
			Message message    `json:"message"`
		}{m.Role, message{Role: m.Role}}
		for _, part := range m.Parts {
			if part.Call != nil {
				for _, v := range viewsOf(call.Dir, part.Call.Name, part.Call.Args) {
					line.Message.Content = append(line.Message.Content, block{Type: "tool_use", Name: v.names[1], Input: v.object})
				}
			} else if part.Text != "" {
				line.Message.Content = append(line.Message.Content, block{Type: "text", Text: part.Text})
			}
		}
		if m.Role != model.Result && line.Message.Content != nil {
			data = append(append(data, encode(line)...), '\n')
		}
	}
	_ = os.MkdirAll(call.OutputDir, 0o700) // where one that a crash leaves expires
	f, err := os.CreateTemp(call.OutputDir, "transcript-*.jsonl")
	if err != nil {
		return "", err
	}
	_, err = f.Write(data)
	if err = cmp.Or(err, f.Close()); err != nil {
		_ = os.Remove(f.Name())
	}
	return f.Name(), err
}
