package state

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/pawl-runtime/pawl/event"
)

const (
	maxID, maxName = 40, 64 // the shortest limits among the providers
	maxBroken      = 2000   // bytes of broken arguments that are kept and quoted
)

// Settle turns the parts of a reply, as a provider sent them, into parts that
// every provider takes back: valid UTF-8, calls with portable names and ids that
// are unique in the session, and arguments that are a JSON object.
func (s *State) Settle(reply []event.Part) []event.Part {
	settled := make([]event.Part, 0, len(reply))
	taken := map[string]bool{}
	for _, p := range reply {
		p.Text, p.Reasoning = validUTF8(p.Text), validUTF8(p.Reasoning)
		if p.Call != nil {
			c := event.Call{ID: p.Call.ID, Name: portable(p.Call.Name, maxName)}
			// The provider's id is kept where it can be, since a signature may refer to it.
			for n := len(s.callIDs) + 1; c.ID != portable(c.ID, maxID) || s.callIDs[c.ID] || taken[c.ID]; n++ {
				c.ID = fmt.Sprintf("pawl%05d", n)
			}
			taken[c.ID] = true
			c.Args, c.Broken = settleArgs(p.Call.Args)
			p.Call = &c
		}
		if p.Text != "" || p.Call != nil || isReasoning(p) {
			settled = append(settled, p)
		}
	}
	return settled
}

func validUTF8(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

// portable returns 1 to most characters of [A-Za-z0-9_-].
func portable(name string, most int) string {
	name = strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, name)
	if name == "" {
		return "_"
	}
	return name[:min(len(name), most)]
}

// settleArgs accepts what can mean only one thing: nothing at all, and an
// object that was encoded twice. It never guesses at broken JSON.
func settleArgs(sent []byte) (args json.RawMessage, broken string) {
	text := strings.TrimSpace(validUTF8(string(sent)))
	var inner string
	if strings.HasPrefix(text, `"`) && json.Unmarshal([]byte(text), &inner) == nil {
		text = strings.TrimSpace(inner)
	}
	var compact bytes.Buffer
	switch {
	case text == "" || text == "null":
		return json.RawMessage("{}"), ""
	case text[0] == '{' && json.Compact(&compact, []byte(text)) == nil && hasRoomToNest(text):
		return compact.Bytes(), ""
	case len(text) > maxBroken:
		text = validUTF8(text[:maxBroken/2] + " … " + text[len(text)-maxBroken/2:])
	}
	return json.RawMessage("{}"), text
}

// hasRoomToNest reports whether valid JSON stays readable inside an event.
// encoding/json stops at 10,000 levels, and a log that it cannot read is lost.
func hasRoomToNest(text string) bool {
	const room = 9000 // which leaves the arguments 1,000
	return len(text) < 2000 || json.Valid([]byte(strings.Repeat("[", room)+text+strings.Repeat("]", room)))
}
