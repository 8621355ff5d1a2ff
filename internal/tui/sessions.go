package tui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/front"
	"github.com/pawl-runtime/pawl/internal/progress"
	"github.com/pawl-runtime/pawl/internal/transcript"
	"github.com/pawl-runtime/pawl/internal/tui/conversation"
	"github.com/pawl-runtime/pawl/internal/tui/pick"
	"github.com/pawl-runtime/pawl/store"
)

const maxListed = 500

// mayLeave keeps a turn of this process from running on where nobody sees it.
func (m *model) mayLeave() bool {
	if m.driving != nil {
		m.say("A turn is running here: let it finish, /pause it, or cancel it with esc.")
	} else if m.current != nil {
		m.say("Something is still being done here: let it finish, or stop it with esc.")
	}
	return m.driving == nil && m.current == nil
}

// switchTo keeps the model and the limits. A new session also keeps the mode and the sandbox, whereas one that exists has its own.
func (m *model) switchTo(session front.Session) {
	s := &m.wish.Settings
	if info, err := m.describe(session); err == nil {
		m.wish.Worktree = false
		s.Dir = info.Settings.Dir
		s.Agent = ""
		s.Mode = ""
		s.Sandbox = ""
		s.Network = ""
		s.AddDirs = nil
	} else {
		flags := m.options.Wish
		m.wish.Worktree = flags.Worktree
		s.Dir = cmp.Or(m.reading.Settings.Origin, s.Dir)
		s.Agent = flags.Settings.Agent
		s.AddDirs = flags.Settings.AddDirs
		s.Mode, s.Sandbox, s.Network = m.next.Mode, m.next.Sandbox, m.next.Network
	}
	if m.offered == nil || m.reading.ID != "" {
		m.options.Typed = app.Wish{} // it was meant for the session that was opened first
	}
	m.attach(session)
}

func (m *model) newSession(prompt string) {
	if !m.mayLeave() {
		return
	}
	m.switchTo(m.host.NewSession())
	m.say("A new session.")
	if prompt != "" {
		m.send(message{text: prompt})
	}
}

func (m *model) pickSession(ref string) {
	if !m.mayLeave() {
		return
	}
	open := func(ref string) {
		session := m.host.Session(ref)
		if _, err := m.describe(session); err != nil {
			m.fail(err)
		} else {
			m.switchTo(session)
		}
	}
	if ref != "" {
		open(ref)
		return
	}
	ctx, stop := m.briefly()
	defer stop()
	sessions, err := m.host.Sessions(ctx, store.Filter{Roots: true, Own: true, Limit: maxListed})
	if err != nil {
		m.fail(err)
		return
	}
	var here, elsewhere []pick.Item
	for _, s := range sessions {
		item := pick.Item{Label: strings.TrimSpace(s.Name + " " + s.Title), Value: s.ID, Detail: progress.Ago(s.Updated)}
		if s.Status.Open() {
			item.Detail += " · " + string(s.Status)
		}
		if dir := cmp.Or(s.Settings.Origin, s.Settings.Dir); dir == m.next.Dir && app.Owns(s.Settings) {
			here = append(here, item)
		} else if item.Detail += " · " + tilde(dir); app.Owns(s.Settings) {
			elsewhere = append(elsewhere, item)
		}
	}
	items := slices.Concat(here, elsewhere)
	if len(items) == 0 {
		m.say("There are no sessions yet.")
		return
	}
	list := m.pick(pick.Options{Title: "Resume a session", Hint: "type to search titles and all that was said", Items: items},
		func(c pick.Choice) { open(c.Value) })
	list.typed = func(query string) { m.searchSessions(list, items, query) }
}

// searchSessions adds what was said in sessions to their items, once the typing has paused.
func (m *model) searchSessions(list *picker, items []pick.Item, query string) {
	m.run(after(2*frame, func() {
		if list.Query() != query || len(query) < 3 {
			return
		}
		m.spawn(func() then {
			hits, _ := m.host.Search(m.ctx, query, store.Filter{Roots: true, Limit: 50})
			found := slices.Clone(items)
			for _, hit := range hits {
				if i := slices.IndexFunc(found, func(item pick.Item) bool { return item.Value == hit.ID }); i >= 0 {
					found[i].Detail += ` · says "` + query + `"`
				}
			}
			return func() {
				if list.Query() == query {
					list.SetItems(found)
				}
			}
		})
	}))
}

func (m *model) fork(name string) {
	if session := m.session; m.mayLeave() {
		m.do("Forking", func(ctx context.Context) then {
			fork, err := session.Fork(ctx, name, 0)
			if err != nil {
				return m.failure(err)
			}
			return func() {
				wish := m.wish
				m.switchTo(fork)
				m.wish = wish
				m.foresee()
			}
		})
	}
}

func (m *model) rewind(args string) {
	if args == "undo" {
		m.takeBackTurns(pawl.Rewind{Undo: true}, "")
		return
	}
	if args != "" {
		m.say("/rewind offers the turns, and /rewind undo takes back the latest rewind.")
		return
	}
	m.inspect(func(log *folded) {
		var items []pick.Item
		for i, turn := range slices.Backward(log.Turns) {
			items = append(items, pick.Item{Label: log.prompts[turn.Turn], Detail: "turn " + strconv.Itoa(i+1), Value: turn.Turn})
		}
		if len(items) == 0 {
			m.say("The conversation has no turns.")
			return
		}
		m.pick(pick.Options{Title: "Rewind to before", Items: items}, func(turn pick.Choice) {
			m.choose("", "Take back", "", func(what string) {
				r := pawl.Rewind{Turn: turn.Value, KeepFiles: what == "conversation", KeepConversation: what == "files"}
				m.takeBackTurns(r, log.prompts[turn.Value])
			}, [2]string{"both", "the conversation and the files"}, [2]string{"conversation", "files stay as they are"}, [2]string{"files", "the model is told"})
		})
	})
}

// takeBackTurns puts the first prompt that goes into the composer, to be tried again.
func (m *model) takeBackTurns(r pawl.Rewind, prompt string) {
	session := m.session
	m.do("Rewinding", func(ctx context.Context) then {
		done, err := session.Rewind(ctx, r)
		return func() {
			if _, changed := errors.AsType[*pawl.ChangedError](err); changed {
				m.warn(err.Error())
				m.choose("", "Overwrite those changes?", "", func(answer string) {
					if r.Force = answer == "overwrite"; r.Force {
						m.takeBackTurns(r, prompt)
					}
				}, [2]string{"keep", "rewind nothing"}, [2]string{"overwrite", "/rewind undo brings them back"})
				return
			}
			if err != nil {
				m.fail(err)
				return
			}
			if len(done.Left) > 0 {
				m.warn("These are left as they are: " + strings.Join(done.Left, ", "))
			}
			if done.Gaps > 0 {
				m.warn(fmt.Sprintf("%d calls had no checkpoint or left a job running, so not all that they did may be undone.", done.Gaps))
			}
			if !r.KeepConversation && prompt != "" {
				m.composer.Prepend(prompt)
			}
		}
	})
}

func (m *model) diff(turn string) {
	session, theme, width := m.session, m.theme, m.width
	m.aside("Comparing", func(ctx context.Context) then {
		var diff strings.Builder
		gaps, err := session.Diff(ctx, &diff, turn)
		if err != nil {
			return m.failure(err)
		}
		lines := conversation.Diff(theme, diff.String(), width)
		return func() {
			if diff.Len() == 0 {
				m.say("The session has changed no file.")
			} else {
				m.print(append([]string{""}, lines...)...)
			}
			if gaps > 0 {
				m.warn(fmt.Sprintf("%d calls had no checkpoint or left a job running, so not all that they did may be shown.", gaps))
			}
		}
	})
}

func (m *model) export(path string) {
	session, info := m.session, m.reading.Session
	path = resolve(m.sharedDir(), cmp.Or(path, info.ID+".md"))
	m.aside("Exporting", func(ctx context.Context) then {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return m.failure(fmt.Errorf("%w; name another file", err))
		}
		if strings.HasSuffix(strings.ToLower(path), ".jsonl") {
			err = session.Export(ctx, file)
		} else {
			err = transcript.Write(file, info, session.Log(ctx, 0))
		}
		if err = errors.Join(err, file.Close()); err != nil {
			return m.failure(err)
		}
		return func() { m.say("Saved as " + tilde(path)) }
	})
}
