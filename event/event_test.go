package event_test

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"github.com/pawl-runtime/pawl/event"
)

func TestTheJSONOfAnEventIsFixed(t *testing.T) {
	at := time.Date(2026, 12, 25, 10, 0, 0, 0, time.UTC)
	const head = `"session":"s","turn":"t","time":"2026-12-25T10:00:00Z","data":`
	for want, e := range map[string]event.Event{
		`{"type":"text.delta",` + head + `{"text":"a"}}`: {Data: event.TextDelta{Text: "a"}},
		`{"seq":7,"type":"turn.finished",` + head + `{"status":"completed","text":"","usage":{"input_tokens":1,"output_tokens":0,"unpriced":true}}}`: {
			Seq: 7, Data: event.TurnFinished{Status: event.Completed, Usage: event.Usage{Input: 1, Unpriced: true}},
		},
		`{"seq":8,"type":"from.later",` + head + `{"x":[1]}}`: {Seq: 8, Data: event.Unknown{Name: "from.later", JSON: json.RawMessage(`{"x":[1]}`)}},
	} {
		e.Session, e.Turn, e.Time = "s", "t", at
		if got, err := json.Marshal(e); string(got) != want {
			t.Errorf("\n got %s (%v)\nwant %s", got, err, want)
		}
		var back event.Event
		if err := json.Unmarshal([]byte(want), &back); err != nil || !reflect.DeepEqual(back, e) {
			t.Errorf("%s read back as %+v, %v", want, back, err)
		}
	}
}
