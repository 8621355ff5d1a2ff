// Package acp serves editors over version 1 of the Agent Client Protocol.
//
// The protocol's session is Pawl's, and its prompt is a turn. All that the editor
// is shown is read from the log, so a replay and a live turn are the same code.
package acp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/rpcline"
	"github.com/pawl-runtime/pawl/store"
)

// Options are what the command line adds to what the editor asks.
type Options struct {
	// Wish returns what is asked of a turn in dir, of a session that before describes unless it is new.
	Wish func(dir string, before store.Session) (app.Wish, error)
	// Person is who decides requests, for the log.
	Person  string
	Version string
	// Warnings are shown with the next turn.
	Warnings <-chan error
}

// An agent is the server's side of one connection.
type agent struct {
	Options
	app  *app.App
	conn *sdk.AgentSideConnection
	// ctx ends with the connection. A request's context ends only if the editor takes the request back.
	ctx context.Context
	// These say what the editor can show.
	forms, notices atomic.Bool

	mu       sync.Mutex
	sessions map[sdk.SessionId]*session
	helpers  sync.WaitGroup
}

// Serve returns when in or ctx has ended. Turns that are under way are left for [app.App.Close] to interrupt.
func Serve(ctx context.Context, a *app.App, in io.Reader, out io.Writer, o Options) {
	lines, ctx := rpcline.Open(ctx, in, out)
	defer lines.Close()
	g := &agent{Options: o, app: a, ctx: ctx, sessions: map[sdk.SessionId]*session{}}
	g.mu.Lock() // no session opens before it has a connection to speak on
	g.conn = sdk.NewAgentSideConnection(g, lines, lines)
	g.conn.SetLogger(slog.New(slog.DiscardHandler)) // it would quote messages, and they hold credentials
	g.mu.Unlock()

	<-ctx.Done()
	lines.Settle()
	g.mu.Lock()
	g.sessions = nil
	g.mu.Unlock()
	g.helpers.Wait()
}

// spawn runs f, which must end with the connection, and reports false if that has ended.
func (g *agent) spawn(f func()) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.sessions != nil {
		g.helpers.Go(f)
	}
	return g.sessions != nil
}

func (g *agent) Initialize(_ context.Context, p sdk.InitializeRequest) (sdk.InitializeResponse, error) {
	can := p.ClientCapabilities
	g.forms.Store(can.Elicitation != nil && can.Elicitation.Form != nil)
	g.notices.Store(can.Session != nil && can.Session.Notices != nil)
	return sdk.InitializeResponse{
		ProtocolVersion: sdk.ProtocolVersionNumber,
		AgentInfo:       &sdk.Implementation{Name: "pawl", Title: new("Pawl"), Version: g.Version},
		AuthMethods:     []sdk.AuthMethod{},
		AgentCapabilities: sdk.AgentCapabilities{
			LoadSession:        true,
			McpCapabilities:    sdk.McpCapabilities{Http: true, Sse: true},
			PromptCapabilities: sdk.PromptCapabilities{Image: true, EmbeddedContext: true},
			SessionCapabilities: sdk.SessionCapabilities{
				List: &sdk.SessionListCapabilities{}, Resume: &sdk.SessionResumeCapabilities{},
				Close: &sdk.SessionCloseCapabilities{}, Delete: &sdk.SessionDeleteCapabilities{},
			},
		},
	}, nil
}

func (g *agent) Authenticate(context.Context, sdk.AuthenticateRequest) (r sdk.AuthenticateResponse, _ error) {
	return r, invalid("Pawl has no sign-in: it reads the models' keys from its settings and its environment")
}

func (g *agent) Logout(context.Context, sdk.LogoutRequest) (r sdk.LogoutResponse, _ error) {
	return r, sdk.NewMethodNotFound(sdk.AgentMethodLogout)
}

func (g *agent) SetSessionConfigOption(context.Context, sdk.SetSessionConfigOptionRequest) (r sdk.SetSessionConfigOptionResponse, _ error) {
	return r, sdk.NewMethodNotFound(sdk.AgentMethodSessionSetConfigOption)
}

// The protocol's codes for errors.
const (
	codeInvalid  = -32602
	codeFailed   = -32603
	codeNotFound = -32002
)

func invalid(format string, args ...any) error {
	return sdk.NewRequestError(codeInvalid, fmt.Sprintf(format, args...), nil)
}

// explain puts an error's cause in the message, which is all that some editors show.
func explain(err error) error {
	code := codeFailed
	switch _, explained := errors.AsType[*sdk.RequestError](err); {
	case err == nil || explained:
		return err
	case errors.Is(err, store.ErrNotFound):
		code = codeNotFound
	case errors.Is(err, pawl.ErrInvalid), errors.Is(err, pawl.ErrNoTurn):
		code = codeInvalid
	}
	return sdk.NewRequestError(code, err.Error(), nil)
}
