package form_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/pawl-runtime/pawl/internal/form"
)

const (
	order = `{"required": ["to"], "properties": {
		"to": {"type": "string", "format": "email"},
		"count": {"type": "integer", "minimum": 1, "default": 2},
		"gift": {"type": "boolean"},
		"size": {"type": "string", "oneOf": [{"const": "s", "title": "Small"}]},
		"extras": {"type": "array", "maxItems": 2, "items": {"enum": ["a", "b", "c"]}}}}`
	note = `{"properties": {"note": {"type": "string"}}}`
)

func TestAnswersAreReadAsPeopleTypeThem(t *testing.T) {
	for _, c := range []struct{ schema, answer, want string }{
		{order, "To = a@b.c; gift=Yes; size=small; extras=a, B;", "map[count:2 extras:[a b] gift:true size:s to:a@b.c]"},
		{order, `{"to": "a@b.c", "count": 3, "extras": ["c"], "gift": null}`, "map[count:3 extras:[c] to:a@b.c]"},
		{order, "ok", "to is required"},
		{order, "to=nobody", "to is not a valid email"},
		{order, "count=0", "count must be at least 1"},
		{order, "count=1.5", "whole number"},
		{order, "extras=a,b,c", "at most 2 choices"},
		{order, "size=huge", "one of s [Small]"},
		{order, "colour=red", `no field "colour"`},
		{note, "a=b; c", "map[note:a=b; c]"},
		{note, `{"note": "x"}`, "map[note:x]"},
		{`{"properties": {"n": {"type": "number", "default": 4}}}`, "ok", "map[n:4]"},
		{"null", "yes", "map[] <nil>"},
		{"null", "no", "deny the request"},
	} {
		f, err := form.Parse([]byte(c.schema))
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprintln(f.Read(c.answer)); !strings.Contains(got, c.want) {
			t.Errorf("%q gave %s, want %s", c.answer, got, c.want)
		}
	}
}

func FuzzWhatIsReadCanBeSent(f *testing.F) {
	f.Add(order, "to=a@b.c; extras=[\"a\"]")
	f.Add(note, "{}")
	f.Fuzz(func(t *testing.T, schema, answer string) {
		if parsed, err := form.Parse([]byte(schema)); err == nil {
			parsed.Question()
			values, _ := parsed.Read(answer)
			if _, err := json.Marshal(values); err != nil {
				t.Fatal(err)
			}
		}
	})
}
