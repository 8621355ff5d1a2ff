package redact_test

import (
	"strings"
	"testing"

	"github.com/pawl-runtime/pawl/internal/redact"
)

func TestASecretIsFoundHoweverTheStreamIsSplit(t *testing.T) {
	secrets := []string{"sk-sk-123", "", "hunter2", "hunter2-and-more", "first line of a key\nsecond line of a key"}
	const text = "a sk-sk-sk-123 b hunter2hunter2-and-more 2: second line of a key c sk-sk"
	const want = "a sk-[redacted] b [redacted][redacted] 2: [redacted] c sk-sk"
	if got := redact.String(text, secrets); got != want {
		t.Errorf("String gave %q", got)
	}
	for size := 1; size <= len(text); size++ {
		var got strings.Builder
		w := redact.NewWriter(&got, secrets)
		for rest := text; rest != ""; rest = rest[min(size, len(rest)):] {
			_, _ = w.Write([]byte(rest[:min(size, len(rest))]))
		}
		if err := w.Flush(); err != nil || got.String() != want {
			t.Errorf("in pieces of %d: %q, %v", size, got.String(), err)
		}
	}
}

func TestASecretThatWasCutIsRedactedToo(t *testing.T) {
	if got := redact.String("K=sk-12345… and …345678 end", []string{"sk-12345678"}); got != "K=[redacted]… and …[redacted] end" {
		t.Errorf("got %q", got)
	}
}
