package app

import (
	"context"
	"path/filepath"
	"strings"
	"sync"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/config"
)

// loans are the MCP servers that a front end's peer has lent to sessions, by their ids.
// They hold credentials, so no other process and no file learns of them.
type loans struct{ sync.Map }

func (*loans) Close() error { return nil }

type loanKey struct{}

func (a *App) loans() *loans { return keep(a, loanKey{}, func() *loans { return &loans{} }) }

// LendMCP gives more servers to a session and its children, in place of any that it was lent before.
// Settings do not name their session, so only calls under the returned context find the loan.
func (a *App) LendMCP(ctx context.Context, session string, servers config.MCP) context.Context {
	if len(servers) == 0 {
		a.loans().Delete(session)
	} else {
		a.loans().Store(session, servers)
	}
	return context.WithValue(ctx, loanKey{}, session)
}

// lentTo returns the servers that were lent to a turn's session, or to that of its root.
func (a *App) lentTo(ctx context.Context, s event.Settings) config.MCP {
	session, _ := ctx.Value(loanKey{}).(string)
	for depth := s.Parent.Depth; depth > 0; depth-- {
		session = s.Parent.Session
		if depth > 1 {
			parent, _ := a.Store.Session(ctx, session)
			s = parent.Settings
		}
	}
	lent, _ := a.loans().Load(session)
	servers, _ := lent.(config.MCP)
	return servers
}

// redactLent takes all of a lent server's variables and headers for secrets, but for paths and media types.
func (b *assembly) redactLent(c config.MCPServer) {
	for _, value := range c.Env {
		if !filepath.IsAbs(value) {
			b.redact(value)
		}
	}
	for name, value := range c.Headers {
		if !strings.EqualFold(name, "Accept") && !strings.EqualFold(name, "Content-Type") {
			_, afterScheme, _ := strings.Cut(value, " ")
			b.redact(value, afterScheme)
		}
	}
}
