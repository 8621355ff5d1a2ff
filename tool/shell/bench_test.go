package shell_test

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/model/modeltest"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/sandbox"
	"github.com/pawl-runtime/pawl/store/sqlite"
	"github.com/pawl-runtime/pawl/tool/shell"
)

// BenchmarkStep times a whole step that runs a command in a repository, with a model that answers at once.
func BenchmarkStep(b *testing.B) {
	for name, bounds := range map[string]sandbox.Policy{"off": {}, "workspace": {Writes: sandbox.Workspace, Network: sandbox.NetworkOff}} {
		b.Run(name, func(b *testing.B) {
			check := func(err error) {
				if err != nil {
					b.Fatal(err)
				}
			}
			home, work := b.TempDir(), b.TempDir()
			check(exec.Command("git", "init", "-q", work).Run())
			bounds.Masked = []string{home}
			m := &modeltest.Model{Answer: func(_ context.Context, req *model.Request) (model.Reply, error) {
				last, steps := req.Messages[len(req.Messages)-1], len(req.Messages)/2
				if steps == 1 {
					b.ResetTimer() // the keeper has started, and the host is probed
				}
				if last.Failed || steps > b.N {
					return modeltest.Reply(last.Parts[0]), nil
				}
				return modeltest.Reply(modeltest.Call("bash", fmt.Sprintf(`{"command": ": %d"}`, steps))), nil
			}}
			sh := shell.New(shell.Options{CacheDir: filepath.Join(home, "cache")})
			defer sh.Close()
			db, err := sqlite.Open(b.Context(), filepath.Join(home, "pawl.db"))
			check(err)
			defer db.Close()
			agent := pawl.Agent{Model: m, Tools: sh.Tools(), Mode: policy.All, Dir: work, Sandbox: bounds}
			rt, err := pawl.Open(b.Context(), db, agent, pawl.WithOutputDir(filepath.Join(home, "output")))
			check(err)
			defer rt.Close()
			turn, err := rt.NewSession().Prompt(b.Context(), "Go.")
			check(err)
			if outcome, err := turn.Wait(b.Context()); outcome.Text != "[exit code 0]" {
				b.Fatal(outcome.Text, err)
			}
		})
	}
}
