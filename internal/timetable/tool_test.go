package timetable_test

import (
	"context"
	"regexp"
	"testing"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/timetable"
	"github.com/pawl-runtime/pawl/store/sqlite"
)

// Outside a turn every call has the same key, as one does that runs again after a crash.
func TestACallThatRunsAgainChangesNothingMore(t *testing.T) {
	db, err := sqlite.Open(t.Context(), sqlite.Memory)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	table := timetable.In(db.Backend())
	tool := table.Tool(func(context.Context, string) (event.Settings, error) { return event.Settings{}, nil })
	twice := func(args string, want int) (text string) {
		for range 2 {
			result, err := tool.Run(t.Context(), []byte(args))
			if all, _ := table.List(t.Context(), nil); err != nil || len(all) != want {
				t.Fatalf("%s: %v, with %d schedules", args, err, len(all))
			}
			text = result.Text
		}
		return text
	}
	text := twice(`{"action": "create", "prompt": "Later.", "cron": "@daily"}`, 1)
	id := regexp.MustCompile(`sch_\w+`).FindString(text)
	twice(`{"action": "delete", "id": "`+id+`"}`, 0)
}
