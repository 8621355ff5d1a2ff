package api_test

import (
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/chat/chattest"
	"github.com/pawl-runtime/pawl/internal/resource"
	st "github.com/pawl-runtime/pawl/internal/server/servertest"
	"github.com/pawl-runtime/pawl/model/modeltest"
	"github.com/pawl-runtime/pawl/store"
)

// secret is in all that belongs to the project whose routes are tried.
const secret = "heron"

// open lists the routes that do not refuse everyone but the project's own people, by the least
// of those that they let in. Their answers must hold nothing of the project's. A route that
// is not here must refuse, so a new one fails this test until it has a guard.
var open = map[string][]string{
	"stranger": {"GET /healthz", "GET /openapi.json", "POST /v1/setup", "POST /v1/signin"},
	"limited key": {
		"GET /v1/me", "GET /v1/sessions", "POST /v1/sessions", "GET /v1/requests", "GET /v1/events", "GET /v1/errors", "GET /v1/agents",
		"POST /agui", "GET /v1/outlook", "GET /v1/usage",
		"GET /v1/schedules", "POST /v1/schedules",
	},
	"outsider": {
		"GET /v1/projects", "GET /v1/keys", "POST /v1/keys", "PUT /v1/me/password", "POST /v1/imports", "POST /v1/signout",
		"GET /v1/models", "GET /v1/providers", "GET /v1/providers/{name}/models", "GET /v1/settings/models",
		"GET /v1/teams", "POST /v1/teams",
		"GET /v1/residents", "POST /v1/residents",
		"GET /v1/workbenches", "POST /v1/workbench-example", "POST /v1/workbench-skill",
		"GET /v1/agents/{name}", "GET /v1/skills", "GET /v1/skills/{name}", "GET /v1/commands", "GET /v1/commands/{name}",
		"GET /v1/agents/{name}/versions", "GET /v1/agents/{name}/versions/{version}", "GET /v1/evals", "POST /v1/evals",
	},
}

// furnish gives a project one of each thing that a path can name, and returns their ids by the part of the path before.
func furnish(s *st.Server, owner st.Client, p resource.Project, chat resource.NewChatBot) map[string]string {
	session := owner.Session(resource.NewSession{Name: secret, Choices: resource.Choices{Permissions: "ask"}})
	turn := owner.Prompt(session, "Look at the "+secret)
	info := owner.Await(session, event.Waiting)
	s.Hub.Report("queue", info.Session, io.ErrUnexpectedEOF)
	for _, kind := range []string{"agents", "skills"} {
		owner.Do("PUT /v1/projects/"+p.ID+"/"+kind+"/own", `{"description": "`+secret+`"}`).Want(http.StatusOK)
	}
	owner.Do("PUT /v1/projects/"+p.ID+"/notes/own", `{"text": "`+secret+`"}`).Want(http.StatusOK)
	s.Do("PUT /v1/connections/own", `{"base_url": "`+s.URL+`"}`).Want(http.StatusOK)
	s.Do("PUT /v1/agents/pawl/secrets/OWN", `{"value": "of the server"}`).Want(http.StatusNoContent)
	return map[string]string{
		"agents": "own", "skills": "own", "commands": "own", "secrets": "OWN", "connections": "own", "providers": "none", "plugins": "own", "notes": "own", "mcp-servers": "own",
		"workbenches": st.As[resource.Workbench](owner.Do("POST /v1/workbench-example", "{}")).ID, "state": "own",
		"versions": "1", "evals": st.As[resource.Eval](owner.Do("POST /v1/evals", `{"models": ["pawl/script"], "cases": [{"name": "`+secret+`", "prompt": "Go.", "check": "true"}]}`).Want(http.StatusCreated)).ID,
		"projects": p.ID, "sessions": info.ID, "turns": turn.ID, "pending": "1", "steps": "5", "jobs": turn.ID + "-1", "attachments": "3-0", "users": secret, "members": secret,
		"terminals": st.As[resource.Terminal](owner.Do("POST "+session+"/terminals", nil).Want(http.StatusCreated)).ID,
		"requests":  st.As[resource.Page[store.Request]](owner.Do("GET /v1/requests", nil)).Items[0].ID,
		"residents": st.As[resource.Resident](owner.Do("POST /v1/residents", `{"objective": "`+secret+`"}`)).ID,
		"schedules": st.As[resource.Schedule](owner.Do("POST /v1/schedules", `{"every": "24h", "prompt": "`+secret+`"}`)).ID,
		"chat-bots": st.As[resource.ChatBot](s.Do("POST /v1/chat-bots", chat)).ID, "senders": "own",
		"webhooks": st.As[resource.Webhook](s.Do("POST /v1/webhooks", resource.NewWebhook{URL: s.URL + "/" + secret, Project: p.ID})).ID,
		"teams":    st.As[resource.Team](owner.Do("POST /v1/teams", resource.TeamFile{File: "name = '" + secret + "'\n[[agents]]\nname = 'own'\nrole = 'r'"})).ID,
		"tickets":  "1", "channels": "general", "hires": "2",
		"keys": st.As[resource.Key](owner.Do("POST /v1/keys", resource.NewKey{Name: secret})).ID,
	}
}

func TestEveryRouteRefusesThoseWhoHaveNoBusinessThere(t *testing.T) {
	s := st.Start(t, modeltest.Script(reply(call("bash", `{"command":"echo `+secret+`"}`)), done))
	theirs, other := s.Project(secret), s.Project("other")
	owner := s.User(secret, theirs)
	ids := furnish(s, owner, theirs, chattest.Telegram(t).Wish())
	before := owner.Do("GET /v1/sessions/"+ids["sessions"], nil).Text

	document := st.As[struct{ Paths map[string]map[string]any }](s.Stranger().Do("GET /openapi.json", nil))
	var routes []string
	for path, methods := range document.Paths {
		for method := range methods {
			routes = append(routes, strings.ToUpper(method)+" "+path)
		}
	}
	slices.Sort(routes)
	routes = append(slices.DeleteFunc(routes, func(r string) bool { return r == "POST /v1/signout" }), "POST /v1/signout")

	// The key is the owner's own and for the same project, so only its limit keeps it out.
	callers := []st.Client{s.Stranger(), owner.Key(resource.NewKey{Agent: "pawl"}), s.User("outsider", other)}
	var allowed []string
	for i, who := range []string{"stranger", "limited key", "outsider"} {
		allowed = append(allowed, open[who]...)
		for _, route := range routes {
			request := regexp.MustCompile(`[\w-]+/\{\w+\}`).ReplaceAllStringFunc(route, func(part string) string {
				kind, _, _ := strings.Cut(part, "/")
				if ids[kind] == "" {
					t.Fatalf("%s: furnish makes no %s", route, kind)
				}
				return kind + "/" + ids[kind]
			})
			queries := []string{"?after=0", "?session=" + ids["sessions"], "?project=" + theirs.ID, "?q=" + secret}
			for _, query := range queries {
				status, text := try(callers[i], request+query)
				refused := status == http.StatusUnauthorized && who == "stranger" || status == http.StatusForbidden || status == http.StatusNotFound
				if who == "limited key" { // which knows its user's name and its project's
					text = strings.NewReplacer(`"user":"`+secret, "", theirs.ID, "").Replace(text)
				}
				leaked := slices.ContainsFunc([]string{secret, ids["sessions"], ids["requests"], theirs.ID}, func(id string) bool {
					return strings.Contains(text, id) && !strings.Contains(request+query, id)
				})
				if leaked || status >= 500 || !refused && !slices.Contains(allowed, route) {
					t.Errorf("%s%s as a %s: %d %.300s", route, query, who, status, text)
				}
			}
		}
	}

	for _, route := range slices.Concat(slices.Collect(maps.Values(open))...) {
		if !slices.Contains(routes, route) {
			t.Errorf("%s is not a route", route)
		}
	}
	equal(t, owner.Do("GET /v1/sessions/"+ids["sessions"], nil).Text, before)
}

// try returns an answer, or of a stream what it has by the time that a change of the caller's own comes through.
func try(c st.Client, request string) (status int, text string) {
	var body any
	if !strings.HasPrefix(request, "GET") {
		body = "{}"
	}
	if strings.HasPrefix(request, "POST /v1/imports") {
		c = c.With("Content-Type", "application/x-ndjson")
	}
	response := c.Open(request, body)
	defer response.Body.Close()
	if !strings.HasPrefix(request, "GET /v1/events") || response.StatusCode != http.StatusOK {
		if strings.HasPrefix(request, "GET") && response.Header.Get("Content-Type") == "text/event-stream" {
			return response.StatusCode, ""
		}
		all, _ := io.ReadAll(response.Body)
		return response.StatusCode, string(all)
	}
	own := strings.TrimPrefix(c.Session(nil), "/v1/sessions/")
	for chunk := make([]byte, 4096); !strings.Contains(text, own); {
		n, err := response.Body.Read(chunk)
		if text += string(chunk[:n]); err != nil {
			return http.StatusInternalServerError, text
		}
	}
	return response.StatusCode, text
}
