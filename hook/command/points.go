package command

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/pawl-runtime/pawl/hook"
	"github.com/pawl-runtime/pawl/internal/claude"
	"github.com/pawl-runtime/pawl/tool"
)

// maxSentBack is how often commands can send one turn back.
const maxSentBack = 8

func (r *runner) prompt(ctx context.Context, p *hook.Prompt) error {
	if isChild(p.Turn) {
		return nil // no user wrote it
	}
	entries := r.byEvent[UserPromptSubmit]
	if p.First {
		entries = slices.Concat(r.byEvent[SessionStart], entries)
	}
	for _, e := range entries {
		in := inputOf(p.Turn)
		if e.Event == UserPromptSubmit {
			in.Prompt = &p.Text
		} else if in.Source, in.Model = "startup", p.Turn.Settings.Model; !e.matches([]string{in.Source}) {
			continue
		}
		out, err := r.run(ctx, e.Command, in)
		if p.Refuse = out.stop(); p.Refuse == "" && out.blocks() {
			if e.Event == SessionStart && !e.Required {
				r.warn(ctx, out.why())
			} else {
				p.Refuse = out.why()
			}
		}
		if err != nil || p.Refuse != "" {
			return err
		}
		if out.UpdatedPrompt != nil {
			p.Text = *out.UpdatedPrompt
		}
		p.Context = join(join(p.Context, out.plain), out.AdditionalContext)
	}
	return nil
}

func (r *runner) beforeStep(ctx context.Context, s *hook.Step) error {
	deliver(ctx, s)
	if s.Stop != "" {
		return nil
	}
	for _, e := range r.byEvent[BeforeStep] {
		in := inputOf(s.Turn)
		in.Step, in.Tools, in.Usage, in.Model = s.Number, s.Tools, s.Usage, s.Model.Name()
		out, err := r.run(ctx, e.Command, in)
		if s.Stop = out.stop(); s.Stop == "" && out.blocks() {
			s.Stop = out.why()
		}
		if err != nil || s.Stop != "" {
			return err
		}
		s.Say, s.Effort = join(s.Say, out.AdditionalContext), cmp.Or(out.Effort, s.Effort)
		s.Tools = slices.DeleteFunc(slices.Clone(s.Tools), func(name string) bool {
			covers := func(entry string) bool { return claude.Covers(entry, name) }
			return out.Tools != nil && !slices.ContainsFunc(out.Tools, covers) || slices.ContainsFunc(out.DisallowedTools, covers)
		})
		if out.Model == "" || out.Model == s.Model.Name() {
			continue
		}
		if r.Model == nil {
			return fmt.Errorf("a command asks for the model %q, and this program opens none by name", out.Model)
		}
		if s.Model, err = r.Model(ctx, out.Model); err != nil {
			return fmt.Errorf("a command asks for the model %q: %w", out.Model, err)
		}
	}
	return nil
}

func (r *runner) beforeFinish(ctx context.Context, a *hook.Answer) error {
	entries, in := r.byEvent[Stop], inputOf(a.Turn)
	if isChild(a.Turn) {
		entries = slices.DeleteFunc(slices.Clone(r.byEvent[SubagentStop]), func(e entry) bool { return !e.matches([]string{in.AgentType}) })
	}
	if len(entries) == 0 {
		return nil
	}
	path, err := writeTranscript(tool.CallOf(ctx), a.Messages)
	if err == nil {
		defer os.Remove(path)
		in.Transcript = path
	}
	in.StopHookActive, in.LastMessage = new(a.SentBack > 0), &a.Text
	if isChild(a.Turn) {
		in.AgentTranscript = in.Transcript
	}
	var feedback string
	for _, e := range entries {
		out, err := r.run(ctx, e.Command, in)
		if err != nil {
			return err
		}
		if out.UpdatedAnswer != nil {
			a.Text = *out.UpdatedAnswer
		}
		if out.stop() != "" {
			r.warn(ctx, out.stop())
			return nil
		}
		if out.blocks() && e.Required && a.SentBack >= maxSentBack {
			a.Fail = out.why()
			return nil
		}
		if out.blocks() {
			feedback = join(feedback, out.why())
		}
		feedback = join(feedback, out.AdditionalContext)
	}
	if feedback != "" && a.SentBack >= maxSentBack {
		r.warn(ctx, fmt.Sprintf("hooks have sent the turn back %d times, so it ends although they still say: %s", a.SentBack, feedback))
	} else {
		a.Feedback = feedback
	}
	return nil
}
