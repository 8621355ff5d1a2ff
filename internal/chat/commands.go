package chat

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/chat/connector"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/store"
)

const (
	maxOpen = 100 // requests that can be named
	// several is the subject of plain text while more than one question is open.
	several = "several"
)

// numberOf returns what a person calls a request. An approval must name it, so that
// none that was meant for one call, or was sent twice, can reach the next.
func numberOf(request string) string {
	return strconv.Itoa(1000 + int(crc32.ChecksumIEEE([]byte(request))%9000))
}

// A command is a message to the bridge. They are plain words, since Slack keeps those with a slash to itself.
type command struct{ verb, number, rest string }

// parseCommand returns no verb for a message that only starts like one, such as "approve the draft".
func parseCommand(m connector.Message) command {
	word := func(text string) (first, rest string) {
		end := strings.IndexFunc(text+" ", unicode.IsSpace)
		return text[:end], strings.TrimSpace(text[end:])
	}
	verb, rest := word(strings.TrimPrefix(strings.Trim(m.Text, "`"), "/"))
	number, more := word(rest)
	number = strings.TrimRight(number, ".:,")
	numbered := len(number) == 4 && strings.Trim(number, "0123456789") == ""
	switch verb = strings.ToLower(strings.TrimRight(verb, ".!")); {
	case len(m.Files) > 0:
	case m.Text == "/start": // Telegram's button
		return command{verb: "help"}
	case rest == "" && slices.Contains([]string{"help", "status", "stop", "resume", "more", "approve", "always", "deny"}, verb):
		return command{verb: verb}
	case numbered && (verb == "deny" || verb == "answer" && more != "" || (verb == "approve" || verb == "always") && more == ""):
		return command{verb, number, more}
	}
	return command{}
}

// subject returns the request or the turn that a message is about. Plain text is about the question that its sender was asked.
func (v visit) subject(c command, asked []string) string {
	if c.verb == "stop" && v.session.Status.Open() {
		return v.session.Turn
	}
	meant := slices.DeleteFunc(slices.Clone(v.open), func(r store.Request) bool {
		if c.verb == "" {
			return !slices.Contains(asked, r.ID) || v.Text == "" || len(v.Files) > 0
		}
		return numberOf(r.ID) != c.number
	})
	if len(meant) > 1 && c.verb == "" {
		return several
	} else if len(meant) != 1 {
		return ""
	}
	return meant[0].ID
}

func (v visit) obey(ctx context.Context, c command, about string) (reply string, _ error) {
	switch {
	case c.verb == "help":
		return help, nil
	case c.verb == "status":
		return v.status(), nil
	case c.verb == "more": // it has opened a window by arriving
		return "", nil
	case c.verb == "stop" && about == "":
		return "No turn is under way.", nil
	case c.verb == "stop":
		if err := v.hub.Abandon(ctx, v.session, about); !errors.Is(err, pawl.ErrNoTurn) {
			return "", err
		}
		return "", nil
	case c.verb == "resume" && v.session.Status != event.Paused:
		return "No turn is paused.", nil
	case c.verb == "resume":
		return "", v.hub.Resume(ctx, v.caller, v.session, nil)
	case about == several:
		return "Several questions are open, so name one: `answer NUMBER TEXT`. " + v.status(), nil
	case c.number == "" && about == "":
		return "Give the request's number after that word. " + v.status(), nil
	case about == "":
		return "That number names none of the open requests. " + v.status(), nil
	}
	return "", v.decide(ctx, c, about)
}

func (v visit) decide(ctx context.Context, c command, id string) error {
	i := slices.IndexFunc(v.open, func(r store.Request) bool { return r.ID == id })
	if i < 0 {
		return nil // this very message decided it, before a crash
	}
	d := resource.Decision{Decision: event.Approve}
	switch options := v.open[i].Options; c.verb {
	case "always":
		d.Always = "session"
	case "deny":
		d = resource.Decision{Decision: event.Deny, Reason: c.rest}
	case "answer":
		d = resource.Decision{Answer: c.rest}
		if n, err := strconv.Atoi(c.rest); err == nil && n >= 1 && n <= len(options) && !slices.Contains(options, c.rest) {
			d.Answer = options[n-1]
		}
	}
	return v.hub.Decide(ctx, v.caller, id, d)
}

func (v visit) status() string {
	s := v.hub.View(v.session)
	var text strings.Builder
	switch {
	case s.Status == event.Paused:
		fmt.Fprintf(&text, "The turn is paused (%s). Say `resume` or `stop`.", s.Paused)
	case s.Status.Open():
		fmt.Fprintf(&text, "The turn is %s. %s", s.Status, literal(s.Problem))
	default:
		text.WriteString("No turn is under way.")
	}
	if len(s.Queue) > 0 {
		fmt.Fprintf(&text, " Messages in the queue: %d.", len(s.Queue))
	}
	if len(v.open) > 0 {
		text.WriteString("\n\n" + request(v.open[0].RequestOpened))
	}
	return text.String()
}
