package app

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/hook"
	"github.com/pawl-runtime/pawl/internal/disk"
	"github.com/pawl-runtime/pawl/internal/textfile"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/tool"
)

const (
	// ScriptModel makes the calls that its prompt lists.
	ScriptModel = "pawl/script"
	// ScriptSource is that of the only sessions, but for an evaluation's, in which ScriptModel exists. No caller can
	// choose a source, so a key that is limited to an agent cannot go past that agent.
	ScriptSource = "script"
	// LinesHook refuses a [LineEdit] that does not fit its file.
	LinesHook = "lines"

	scriptMark = "[The user makes these calls.]\n"
	linesMark  = "[lines %d to %d]"
	maxText    = 4 << 20
)

// A Script is calls that a person makes. Being a turn, they meet the same policy, hooks, sandbox and log as a model's.
type Script struct {
	Calls []event.Call `json:"calls"`
	// Note is for the front end, which may have to make sense of the results in another process.
	Note string `json:"note"`
}

// Prompt returns that of the script's turn.
func (s Script) Prompt() string {
	text, _ := json.Marshal(s) // it is plain data
	return scriptMark + string(text)
}

// ScriptIn is the inverse of [Script.Prompt].
func ScriptIn(prompt string) (s Script, ok bool) {
	text, ok := strings.CutPrefix(prompt, scriptMark)
	return s, ok && json.NewDecoder(strings.NewReader(text)).Decode(&s) == nil
}

// IsScript reports whether a turn is that of a [Script].
func IsScript(s event.Settings) bool {
	return s.Model == ScriptModel && (s.Owner.Source == ScriptSource || InEval(s))
}

type scriptModel struct{}

func (scriptModel) Name() string { return ScriptModel }

func (scriptModel) Generate(_ context.Context, req *model.Request, _ func(model.Delta)) (reply model.Reply, _ error) {
	for _, m := range slices.Backward(req.Messages) {
		if m.Role != model.User {
			break
		}
		for _, part := range slices.Backward(m.Parts) {
			if script, ok := ScriptIn(part.Text); ok && len(script.Calls) > 0 {
				for _, c := range script.Calls {
					reply.Parts = append(reply.Parts, event.Part{Call: &c})
				}
				return reply, nil
			}
		}
	}
	return model.Reply{Parts: []event.Part{{Text: "Done."}}}, nil
}

// A LineEdit replaces the lines From to To, counted from 1. From alone may also be 0, which
// is before the first line, and -1, which is after the last. To may be -1, the last.
type LineEdit struct {
	Path, Text string
	From, To   int
}

type editArgs struct {
	Path string `json:"path"`
	Old  string `json:"old_string"`
	New  string `json:"new_string"`
}

// Args returns the arguments of the call of edit that does it in a script.
func (e LineEdit) Args() any { return editArgs{e.Path, fmt.Sprintf(linesMark, e.From, e.To), e.Text} }

// linesHook makes an ordinary edit of a [LineEdit], which so fails if the lines change before it is approved.
func linesHook() hook.Hook {
	return hook.Hook{Name: LinesHook, BeforeTool: func(ctx context.Context, c *hook.Call) error {
		var args editArgs
		_ = json.Unmarshal(c.Args, &args) // or else they are another tool's
		e := LineEdit{Path: args.Path, Text: args.New}
		if n, _ := fmt.Sscanf(args.Old, linesMark, &e.From, &e.To); c.Name != "edit" || n != 2 {
			return nil
		}
		call := tool.CallOf(ctx)
		text, err := ReadText(call.Dir, e.Path, call.Hides)
		if errors.Is(err, errHidden) {
			text, e.From, e.To = "", 0, 0 // for the policy to refuse
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if args.Old, args.New, err = e.quote(text); err == nil {
			c.Args, err = json.Marshal(args)
		}
		return err
	}}
}

// quote returns the lines with enough of their neighbours to be found just once, before and after the edit.
func (e LineEdit) quote(text string) (before, after string, _ error) {
	lines := slices.Collect(strings.Lines(text))
	from, to, n := max(e.From-1, 0), e.To, len(lines)
	if e.From == -1 {
		from = n
	}
	if to == -1 {
		to = n
	}
	if e.From < -1 || from > to || to > n {
		return "", "", fmt.Errorf("%s has %d lines, and so none from %d to %d", e.Path, n, e.From, e.To)
	}
	if ended := strings.HasSuffix(text, "\n"); e.Text != "" && (to < n || ended) && !strings.HasSuffix(e.Text, "\n") {
		e.Text += "\n"
	} else if from == n && n > 0 && !ended {
		e.Text = "\n" + e.Text
	}
	for around := 0; ; around = 2*around + 1 {
		head := strings.Join(lines[max(from-around, 0):from], "")
		tail := strings.Join(lines[to:min(to+around, n)], "")
		if before = head + strings.Join(lines[from:to], "") + tail; strings.Index(text, before) == strings.LastIndex(text, before) {
			return before, head + e.Text + tail, nil
		}
	}
}

var errHidden = fmt.Errorf("the policy hides it: %w", fs.ErrNotExist)

// ReadText returns a text file below dir. One that lies elsewhere, or that hides names, does not exist.
func ReadText(dir, name string, hides func(path string) bool) (string, error) {
	if !filepath.IsAbs(name) {
		name = filepath.Join(dir, name)
	}
	path, err := disk.Resolve(disk.Host(), filepath.Clean(name))
	if _, inside := disk.Within(dir, path); err != nil || !inside || hides(path) || hides(name) {
		return "", errHidden
	}
	confined := disk.Confine([]string{dir}, nil)
	defer confined.Close()
	data, _, err := disk.Head(confined, path, maxText+1)
	if err != nil {
		return "", err
	}
	if len(data) > maxText {
		return "", fmt.Errorf("the file is over the limit of %d MiB", maxText>>20)
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return "", fmt.Errorf("the file %w", err)
	}
	return text.String(), nil
}

// Hider returns the test of which paths a turn with these settings could not read unasked.
func (a *App) Hider(ctx context.Context, s event.Settings) (func(path string) bool, error) {
	b, err := a.assemble(s)
	if err == nil {
		err = a.addProjectBounds(ctx, b)
	}
	p := policy.Policy{Rules: b.Rules, Sandbox: b.Sandbox}
	p.Home, _ = os.UserHomeDir()
	p.Sandbox.Dirs = []string{s.Dir}
	p.Sandbox.Masked = slices.Concat(b.Sandbox.Masked, s.Masked)
	return p.Hider(), err
}
