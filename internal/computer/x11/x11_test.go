package x11

import (
	"image"
	"image/color"
	"testing"

	"github.com/pawl-runtime/pawl/internal/computer/input"
	"github.com/pawl-runtime/pawl/internal/computer/xvfb"
)

func TestTypingDoesNotDependOnTheLayoutOrItsLocksAndLeavesThemAsTheyWere(t *testing.T) {
	x := xvfb.Start(t, "640x480x16")
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	open := func() *Display {
		d, err := Open(t.Context(), x.Display, x.Authority)
		check(err)
		check(d.takeKeyboard())
		return d
	}
	check(x.Command("setxkbmap", "-layout", "fr,ru").Run())
	typed, before := x.Terminal("60x8+0+0"), open()
	before.keyboard.locks, before.keyboard.group = capsLock, 1
	check(before.Close())

	d := open()
	check(d.Send(t.Context(), append([]input.Event{input.Move{X: 20, Y: 20}, input.Text("azerty 123 é@Ж")}, input.Holding([]string{"enter"})...)))
	check(d.Close())
	x.Await(typed, "ready\nazerty 123 é@Ж\n")

	after := open()
	defer after.Close()
	if k := after.keyboard; k.locks != capsLock || k.group != 1 || len(k.blank) != len(before.keyboard.blank) {
		t.Errorf("the locks are %d, the layout is %d, and %d of %d keys are spare", k.locks, k.group, len(k.blank), len(before.keyboard.blank))
	}
}

func TestOnlyDisplaysOfThisMachineHaveNames(t *testing.T) {
	for name, want := range map[string][2]int{":0": {0, 0}, ":12.1": {12, 1}, "unix:3": {3, 0}} {
		if display, screen, err := ParseName(name); err != nil || [2]int{display, screen} != want {
			t.Errorf("%s is %d and %d: %v", name, display, screen, err)
		}
	}
	for _, name := range []string{"", "0", ":", ":-1", ":0.", ":../x", "example.com:0"} {
		if _, _, err := ParseName(name); err == nil {
			t.Errorf("%q is accepted", name)
		}
	}
}

func TestTheCookieIsThatOfThisHostAndDisplay(t *testing.T) {
	entry := func(host, number, cookie string) (text string) {
		for _, field := range []string{host, number, cookieScheme, cookie} {
			text += string([]byte{0, byte(len(field))}) + field
		}
		return "\x01\x00" + text
	}
	file := entry("there", "1", "a") + entry("here", "0", "b") + entry("here", "1", "c")
	if got := findCookie([]byte(file), "here", 1); string(got) != "c" {
		t.Errorf("got %q", got)
	} else if got := findCookie([]byte(file[:len(file)-1]), "here", 1); got != nil {
		t.Errorf("a file that is cut short gave %q", got)
	}
}

func TestPixelsAreReadInEachDepthAndOrder(t *testing.T) {
	for data, s := range map[string]setup{
		"\x00\xff\xff\x00": {bitsPerPixel: 32, masks: [3]uint32{0xff0000, 0xff00, 0xff}},
		"\x00\xff\xff\x01": {bitsPerPixel: 32, masks: [3]uint32{0xff00, 0xff0000, 0xff000000}, highFirst: true},
		"\xe0\xff\x00\x00": {bitsPerPixel: 16, masks: [3]uint32{0xf800, 0x7e0, 0x1f}},
		"\x00\xfc\xff\x3f": {bitsPerPixel: 32, masks: [3]uint32{0x3ff00000, 0xffc00, 0x3ff}},
	} {
		if img, err := s.decode([]byte(data), image.Pt(1, 1)); err != nil || img.At(0, 0) != (color.RGBA{255, 255, 0, 255}) {
			t.Errorf("%+v: %v, %v", s, img, err)
		}
	}
}

func FuzzNothingThatAServerOrAFileSaysPanics(f *testing.F) {
	f.Add(append(make([]byte, 20), 1, 1), uint8(0))
	f.Fuzz(func(_ *testing.T, data []byte, n uint8) {
		findCookie(data, "here", int(n))
		if s, err := parseSetup(data, int(n)); err == nil {
			_, _ = s.decode(data, image.Pt(int(n)+1, 2))
		}
	})
}
