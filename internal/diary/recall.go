package diary

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/internal/digest"
	"github.com/pawl-runtime/pawl/tool"
)

// RecallName is the name of the tool that looks up earlier steps.
const RecallName = "recall"

const maxRecalled, maxBrief = 10, 1200

type query struct {
	Words  string `json:"words,omitempty" jsonschema:"Only the steps that have all of these words."`
	Before int    `json:"before,omitempty" jsonschema:"Only the steps before this one."`
	Step   int    `json:"step,omitempty" jsonschema:"Show this one step, whole."`
}

func (q query) Intent(context.Context) tool.Intent {
	if q.Step != 0 {
		return tool.Intent{Subject: fmt.Sprint("step ", q.Step)}
	}
	return tool.Intent{Subject: q.Words}
}

// RecallTool returns the tool that searches the diary.
func (d Diary) RecallTool() tool.Tool {
	return tool.New(RecallName, "Look up what your earlier steps were told, found and reported, newest first.", d.recall, tool.ReadOnly)
}

func (d Diary) recall(ctx context.Context, q query) (string, error) {
	if q.Step != 0 {
		e, err := d.table.Get(ctx, d.id(q.Step))
		if err != nil {
			return "", fmt.Errorf("step %d cannot be recalled; the last %d that have ended can: %w", q.Step, Kept, err)
		}
		return e.text(), nil
	}
	var found []string
	words := strings.Fields(strings.ToLower(q.Words))
	for e, err := range d.Before(ctx, q.Before) {
		if err != nil {
			return "", err
		}
		text := e.text()
		if lower := strings.ToLower(text); slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(lower, word) }) {
			continue
		}
		if len(found) == maxRecalled {
			found = append(found, fmt.Sprintf("[There are more: ask with before = %d.]", e.Number+1))
			break
		}
		found = append(found, digest.Clip(text, maxBrief, fmt.Sprintf("\n[… ask for step %d to see it whole]\n", e.Number)))
	}
	if found == nil {
		return "No earlier step matches.", nil
	}
	return strings.Join(found, "\n\n"), nil
}

func (e Entry) text() string {
	lines := []string{fmt.Sprintf("Step %d, %s: %s", e.Number, e.Started.UTC().Format(time.RFC3339), e.Outcome)}
	for _, part := range [][2]string{{"Woken", e.Reason}, {"Summary", e.Summary}, {"Findings", e.Findings}, {"Problem", e.Problem}, {"Answer", e.Answer}} {
		if part[1] != "" {
			lines = append(lines, part[0]+": "+part[1])
		}
	}
	return strings.Join(lines, "\n")
}
