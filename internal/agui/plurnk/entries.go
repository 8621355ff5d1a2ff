package plurnk

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"net/http"
	"strings"
	"unicode/utf16"

	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/hub"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/store"
)

const (
	// stdout has a command's errors too, since Pawl keeps the two in order.
	stdout    = "stdout"
	maxOutput = 64 << 10 // of a command that is running
)

// An entry is something that can be read: a file, a row or a command's output.
type entry struct {
	ID          int64              `json:"id"`
	Scope       string             `json:"scope"`
	WorkspaceID int64              `json:"workspaceId"`
	Scheme      string             `json:"scheme"`
	Pathname    string             `json:"pathname"`
	Tags        []string           `json:"tags"`
	Channels    map[string]channel `json:"channels"`

	main string // the channel that is meant if none is named
}

type channel struct {
	Content       string `json:"content"`
	ContentLength int    `json:"contentLength"`
	Mimetype      string `json:"mimetype"`
	Tokens        int    `json:"tokens"` // an estimate
	State         string `json:"state"`
}

// length counts as JavaScript does, in which clients keep their offsets.
func length(text string) int { return len(utf16.Encode([]rune(text))) }

func channelOf(text, state string) channel {
	return channel{text, length(text), "text/plain", len(text) / 4, state}
}

func (r *row) state() string {
	switch r.Status {
	case 0:
		return "active"
	case http.StatusOK:
		return "closed"
	}
	return "errored"
}

func (c *call) readEntry(ctx context.Context, a *action) (any, error) {
	if a.Target == "" {
		return nil, a.lacks("target")
	} else if a.Offset != nil && a.Channel == "" {
		return nil, a.lacks("channel with an offset")
	}
	e, err := c.entry(ctx, a.Target)
	ch, has := e.Channels[a.Channel]
	if errors.Is(err, fs.ErrNotExist) || err == nil && a.Channel != "" && !has {
		return object{"status": http.StatusNotFound, "entry": nil}, nil
	} else if err != nil {
		return object{"status": failed(err).Status, "entry": nil, "error": err.Error()}, nil
	}
	if a.Offset != nil {
		units := utf16.Encode([]rune(ch.Content))
		ch.Content = string(utf16.Decode(units[min(max(*a.Offset, 0), len(units)):]))
	}
	if has {
		e.Channels = map[string]channel{a.Channel: ch}
	}
	return object{"status": http.StatusOK, "entry": e}, nil
}

// entry returns [fs.ErrNotExist] for what does not exist, and for what is hidden.
func (c *call) entry(ctx context.Context, target string) (entry, error) {
	e := entry{Scope: "workspace", WorkspaceID: c.number, Scheme: "file", Tags: []string{}, main: "body"}
	if scheme, rest, _ := strings.Cut(target, "://"); scheme == "sh" || scheme == "log" {
		path, fragment, _ := strings.Cut(rest, "#")
		e.Scheme, e.Pathname = scheme, path
		r, session, err := c.rowAt(ctx, strings.Trim(path, "/"), scheme == "sh")
		if err != nil {
			return e, err
		} else if scheme == "log" {
			e.ID, e.Channels = r.ID, map[string]channel{e.main: channelOf(encode(r), "static")}
			return e, nil
		}
		e.ID, e.main = r.entry, stdout
		if e.Channels = (map[string]channel{stdout: channelOf(c.output(session, r), r.state()), "stderr": channelOf("", r.state())}); fragment != "" {
			e.main = fragment
		}
		return e, nil
	}
	path, err := local(target)
	if err != nil {
		return e, err
	} else if c.caller.Limited() {
		return e, resource.Forbiddenf("a key that is limited to an agent cannot read files itself")
	}
	settings, err := c.hub.Defaults(ctx, c.caller, c.project.ID)
	if err != nil {
		return e, err
	}
	hides, err := c.hub.App.Hider(ctx, settings)
	if err != nil {
		return e, err
	}
	text, err := app.ReadText(settings.Dir, path, hides)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		err = resource.Problemf(http.StatusUnsupportedMediaType, "", "%s: %v", path, err)
	}
	sum := fnv.New32a()
	fmt.Fprint(sum, c.project.ID, path)
	e.ID, e.Pathname = int64(sum.Sum32()), "/"+path
	e.Channels = map[string]channel{e.main: channelOf(c.hub.App.Redact(settings.Dir, text), "static")}
	return e, err
}

// rowAt looks in the thread's session and in the client sessions, since a target does not say whose it is. The latest wins.
func (c *call) rowAt(ctx context.Context, coordinate string, command bool) (found *row, session string, _ error) {
	for n, s := 1, c.session; ; n++ {
		consider := func(r *row) {
			if r.coordinate() == coordinate && (!command || r.isCommand() && r.entry != 0) && (found == nil || command && r.At.After(found.At)) {
				found, session = r, s.ID
			}
		}
		l, err := c.read(ctx, s.ID, consider)
		if err != nil {
			return nil, "", err
		}
		for _, r := range l.calls {
			if command && r.Status == 0 {
				consider(r)
			}
		}
		s, err = c.hub.Find(ctx, c.caller, hub.SessionName(c.caller, c.project.ID, clientName(n)))
		if errors.Is(err, store.ErrNotFound) || n > maxClientSessions {
			break
		} else if err != nil {
			return nil, "", err
		}
	}
	if found == nil {
		return nil, "", fs.ErrNotExist
	}
	return found, session, nil
}

// output is in the log once the command has ended, and until then with its keeper.
func (c *call) output(session string, r *row) string {
	if r.Rx.Content != nil {
		return *r.Rx.Content
	}
	for _, record := range c.hub.App.Jobs(session) {
		if record.Name() == r.key {
			text, _, _ := record.Output(0, maxOutput) // none is no error to a watcher
			return plain.Output(text)
		}
	}
	return ""
}
