package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/hook"
	"github.com/pawl-runtime/pawl/internal/worktree"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/sandbox"
	"github.com/pawl-runtime/pawl/tool"
	"github.com/pawl-runtime/pawl/tool/advisor"
	"github.com/pawl-runtime/pawl/tool/agent"
	"github.com/pawl-runtime/pawl/tool/goal"
	"github.com/pawl-runtime/pawl/tool/shell"
)

const advisorCalls, childDepth = 3, 2

// addChildren adds the tools that delegate, unless the turn is as deep as children go.
func (a *App) addChildren(_ context.Context, b *assembly) error {
	c := b.config.Subagents
	b.Children = pawl.ChildLimits{Depth: cmp.Or(c.Depth, childDepth), Number: c.Number, AtOnce: c.AtOnce}
	if c.Off || b.settings.Parent.Depth >= b.Children.Depth {
		return nil
	}
	named := a.namedAgents(b.project, b.config)
	options := agent.Options{
		Become: func(name string, s *event.Settings) error {
			n, err := findNamed(named, name)
			if n.name != nameIn(*s) {
				s.Definition = ""
			}
			n.become(s, true)
			s.Mode = n.narrow(s.Mode)
			return err
		},
		Worktree: func(ctx context.Context, s *event.Settings) (string, error) {
			if s.Mode == string(policy.Plan) || tool.CallOf(ctx).Sandbox.Writes == sandbox.ReadOnly {
				return "", errors.New("nothing may be changed now, so a child cannot have a worktree")
			}
			if a.options.Ephemeral {
				return "", errors.New("this session stores nothing, so a child cannot have a worktree")
			}
			if s.Owner.User != "" && isSandboxed(*s) {
				// The repository may be one that a command has made, with settings that have Git run a program.
				return "", errors.New("on a server Git is not run outside the sandbox, so a child cannot have a worktree")
			}
			// A child of a child that has one starts from that one's branch, and leaves it alone.
			s.AddDirs = slices.DeleteFunc(s.AddDirs, func(dir string) bool { return dir == s.Worktree })
			tree, err := a.moveToWorktree(ctx, s)
			return fmt.Sprintf("%s, on the branch %s", tree.Root, tree.Branch), err
		},
	}
	for _, n := range named {
		options.Agents = append(options.Agents, pawl.Agent{Name: n.name, Description: n.description})
	}
	b.Tools = append(b.Tools, agent.Tools(options)...)
	return nil
}

// moveToWorktree makes a Git worktree, and has the settings work in it.
func (a *App) moveToWorktree(ctx context.Context, s *event.Settings) (worktree.Worktree, error) {
	tree, err := worktree.Add(ctx, s.Dir, a.Paths.Worktrees())
	if err != nil {
		return tree, err
	}
	s.Origin, s.Dir, s.Worktree = cmp.Or(s.Origin, s.Dir), tree.Dir, tree.Root
	if tree.Dir != tree.Root {
		s.AddDirs = append(s.AddDirs, tree.Root)
	}
	return tree, nil
}

func (a *App) addAdvisor(ctx context.Context, b *assembly) error {
	c := b.config.Advisor
	if c.Model == "" || !b.running {
		return nil
	}
	m, err := a.sideModel(ctx, b, c.Model)
	if err != nil {
		return b.config.Blame(err, "advisor", "model")
	}
	b.Tools = append(b.Tools, advisor.New(m, cmp.Or(c.Calls, advisorCalls)))
	return nil
}

// narrowTools leaves a named agent the tools that its file allows, and checks that those which the settings name are among them.
func (a *App) narrowTools(_ context.Context, b *assembly) error {
	if b.named.allows != nil && b.running {
		b.Tools = slices.DeleteFunc(b.Tools, func(t tool.Tool) bool { return !isGoalTool(t.Spec().Name) && !b.named.allows(t.Spec().Name) })
	}
	if b.named.name == Judge {
		b.Hooks = append(b.Hooks, deafToFiles())
	}
	for _, name := range b.settings.Finish.After {
		if b.running && !slices.ContainsFunc(b.Tools, func(t tool.Tool) bool { return t.Spec().Name == name }) {
			return fmt.Errorf("the turn is to stop after %q, but has no such tool", name)
		}
	}
	return nil
}

// addFinish adds what stands between an answer and the end of the turn, the cheapest first.
func (a *App) addFinish(ctx context.Context, b *assembly) error {
	f := b.settings.Finish
	b.Hooks = append(b.Hooks, shell.Jobs())
	if !b.running {
		return nil
	}
	if len(f.After) > 0 {
		b.Hooks = append(b.Hooks, hook.StopAfter(f.After...))
	}
	if f.Goal {
		a.addGoal(b)
	}
	if f.Check != "" {
		b.Hooks = append(b.Hooks, b.shell.Check(f.Check, f.Retries))
	}
	if f.Judge == "" {
		return nil
	}
	judge, err := a.sideModel(ctx, b, f.Judge)
	if err != nil {
		return fmt.Errorf("the judge: %w", err)
	}
	b.Hooks = append(b.Hooks, goal.Judge(judge))
	return nil
}
