package replay

import (
	"strings"
	"testing"
)

func FuzzRead(f *testing.F) {
	f.Add(`{"seq":1,"type":"session.created","data":{}}
{"seq":2,"type":"turn.queued","data":{"prompt":"Go."}}
{"seq":3,"type":"step.finished","data":{"parts":[{"call":{"id":"a","name":"bash","args":{}}},{"call":{"id":"b","name":"fetch","args":{}}}]}}
{"seq":4,"type":"tool.started","data":{"call":"b"}}
{"seq":5,"type":"tool.finished","data":{"call":"b"}}
{"seq":6,"type":"tool.finished","data":{"call":"a","denied_by":"a rule"}}`)
	f.Fuzz(func(t *testing.T, export string) {
		r, err := Read(strings.NewReader(export))
		if err != nil {
			return
		}
		for _, tape := range r.tapes {
			for _, turn := range tape.turns {
				for _, reply := range turn.replies {
					for _, p := range reply {
						if p.Call != nil && (!isLocal(p.Call.Name) || !tape.calls[p.Call.ID].started) {
							t.Errorf("it would make %+v", p.Call)
						}
					}
				}
			}
		}
	})
}

func TestOnlyTheDirectoryItselfIsMoved(t *testing.T) {
	got := moved(`/work /work/a "\n/work" /workshop /my/work ./work`, []string{"/work"}, "/new")
	if want := `/new /new/a "\n/new" /workshop /my/work ./work`; got != want {
		t.Errorf("got %s", got)
	}
}
