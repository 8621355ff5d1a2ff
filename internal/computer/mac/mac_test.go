package mac

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pawl-runtime/pawl/internal/computer/input"
)

// fake returns a desktop whose osascript is Node.js, and a function that reads what that has posted.
func fake(t *testing.T, allowed bool) (Desktop, func() string) {
	if _, err := exec.LookPath("node"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("it needs Node.js")
	}
	dir := t.TempDir()
	write := func(name, content string) string {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o700); err != nil {
			t.Fatal(err)
		}
		return filepath.Join(dir, name)
	}
	var picture bytes.Buffer
	_ = png.Encode(&picture, image.NewGray(image.Rect(0, 0, 288, 180)))
	log := write("log", "")
	return Desktop{
			Osascript:     write("osascript", fmt.Sprintf("#!/bin/sh\nexec node testdata/osascript.js %q %t", log, allowed)),
			Screencapture: write("screencapture", fmt.Sprintf("#!/bin/sh\nfor last; do :; done; cp %q \"$last\"", write("screen", picture.String()))),
		}, func() string {
			text, _ := os.ReadFile(log)
			return strings.ReplaceAll(strings.TrimSpace(string(text)), "\n", "; ")
		}
}

func TestEventsReachCoreGraphicsWithWhatIsHeld(t *testing.T) {
	d, posted := fake(t, true)
	if err := d.Send(t.Context(), slices.Concat(
		[]input.Event{input.Move{X: 1, Y: 2}, input.Button{Name: input.Right, Down: true, Nth: 1}, input.Move{X: 3, Y: 4}, input.Button{Name: input.Right, Nth: 1}},
		input.Holding([]string{input.Ctrl}, input.Wheel{Y: 2}), input.Holding([]string{input.Super, "+"}), []input.Event{input.Text(`"🙂`)},
	)); err != nil {
		t.Fatal(err)
	}
	const want = "mouse 5 1 2 0; mouse 3 1 2 1 #1; mouse 7 3 4 1; mouse 4 3 4 1 #1; down 59 0x40000; wheel -6 0 0x40000; up 59; " +
		`down 55 0x100000; down 24 0x120000; up 24 0x120000; up 55; down 0 "; up 0 "; down 0 🙂; up 0 🙂`
	if got := posted(); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	size, _ := d.Size(t.Context())
	if img, err := d.Capture(t.Context()); err != nil || img.Bounds().Dx() != 288 || size != image.Pt(1440, 900) {
		t.Errorf("%v, %v", size, err)
	}
}

func TestAMissingPermissionIsNamed(t *testing.T) {
	d, posted := fake(t, false)
	if err := d.Send(t.Context(), []input.Event{input.Text("a")}); err == nil || !strings.Contains(err.Error(), "Accessibility") || posted() != "" {
		t.Errorf("%v; posted %q", err, posted())
	}
	if _, err := d.Capture(t.Context()); err == nil || !strings.Contains(err.Error(), "Screen Recording") {
		t.Error(err)
	}
}

func TestEveryKeyHasACode(t *testing.T) {
	for key := range strings.FieldsSeq(input.Named + " a z 0 9 ` ~ _") {
		if _, _, err := codeOf(key); err != nil {
			t.Error(err)
		}
	}
	for key, want := range map[string]int{"b": 0x0b, "t": 0x11, "!": 0x12, "%": 0x17, ")": 0x1d, "{": 0x21, "l": 0x25, `"`: 0x27, ":": 0x29, "?": 0x2c, ">": 0x2f, "`": 0x32, "~": 0x32} {
		if code, _, _ := codeOf(key); code != want {
			t.Errorf("%s is %#x, want %#x", key, code, want)
		}
	}
	if _, _, err := codeOf("é"); err == nil {
		t.Error("é has a code")
	}
}
