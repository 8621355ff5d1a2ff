// Package pin is the tools with which a model keeps things before itself through any compaction.
package pin

import (
	"context"
	"fmt"
	"strings"

	"github.com/pawl-runtime/pawl/tool"
)

// Both are sent with every request after a summary, so they must stay small beside a small window.
const (
	maxText  = 4000
	maxTasks = 6000
)

type memory struct {
	Text string `json:"text"`
}

func (m memory) Intent(context.Context) tool.Intent { return tool.Intent{Subject: m.Text} }

// New returns the tool named "pin", which holds the model's working memory.
func New() tool.Tool {
	return tool.New("pin", "Replace your working memory: facts and constraints that are kept word for word when older messages are summarised.",
		func(ctx context.Context, m memory) (string, error) {
			if len(m.Text) > maxText {
				return "", fmt.Errorf("the limit is %d bytes, and this has %d; what was pinned stays", maxText, len(m.Text))
			}
			tool.Pin(ctx, "working memory", strings.TrimSpace(m.Text))
			return "Pinned.", nil
		}, tool.ReadOnly)
}

type list struct {
	Tasks []struct {
		Text   string `json:"text"`
		Status string `json:"status" jsonschema:"pending, in_progress or done"`
	} `json:"tasks"`
}

// Tasks returns the tool named "tasks", which holds the model's task list. Its result
// is the list, a task to a line, after "[ ]", "[>]" or "[x]".
func Tasks() tool.Tool {
	return tool.New("tasks", "Replace your task list, which the user sees. Keep one for work of several parts.", setTasks, tool.ReadOnly)
}

func setTasks(ctx context.Context, l list) (string, error) {
	marks := map[string]string{"pending": "[ ]", "in_progress": "[>]", "done": "[x]", "completed": "[x]"}
	var lines []string
	for _, task := range l.Tasks {
		mark, ok := marks[strings.ToLower(task.Status)]
		if !ok {
			return "", fmt.Errorf("a status is pending, in_progress or done, not %.40q", task.Status)
		}
		lines = append(lines, mark+" "+strings.Join(strings.Fields(task.Text), " "))
	}
	text := strings.Join(lines, "\n")
	if len(text) > maxTasks {
		return "", fmt.Errorf("the limit is %d bytes, and this list has %d; the one before stays", maxTasks, len(text))
	}
	tool.Pin(ctx, "task list", text)
	return text, nil
}
