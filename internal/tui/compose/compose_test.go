package compose

import (
	"errors"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/internal/tui/look"
	"github.com/pawl-runtime/pawl/internal/tui/pick"
)

// A desk is a composer, a clock, and the program that runs its commands.
type desk struct {
	*Composer
	t     testing.TB
	clock time.Time
	sent  []Submit
}

func sit(t testing.TB, o Options) *desk {
	d := &desk{Composer: New(o), t: t}
	d.now = func() time.Time { return d.clock }
	return d
}

func keyNamed(name string) (key tea.KeyPressMsg) {
	for prefix, mod := range map[string]tea.KeyMod{"ctrl+": tea.ModCtrl, "alt+": tea.ModAlt, "shift+": tea.ModShift} {
		if strings.Contains(name, prefix) {
			name, key.Mod = strings.Replace(name, prefix, "", 1), key.Mod|mod
		}
	}
	key.Code = rune(name[0])
	for _, code := range []rune{tea.KeyEnter, tea.KeyTab, tea.KeyEsc, tea.KeyUp, tea.KeyDown, tea.KeyLeft, tea.KeyRight, tea.KeyBackspace, tea.KeyDelete} {
		if (tea.KeyPressMsg{Code: code}).String() == name {
			key.Code = code
		}
	}
	return key
}

// keys reads text in which <name> is a key.
func keys(script string) (msgs []tea.Msg) {
	for script != "" {
		text, rest, _ := strings.Cut(script, "<")
		for _, r := range text {
			msgs = append(msgs, tea.KeyPressMsg{Code: r, Text: string(r)})
		}
		var name string
		if name, script, _ = strings.Cut(rest, ">"); name != "" {
			msgs = append(msgs, keyNamed(name))
		}
	}
	return msgs
}

// send delivers messages at one instant, and then runs their commands.
func (d *desk) send(msgs ...tea.Msg) {
	var cmds []tea.Cmd
	for _, msg := range msgs {
		if batch, ok := msg.(tea.BatchMsg); ok {
			cmds = append(cmds, batch...)
			continue
		}
		submit, cmd := d.Update(msg)
		if cmds = append(cmds, cmd); submit != nil {
			d.sent = append(d.sent, *submit)
		}
	}
	d.clock = d.clock.Add(200 * time.Millisecond)
	for _, cmd := range cmds {
		if cmd != nil {
			d.send(cmd())
		}
	}
}

func (d *desk) do(script string) *desk {
	for _, msg := range keys(script) {
		d.send(msg)
	}
	return d
}

func (d *desk) holds(want string) {
	d.t.Helper()
	if got := d.Text(); got != want {
		d.t.Errorf("the text is %.200q, want %.200q", got, want)
	}
}

func (d *desk) hasSent(want ...Submit) {
	d.t.Helper()
	if !slices.Equal(d.sent, want) {
		d.t.Errorf("sent %+v, want %+v", d.sent, want)
	}
}

func (d *desk) screen(width, rows int) string {
	lines, _, _ := d.View(width, rows, "")
	return ansi.Strip(strings.Join(lines, "\n"))
}

func (d *desk) shows(want string) {
	d.t.Helper()
	if got := d.screen(100, 12); !strings.Contains(got, want) {
		d.t.Errorf("the screen lacks %q:\n%s", want, got)
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func TestKeysEditAsInReadline(t *testing.T) {
	for script, want := range map[string]string{
		`a<shift+enter>b<alt+enter>c<ctrl+j>d\<enter>e`:  "a\nb\nc\nd\ne",
		"one two<ctrl+w><ctrl+w>x <ctrl+y>":              "x one two",
		"one two<ctrl+a><alt+d><ctrl+e> <ctrl+y>":        " two one",
		"a/b-c<alt+b><ctrl+left>_<alt+f><ctrl+k>":        "a/_b",
		"a<ctrl+j>bc<ctrl+u><ctrl+u>d":                   "ad",
		"one two<ctrl+u><ctrl+_><ctrl+_>":                "one",
		"a👨‍👩‍👧e\u0301🇩🇪<backspace><left><backspace>":    "ae\u0301",
		"🇩🇪🇫🇷<ctrl+a><ctrl+d>":                           "🇫🇷",
		"日本語<ctrl+j>a<ctrl+j>abcd<up><up>|":              "日本|語\na\nabcd",
		"<ctrl+y><ctrl+_><backspace><delete><up><down>x": "x",
	} {
		d := sit(t, Options{}).do(script)
		d.holds(want)
		d.hasSent()
	}
}

func TestEnterSubmitsAndTabSubmitsForLater(t *testing.T) {
	d := sit(t, Options{}).do("<enter><tab>a<enter>b<tab> <enter>")
	d.hasSent(Submit{"a", false}, Submit{"b", true})
}

func TestLongTextWrapsBetweenWordsAndScrolls(t *testing.T) {
	d := sit(t, Options{}).do("alpha beta gamma 日本語日本語日本語 end")
	if got, want := d.screen(14, 9), "› alpha beta \n  gamma \n  日本語日本\n  語日本語 \n  end"; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if got, want := d.screen(14, 2), "↑ 語日本語 \n  end"; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	d.do("<up><up><up>|").holds("alpha beta gam|ma 日本語日本語日本語 end")
}

func TestALargePasteIsOneToken(t *testing.T) {
	d := sit(t, Options{}).do("a")
	d.send(tea.PasteMsg{Content: strings.Repeat("line\r\n", 20) + "x\ry"})
	text := strings.Repeat("line\n", 20) + "x\ny"
	d.do("b").shows("a[pasted 22 lines]b")
	d.do("<left><backspace>").holds("ab")
	d.do("<ctrl+_><left>-<enter>").hasSent(Submit{Text: "a-" + text + "b"})
}

func TestTextThatLooksLikeATokenStaysItself(t *testing.T) {
	d, large := sit(t, Options{}), strings.Repeat("x", 2000)
	d.send(tea.PasteMsg{Content: large}, tea.PasteMsg{Content: "\U00100000"})
	d.do("\U00100000").holds(large + "\U00100000\U00100000")
}

func TestAPasteOverTheLimitIsRefused(t *testing.T) {
	d := sit(t, Options{}).do("a")
	d.send(tea.PasteMsg{Content: strings.Repeat("x", pawl.MaxPrompt)})
	d.holds("a")
	d.shows("at most 8 MiB")
}

func TestAPasteWithoutBracketsDoesNotSubmit(t *testing.T) {
	for script, want := range map[string]string{
		"a<enter>b<enter>":                "a\nb\n",
		"a<enter><ctrl+j>":                "a\n",
		`a\<enter><enter><tab>b`:          "a\\\n\n\tb",
		"a<ctrl+j><tab>":                  "a\n\t",
		strings.Repeat("line<enter>", 50): strings.Repeat("line\n", 50),
	} {
		d := sit(t, Options{})
		d.send(keys(script)...)
		d.holds(want)
		d.hasSent()
		if len(want) > 100 {
			d.shows("› [pasted 50 lines]")
		}
	}
}

func TestTypingThatArrivesAtOnceStillSubmits(t *testing.T) {
	d := sit(t, Options{})
	d.send(keys("hello<enter>")...)
	d.send(keys("a<ctrl+j>b<enter>")...)
	d.hasSent(Submit{Text: "hello"}, Submit{Text: "a\nb"})
}

func TestAHeldEnterWhoseTimerWasLostNeverActs(t *testing.T) {
	d := sit(t, Options{})
	for _, msg := range keys("a<enter>") {
		d.Update(msg)
	}
	d.clock = d.clock.Add(time.Minute)
	d.do("b<enter>").hasSent(Submit{Text: "ab"})
}

func TestHistoryOutlivesTheProcessWithoutSecrets(t *testing.T) {
	o := Options{History: filepath.Join(t.TempDir(), "state", "history"), Redact: strings.NewReplacer("hunter2", "***").Replace}
	sit(t, o).do("first<enter>two<ctrl+j>lines<enter>key hunter2<enter>first<enter>")
	if info, err := os.Stat(o.History); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatal(info, err)
	}
	d := sit(t, o).do("draft")
	d.do("<up>").holds("first")
	d.do("<up>").holds("key ***")
	d.do("<up><up><up>").holds("two\nlines")
	d.do("<down><down><down><down><down>").holds("draft")
	if d.do("<ctrl+r>LINE"); !d.Busy() {
		t.Error("the search is not open")
	}
	d.do("<enter>").holds("two\nlines")
	d.do("<up><up>").holds("draft")
	d.hasSent()
}

func TestHistoryIsSharedAndBounded(t *testing.T) {
	o := Options{History: filepath.Join(t.TempDir(), "history")}
	write(t, o.History, "damaged\n"+strings.Repeat(`"`+strings.Repeat("x", 2000)+"\"\n", 1000))
	var all sync.WaitGroup
	for i := range 8 {
		all.Go(func() { sit(t, o).do(fmt.Sprint(i, "<enter>")) })
	}
	all.Wait()
	if info, _ := os.Stat(o.History); info.Size() > maxHistory || len(New(o).history.all()) != 9 {
		t.Errorf("%d bytes, %d entries", info.Size(), len(New(o).history.all()))
	}
}

func TestWhatWasClearedOrRecalledIsKept(t *testing.T) {
	d := sit(t, Options{}).do("typed")
	d.Prepend("recalled")
	d.do("!").holds("recalled\ntyped!")
	d.Clear()
	d.holds("")
	d.do("<up>").holds("recalled\ntyped!")
}

func TestCommandsComplete(t *testing.T) {
	o := Options{Commands: func() []Command {
		return []Command{{"modes", "", "List modes"}, {"mode", "[name]", "Set it"}, {"abandon", "", "Give up"}}
	}}
	sit(t, o).do("/mo").shows("/mode [name]  Set it")
	sit(t, o).do("/ab<tab>").holds("/abandon ")
	sit(t, o).do("/bn<enter>").hasSent()
	sit(t, o).do("/mode<enter>/ab<enter>/<down><enter>/ab<esc><enter>/usr/bin<enter>/give<enter>").hasSent(
		Submit{Text: "/mode"}, Submit{Text: "/abandon"}, Submit{Text: "/mode"}, Submit{Text: "/ab"}, Submit{Text: "/usr/bin"}, Submit{Text: "/give"})
	sit(t, o).do("a<enter>/mode<enter><up><up>").holds("a")
}

func TestPathsComplete(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"cmd/main.go", "my docs/read me.md", "build/main.o"} {
		write(t, filepath.Join(dir, name), "")
	}
	write(t, filepath.Join(dir, ".gitignore"), "build/\n")
	for script, want := range map[string]string{
		"see @mn<tab>now":       "see @cmd/main.go now",
		"@readme<enter>":        `@"my docs/read me.md" `,
		"@mydo<tab>read m<tab>": `@"my docs/read me.md" `,
		"@build<tab>":           "@build",
		"@./bu<tab>m<tab>":      "@./build/main.o ",
		"me@cmd<down>":          "me@cmd",
	} {
		d := sit(t, Options{Dir: func() string { return dir }}).do(script)
		d.holds(want)
		d.hasSent()
	}
}

func TestTheMarkShowsACommandOrANote(t *testing.T) {
	sit(t, Options{}).do("!ls").shows("$ !ls")
	sit(t, Options{}).do("#x").shows("✎ #x")
}

func TestAnEditorsFileIsReadAsPeopleSaveIt(t *testing.T) {
	d, path := sit(t, Options{}).do("before"), filepath.Join(t.TempDir(), "draft")
	d.send(readDraft(path))
	d.holds("before")
	d.shows("The text is unchanged")
	write(t, path, "\ufeffa\r\nb\r\n")
	d.send(readDraft(path))
	d.holds("a\nb")
}

func TestImagesAreFoundAsTerminalsDropThem(t *testing.T) {
	dir := t.TempDir()
	var data strings.Builder
	_ = png.Encode(&data, image.NewGray(image.Rect(0, 0, 9, 9)))
	for _, name := range []string{"a.png", "it's a shot.PNG"} {
		write(t, filepath.Join(dir, name), data.String())
	}
	write(t, filepath.Join(dir, "fake.png"), "text")
	for text, want := range map[string]int{
		"what's in @a.png, or (a.png)?":          1,
		`@"it's a shot.PNG" and a.png`:           2,
		dir + `/it\'s\ a\ shot.PNG`:              1,
		"'" + dir + `/it'\''s a shot.PNG' x`:     1,
		"see " + dir + "/it's a shot.PNG now":    1,
		"file://" + dir + "/it's%20a%20shot.PNG": 1,
		"make b.png; fake.png; http://x/a.png":   0,
		strings.Repeat(`"/ x.png `, 900_000):     0,
	} {
		if files, err := Images(text, dir); err != nil || len(files) != want {
			t.Errorf("%.80q: %d files, %v", text, len(files), err)
		}
	}
	var many strings.Builder
	for i := range maxImages + 1 {
		fmt.Fprintf(&many, " %d.png", i)
		write(t, filepath.Join(dir, fmt.Sprintf("%d.png", i)), data.String())
	}
	if _, err := Images(many.String(), dir); err == nil || !strings.Contains(err.Error(), "can carry 20") {
		t.Error(err)
	}
}

func FuzzAnyTextIsShownSafelyWithinItsBounds(f *testing.F) {
	f.Add("a\x1b[31m\tb\u202e 日本語 👨‍👩‍👧      \n\u0301x\xff", []byte{0, 0, 1, 2, 3, 4, 5, 6}, uint8(0))
	f.Add(`@"a.png' /b\ `, []byte{7, 8, 9}, uint8(3))
	names := strings.Fields("left up backspace down ctrl+w ctrl+y alt+b alt+d ctrl+_ ctrl+k ctrl+r ctrl+a")
	f.Fuzz(func(t *testing.T, text string, presses []byte, extra uint8) {
		d, width, rows := sit(t, Options{}), 8+int(extra), 1+int(extra%7)
		d.send(tea.PasteMsg{Content: text})
		d.holds(lineFeeds(text))
		for _, p := range append(presses[:min(len(presses), 20)], 0) {
			lines, x, y := d.View(width, rows, "hint")
			if len(lines) > rows || y >= len(lines) || x >= width {
				t.Fatalf("cursor %d,%d in %q", x, y, lines)
			}
			for _, line := range lines {
				if look.Width(line) > width || strings.Contains(line, "\x1b[31m") || strings.ContainsFunc(ansi.Strip(line), unicode.IsControl) {
					t.Fatalf("%q at width %d", line, width)
				}
			}
			d.send(keyNamed(names[int(p)%len(names)]))
		}
		imagePaths(strings.ReplaceAll(text, "/", "_"), t.TempDir())
	})
}

func BenchmarkAKey(b *testing.B) {
	var paths []pick.Item
	for i := range maxPaths {
		paths = append(paths, pick.Item{Label: fmt.Sprintf("internal/Package%d/some_file_%d.go", i/20, i), Value: "x"})
	}
	for name, prepare := range map[string]func(*desk){
		"empty":     func(*desk) {},
		"history":   func(d *desk) { d.history.entries = make([]string, maxEntries) },
		"long text": func(d *desk) { d.Prepend(strings.Repeat("word ", maxUnfolded/5)) },
		"huge tree": func(d *desk) { d.do("@pkfi").popup.all = paths },
	} {
		b.Run(name, func(b *testing.B) {
			d := sit(b, Options{})
			for prepare(d); b.Loop(); {
				d.do("e<backspace>").View(100, 12, "")
			}
		})
	}
}
