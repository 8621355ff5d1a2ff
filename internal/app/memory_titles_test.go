package app

import (
	"context"
	"path/filepath"
	"testing"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/hook"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/model/modeltest"
	"github.com/pawl-runtime/pawl/store/sqlite"
)

func TestATitleThatAPersonSetsMeanwhileStays(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	slow := &modeltest.Model{Answer: func(ctx context.Context, _ *model.Request) (model.Reply, error) {
		return modeltest.Reply(modeltest.Say("Theirs")), pawl.SessionOf(ctx).SetTitle(ctx, "Mine")
	}}
	db, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "db"))
	check(err)
	defer db.Close()
	rt, err := pawl.Open(t.Context(), db, pawl.Agent{
		Model: modeltest.Script(modeltest.Reply(modeltest.Say("Done."))), Dir: t.TempDir(),
		Hooks: []hook.Hook{{BeforeFinish: func(ctx context.Context, a *hook.Answer) error { return entitle(ctx, slow, a.Text) }}},
	}, pawl.WithOutputDir(t.TempDir()))
	check(err)
	defer rt.Close()
	turn, err := rt.Session("s").Prompt(t.Context(), "Go.")
	check(err)
	_, err = turn.Wait(t.Context())
	check(err)
	if info, err := rt.Session("s").Info(t.Context()); info.Title != "Mine" {
		t.Errorf("the title is %q: %v", info.Title, err)
	}
}
