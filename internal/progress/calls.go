package progress

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
)

// stateWithin is how far from the end of a result its state may be.
const stateWithin = 4 << 10

// CommandState splits a command's result into its output and, in short, the state that follows it in brackets.
func CommandState(text string) (output, state string, ok bool) {
	// Hooks may have added notes after it.
	for end := len(text); end > max(len(text)-stateWithin, 0); {
		start := strings.LastIndexByte(text[:end], '\n') + 1
		if line := text[start:end]; strings.HasPrefix(line, "[") && strings.HasSuffix(line, "]") {
			state, _, _ = strings.Cut(line[1:len(line)-1], ";")
			state, _, _ = strings.Cut(state, ",")
			for _, short := range [...][2]string{
				{"exit code 0", ""}, {"exit code", "exit"}, {"still running as job", "running as job"},
				{"timed out", "timed out"}, {"stopped before it ended", "stopped"}, {"killed by", "killed by"},
			} {
				if rest, ok := strings.CutPrefix(state, short[0]); ok {
					return text[:start], short[1] + rest, true
				}
			}
		}
		end = start - 1
	}
	return text, "", false
}

// An Argument has for its Value its text if it is a string, and otherwise its JSON.
type Argument struct {
	Name, Value string
	Text        bool
}

// Arguments keeps the model's order. It returns nil for what is no object.
func Arguments(args string) []Argument {
	var all []Argument
	dec := json.NewDecoder(strings.NewReader(args))
	if open, _ := dec.Token(); open != json.Delim('{') {
		return nil
	}
	for dec.More() {
		var raw json.RawMessage
		name, err := dec.Token()
		if err != nil || dec.Decode(&raw) != nil {
			return nil
		}
		a := Argument{Name: fmt.Sprint(name), Value: string(raw)}
		a.Text = bytes.HasPrefix(raw, []byte(`"`)) && json.Unmarshal(raw, &a.Value) == nil
		all = append(all, a)
	}
	return all
}
