package skill_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/model/modeltest"
	"github.com/pawl-runtime/pawl/store/sqlite"
	"github.com/pawl-runtime/pawl/tool"
	"github.com/pawl-runtime/pawl/tool/skill"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestTheListingStaysBoundedAndTheRestCanBeFound(t *testing.T) {
	var skills []skill.Skill
	for i := range 900 {
		skills = append(skills, skill.Skill{Name: fmt.Sprint("s", i), Description: strings.Repeat("é\n", 2000) + fmt.Sprint("topic", i)})
	}
	for _, n := range []int{1, 100, 900} {
		if text := skill.Instructions(skills[:n]); len(text) > 16_500 || strings.Contains(text, "more.") != (n == 900) {
			t.Errorf("%d skills take %d bytes", n, len(text))
		}
	}
	if _, err := skill.New(skills).Run(t.Context(), []byte(`{"name": "topic899"}`)); !strings.Contains(err.Error(), "s899") {
		t.Error(err)
	}
}

func TestABodyIsGivenAgainOnlyAfterACompaction(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	must(0, os.WriteFile(filepath.Join(dir, "SKILL.md"), []byte("---\nname: birds\ndescription: Herons.\n---\nThe body. "+strings.Repeat("More. ", 3000)), 0o600))
	load, done := modeltest.Reply(modeltest.Call("skill", `{"name": "birds"}`)), modeltest.Reply(modeltest.Say("Done."))
	db := must(sqlite.Open(ctx, sqlite.Memory))
	defer db.Close()
	rt := must(pawl.Open(ctx, db, pawl.Agent{
		Model: modeltest.Script(load, load, done, done), Tools: []tool.Tool{skill.New(must(skill.Load(dir)))},
		Reducer: func(context.Context, pawl.Reduction) (string, error) { return "A summary.", nil },
	}))
	defer rt.Close()
	var given []bool
	watch := func(turn *pawl.Turn, err error) {
		for e, err := range must(turn, err).Events(ctx) {
			if finished, ok := must(e, err).Data.(event.ToolFinished); ok {
				given = append(given, strings.HasPrefix(finished.Text, "The body."))
			}
		}
	}
	watch(rt.Session("s").Prompt(ctx, "Go."))
	must(rt.Session("s").Compact(ctx, ""))
	watch(rt.Session("s").Prompt(ctx, "Again."))
	if fmt.Sprint(given) != "[true false true false]" {
		t.Error(given)
	}
}
