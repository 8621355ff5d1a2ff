package hub

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/rawjson"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/store"
)

// ErrandPath is where a port for peers takes errands.
const ErrandPath = "/errand"

// An errand is a call of the hub's that needs a project's directory, for a process that has it. These are the
// calls that begin or allow work: schedules, AG-UI and commands make them too, and have no request that could be forwarded.
type errand struct {
	// Call names the method, and the rest are its arguments.
	Call       string
	Source     string              `json:",omitzero"`
	Name       string              `json:",omitzero"`
	NewProject resource.NewProject `json:",omitzero"`
	NewKey     resource.NewKey     `json:",omitzero"`
	Decision   resource.Decision   `json:",omitzero"`
	NewSession resource.NewSession `json:",omitzero"`
	Session    store.Session       `json:",omitzero"`
	Prompt     Prompt              `json:",omitzero"`
	Like       event.Settings      `json:",omitzero"`
	Upload     resource.Upload     `json:",omitzero"`
	Limit      int64               `json:",omitzero"`
}

// RunErrand does an errand that a peer has sent. ctx is from [Hub.FromPeer].
func (h *Hub) RunErrand(ctx context.Context, body *json.Decoder) (any, error) {
	var e errand
	if err := body.Decode(&e); err != nil {
		return nil, resource.Invalidf("the errand cannot be read: %v", err)
	}
	switch c := access.From(ctx); e.Call {
	case "AddProject":
		return h.AddProject(ctx, c, e.NewProject)
	case "AddKey":
		return h.AddKey(ctx, c, e.NewKey)
	case "Decide":
		return nil, h.Decide(ctx, c, e.Name, e.Decision)
	case "PreviewLike":
		return h.PreviewLike(ctx, c, e.Source, e.Like)
	case "Create":
		return h.Create(ctx, c, e.Source, e.NewSession)
	case "Preview":
		return h.Preview(ctx, c, e.Source, e.NewSession)
	case "NamedLike":
		return h.NamedLike(ctx, c, e.Source, e.Name, e.Like)
	case "Prompt":
		return h.Prompt(ctx, c, e.Session, e.Prompt)
	case "PromptAfresh":
		return h.PromptAfresh(ctx, c, e.Session, e.Prompt)
	case "Written":
		return h.Written(ctx, c, e.Session, e.Name)
	case "ReadFile":
		return h.ReadFile(ctx, c, e.Session, e.Name, e.Limit)
	case "WriteFile":
		return nil, h.WriteFile(ctx, c, e.Session, e.Upload)
	case "Vet":
		return h.Vet(ctx, c, e.Session, e.Prompt.Prompt)
	}
	return nil, unavailable("the pool's worker does not know the call %s: upgrade it", e.Call)
}

// projectFor returns the project that an errand is about.
func (h *Hub) projectFor(ctx context.Context, c access.Caller, e errand) (resource.Project, error) {
	switch e.Call {
	case "AddProject":
		return resource.Project{Name: e.NewProject.Name, Root: e.NewProject.Root, Pool: e.NewProject.Pool}, nil
	case "Create", "Preview":
		return h.Access.ProjectFor(ctx, c, e.NewSession.Project)
	case "AddKey":
		return h.Access.ProjectFor(ctx, c, e.NewKey.Project)
	case "NamedLike", "PreviewLike":
		return h.ProjectOf(ctx, store.Session{Settings: e.Like})
	}
	return h.ProjectOf(ctx, e.Session)
}

// send has a peer do an errand, unless it is for this process. It reports whether that settled the matter.
func send[T any](ctx context.Context, h *Hub, c access.Caller, e errand) (out T, settled bool, _ error) {
	if h.IsAlone(ctx) {
		return out, false, nil
	}
	p, err := h.projectFor(ctx, c, e)
	if err != nil {
		return out, true, err
	}
	need := Directory
	if e.Call == "Written" { // which reads checkpoints
		need = Traces
	}
	line, err := h.Reach(ctx, c, p, need)
	if line == nil {
		return out, err != nil, err
	}
	defer line.Close()
	if e.Prompt.Adjust != nil {
		return out, true, resource.Conflictf("this kind of prompt needs a server on the machine that has %s", p.Root)
	}
	var body bytes.Buffer
	if err := rawjson.WriteLine(&body, e); err != nil {
		return out, true, err
	}
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, ErrandPath, &body)
	answer, err := line.RoundTrip(request)
	if err != nil {
		return out, true, Unreachable(p.Pool, err)
	}
	defer answer.Body.Close()
	problem := &resource.Problem{}
	if answer.StatusCode == http.StatusOK {
		err = json.NewDecoder(answer.Body).Decode(&out)
	} else if err = json.NewDecoder(answer.Body).Decode(problem); err == nil {
		return out, true, problem
	}
	if err != nil {
		return out, true, Unreachable(p.Pool, err)
	}
	return out, true, nil
}
