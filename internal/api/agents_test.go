package api_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/resource"
	st "github.com/pawl-runtime/pawl/internal/server/servertest"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/model/modeltest"
)

func startWithEmptyHome(t *testing.T, script ...model.Reply) *st.Server {
	t.Setenv("HOME", t.TempDir())
	return st.Start(t, modeltest.Script(script...))
}

func plant(t *testing.T, dir string, files map[string]string) string {
	for name, text := range files {
		st.Check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		st.Check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

func TestAnAgentThatIsPutRunsWithItsSecret(t *testing.T) {
	s := startWithEmptyHome(t, reply(call("bash", `{"command":"echo got $DEPLOY"}`)), done)
	const file = `"description":"Ships: \"fast\" # or not","instructions":"Ship it.\n---\nmodel: a/b","effort":"low","permissions":"all","tools":["bash","Read"]`
	s.Do("PUT /v1/agents/ship", "{"+file+"}").Want(http.StatusOK, `{"id":"ship",`+file+`,"source":"user","editable":true}`)
	s.Do("PUT /v1/agents/mute", `{"description": "null\ntools: [bash]", "tools": []}`).Want(http.StatusOK, `"tools":[]`)
	s.Do("PUT /v1/agents/ship/secrets/DEPLOY", `{"value": "tern-0123"}`).Want(http.StatusNoContent)
	s.Do("GET /v1/agents/ship/secrets", nil).Want(http.StatusOK, `{"items":[{"id":"DEPLOY"}]}`)
	s.Do("GET /v1/agents/pawl/secrets", nil).Want(http.StatusOK, `"items":[]`)

	key := s.User("ada").Key(resource.NewKey{Agent: "ship"})
	key.Do("GET /v1/agents", nil).Want(http.StatusOK, `{"items":[{"id":"ship","description":"Ships: \"fast\" # or not"}]}`)
	session := key.Session(nil)
	key.Prompt(session, "Go.")
	key.Await(session, event.Completed)
	s.Do("GET "+session+"/export", nil).Want(http.StatusOK, "got [redacted]")

	s.Do("DELETE /v1/agents/SHIP", nil).Want(http.StatusNoContent)
	s.Do("DELETE /v1/agents/ship/secrets/DEPLOY", nil).Want(http.StatusNoContent)
	for _, gone := range []string{"GET /v1/agents/ship", "DELETE /v1/agents/ship", "DELETE /v1/agents/ship/secrets/DEPLOY", "DELETE /v1/agents/pawl"} {
		s.Do(gone, nil).Want(http.StatusNotFound)
	}
}

func TestAWrongAgentOrSecretIsRefused(t *testing.T) {
	s := startWithEmptyHome(t)
	for _, c := range [][3]string{
		{"pawl", `{"description": "d"}`, "built in"},
		{"..%2F..%2Fx", `{"description": "d"}`, "letters"},
		{"a%00", `{"description": "d"}`, "letters"},
		{"a", `{"description": " "}`, "description"},
		{"a", `{"description": "d", "model": "sonnet"}`, "provider/model"},
		{"a", `{"description": "d", "permissions": "most"}`, "unknown mode"},
		{"a", `{"description": "d", "tools": ["bash(git *)"]}`, "whole tool"},
		{"a", `{"description": "d", "instructions": "\u0000"}`, "control"},
		{"pawl/secrets/LD_ANY", `{"value": "long enough"}`, "something else"},
		{"pawl/secrets/A", `{"value": "short"}`, "redacted"},
	} {
		s.Do("PUT /v1/agents/"+c[0], c[1]).Want(http.StatusUnprocessableEntity, c[2])
	}
	s.Do("PUT /v1/agents/nobody/secrets/A", `{"value": "long enough"}`).Want(http.StatusNotFound)
}

func TestMembersWriteTheirProjectsFilesAndNoOthers(t *testing.T) {
	s := startWithEmptyHome(t)
	p, outside := s.Project("p"), plant(t, t.TempDir(), map[string]string{"x.md": "---\ndescription: tern\n---"})
	member, at := s.User("bo", p), "/v1/projects/"+p.ID
	plant(t, p.Root, map[string]string{".claude/agents/file.md": "---\nname: old\n---\nOld.", ".pawl/commands/fix.md": "Fix $1."})
	s.Do("PUT /v1/skills/shared", `{"description": "For all."}`).Want(http.StatusOK)

	member.Do("PUT "+at+"/skills/deploy", `{"description": "Deploys.", "body": "Run it.", "not_for_model": true}`).Want(http.StatusOK, `"not_for_model":true`, `"project"`)
	member.Do("GET "+at+"/commands", nil).Want(http.StatusOK, `"deploy"`, `"fix"`, `"shared"`)
	member.Do("GET "+at+"/commands/fix", nil).Want(http.StatusOK, `"body":"Fix $1."`)
	member.Do("DELETE "+at+"/skills/shared", nil).Want(http.StatusNotFound)
	member.Do("DELETE "+at+"/skills/deploy", nil).Want(http.StatusNoContent)
	member.Do("PUT "+at+"/agents/old", `{"description": "New."}`).Want(http.StatusOK)
	text, _ := os.ReadFile(filepath.Join(p.Root, ".claude/agents/file.md"))
	equal(t, strings.Contains(string(text), "New."), true)

	st.Check(t, os.Symlink(outside, filepath.Join(p.Root, ".pawl/agents")))
	st.Check(t, os.Mkdir(filepath.Join(p.Root, ".pawl/skills/x"), 0o700))
	st.Check(t, os.Symlink(filepath.Join(outside, "x.md"), filepath.Join(p.Root, ".pawl/skills/x/SKILL.md")))
	for _, path := range []string{"/agents/x", "/skills/x"} {
		member.Do("PUT "+at+path, `{"description": "heron"}`).Want(http.StatusUnprocessableEntity, "link")
		member.Do("GET "+at+path, nil).Want(http.StatusNotFound)
		member.Do("DELETE "+at+path, nil).Want(http.StatusNotFound)
	}
	nowhereIn(t, outside, "heron")

	for _, root := range []string{os.Getenv("HOME"), ""} { // the second is one that the server makes
		made := st.As[resource.Project](s.Do("POST /v1/projects", map[string]string{"name": "at " + root[len(root)/2:], "root": root}))
		status := s.Do("PUT /v1/projects/"+made.ID+"/agents/a", `{"description": "d"}`).Status
		equal(t, status == http.StatusOK, root == "")
	}
}

func TestAPluginIsInstalledSetAndRemovedByAPerson(t *testing.T) {
	s := startWithEmptyHome(t)
	admin := s.User("ada")
	source := `{"source": "` + plant(t, t.TempDir(), map[string]string{
		"plugin.json":          `{"name": "kit", "userConfig": {"token": {"sensitive": true, "required": true}, "depth": {"type": "number", "max": 5}}}`,
		"skills/lint/SKILL.md": "---\ndescription: Lints.\n---",
		"hooks/hooks.json":     `{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}}`,
	}) + `"`
	s.Do("POST /v1/plugins", source+"}").Want(http.StatusForbidden)
	admin.Do("POST /v1/plugins", source+`, "dry_run": true}`).Want(http.StatusOK, "not_installed", `"runs":"true"`)
	s.Do("GET /v1/plugins", nil).Want(http.StatusOK, `"items":[]`)
	admin.Do("POST /v1/plugins", `{"source": "."}`).Want(http.StatusUnprocessableEntity, "absolute")
	admin.Do("POST /v1/plugins", `{"source": "file://`+t.TempDir()+`"}`).Want(http.StatusFailedDependency, "cloning")
	admin.Do("POST /v1/plugins", source+"}").Want(http.StatusOK, `"status":"unusable"`, `"max":5`)

	for _, wrong := range []string{`{"depth": 6}`, `{"depth": "1"}`, `{"token": 1}`, `{"off": true}`, `{"other": null}`} {
		admin.Do("PATCH /v1/plugins/kit", `{"settings": `+wrong+`}`).Want(http.StatusUnprocessableEntity, "setting")
	}
	lacks(t, admin.Do("PATCH /v1/plugins/kit", `{"settings": {"depth": 2, "token": "tern-0123"}}`).Want(http.StatusOK, `"status":"on"`, `"value":2`).Text, "tern")
	nowhereIn(t, s.Home, "tern-0123")
	s.Do("GET /v1/skills/kit:lint", nil).Want(http.StatusOK, `"source":"plugin"`)

	s.Do("PATCH /v1/plugins/kit", `{"enabled": false}`).Want(http.StatusForbidden)
	admin.Do("PATCH /v1/plugins/kit", `{"enabled": false, "settings": {"depth": null}}`).Want(http.StatusOK, `"status":"off"`)
	s.Do("GET /v1/skills/kit:lint", nil).Want(http.StatusNotFound)
	admin.Do("DELETE /v1/plugins/kit", nil).Want(http.StatusNoContent)
	admin.Do("DELETE /v1/plugins/kit", nil).Want(http.StatusNotFound)
	nowhereIn(t, s.Home, "plugins.kit")
}

func TestThePolicyAndServersAreSetByAPersonAndHoldAtOnce(t *testing.T) {
	s := startWithEmptyHome(t, reply(call("bash", `{"command":"echo hi"}`)), done)
	admin := s.User("ada")
	const policy, server = `{"permissions": "all", "sandbox": "off", "ask": ["bash(echo *)"]}`, `{"command": "true", "env": {"TOKEN": "tern"}, "disabled": true}`
	s.Do("PUT /v1/settings/policy", policy).Want(http.StatusForbidden)
	s.Do("PUT /v1/mcp-servers/kit", server).Want(http.StatusForbidden)
	admin.Do("PUT /v1/settings/policy", `{"allow": ["bash("]}`).Want(http.StatusUnprocessableEntity, "permissions.allow")
	admin.Do("PUT /v1/settings/policy", policy).Want(http.StatusOK, `"effective":{"permissions":"all","sandbox":"off","network":"on"}`)
	session := s.Session(nil)
	s.Prompt(session, "Go.")
	s.Await(session, event.Waiting)

	admin.Do("PUT /v1/mcp-servers/kit", `{}`).Want(http.StatusUnprocessableEntity, "either a command or a url")
	admin.Do("PUT /v1/mcp-servers/kit", server).Want(http.StatusOK)
	admin.Do("PUT /v1/mcp-servers/kit", `{"command": "false", "env": {"TOKEN": ""}}`).Want(http.StatusUnprocessableEntity, "anew")
	admin.Do("PUT /v1/mcp-servers/kit", `{"command": "true", "env": {"TOKEN": ""}}`).Want(http.StatusOK)
	lacks(t, s.Do("GET /v1/mcp-servers", nil).Want(http.StatusOK, `"TOKEN":""`).Text, "tern")
	c, _ := s.Hub.App.Config(event.Settings{Agent: app.AgentName, Dir: s.Work})
	equal(t, c.MCP["kit"].Env["TOKEN"], "tern")
	admin.Do("DELETE /v1/mcp-servers/kit", nil).Want(http.StatusNoContent)
	admin.Do("DELETE /v1/mcp-servers/kit", nil).Want(http.StatusNotFound)
}
