package computer

import (
	"cmp"
	"errors"
	"fmt"
	"image"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/pawl-runtime/pawl/internal/computer/input"
)

const (
	maxActions = 10
	maxText    = 2000 // characters
	maxNotches = 30
	maxWait    = 30 // seconds
	maxTarget  = 100
	dragSteps  = 8
)

type action struct {
	Action    string  `json:"action" jsonschema:"screenshot, move, click, drag, scroll, type, key or wait."`
	X         *int    `json:"x,omitempty" jsonschema:"For move, click, drag and scroll: a pixel of the last screenshot, from its left."`
	Y         *int    `json:"y,omitempty" jsonschema:"Likewise, from its top."`
	ToX       *int    `json:"to_x,omitempty" jsonschema:"Where a drag ends."`
	ToY       *int    `json:"to_y,omitempty"`
	Target    string  `json:"target,omitempty" jsonschema:"What is there, in a few words, for the person who approves."`
	Button    string  `json:"button,omitempty" jsonschema:"left (the default), middle or right."`
	Count     int     `json:"count,omitempty" jsonschema:"2 or 3 for a double or triple click; for scroll, the notches, by default 3."`
	Direction string  `json:"direction,omitempty" jsonschema:"For scroll: up, down, left or right."`
	Text      string  `json:"text,omitempty" jsonschema:"For type. A line feed presses Enter."`
	Keys      string  `json:"keys,omitempty" jsonschema:"For key, a chord such as enter or ctrl+shift+t. With the pointer, the modifiers to hold."`
	Seconds   float64 `json:"seconds,omitempty" jsonschema:"For wait."`
}

// A deed is an action that has been checked. What a person is told and what the desktop is sent are made side by side, so that they agree.
type deed struct {
	words string
	// places are where the pointer goes, and events has its moves likewise: in the screenshot's pixels.
	places []image.Point
	events []input.Event
	wait   time.Duration
}

type arguments struct {
	Actions []action `json:"actions" jsonschema:"Up to 10, which are done in order."`
}

func (a arguments) deeds() (deeds []deed, _ error) {
	if len(a.Actions) > maxActions {
		return nil, fmt.Errorf("a call has at most %d actions", maxActions)
	}
	for i, action := range a.Actions {
		d, err := action.deed()
		if err != nil {
			return nil, fmt.Errorf("action %d: %w", i+1, err)
		} else if d.words != "" {
			deeds = append(deeds, d)
		}
	}
	return deeds, nil
}

func (a action) deed() (deed, error) {
	switch kind := strings.ToLower(a.Action); kind {
	case "screenshot":
		return deed{}, nil // every call ends with one
	case "wait":
		if a.Seconds <= 0 || a.Seconds > maxWait {
			return deed{}, fmt.Errorf("wait takes seconds, up to %d", maxWait)
		}
		wait := time.Duration(a.Seconds * float64(time.Second))
		return deed{words: "Wait " + wait.String(), wait: wait}, nil
	case "type", "key":
		if a.X != nil && *a.X != 0 || a.Y != nil && *a.Y != 0 {
			return deed{}, fmt.Errorf("%s goes to what has the focus, and takes no place: click there first", kind)
		} else if kind == "type" {
			return typing(a.Text)
		}
		keys, err := input.ParseChord(cmp.Or(a.Keys, a.Text))
		return deed{words: "Press " + strings.Join(keys, "+"), events: input.Holding(keys)}, err
	case "move", "click", "drag", "scroll":
		return a.pointing(kind)
	}
	return deed{}, fmt.Errorf("%.40q is none of screenshot, move, click, drag, scroll, type, key and wait", a.Action)
}

func typing(text string) (d deed, _ error) {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	switch {
	case text == "" || utf8.RuneCountInString(text) > maxText:
		return d, fmt.Errorf("type takes a text of up to %d characters", maxText)
	case strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }):
		return d, errors.New("a text has no controls but line feeds and tabs: use key for the others")
	}
	if d.words = "Type " + strconv.Quote(text); strings.Contains(text, "\n") {
		d.words += `, where \n presses Enter`
	}
	for {
		i := strings.IndexAny(text, "\n\t")
		if i < 0 {
			d.events = append(d.events, input.Text(text))
			return d, nil
		}
		key := map[byte]string{'\n': "enter", '\t': "tab"}[text[i]]
		d.events, text = append(append(d.events, input.Text(text[:i])), input.Holding([]string{key})...), text[i+1:]
	}
}

func (a action) pointing(kind string) (d deed, err error) {
	if a.X == nil || a.Y == nil || kind == "drag" && (a.ToX == nil || a.ToY == nil) {
		return d, fmt.Errorf("%s needs x and y, and a drag also to_x and to_y", kind)
	}
	at, button := image.Pt(*a.X, *a.Y), strings.ToLower(cmp.Or(a.Button, input.Left))
	if !slices.Contains([]string{input.Left, input.Middle, input.Right}, button) {
		return d, errors.New("the button is left, middle or right")
	}
	switch kind {
	case "move":
		d.words = "Move the pointer to " + place(at)
	case "click":
		d, err = clicking(at, button, cmp.Or(a.Count, 1))
	case "drag":
		d = dragging(at, image.Pt(*a.ToX, *a.ToY), button)
	case "scroll":
		d, err = scrolling(at, strings.ToLower(a.Direction), cmp.Or(a.Count, 3))
	}
	if button != input.Left && (kind == "click" || kind == "drag") {
		d.words += " with the " + button + " button"
	}
	var held []string
	if err == nil && a.Keys != "" {
		if held, err = input.ParseChord(a.Keys); err == nil && !input.IsModifier(held[len(held)-1]) {
			err = errors.New("only ctrl, alt, shift and super can be held with the pointer")
		}
		d.words += ", holding " + strings.Join(held, "+")
	}
	if a.Target != "" {
		d.words += fmt.Sprintf("; the agent calls it %.*q", maxTarget, a.Target)
	}
	// Some programs take no click from a pointer that they have not seen arrive.
	d.events = append([]input.Event{input.Move(at), input.Pause(30 * time.Millisecond)}, input.Holding(held, d.events...)...)
	d.places = append([]image.Point{at}, d.places...)
	return d, err
}

func place(p image.Point) string { return fmt.Sprintf("(%d, %d)", p.X, p.Y) }

func clicking(at image.Point, button string, count int) (d deed, _ error) {
	if count < 1 || count > 3 {
		return d, errors.New("a click's count is 1, 2 or 3")
	}
	d.words = []string{"Click", "Double-click", "Triple-click"}[count-1] + " at " + place(at)
	for nth := 1; nth <= count; nth++ {
		d.events = append(d.events, input.Button{Name: button, Down: true, Nth: nth}, input.Button{Name: button, Nth: nth})
	}
	return d, nil
}

// dragging goes in steps, since programs begin a drag only after some movement.
func dragging(from, to image.Point, button string) deed {
	const pause = input.Pause(15 * time.Millisecond)
	events := []input.Event{input.Button{Name: button, Down: true, Nth: 1}, pause}
	for i := 1; i <= dragSteps; i++ {
		events = append(events, input.Move(from.Add(to.Sub(from).Mul(i).Div(dragSteps))), pause)
	}
	return deed{words: "Drag from " + place(from) + " to " + place(to), places: []image.Point{to}, events: append(events, input.Button{Name: button, Nth: 1})}
}

func scrolling(at image.Point, direction string, notches int) (deed, error) {
	unit, ok := map[string]image.Point{"up": {Y: -1}, "down": {Y: 1}, "left": {X: -1}, "right": {X: 1}}[direction]
	if !ok || notches < 1 || notches > maxNotches {
		return deed{}, fmt.Errorf("scroll takes a direction, which is up, down, left or right, and a count of up to %d", maxNotches)
	}
	return deed{words: fmt.Sprintf("Scroll %s by %d at %s", direction, notches, place(at)), events: []input.Event{input.Wheel(unit.Mul(notches))}}, nil
}
