package screen_test

import (
	"fmt"
	"io"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/pawl-runtime/pawl/internal/terminal/screen"
)

// open returns a screen, and a function that closes it and returns all that its program would have read.
func open(cols, rows int, output string) (*screen.Screen, func() string) {
	s, read := screen.New(screen.Size{Cols: cols, Rows: rows}), make(chan string, 1)
	go func() {
		all, _ := io.ReadAll(s)
		read <- string(all)
	}()
	_, _ = io.WriteString(s, output)
	return s, func() string {
		_ = s.Close()
		return <-read
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v\nwant %#v", got, want)
	}
}

func TestOutputBecomesTextHoweverItIsSplit(t *testing.T) {
	for output, want := range map[string]string{
		"one\r\ntwo\x1b[1;2Hx":       "oxe\ntwo",
		"123456789日本":                "123456789\n日本",
		"12345678日x":                 "12345678日\nx",
		"12345678日\x1b[1mx":          "12345678日\nx",
		"12345678日\r\nx":             "12345678日\nx",
		"日本語日本語":                     "日本語日本\n語",
		"a\x1b[sbc\x1b[uX\x1bEd":     "aXc\nd",
		"a\x1b[2000000000bb":         "ab",
		"a\x1b[?1049hvim\x1b[?1049l": "a",
		"\x1b]52;c;aGk=\a\x1b]8;;javascript:x\x1b\\<b>\x1b]8;;\x1b\\": "<b>",
	} {
		for _, step := range []int{1, len(output)} {
			s, done := open(10, 4, "")
			for i := 0; i < len(output); i += step {
				_, _ = io.WriteString(s, output[i:i+step])
			}
			if done(); s.Text(false) != want {
				t.Errorf("%q in steps of %d gives %q, want %q", output, step, s.Text(false), want)
			}
		}
	}
}

func TestAWatcherGetsStyledRunsAndThenOnlyWhatChanges(t *testing.T) {
	s, done := open(20, 2, "\x1b]2;a\u202etitle\a\x1b[1;31mred\x1b[0;4;48;5;200m日\x1b[0;7;38;2;1;2;3m \x1b[m👩‍💻\r\nb")
	defer done()
	var w screen.Watcher
	f, due := s.Next(&w)
	equal(t, f.Lines[0], screen.Row{{Text: "red", FG: "1", Style: "b"}, {Text: "日", Cells: 2, BG: "200", Style: "u"}, {Text: " ", FG: "#010203", Style: "r"}, {Text: "👩‍💻", Cells: 2}})
	equal(t, strings.Contains(f.Title, "\u202e"), false)

	_, _ = io.WriteString(s, "c\x1b[?25l\x1b[?1002h")
	<-due
	f, _ = s.Next(&w)
	equal(t, f.Lines, map[int]screen.Row{1: {{Text: "bc"}}})
	equal(t, f.Cursor+f.Mouse, "drag")
}

func TestScrollbackIsBoundedAndWaitsForTheEndOfAFlood(t *testing.T) {
	s, done := open(20, 2, "")
	defer done()
	var w screen.Watcher
	s.Next(&w)
	for i := range 3 * screen.Scrollback {
		_, _ = fmt.Fprintf(s, "%d\r\n", i)
	}
	f, due := s.Next(&w)
	equal(t, len(f.Scrolled), 0)
	<-due
	f, _ = s.Next(&w)
	equal(t, []int{len(f.Scrolled), f.Kept}, []int{screen.Scrollback, screen.Scrollback})
	equal(t, strings.HasSuffix(s.Text(true), "\n5997\n5998\n5999"), true)

	_, _ = io.WriteString(s, "\x1b[H\x1b[2J\x1b[3Jclear")
	equal(t, s.Text(true), "clear")
}

func TestAFullScreenProgramThatScrollsKeepsItsScreenAndNoMemory(t *testing.T) {
	s, done := open(200, 3, "\x1b[?1049h")
	defer done()
	line := strings.Repeat("x", 190)
	for range 3000 {
		_, _ = io.WriteString(s, "\r\n"+line)
	}
	runtime.GC()
	var m runtime.MemStats
	if runtime.ReadMemStats(&m); m.HeapAlloc > 30<<20 {
		t.Errorf("the heap has %d MiB", m.HeapAlloc>>20)
	}
	equal(t, s.Text(true), line+"\n"+line+"\n"+line)
}

func TestAShorterScreenKeepsThePrompt(t *testing.T) {
	s, done := open(20, 4, "1\r\n2\r\n3\r\n$ ")
	defer done()
	s.Send(screen.Input{Size: &screen.Size{Cols: 10, Rows: 2}})
	equal(t, []string{s.Text(false), s.Text(true)}, []string{"3\n$", "1\n2\n3\n$"})
}

func TestInputIsSpelledAsTheProgramAsks(t *testing.T) {
	click := screen.Input{Mouse: &screen.Mouse{Action: "press", Button: "Ctrl+left", X: 2, Y: 1}}
	for _, c := range []struct {
		modes string
		in    screen.Input
		want  string
	}{
		{"", screen.Input{Text: "ls", Key: "Enter"}, "ls\r"},
		{"", screen.Input{Key: "Ctrl+C"}, "\x03"},
		{"", screen.Input{Key: "Ctrl+ "}, "\x00"},
		{"", screen.Input{Key: "Ctrl+["}, "\x1b"},
		{"", screen.Input{Key: "Alt++"}, "\x1b+"},
		{"", screen.Input{Key: "Alt+Shift+b"}, "\x1bB"},
		{"", screen.Input{Key: "Shift+Tab"}, "\x1b[Z"},
		{"", screen.Input{Key: "Shift+Backspace"}, "\x7f"},
		{"", screen.Input{Key: "F12"}, "\x1b[24~"},
		{"", screen.Input{Key: "ArrowUp"}, "\x1b[A"},
		{"", screen.Input{Key: "Ctrl+ArrowLeft"}, "\x1b[1;5D"},
		{"\x1b[?1h", screen.Input{Key: "ArrowUp"}, "\x1bOA"},
		{"\x1b[?1h", screen.Input{Key: "Home"}, "\x1bOH"},
		{"", screen.Input{Paste: "a\r\nb\n"}, "a\rb\r"},
		{"\x1b[?2004h", screen.Input{Paste: "a\x1b[201~\x03b"}, "\x1b[200~a[201~b\x1b[201~"},
		{"", click, ""},
		{"\x1b[?1000;1006h", click, "\x1b[<16;3;2M"},
	} {
		s, done := open(20, 4, c.modes)
		equal(t, c.in.Check(), nil)
		s.Send(c.in)
		equal(t, done(), c.want)
	}
	for _, in := range []screen.Input{{Key: "Hyper+x"}, {Key: "F13"}, {Key: "7+"}, {Size: &screen.Size{}}, {Mouse: &screen.Mouse{}}, {Text: strings.Repeat("x", screen.MaxInput+1)}} {
		if in.Check() == nil {
			t.Errorf("%.20v is taken", in)
		}
	}
}

func FuzzAnyOutputLeavesOnlyText(f *testing.F) {
	f.Add("12345678日x\x1b[2;3r\x1b7\x1b[?69h\x1b[2;9s\x1b[4;12H", "\x1b8\x1b[3L\x1b[2@\x1b[5P\t\x1bM\xe6\x97\x1b[6 q", "Ctrl+a", uint8(0))
	f.Add("\x1b[?1049h\x1b[4;12H\x1b7e\u0301\x1b[9b", "\x1b8\x1bH\x1b[g\x1b[Z\x1b[3X\x1b[1J\x1b[?1049l\x1bc\xc2\x9b", "F1", uint8(33))
	f.Fuzz(func(t *testing.T, before, after, key string, size uint8) {
		s, done := open(12, 4, before)
		defer done()
		s.Send(screen.Input{Size: &screen.Size{Cols: 10 + int(size%8), Rows: 2 + int(size/8%4)}, Key: key})
		_, _ = io.WriteString(s, after)
		s.Next(&screen.Watcher{})
		if text := s.Text(true); !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && unicode.IsControl(r) }) {
			t.Errorf("the text is %q", text)
		}
	})
}
