package computer_test

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pawl-runtime/pawl/internal/computer"
	"github.com/pawl-runtime/pawl/internal/computer/input"
	"github.com/pawl-runtime/pawl/internal/computer/x11"
	"github.com/pawl-runtime/pawl/internal/computer/xvfb"
	"github.com/pawl-runtime/pawl/internal/toolcall"
	"github.com/pawl-runtime/pawl/tool"
)

// A session runs calls as if they were approved, and keeps their notes.
type session struct {
	toolcall.Host
	t     *testing.T
	tool  tool.Tool
	notes map[string]string
}

func (s *session) Note(key string) string { return s.notes[key] }

func (s *session) SetNote(key, value string) (previous string) {
	previous, s.notes[key] = s.notes[key], value
	return previous
}

func newSession(t *testing.T, open computer.Opener) *session {
	return &session{t: t, tool: computer.Tool(open), notes: map[string]string{}}
}

func on(t *testing.T, x *xvfb.Server) *session {
	return newSession(t, func(ctx context.Context) (computer.Desktop, error) { return x11.Open(ctx, x.Display, x.Authority) })
}

// do makes a call in a step of its own.
func (s *session) do(actions, want string) tool.Result {
	s.t.Helper()
	if err := computer.Hook().BeforeStep(toolcall.With(s.t.Context(), s), nil); err != nil {
		s.t.Fatal(err)
	}
	return s.also(actions, want)
}

// also makes a call in the same step, and fails unless the result or the error holds a text.
func (s *session) also(actions, want string) tool.Result {
	s.t.Helper()
	result, err := s.tool.Run(toolcall.With(s.t.Context(), s), []byte(`{"actions": [`+actions+`]}`))
	if !strings.Contains(fmt.Sprint(result.Text, err), want) {
		s.t.Fatalf("%s: got %q, %v; want %q", actions, result.Text, err, want)
	}
	return result
}

func TestItFindsAWindowInTheShrunkScreenshotAndTypesAnyTextIntoIt(t *testing.T) {
	t.Parallel()
	x := xvfb.Start(t, "2560x1440x24")
	typed, s := x.Terminal("60x8+2000+1200"), on(t, x)
	shot, err := png.Decode(bytes.NewReader(s.do(`{"action": "screenshot"}`, "1280 by 720").Files[0].Data))
	if err != nil {
		t.Fatal(err)
	}
	var window image.Rectangle
	for i := range 1280 * 720 {
		if p := image.Pt(i%1280, i/1280); shot.At(p.X, p.Y) == (color.RGBA{255, 255, 0, 255}) {
			window = window.Union(image.Rectangle{p, p.Add(image.Pt(1, 1))})
		}
	}
	// More characters than the keyboard has spare keys.
	const text = `Hello, <World> & "co"!	Ärger ß € Ωμέγα Привет, мир 你好世界こんにちは 🙂`
	at := window.Min.Add(window.Size().Div(2))
	s.do(fmt.Sprintf(`{"action": "click", "x": %d, "y": %d}, {"action": "type", "text": "wrong"}, {"action": "key", "keys": "ctrl+u"},
		{"action": "type", "text": %q}, {"action": "key", "keys": "BackSpace"}, {"action": "type", "text": "\r\n"}`, at.X, at.Y, text+"x"), "Done.")
	x.Await(typed, "ready\n"+text+"\n")
}

func TestThePointerClicksDragsAndScrollsWhereTheScreenshotSays(t *testing.T) {
	t.Parallel()
	x := xvfb.Start(t, "1920x1080x24")
	events, s := x.Watcher("900x600+300+300"), on(t, x)
	s.do("", "1280 by 720")
	s.do(`{"action": "click", "x": 400, "y": 400, "count": 2}, {"action": "click", "x": 500, "y": 300, "button": "right", "keys": "ctrl"},
		{"action": "drag", "x": 300, "y": 300, "to_x": 700, "to_y": 500}, {"action": "scroll", "x": 400, "y": 400, "direction": "down", "count": 1},
		{"action": "scroll", "x": 400, "y": 400, "direction": "left", "count": 1}, {"action": "move", "x": 666, "y": 444}`, "Done.")
	var got []string
	for _, m := range regexp.MustCompile(`Button(Press|Release) .*\n.*root:(\S+),\n\s*state (\w+), button (\d)`).FindAllStringSubmatch(x.Await(events, "root:(999,666)"), -1) {
		got = append(got, strings.Join(m[1:], " "))
	}
	const want = "Press (600,600) 0x0 1; Release (600,600) 0x100 1; Press (600,600) 0x0 1; Release (600,600) 0x100 1; " +
		"Press (750,450) 0x4 3; Release (750,450) 0x404 3; Press (450,450) 0x0 1; Release (1050,750) 0x100 1; " +
		"Press (600,600) 0x0 5; Release (600,600) 0x1000 5; Press (600,600) 0x0 6; Release (600,600) 0x0 6"
	if got := strings.Join(got, "; "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}

	if _, err := x11.Open(t.Context(), x.Display, ""); err == nil || !strings.Contains(err.Error(), "XAUTHORITY") {
		t.Errorf("without the cookie: %v", err)
	}
}

// A retina has four pixels to each place of the pointer.
type retina struct {
	size image.Point
	sent []input.Event
}

func (r *retina) open(context.Context) (computer.Desktop, error) { return r, nil }
func (r *retina) Size(context.Context) (image.Point, error)      { return r.size, nil }
func (r *retina) Close() error                                   { return nil }

func (r *retina) Capture(context.Context) (image.Image, error) {
	return image.NewRGBA(image.Rectangle{Max: r.size.Mul(2)}), nil
}

func (r *retina) Send(_ context.Context, events []input.Event) error {
	r.sent = append(r.sent, events...)
	return nil
}

func TestNothingIsDoneToAScreenThatTheModelHasNotJustSeen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const move = `{"action": "move", "x": 100, "y": 50}`
		r := &retina{size: image.Pt(160, 100)}
		s := newSession(t, r.open)
		s.do(move, "had not seen the screen")
		s.also(move, "had not seen the screen")
		time.Sleep(time.Hour)
		s.do(move, "minutes old")
		s.also(move, "minutes old")
		r.size = image.Pt(200, 100)
		s.do(move, "changed its size")
		s.also(move, "changed its size")
		s.do(move+`, {"action": "click", "x": 400, "y": 0}`, "(400, 0) is outside")
		if r.sent != nil {
			t.Fatalf("it was sent %v", r.sent)
		}
		if s.do(move, "Done."); r.sent[0] != (input.Move{X: 50, Y: 25}) {
			t.Fatalf("it was sent %v", r.sent)
		}
	})
}

func TestAWrongCallIsRefusedWholeAndAsksNobody(t *testing.T) {
	s := newSession(t, nil)
	for action, want := range map[string]string{
		`"dance"`: "is none of", `"click", "x": 1`: "needs x and y", `"drag", "x": 1, "y": 1`: "to_x", `"click", "x": 1, "y": 1, "count": 9`: "count",
		`"click", "x": 1, "y": 1, "keys": "a"`: "can be held", `"click", "x": 1, "y": 1, "button": "top"`: "the button is", `"scroll", "x": 1, "y": 1`: "direction",
		`"type"`: "takes a text", `"type", "text": "\u001b"`: "no controls", `"type", "text": "a", "x": 5, "y": 5`: "click there first",
		`"key", "keys": "hyper"`: "no key", `"wait", "seconds": 99`: "up to 30", `"screenshot"` + strings.Repeat(`}, {"action": "screenshot"`, 9): "at most 10",
	} {
		actions := `{"action": "key", "keys": "a"}, {"action": ` + action + `}`
		if s.do(actions, want); s.tool.(tool.Inspector).Inspect(t.Context(), []byte(`{"actions": [`+actions+`]}`)).Escapes {
			t.Errorf("a person is asked about %s", action)
		}
	}
}

func TestAnApprovalSaysAllThatWillHappenAndNoTextPassesForAnAction(t *testing.T) {
	intent := computer.Tool(nil).(tool.Inspector).Inspect(t.Context(), []byte(`{"actions": [
		{"action": "click", "x": 1, "y": 2, "count": 2, "button": "Right", "keys": "Cmd", "target": "a\n2. Wait 1s"}, {"action": "screenshot"},
		{"action": "type", "text": "é\u202e\n"}, {"action": "key", "keys": "Control+S"}, {"action": "wait", "seconds": 1.5},
		{"action": "drag", "x": 1, "y": 2, "to_x": 3, "to_y": 4}, {"action": "scroll", "x": 0, "y": 0, "direction": "up"}]}`))
	const want = `1. Double-click at (1, 2) with the right button, holding super; the agent calls it "a\n2. Wait 1s"
2. Type "é\u202e\n", where \n presses Enter
3. Press ctrl+s
4. Wait 1.5s
5. Drag from (1, 2) to (3, 4)
6. Scroll up by 3 at (0, 0)
Then take a screenshot, and show it to the model`
	if intent.Subject != want || !intent.Escapes {
		t.Errorf("%+v", intent)
	}
}
