package pick_test

import (
	"fmt"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/pawl-runtime/pawl/internal/tui/look"
	"github.com/pawl-runtime/pawl/internal/tui/pick"
)

func items(labels ...string) (all []pick.Item) {
	for _, label := range labels {
		all = append(all, pick.Item{Label: label, Value: label})
	}
	return all
}

func press(code rune) tea.Msg { return tea.KeyPressMsg{Code: code} }

func TestTheClosestMatchComesFirst(t *testing.T) {
	got := pick.Rank(items("my/awful/index", "domain.go", "other", "main/x.go", "cmd/Main.go", "a/main"), "main")
	if want := items("a/main", "main/x.go", "cmd/Main.go", "domain.go", "my/awful/index"); fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %v", got)
	}
}

func TestNewItemsKeepTheQueryAndTheSelection(t *testing.T) {
	l := pick.New(pick.Options{Items: items("a1", "b", "a2"), Keys: []string{"ctrl+x"}})
	l.Update(tea.PasteMsg{Content: "a\n"})
	l.Update(press(tea.KeyDown))
	l.SetItems(items("a0", "a1", "b", "a2"))
	if c := l.Update(tea.KeyPressMsg{Code: 'x', Mod: tea.ModCtrl}); c.Value != "a2" || c.Key != "ctrl+x" || l.Query() != "a" {
		t.Errorf("chose %+v for %q", c, l.Query())
	}
	if c := l.Update(press(tea.KeyEsc)); !c.Cancelled {
		t.Errorf("chose %+v", c)
	}
}

func TestOnlyAFreeListTakesWhatIsTyped(t *testing.T) {
	for _, free := range []bool{false, true} {
		l := pick.New(pick.Options{Items: items("a"), Free: free, Selected: 7})
		l.Update(tea.PasteMsg{Content: "own"})
		if c := l.Update(press(tea.KeyEnter)); (c != nil) != free || free && c.Value != "own" {
			t.Errorf("free %v: chose %+v", free, c)
		}
	}
}

func TestAListKeepsToItsBoundsAndShowsTheSelection(t *testing.T) {
	all := items(strings.Fields(strings.Repeat("filler ", 40))...)
	all[30] = pick.Item{Label: "X\x1b[2J\n" + strings.Repeat("日本", 50), Detail: "\a\tdetail"}
	for rows := 2; rows < 15; rows++ {
		lines, _, _ := pick.New(pick.Options{Title: strings.Repeat("title ", 30), Hint: "hint", Items: all, Selected: 30}).View(20, rows)
		screen := strings.Join(lines, "")
		if len(lines) > rows || !strings.Contains(ansi.Strip(screen), `› X\x1b[2J`) || strings.ContainsAny(screen, "\a\t\n") {
			t.Errorf("%d rows: %q", rows, lines)
		}
		for _, line := range lines {
			if look.Width(line) > 20 {
				t.Errorf("too wide: %q", line)
			}
		}
	}
}

func TestAFieldFollowsItsCursorAndHidesASecret(t *testing.T) {
	var f pick.Field
	f.Update(tea.PasteMsg{Content: "abc\r\n日本語"})
	if line, x := f.View(6); line != "本語" || x != 4 || f.Text() != "abc 日本語" {
		t.Errorf("%q at %d", line, x)
	}
	f.Secret = true
	f.Update(press(tea.KeyHome))
	if line, x := f.View(4); line != "••••" || x != 0 {
		t.Errorf("%q at %d", line, x)
	}
}
