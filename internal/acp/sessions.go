package acp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/attend"
	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/store"
)

// source marks the sessions that an editor began.
const source = "acp"

const pageSize = 100

func (g *agent) NewSession(ctx context.Context, p sdk.NewSessionRequest) (r sdk.NewSessionResponse, _ error) {
	dir, servers, err := workplace(p.Cwd, p.McpServers, p.AdditionalDirectories, p.SystemPrompt)
	if err != nil {
		return r, err
	}
	wish, err := g.Wish(dir, store.Session{})
	if wish.Settings.Owner.Source = source; err == nil {
		wish.Settings, err = g.app.Complete(ctx, wish.Settings, event.Settings{})
	}
	if err != nil {
		return r, explain(err)
	}
	created := g.app.NewSession()
	if err := created.Configure(ctx, wish.Settings); err != nil {
		return r, explain(err)
	}
	info, err := created.Info(ctx)
	if err == nil {
		err = g.open(ctx, info, dir, servers, false)
	}
	return sdk.NewSessionResponse{SessionId: sdk.SessionId(info.ID), Modes: modes(info)}, explain(err)
}

func (g *agent) LoadSession(ctx context.Context, p sdk.LoadSessionRequest) (r sdk.LoadSessionResponse, err error) {
	dir, servers, err := workplace(p.Cwd, p.McpServers, p.AdditionalDirectories, p.SystemPrompt)
	if err == nil {
		r.Modes, err = g.reopen(ctx, p.SessionId, dir, servers, true)
	}
	return r, explain(err)
}

func (g *agent) ResumeSession(ctx context.Context, p sdk.ResumeSessionRequest) (r sdk.ResumeSessionResponse, err error) {
	dir, servers, err := workplace(p.Cwd, p.McpServers, p.AdditionalDirectories, p.SystemPrompt)
	if err == nil {
		r.Modes, err = g.reopen(ctx, p.SessionId, dir, servers, false)
	}
	return r, explain(err)
}

func (g *agent) reopen(ctx context.Context, id sdk.SessionId, dir string, servers config.MCP, replay bool) (*sdk.SessionModeState, error) {
	info, err := g.find(ctx, id)
	if err != nil {
		return nil, err
	}
	// A conversation is full of paths, so it moves only if its directory is gone.
	if _, err := os.Stat(info.Settings.Dir); err == nil {
		if dir != info.Settings.Dir && dir != info.Settings.Origin {
			return nil, invalid("session %s works in %s, not in %s", id, info.Settings.Dir, dir)
		}
		dir = info.Settings.Dir
	}
	g.forget(id)
	return modes(info), g.open(ctx, info, dir, servers, replay)
}

// find describes a stored session that an editor may have.
func (g *agent) find(ctx context.Context, id sdk.SessionId) (store.Session, error) {
	info, err := g.app.Session(string(id)).Info(ctx)
	switch {
	case err != nil:
	case info.ID != string(id):
		err = invalid("%q is a session's name; its id is %s", id, info.ID)
	case info.Settings.Parent.Session != "":
		err = invalid("session %s is a child; open its parent, %s", id, info.Settings.Parent.Session)
	case !app.Owns(info.Settings):
		err = invalid("session %s belongs to another program's agent (%q)", id, info.Settings.Agent)
	}
	return info, err
}

// open lets the editor prompt a session. Once ctx, the request's, has ended, it goes on with any turn that was left.
func (g *agent) open(ctx context.Context, info store.Session, dir string, servers config.MCP, replay bool) error {
	s := &session{agent: g, Session: g.app.Session(info.ID), id: sdk.SessionId(info.ID), dir: dir, asked: make(chan string, 1)}
	s.ctx, s.close = context.WithCancel(g.app.LendMCP(g.ctx, info.ID, servers))
	s.view = newView(s.send, dir, g.notices.Load())
	s.view.muted = !replay
	if err := s.catchUp(ctx, info); err != nil {
		s.close()
		return err
	}
	s.view.muted = false

	// The SDK ends a request's context when the response is out, and only then does the editor know the session.
	s.prompting.Lock()
	if !g.spawn(func() {
		defer s.prompting.Unlock()
		select {
		case <-ctx.Done():
			s.offerCommands(info.Settings)
		case <-s.ctx.Done():
		}
	}) {
		s.prompting.Unlock()
	}
	if info.Status.Open() {
		s.attend(info, nil, ctx.Done())
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.sessions != nil {
		g.sessions[s.id] = s
	}
	return nil
}

func (g *agent) session(id sdk.SessionId) (*session, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if s := g.sessions[id]; s != nil {
		return s, nil
	}
	return nil, sdk.NewRequestError(codeNotFound, fmt.Sprintf("session %q is not open: use session/new or session/load", id), nil)
}

// forget stops showing a session, and leaves its turn as it is.
func (g *agent) forget(id sdk.SessionId) {
	g.mu.Lock()
	s := g.sessions[id]
	delete(g.sessions, id)
	g.mu.Unlock()
	if s != nil {
		s.close()
		if r := s.run.Load(); r != nil {
			<-r.done
		}
	}
}

func (g *agent) CloseSession(_ context.Context, p sdk.CloseSessionRequest) (r sdk.CloseSessionResponse, _ error) {
	s, err := g.session(p.SessionId)
	if err == nil {
		err = s.cancel()
		// One of its own that is paused would be left for whoever next drains the home.
		if info, _ := s.Info(g.ctx); err == nil && info.Settings.Editor && info.Status == event.Paused {
			err = attend.Cancel(g.ctx, s.Session)
		}
		g.forget(s.id)
		g.app.LendMCP(g.ctx, string(s.id), nil)
	}
	return r, explain(err)
}

func (g *agent) DeleteSession(ctx context.Context, p sdk.DeleteSessionRequest) (r sdk.DeleteSessionResponse, _ error) {
	_, _ = g.CloseSession(ctx, sdk.CloseSessionRequest{SessionId: p.SessionId}) // it need not be open
	info, err := g.find(ctx, p.SessionId)
	if err == nil {
		err = g.app.Session(info.ID).Delete(ctx)
	}
	if errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	return r, explain(err)
}

// ListSessions has for its cursor the number of sessions on the pages before.
func (g *agent) ListSessions(ctx context.Context, p sdk.ListSessionsRequest) (r sdk.ListSessionsResponse, err error) {
	var skip uint64
	if p.Cursor != nil {
		if skip, err = strconv.ParseUint(*p.Cursor, 10, 30); err != nil {
			return r, invalid("%.40q is no cursor that session/list gave", *p.Cursor)
		}
	}
	end := int(skip) + pageSize
	filter := store.Filter{Roots: true, Own: true, Limit: end + 1}
	if p.Cwd != nil {
		if !filepath.IsAbs(*p.Cwd) {
			return r, invalid("cwd must be an absolute path, and %q is not", *p.Cwd)
		}
		resolved, _ := filepath.EvalSymlinks(*p.Cwd)
		filter.Dir = cmp.Or(resolved, *p.Cwd)
	}
	all, err := g.app.Sessions(ctx, filter)
	if len(all) > end {
		all, r.NextCursor = all[:end], new(strconv.Itoa(end))
	}
	r.Sessions = []sdk.SessionInfo{}
	for _, s := range all[min(int(skip), len(all)):] {
		listed := sdk.SessionInfo{SessionId: sdk.SessionId(s.ID), Cwd: s.Settings.Dir, UpdatedAt: new(s.Updated.Format(time.RFC3339))}
		if s.Title != "" {
			listed.Title = &s.Title
		}
		if app.Owns(s.Settings) {
			r.Sessions = append(r.Sessions, listed)
		}
	}
	return r, explain(err)
}

func (g *agent) SetSessionMode(ctx context.Context, p sdk.SetSessionModeRequest) (r sdk.SetSessionModeResponse, _ error) {
	s, err := g.session(p.SessionId)
	if err == nil && p.ModeId == "" {
		err = invalid("modeId is one of plan, ask, edit and all")
	} else if err == nil {
		err = s.SetMode(ctx, policy.Mode(p.ModeId), g.Person)
	}
	return r, explain(err)
}

func modes(info store.Session) *sdk.SessionModeState {
	mode := func(id policy.Mode, name, description string) sdk.SessionMode {
		return sdk.SessionMode{Id: sdk.SessionModeId(id), Name: name, Description: &description}
	}
	return &sdk.SessionModeState{
		CurrentModeId: sdk.SessionModeId(cmp.Or(info.Settings.Mode, string(policy.Edit))),
		AvailableModes: []sdk.SessionMode{
			mode(policy.Plan, "Plan", "Change nothing until a plan is approved"),
			mode(policy.Ask, "Ask", "Ask before each change"),
			mode(policy.Edit, "Edit", "Edit the workspace and run sandboxed commands; ask before the rest"),
			mode(policy.All, "All", "Ask only to get past the sandbox"),
		},
	}
}

// workplace checks what the editor says of where a session works, and with which servers.
func workplace(cwd string, servers []sdk.McpServer, more []string, system *sdk.SystemPrompt) (string, config.MCP, error) {
	dir, err := filepath.EvalSymlinks(cwd)
	switch {
	case !filepath.IsAbs(cwd):
		return "", nil, invalid("cwd must be an absolute path, and %q is not", cwd)
	case err != nil:
		return "", nil, invalid("cwd: %v", err)
	case len(more) > 0:
		return "", nil, invalid("additionalDirectories is not offered: start pawl acp with --add-dir")
	case system != nil:
		return "", nil, invalid("systemPrompt is not offered: start pawl acp with --agent")
	}
	lent := config.MCP{}
	for _, server := range servers {
		name, s := mcpServer(server)
		if _, err := s.Validate(name); err != nil {
			return "", nil, invalid("MCP server %q: %v", name, err)
		} else if _, twice := lent[name]; twice {
			return "", nil, invalid("two MCP servers are named %q", name)
		}
		lent[name] = s
	}
	return dir, lent, nil
}

func mcpServer(server sdk.McpServer) (name string, s config.MCPServer) {
	var headers []sdk.HttpHeader
	s.Env, s.Headers = map[string]string{}, map[string]string{}
	switch {
	case server.Stdio != nil:
		name, s.Command, s.Args = server.Stdio.Name, server.Stdio.Command, server.Stdio.Args
		for _, v := range server.Stdio.Env {
			s.Env[v.Name] = v.Value
		}
	case server.Http != nil:
		name, s.URL, headers = server.Http.Name, server.Http.Url, server.Http.Headers
	case server.Sse != nil:
		name, s.URL, s.SSE, headers = server.Sse.Name, server.Sse.Url, true, server.Sse.Headers
	case server.Acp != nil:
		name = server.Acp.Name
	}
	for _, h := range headers {
		s.Headers[h.Name] = h.Value
	}
	return name, s
}
