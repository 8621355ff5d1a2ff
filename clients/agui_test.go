package clients_test

import (
	"strings"
	"testing"
)

func TestAGUIOfficialClient(t *testing.T) {
	t.Parallel()
	r := newRig(t, `
		cut Half a rep
		think A greeting.
		call tasks {"tasks":[{"text":"Paint","status":"in_progress"}]}
		call paint {"colour":"teal"}
		say Painted.
		call bash {"command":"echo proposed >>note"}
		say Noted.`)
	if said := r.node("agui.mjs"); said != "" {
		t.Errorf("the client complains: %s", said)
	}
	for n, texts := range map[int][]string{2: {"checkout", "sepia"}, 5: {"Paint the page.", "The page is teal."}} {
		for _, text := range texts {
			if !strings.Contains(r.request(n), text) {
				t.Errorf("the model's request %d lacks %q", n, text)
			}
		}
	}
}

func TestAGUIDialect(t *testing.T) {
	t.Parallel()
	newRig(t, `
		call read {"path":"note"}
		call bash {"command":"echo noted >>note"}
		think It is there.
		say Gladly.`).node("agui_plurnk.mjs")
}
