package computer

import (
	"context"
	"encoding/json"
	"fmt"
	"image"
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/tool"
)

// Intent asks in every mode, and past every rule: a desktop has terminals, and shows what a sandbox masks.
// It goes by the arguments alone, so that it is the same for whoever judges the call.
func (a arguments) Intent(context.Context) tool.Intent {
	deeds, err := a.deeds()
	if err != nil {
		return tool.Intent{Harmless: true} // it will be refused, so nobody need be asked
	}
	return tool.Intent{Subject: describe(deeds), Escapes: true}
}

func describe(deeds []deed) string {
	if len(deeds) == 0 {
		return "Take a screenshot, and show it to the model"
	}
	var text strings.Builder
	for i, d := range deeds {
		fmt.Fprintf(&text, "%d. %s\n", i+1, d.words)
	}
	return text.String() + "Then take a screenshot, and show it to the model"
}

// A Mark is a place in the last screenshot that the pointer will go to.
type Mark struct {
	// Number is that of the action, in the request's subject.
	Number int
	At     image.Point
}

// Marks returns those of a request. ok says that it is one of this tool's, whose subject says all that its arguments do.
func Marks(r event.RequestOpened) (marks []Mark, ok bool) {
	var a arguments
	if r.Tool != Name || json.Unmarshal(r.Args, &a) != nil {
		return nil, false
	}
	deeds, err := a.deeds()
	if err != nil || describe(deeds) != r.Subject {
		return nil, false
	}
	for i, d := range deeds {
		for _, at := range d.places {
			marks = append(marks, Mark{i + 1, at})
		}
	}
	return marks, true
}
