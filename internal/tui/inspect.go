package tui

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/progress"
	"github.com/pawl-runtime/pawl/internal/state"
	"github.com/pawl-runtime/pawl/internal/toolcall"
	"github.com/pawl-runtime/pawl/internal/tui/look"
	"github.com/pawl-runtime/pawl/internal/tui/pick"
	llm "github.com/pawl-runtime/pawl/model"
)

// folded is a whole log, for the commands that look further back than the screen.
type folded struct {
	state.State
	prompts  map[string]string // by turn
	commands map[string]string // by the key that a job is known by
}

func (f *folded) add(e event.Event) {
	switch f.Fold(e); d := e.Data.(type) {
	case event.TurnQueued:
		f.prompts[e.Turn] = d.Prompt
	case event.ToolStarted:
		if c := f.Turn.Call(d.Call); c != nil && d.Name == "bash" {
			f.commands[c.Key] = d.Subject
		}
	}
}

func (m *model) inspect(show func(*folded)) {
	session := m.session
	m.aside("Reading the log", func(ctx context.Context) then {
		log := &folded{prompts: map[string]string{}, commands: map[string]string{}}
		for e, err := range session.Log(ctx, 0) {
			if err != nil {
				return m.failure(err)
			}
			log.add(e)
		}
		return func() { show(log) }
	})
}

func (m *model) context(string) {
	m.inspect(func(log *folded) {
		sizes, counts := map[llm.Role]int{}, map[llm.Role]int{}
		for _, message := range log.Messages {
			counts[message.Role]++
			sizes[message.Role] += state.SizeOf(message)
		}
		kB := func(bytes int) string { return fmt.Sprintf("%.1f kB", float64(bytes)/1000) }
		part := func(role llm.Role) string { return fmt.Sprintf("%s in %d", kB(sizes[role]), counts[role]) }
		fill, used := m.reading.fill, "not known until the next reply"
		if fill.Tokens > 0 {
			used = progress.Tokens(int64(fill.Tokens)) + " tokens, " + map[bool]string{true: "as the provider counts", false: "by an estimate"}[fill.Measured]
		}
		window := "not known; a request that is too long sets off a compaction"
		if fill.Window > 0 {
			const cells = 20
			full := min(cells*fill.Tokens/fill.Window, cells)
			window = fmt.Sprintf("%s%s %d%% of %s", strings.Repeat("█", full), strings.Repeat("░", cells-full),
				100*fill.Tokens/fill.Window, progress.Tokens(int64(fill.Window)))
		}
		m.table([][2]string{
			{"window", window}, {"used", used}, {"instructions", kB(len(log.Instructions))}, {"your messages", part(llm.User)},
			{"replies", part(llm.Assistant)}, {"results", part(llm.Result)}, {"compactions", fmt.Sprint(log.Compactions)},
			{"pinned", cmp.Or(log.Notes[toolcall.Pinned+"working memory"], "nothing")},
		})
	})
}

func (m *model) tasks(string) {
	m.inspect(func(log *folded) {
		m.notice(unpainted, cmp.Or(log.Notes[toolcall.Pinned+"task list"], "The model keeps no task list in this session."))
	})
}

func (m *model) agents(string) {
	m.inspect(func(log *folded) {
		if len(log.Children) == 0 {
			m.say("This session has had no children.")
			return
		}
		list := m.pick(pick.Options{
			Title: "Children", Hint: "enter opens · ctrl+s sends a message · ctrl+x cancels", Items: childItems(log), Keys: []string{"ctrl+s", "ctrl+x"},
		}, m.directChild)
		list.refresh = func(e event.Event) {
			if e.Seq == log.Seq+1 {
				log.add(e)
				list.SetItems(childItems(log))
			}
		}
	})
}

// childItems lists the latest first. Those that one turn started are a batch, and carry its number.
func childItems(log *folded) (items []pick.Item) {
	for _, child := range slices.Backward(log.Children) {
		status := child.Status
		if status == event.Queued {
			status = event.Running
		}
		detail := []string{string(status)}
		if i := slices.IndexFunc(log.Turns, func(turn state.Mark) bool { return turn.Turn == child.Settings.Parent.Turn }); i >= 0 {
			detail = append(detail, fmt.Sprint("turn ", i+1))
		}
		if spent := child.Stopped.Spent; spent.Steps > 0 {
			detail = append(detail, fmt.Sprint("step ", spent.Steps), progress.Cost(spent.Usage))
		}
		items = append(items, pick.Item{Label: child.Prompt, Detail: strings.Join(detail, " · "), Value: child.Session})
	}
	return items
}

func (m *model) directChild(c pick.Choice) {
	child := m.host.Session(c.Value)
	switch c.Key {
	case "ctrl+x":
		m.try(child.Cancel)
	case "ctrl+s":
		m.overlay = &line{m: m, title: "Message to " + c.Value, done: func(text string) {
			m.do("Sending", func(ctx context.Context) then {
				if err := child.Steer(ctx, text); err != nil {
					return m.failure(err)
				}
				return func() { m.say("The child gets it at its next step: " + text) }
			})
		}}
	default:
		m.openPager(child)
	}
}

func (m *model) jobs(string) {
	session := m.session
	m.inspect(func(log *folded) {
		ctx, stop := m.briefly()
		defer stop()
		jobs, err := session.Jobs(ctx)
		if err != nil {
			m.fail(err)
			return
		}
		if len(jobs) == 0 {
			m.say("No command of this session is running.")
			return
		}
		var items []pick.Item
		for _, job := range jobs {
			items = append(items, pick.Item{Label: cmp.Or(log.commands[job], "a check or a hook"), Detail: job, Value: job})
		}
		m.pick(pick.Options{Title: "Jobs", Hint: "enter shows the output · ctrl+x stops", Items: items, Keys: []string{"ctrl+x"}}, m.directJob)
	})
}

func (m *model) directJob(c pick.Choice) {
	session := m.session
	m.aside("Working", func(ctx context.Context) then {
		if c.Key == "ctrl+x" {
			if err := session.StopJob(ctx, c.Value); err != nil {
				return m.failure(err)
			}
			return func() { m.say("Stopped: " + c.Label) }
		}
		output, err := session.JobOutput(ctx, c.Value)
		if err != nil {
			return m.failure(err)
		}
		return func() {
			m.say("$ " + c.Label)
			m.output(cmp.Or(output, "(no output yet)"))
		}
	})
}

// output prints what a program wrote.
func (m *model) output(text string) {
	m.print(look.Paint("  ", look.Fold(look.Clean(strings.TrimRight(plain.Output(text), "\n")), m.width-2), unpainted)...)
}
