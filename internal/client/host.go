package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/front"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/store"
)

// This file makes a client a [front.Host], whose comments hold for it.

const (
	maxPage   = 500
	maxImport = 256 << 20
)

// Session returns the one with an id or a name.
func (c *Client) Session(ref string) front.Session { return &session{c: c, ref: ref} }

// NewSession returns one without a name, which its first prompt makes.
func (c *Client) NewSession() front.Session { return &session{c: c, unnamed: true} }

// Sessions leaves out the archive. Of one directory it lists only those that no other user began, since they are there to be continued.
func (c *Client) Sessions(ctx context.Context, f store.Filter) (sessions []store.Session, _ error) {
	var me resource.Caller
	if f.Dir != "" {
		var err error
		if me, err = Call[resource.Caller](ctx, c, http.MethodGet, "/v1/me", nil); err != nil {
			return nil, err
		}
	}
	for s, err := range Items[store.Session](ctx, c, c.listPath(f)) {
		if err != nil {
			return nil, err
		}
		if user := s.Settings.Owner.User; f.Dir != "" && user != "" && user != me.User {
			continue
		}
		if sessions = append(sessions, s); len(sessions) == f.Limit {
			break
		}
	}
	if f.Roots {
		return sessions, nil
	}
	for i := 0; i < len(sessions); i++ {
		children, err := List[store.Session](ctx, c, Path("/v1/sessions", sessions[i].ID, "children"))
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
		sessions = append(sessions, slices.DeleteFunc(children, func(s store.Session) bool { return f.Open && !s.Status.Open() })...)
	}
	slices.SortStableFunc(sessions, func(a, b store.Session) int { return b.Updated.Compare(a.Updated) })
	if f.Limit > 0 {
		sessions = sessions[:min(len(sessions), f.Limit)]
	}
	return sessions, nil
}

func (c *Client) listPath(f store.Filter) string {
	size := maxPage
	if f.Limit > 0 && f.Dir == "" {
		size = min(f.Limit, maxPage)
	}
	return Query("/v1/sessions", "project", c.Project(), "cwd", f.Dir, "open", strconv.FormatBool(f.Open), "all", strconv.FormatBool(!f.Own), "limit", strconv.Itoa(size))
}

// Search finds no children.
func (c *Client) Search(ctx context.Context, query string, f store.Filter) (hits []store.Hit, _ error) {
	for hit, err := range Items[store.Hit](ctx, c, Query(c.listPath(f), "q", cmp.Or(query, " "))) {
		if err != nil {
			return nil, err
		}
		if hits = append(hits, hit); len(hits) == f.Limit {
			break
		}
	}
	return hits, nil
}

// Import makes a session of an export.
func (c *Client) Import(ctx context.Context, r io.Reader, name, dir string) (front.Session, error) {
	lines, err := io.ReadAll(io.LimitReader(r, maxImport+1))
	if err != nil {
		return nil, err
	}
	if len(lines) > maxImport {
		return nil, resource.Invalidf("it is over a server's limit of %d MiB", maxImport>>20)
	}
	path := Query("/v1/imports", "name", name, "project", c.Project(), "cwd", dir)
	info, err := call[store.Session](ctx, c, request{method: http.MethodPost, path: path, body: lines, sends: jsonLines}, nil)
	return c.Session(info.ID), err
}

// Requests lists the open ones, oldest first.
func (c *Client) Requests(ctx context.Context) ([]store.Request, error) {
	return List[store.Request](ctx, c, Query("/v1/requests", "project", c.Project(), "limit", strconv.Itoa(maxPage)))
}

// Request returns one, open or not.
func (c *Client) Request(ctx context.Context, id string) (store.Request, error) {
	return Call[store.Request](ctx, c, http.MethodGet, Path("/v1/requests", id), nil)
}

// Decide closes a request.
func (c *Client) Decide(ctx context.Context, id string, d resource.Decision) error {
	if d.Args != nil && !json.Valid(d.Args) {
		return resource.Invalidf("the arguments are not JSON")
	}
	// The first decision stands, so a repeat does no harm.
	_, err := call[store.Request](ctx, c, request{method: http.MethodPost, path: Path("/v1/requests", id), harmless: true}, d)
	return err
}

func (c *Client) outlook(ctx context.Context, project string, ch resource.Choices) (resource.Outlook, error) {
	path := Query("/v1/outlook", "project", cmp.Or(project, c.Project()), "cwd", ch.Cwd, "agent", ch.Agent, "model", ch.Model)
	return Call[resource.Outlook](ctx, c, http.MethodGet, path, nil)
}

// Dir takes a name for one on the server. With none it is the current directory if the server
// is on this machine and lets the caller work there, and otherwise the server's choice.
func (c *Client) Dir(ctx context.Context, name string) (string, error) {
	if here, err := front.RealDir(name); err == nil && c.loopback && !strings.HasPrefix(name, "/") {
		o, err := c.outlook(ctx, "", resource.Choices{Cwd: here})
		if _, refused := errors.AsType[*resource.Problem](err); !refused {
			return o.Settings.Dir, err
		}
	}
	return c.DirIn(ctx, "", name)
}

// DirIn has the server resolve a directory, in a project or else in the one that was asked for.
func (c *Client) DirIn(ctx context.Context, project, name string) (string, error) {
	o, err := c.outlook(ctx, project, resource.Choices{Cwd: name})
	return o.Settings.Dir, err
}

// Shares reports whether a directory of the server's is also one of this machine.
func (c *Client) Shares(dir string) bool {
	here, err := front.RealDir(dir)
	return c.loopback && err == nil && here == dir
}

// outlookIn is for the place where settings work. A caller that may choose none gets its own.
func (c *Client) outlookIn(ctx context.Context, s event.Settings, ch resource.Choices) (resource.Outlook, error) {
	ch.Cwd = cmp.Or(s.Origin, s.Dir)
	o, err := c.outlook(ctx, s.Owner.Project, ch)
	if p, ok := errors.AsType[*resource.Problem](err); ok && p.Status == http.StatusForbidden {
		ch.Cwd = ""
		return c.outlook(ctx, s.Owner.Project, ch)
	}
	return o, err
}

// Foresee fills in what a wish leaves open.
func (c *Client) Foresee(ctx context.Context, s, before event.Settings) (event.Settings, error) {
	s.Owner = before.Owner
	if s.Dir == before.Dir {
		s.Worktree, s.Origin = before.Worktree, before.Origin
	}
	o, err := c.outlookIn(ctx, s, resource.Choices{Agent: s.Agent})
	usual := o.Settings
	s.Agent = cmp.Or(s.Agent, before.Agent, usual.Agent)
	s.Mode = cmp.Or(s.Mode, before.Mode, usual.Mode)
	s.Limits = usual.Limits
	s.Model = cmp.Or(s.Model, before.Model, usual.Model)
	s.Effort = cmp.Or(s.Effort, before.Effort, usual.Effort)
	if s.Sandbox = cmp.Or(s.Sandbox, before.Sandbox, usual.Sandbox); s.Sandbox == before.Sandbox {
		s.Network = cmp.Or(s.Network, before.Network)
	}
	s.Network = cmp.Or(s.Network, usual.Network)
	return s, err
}

// CheckModel reports whether a model can be opened.
func (c *Client) CheckModel(ctx context.Context, s event.Settings) error {
	_, err := c.outlookIn(ctx, s, resource.Choices{Model: s.Model})
	return err
}

// Commands lists what a slash can start.
func (c *Client) Commands(ctx context.Context, s event.Settings) (commands []app.Command, _ error) {
	o, err := c.outlookIn(ctx, s, resource.Choices{})
	for _, command := range o.Commands {
		commands = append(commands, app.Command(command))
	}
	return commands, err
}

// Models returns the names of those that the server is ready to use, as far as it knows them.
func (c *Client) Models(ctx context.Context) (names []string, _ error) {
	type entry struct {
		ID      string `json:"id"`
		Builtin bool   `json:"builtin"`
	}
	providers, err := List[entry](ctx, c, "/v1/providers")
	if err != nil {
		return nil, err
	}
	var models []entry
	for _, p := range providers {
		if !p.Builtin {
			served, _ := List[entry](ctx, c, Path("/v1/providers", p.ID, "models")) // one that is down leaves the others
			models = append(models, served...)
		}
	}
	catalog, err := List[entry](ctx, c, Query("/v1/models", "ready", "true", "limit", strconv.Itoa(maxPage)))
	for _, m := range append(models, catalog...) {
		if !slices.Contains(names, m.ID) {
			names = append(names, m.ID)
		}
	}
	return names, err
}

// Redact takes the token out of a text.
func (c *Client) Redact(text string) string {
	if c.options.Token == "" {
		return text
	}
	return strings.ReplaceAll(text, c.options.Token, "[PAWL_TOKEN]")
}
