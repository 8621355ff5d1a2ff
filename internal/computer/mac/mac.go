// Package mac captures the main display of a Mac, and works its pointer and keyboard.
//
// It needs no cgo, since two programs of the system do the work: screencapture, and
// osascript, whose JavaScript can call Core Graphics. So it also builds, and is tested, elsewhere.
package mac

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/pawl-runtime/pawl/internal/computer/input"
)

const (
	patience = time.Minute
	// postsAtOnce bounds the typing that follows a cancel, since a script is never cut off between a press and its release.
	postsAtOnce = 400

	sayAllow = "allow the program that Pawl runs in, such as Terminal, under System Settings, Privacy & Security, "
)

//go:embed quartz.js
var quartz string

// A Desktop has the paths of the two programs.
type Desktop struct{ Osascript, Screencapture string }

// Open returns that of this Mac.
func Open() Desktop { return Desktop{"/usr/bin/osascript", "/usr/sbin/screencapture"} }

// Close has nothing to give back.
func (Desktop) Close() error { return nil }

// status is what the script answers.
type status struct {
	Width, Height   int
	MayPost, MaySee bool
}

// Size is in points, as the pointer's places are. A capture may have more pixels.
func (d Desktop) Size(ctx context.Context) (image.Point, error) {
	s, err := d.script(ctx, []post{})
	return image.Pt(s.Width, s.Height), err
}

// Capture returns the main display.
func (d Desktop) Capture(ctx context.Context) (image.Image, error) {
	// Without the permission there would be a picture all the same, but with no window in it.
	if s, err := d.script(ctx, []post{}); err != nil || !s.MaySee {
		return nil, cmp.Or(err, errors.New("macOS does not show Pawl the screen: "+sayAllow+"Screen Recording"))
	}
	dir, err := os.MkdirTemp("", "pawl-screen-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "screen.png")
	if _, err := run(ctx, "", d.Screencapture, "-x", "-D", "1", "-t", "png", file); err != nil {
		return nil, err
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	return png.Decode(bytes.NewReader(data))
}

// Send returns when the events have been posted.
func (d Desktop) Send(ctx context.Context, events []input.Event) error {
	posts, err := translate(events)
	for len(posts) > 0 && err == nil {
		n := min(len(posts), postsAtOnce)
		for n < len(posts) && !posts[n-1].atRest {
			n++
		}
		var s status
		if s, err = d.script(context.WithoutCancel(ctx), posts[:n]); err == nil && !s.MayPost {
			err = errors.New("macOS does not let Pawl use the pointer and the keyboard: " + sayAllow + "Accessibility")
		}
		if posts = posts[n:]; len(posts) > 0 {
			err = cmp.Or(err, context.Cause(ctx))
		}
	}
	return err
}

// script gives the posts on standard input, where no other process sees what is typed. They hold only numbers and base64.
func (d Desktop) script(ctx context.Context, posts []post) (s status, _ error) {
	list, _ := json.Marshal(posts)
	out, err := run(ctx, fmt.Sprintf("%s\nmain(%s);\n", quartz, list), d.Osascript, "-l", "JavaScript", "-")
	if err == nil && json.Unmarshal(out, &s) != nil {
		err = fmt.Errorf("osascript answered %.200q", out)
	}
	return s, err
}

func run(ctx context.Context, stdin, program string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	// In a group of its own, it is spared the Ctrl-C that cancels the turn.
	cmd.Stdin, cmd.SysProcAttr = strings.NewReader(stdin), &syscall.SysProcAttr{Setpgid: true}
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s failed (%w): %.500s", filepath.Base(program), err, bytes.TrimSpace(exit.Stderr))
	}
	return out, err
}
