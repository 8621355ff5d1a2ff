package computer

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"image/png"
	"slices"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/hook"
	"github.com/pawl-runtime/pawl/internal/media"
	"github.com/pawl-runtime/pawl/tool"
)

const (
	// A provider shrinks a larger image itself, after which the model's places would be off.
	maxLong, maxShort = 1280, 768

	// A screenshot is taken by a call, and seen from the next step on.
	takenKey, seenKey = "computer:taken", "computer:view"
)

// A view says how the last screenshot lies on the screen. It is a note, so it outlasts the wait for an approval.
type view struct {
	Shot   image.Point `json:"shot"`
	Screen image.Point `json:"screen"`
	Taken  time.Time   `json:"taken"`
}

func lastView(ctx context.Context) (v view) {
	_ = json.Unmarshal([]byte(tool.Note(ctx, seenKey)), &v)
	return v
}

func (v view) keep(ctx context.Context) {
	note, _ := json.Marshal(v)
	tool.SetNote(ctx, takenKey, string(note))
}

// Hook goes with [Tool]. Without it the second call of a step would be checked against the first's screenshot, which the model never saw.
func Hook() hook.Hook {
	return hook.Hook{Name: Name, BeforeStep: func(ctx context.Context, _ *hook.Step) error {
		if taken := tool.Note(ctx, takenKey); taken != tool.Note(ctx, seenKey) {
			tool.SetNote(ctx, seenKey, taken)
		}
		return nil
	}}
}

func screenshot(ctx context.Context, desktop Desktop) (shot event.File, v view, err error) {
	if v.Screen, err = desktop.Size(ctx); err != nil {
		return shot, v, err
	}
	img, err := desktop.Capture(ctx)
	if err != nil {
		return shot, v, err
	}
	size := img.Bounds().Size()
	img = media.Shrink(img, min(maxLong, maxShort*max(size.X, size.Y)/min(size.X, size.Y)))
	v.Shot, v.Taken = img.Bounds().Size(), time.Now()
	var data bytes.Buffer
	err = png.Encode(&data, img)
	return event.File{Name: "screenshot.png", Type: "image/png", Data: data.Bytes()}, v, err
}

// onScreen returns the middle of what a pixel of the screenshot stands for.
func (v view) onScreen(p image.Point) image.Point {
	return image.Pt((2*p.X+1)*v.Screen.X/(2*v.Shot.X), (2*p.Y+1)*v.Screen.Y/(2*v.Shot.Y))
}

// check refuses actions that the model and the person may have meant for another screen than there is.
func (v view) check(ctx context.Context, desktop Desktop, deeds []deed) error {
	if !slices.ContainsFunc(deeds, func(d deed) bool { return d.events != nil }) {
		return nil
	}
	switch size, err := desktop.Size(ctx); {
	case err != nil:
		return err
	case v.Taken.IsZero():
		return errors.New("you had not seen the screen yet")
	case size != v.Screen:
		return errors.New("the screen has changed its size since the last screenshot")
	case time.Since(v.Taken) > freshFor:
		return fmt.Errorf("the last screenshot was over %.0f minutes old", freshFor.Minutes())
	}
	for _, d := range deeds {
		for _, at := range d.places {
			if !at.In(image.Rectangle{Max: v.Shot}) {
				return fmt.Errorf("%s is outside the screenshot", place(at))
			}
		}
	}
	return nil
}
