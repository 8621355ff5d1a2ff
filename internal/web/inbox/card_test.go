package inbox

import (
	"strings"
	"testing"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/progress"
	"github.com/pawl-runtime/pawl/internal/web/ui"
	"github.com/pawl-runtime/pawl/store"
)

func TestAnApprovalShowsTheArgumentsUnlessItsDiffIsWhole(t *testing.T) {
	const header = "--- /dev/null\n+++ b/a\n"
	for preview, shown := range map[string]bool{
		header + "@@ -0,0 +1 @@\n+[harmless]\n":                               false,
		header + "@@ -0,0 +1 @@\n+harmless\n[The rest of the diff is cut.]\n": true,
		header + "[The file is binary.]\n":                                    true,
		"No preview: a rule restricts reading this file.":                     true,
	} {
		r := event.RequestOpened{Tool: "write", Subject: "a", Preview: preview, Args: []byte(`{"path": "a", "content": "unseen"}`)}
		for _, text := range []string{ui.HTML(approval(store.Request{RequestOpened: r})), progress.Style(false).Request(r)} {
			if strings.Contains(text, "unseen") != shown {
				t.Errorf("with %q it shows %s", preview, text)
			}
		}
	}
}

func TestAnApprovalShowsACarriageReturnThatEndsAContinuedLine(t *testing.T) {
	r := store.Request{RequestOpened: event.RequestOpened{Tool: "bash", Subject: "echo cleaning \\\r\nrm -rf src"}}
	if text := ui.HTML(approval(r)); !strings.Contains(text, `x0d`) {
		t.Errorf("it shows %s", text)
	}
}
