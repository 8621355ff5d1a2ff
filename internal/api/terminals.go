package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/danielgtaylor/huma/v2"

	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/hub"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/terminal"
	"github.com/pawl-runtime/pawl/internal/terminal/screen"
)

const (
	// pingEvery keeps a socket open through proxies, and is how soon it ends when the ceiling is lowered.
	pingEvery    = 5 * time.Second
	pingPatience = 30 * time.Second
	// window is how many bytes of frames may be on their way, so that a slow line shows the present and not the past.
	window = 64 << 10
	// A socket that the server ends is closed with this plus the status of the problem.
	closeCodes = 4000
)

type (
	terminalKey  struct{}
	captureInput struct {
		Scrollback bool `query:"scrollback" doc:"Begin with the rows that have left the screen."`
	}
)

// inTerminal finds the terminal {terminal}, for [terminalOf].
func inTerminal() guard {
	return users().and(inSession()).and(guard{"the terminal's own user", func(ctx context.Context, a *API, c access.Caller) (context.Context, error) {
		t, err := a.hub.Terminal(c, sessionOf(ctx), param(ctx, "terminal"))
		return context.WithValue(ctx, terminalKey{}, t), err
	}})
}

// atTerminal is the guard for reading one, and for typing in it.
func atTerminal() guard {
	return inTerminal().and(guard{"one who may have its sandbox", func(ctx context.Context, a *API, c access.Caller) (context.Context, error) {
		return ctx, a.hub.MayUse(c, sessionOf(ctx), terminalOf(ctx))
	}})
}

func terminalOf(ctx context.Context) terminal.Terminal {
	return ctx.Value(terminalKey{}).(terminal.Terminal)
}

func terminalProblem(ctx context.Context, err error) error {
	return hub.TerminalProblem(terminalOf(ctx).ID, err)
}

func (a *API) terminalRoutes() {
	const all, one = "/v1/sessions/{id}/terminals", "/v1/sessions/{id}/terminals/{terminal}"

	route(a, op{users().and(inSession()), "POST " + all, "createTerminal", "Start a shell in the session's directory"}, http.StatusCreated,
		func(ctx context.Context, in *maybe[resource.NewTerminal]) (resource.Terminal, error) {
			t, err := a.hub.OpenTerminal(ctx, access.From(ctx), sessionOf(ctx), in.body())
			if err != nil {
				return resource.Terminal{}, err
			}
			return a.hub.ViewTerminal(ctx, access.From(ctx), sessionOf(ctx), t)
		})

	route(a, op{users().and(inSession()), "GET " + all, "listTerminals", "List the caller's terminals in the session"}, http.StatusOK,
		func(ctx context.Context, _ *none) (resource.Page[resource.Terminal], error) {
			return whole(a.hub.Terminals(ctx, access.From(ctx), sessionOf(ctx)))
		})

	route(a, op{inTerminal(), "GET " + one, "getTerminal", "Get a terminal"}, http.StatusOK,
		func(ctx context.Context, _ *none) (resource.Terminal, error) {
			return a.hub.ViewTerminal(ctx, access.From(ctx), sessionOf(ctx), terminalOf(ctx))
		})

	action(a, op{inTerminal(), "DELETE " + one, "closeTerminal", "End a terminal and all its processes"},
		func(ctx context.Context, _ *none) error { return terminalProblem(ctx, terminalOf(ctx).Close(ctx)) })

	route(a, op{atTerminal(), "GET " + one + "/text", "captureTerminal", "Get the text on a terminal's screen"}, http.StatusOK,
		func(ctx context.Context, in *captureInput) (resource.Capture, error) {
			text, err := terminalOf(ctx).Text(ctx, in.Scrollback)
			return resource.Capture{Text: text}, terminalProblem(ctx, err)
		})

	action(a, op{atTerminal(), "POST " + one + "/input", "typeInTerminal", "Type in a terminal, or resize it"},
		func(ctx context.Context, in *with[screen.Input]) error {
			if err := in.Body.Check(); err != nil {
				return resource.Invalidf("%v", err)
			}
			return terminalProblem(ctx, terminalOf(ctx).Send(ctx, in.Body))
		})

	upgrade := huma.Operation{DefaultStatus: http.StatusSwitchingProtocols, Responses: map[string]*huma.Response{
		"101": {Description: "A WebSocket, which sends frames of the screen and takes what typeInTerminal does, each as JSON"},
	}}
	register(a, op{atTerminal(), "GET " + one + "/socket", "watchTerminal", "Watch a terminal and type in it"}, upgrade,
		func(ctx context.Context, _ *none) (any, error) {
			if !strings.EqualFold(exchangeOf(ctx).r.Header.Get("Upgrade"), "websocket") {
				return nil, resource.Problemf(http.StatusUpgradeRequired, "upgrade", "the route is a WebSocket: a proxy must pass on the headers Upgrade and Connection")
			}
			return http.HandlerFunc(a.terminalSocket), nil
		})
}

// terminalSocket relays between a WebSocket and a terminal's keeper, until either ends or the caller may go on no longer.
func (a *API) terminalSocket(w http.ResponseWriter, r *http.Request) {
	c, t := access.From(r.Context()), terminalOf(r.Context())
	ctx, stop := a.hub.While(r.Context(), c)
	defer stop()
	line, err := t.Watch(ctx)
	if err != nil {
		a.refuse(w, r, terminalProblem(ctx, err))
		return
	}
	defer line.Close()
	// The gate has checked the origin. The library's own check would refuse that of a proxy.
	socket, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true})
	if err != nil {
		return
	}
	socket.SetReadLimit(8 * screen.MaxInput)

	ctx, end := context.WithCancelCause(ctx)
	var relays sync.WaitGroup
	relays.Go(func() { end(terminalProblem(ctx, sendFrames(line, socket))) })
	relays.Go(func() { end(takeInputs(line, socket)) })
	relays.Go(func() {
		for ctx.Err() == nil {
			select {
			case <-ctx.Done():
			case <-time.After(pingEvery):
				if err := a.hub.MayUse(c, sessionOf(ctx), t); err != nil {
					end(err)
				}
				relays.Go(func() {
					if err := ping(socket); err != nil {
						end(err)
					}
				})
			}
		}
	})
	<-ctx.Done()
	_ = line.Close() // first, so that nothing more is typed
	problem := resource.ProblemOf(context.Cause(ctx))
	_ = socket.Close(websocket.StatusCode(closeCodes+problem.Status), strings.ToValidUTF8(problem.Detail[:min(len(problem.Detail), 120)], ""))
	relays.Wait()
}

// The socket's calls get no context that ends, since that would drop the connection with no word of why. Its Close ends them.

func ping(socket *websocket.Conn) error {
	ctx, cancel := context.WithTimeout(context.Background(), pingPatience)
	defer cancel()
	return socket.Ping(ctx)
}

func sendFrames(line *terminal.Line, socket *websocket.Conn) error {
	for sent := 0; ; {
		frame, err := line.Frame()
		if err == nil {
			err = socket.Write(context.Background(), websocket.MessageText, frame)
		}
		sent += len(frame)
		if err == nil && sent > window {
			sent, err = 0, ping(socket)
		}
		if err != nil {
			return err
		}
	}
}

func takeInputs(line *terminal.Line, socket *websocket.Conn) error {
	for {
		_, message, err := socket.Read(context.Background())
		if err != nil {
			return err
		}
		var in screen.Input
		decoder := json.NewDecoder(bytes.NewReader(message))
		decoder.DisallowUnknownFields()
		if err := errors.Join(decoder.Decode(&in), in.Check()); err != nil {
			return resource.Invalidf("%v", err)
		}
		_ = line.Send(in) // if the terminal has gone, the other direction says so
	}
}
