package app

import (
	"slices"

	"github.com/pawl-runtime/pawl/internal/diary"
	"github.com/pawl-runtime/pawl/tool"
	"github.com/pawl-runtime/pawl/tool/goal"
)

// addGoal has the model declare how its turn ends. A resident's step is a goal with more to declare.
func (a *App) addGoal(b *assembly) {
	s := b.settings
	resident, ok := diary.ResidentOf(s.Owner)
	if !ok {
		b.Tools, b.Hooks = append(b.Tools, goal.Tool()), append(b.Hooks, goal.Hook())
		return
	}
	b.dropAsking()
	b.Tools = append(b.Tools, diary.ReportTool(), diary.Of(a.Store.Backend(), resident).RecallTool())
	if b.Hooks = append(b.Hooks, diary.Hook()); s.Finish.Check == "" && s.Finish.Judge == "" {
		b.Hooks = append(b.Hooks, goal.Judge(b.Model)) // no claim goes unchecked
	}
}

// dropAsking takes from an unattended turn the tools whose calls could only be refused.
func (b *assembly) dropAsking() {
	b.Tools = slices.DeleteFunc(b.Tools, func(t tool.Tool) bool {
		return b.settings.Unattended && (t.Spec().Name == "ask" || t.Spec().Name == "plan")
	})
}

// isGoalTool reports whether [App.addGoal] gives a tool. A goal cannot end without those, whatever its agent allows.
func isGoalTool(name string) bool {
	return name == "goal" || name == diary.ReportName || name == diary.RecallName
}
