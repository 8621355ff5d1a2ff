package compose

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/pawl-runtime/pawl/internal/disk"
	"github.com/pawl-runtime/pawl/internal/private"
	"github.com/pawl-runtime/pawl/internal/tui/pick"
)

// The file has a JSON string on each line, the oldest first.
const (
	maxEntries = 1000
	maxHistory = 1 << 20  // bytes of the file
	maxEntry   = 64 << 10 // a longer message is remembered only by this process
)

// A history is earlier messages. Its file is read when it is first needed.
type history struct {
	path    string
	loaded  bool
	entries []string       // the newest first
	at      int            // 1 is the newest entry, and 0 the draft
	drafts  map[int]string // the buffer as it was left at each place
}

// unsaved says why the file was not written.
type unsaved struct{ error }

func (h *history) add(text string) {
	h.at, h.drafts = 0, nil
	if strings.TrimSpace(text) != "" {
		h.entries = slices.Insert(slices.DeleteFunc(h.entries, func(e string) bool { return e == text }), 0, text)
		h.entries = h.entries[:min(len(h.entries), maxEntries)]
	}
}

func (h *history) all() []string {
	if h.loaded || h.path == "" {
		return h.entries
	}
	h.loaded = true
	data, _, _ := disk.Head(disk.Host(), h.path, maxHistory) // no history is no reason to stop
	for _, line := range slices.Backward(bytes.Split(data, []byte("\n"))) {
		var text string
		if len(h.entries) < maxEntries && json.Unmarshal(line, &text) == nil && text != "" && !slices.Contains(h.entries, text) {
			h.entries = append(h.entries, text)
		}
	}
	return h.entries
}

// step leaves one text for an older (-1) or a newer (+1).
func (h *history) step(by int, left string, fold func(string) string) (text string, ok bool) {
	to := h.at - by
	if to < 0 || to > len(h.all()) {
		return "", false
	}
	if h.drafts == nil {
		h.drafts = map[int]string{}
	}
	h.drafts[h.at], h.at = left, to
	if text, ok = h.drafts[to]; !ok {
		text = fold(h.entries[to-1])
	}
	return text, true
}

func save(o Options, text string) tea.Cmd {
	if o.History == "" || len(text) > maxEntry {
		return nil
	}
	return func() tea.Msg {
		if o.Redact != nil {
			text = o.Redact(text)
		}
		entry, _ := json.Marshal(text)
		path := o.History
		if target, err := filepath.EvalSymlinks(path); err == nil {
			path = target
		}
		err := private.Update(path, func(old []byte) ([]byte, error) {
			lines := slices.DeleteFunc(bytes.Split(old, []byte("\n")), func(l []byte) bool { return len(l) == 0 || bytes.Equal(l, entry) })
			data := bytes.Join(append(lines[max(0, len(lines)+1-maxEntries):], entry, nil), []byte("\n"))
			for len(data) > maxHistory {
				_, data, _ = bytes.Cut(data, []byte("\n"))
			}
			return data, nil
		})
		if err != nil {
			return unsaved{err}
		}
		return nil
	}
}

func (c *Composer) startSearch() {
	var items []pick.Item
	for _, text := range c.history.all() {
		items = append(items, pick.Item{Label: text, Value: text})
	}
	c.search = pick.New(pick.Options{Theme: c.o.Theme, Title: "History", Hint: "enter takes it · esc goes back", Items: items, Keys: []string{"tab"}})
}

func (c *Composer) searching(msg tea.Msg) {
	if key, ok := msg.(tea.KeyPressMsg); ok && key.String() == "ctrl+r" {
		msg = tea.KeyPressMsg{Code: tea.KeyDown}
	}
	choice := c.search.Update(msg)
	if choice == nil {
		return
	}
	c.search = nil
	if !choice.Cancelled {
		c.history.add(c.Text())
		c.show(c.folds.whole(choice.Value))
	}
}
