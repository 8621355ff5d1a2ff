package x11

import (
	"cmp"
	"context"
	"image"
	"slices"
	"time"

	"github.com/pawl-runtime/pawl/internal/computer/input"
)

// The kinds of event that XTEST fakes. Each release is its press plus one.
const keyPress, buttonPress, motion = 2, 4, 6

// A wheel's notches are clicks of these buttons.
const wheelUp, wheelDown, wheelLeft, wheelRight = 4, 5, 6, 7

// Send returns when the server has acted on the events. Only typing stops short when ctx ends, so that nothing is left pressed.
func (d *Display) Send(ctx context.Context, events []input.Event) error {
	if err := d.send(ctx, events); err != nil {
		d.queued = nil
		return err
	}
	return d.flush()
}

func (d *Display) send(ctx context.Context, events []input.Event) error {
	// Finding a key can fail, so all are found before the first is pressed.
	strokes := map[string]stroke{}
	for _, e := range events {
		if key, ok := e.(input.Key); ok {
			var err error
			if strokes[key.Name], err = d.find(keysymOf(key.Name)); err != nil {
				return err
			}
		}
	}
	for _, e := range events {
		switch e := e.(type) {
		case input.Move:
			d.fake(motion, 0, image.Point(e))
		case input.Button:
			d.toggle(buttonPress, byte(1+slices.Index([]string{input.Left, input.Middle, input.Right}, e.Name)), e.Down)
		case input.Wheel:
			d.turn(e.X, wheelLeft, wheelRight)
			d.turn(e.Y, wheelUp, wheelDown)
		case input.Key:
			d.strike(strokes[e.Name], e.Down)
		case input.Text:
			if err := d.typeText(ctx, string(e)); err != nil {
				return err
			}
		case input.Pause:
			if err := d.pause(time.Duration(e)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *Display) pause(length time.Duration) error {
	err := d.flush()
	time.Sleep(length)
	return err
}

func (d *Display) fake(kind, detail byte, at image.Point) {
	const fakeInput, atOnce = 2, uint32(0)
	d.queue(d.xtest, fakeInput, kind, detail, [2]byte{}, atOnce, d.root, [8]byte{}, int16(at.X), int16(at.Y), [8]byte{})
}

func (d *Display) toggle(press, which byte, down bool) {
	if !down {
		press++
	}
	d.fake(press, which, image.Point{})
}

func (d *Display) tap(press, which byte) {
	d.toggle(press, which, true)
	d.toggle(press, which, false)
}

func (d *Display) turn(notches int, back, forth byte) {
	for range -notches {
		d.tap(buttonPress, back)
	}
	for range notches {
		d.tap(buttonPress, forth)
	}
}

func (d *Display) typeText(ctx context.Context, text string) error {
	const between = 2 * time.Millisecond
	for _, r := range text {
		s, err := d.find(keysymOfRune(r))
		if err != nil {
			return err
		}
		d.strike(s, true)
		d.strike(s, false)
		if err := d.pause(between); err != nil || ctx.Err() != nil {
			return cmp.Or(err, context.Cause(ctx))
		}
	}
	return nil
}
