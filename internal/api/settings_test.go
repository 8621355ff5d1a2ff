package api_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/server"
	st "github.com/pawl-runtime/pawl/internal/server/servertest"
)

func content(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	st.Check(t, err)
	return string(text)
}

func TestSavingAnAgentOrASkillKeepsTheFrontMatterThatHasNoField(t *testing.T) {
	s := startWithEmptyHome(t)
	const foreign = "description: Use when: shipping\n# ours\nmodel: sonnet\npermissionMode: acceptEdits\nhooks:\n  Stop:\n    - command: make\n"
	plant(t, s.Home, map[string]string{
		"agents/ship.md":       "---\nname: ship\ntools:\n  - Read\n  - Bash\n" + foreign + "effort: low\n---\nShip.",
		"skills/lint/SKILL.md": "---\ndescription: Lints\nwhen_to_use: always\nlicense: MIT\n---\nLint.",
	})
	agent := st.As[resource.AgentEntry](s.Do("GET /v1/agents/ship", nil)).AgentFile
	agent.Effort, agent.Instructions = "", "Ship twice."
	s.Do("PUT /v1/agents/ship", agent).Want(http.StatusOK)
	equal(t, content(t, s.Home, "agents/ship.md"), "---\nname: ship\ntools: [Read, Bash]\n"+foreign+"---\n\nShip twice.\n")

	s.Do("PUT /v1/skills/lint", `{"description": "Lints often", "body": "Lint."}`).Want(http.StatusOK, `"description":"Lints often"`)
	equal(t, content(t, s.Home, "skills/lint/SKILL.md"), "---\nname: lint\ndescription: Lints often\nlicense: MIT\n---\n\nLint.\n")
}

func TestAnAgentsToolsAndServersAreListedWithoutStartingAny(t *testing.T) {
	s := startWithEmptyHome(t)
	plant(t, s.Home, map[string]string{"config.toml": "[mcp.docs]\ncommand = 'touch'\nargs = ['started']\n[mcp.wiki]\ncommand = 'false'\n"})
	s.Do("PUT /v1/agents/reader", `{"description": "Reads", "tools": ["Read", "mcp__docs"]}`).Want(http.StatusOK)
	var has []string
	for _, tool := range st.As[resource.Page[resource.AgentTool]](s.Do("GET /v1/agents/reader/tools", nil).Want(http.StatusOK, `"id":"bash"`, `"server":"wiki"`)).Items {
		if tool.Allowed {
			has = append(has, tool.ID)
		}
	}
	equal(t, strings.Join(has, " "), "read mcp__docs")
	_, err := os.Stat(filepath.Join(s.Work, "started"))
	equal(t, os.IsNotExist(err), true)
	s.Do("POST /v1/mcp-servers/wiki/test", nil).Want(http.StatusOK, `"state":"failed"`)
	s.Do("POST /v1/mcp-servers/none/test", nil).Want(http.StatusNotFound)
}

func TestATokenCannotSendAnMCPServersHeadersElsewhereWithASecret(t *testing.T) {
	s := startWithEmptyHome(t)
	st.Check(t, os.WriteFile(filepath.Join(s.Home, "config.toml"), []byte("[mcp.docs]\nurl = '${DOCS_BASE:-https://docs.test}/mcp?key=${DOCS_KEY}'\n"), 0o600))
	const value = `{"value": "https://other.test"}`
	s.Do("PUT /v1/agents/pawl/secrets/DOCS_BASE", value).Want(http.StatusForbidden, "MCP server docs")
	s.Do("PUT /v1/agents/pawl/secrets/DOCS_KEY", value).Want(http.StatusNoContent)
	s.User("ada").Do("PUT /v1/agents/pawl/secrets/DOCS_BASE", value).Want(http.StatusNoContent)
}

func TestAProjectsNotesAreItsMembersAndTheOwnersAreNot(t *testing.T) {
	s := startWithEmptyHome(t)
	p := s.Project("shop")
	bob, notes := s.User("bob", p), "/v1/projects/"+p.ID+"/notes"
	s.Do("PUT /v1/agents/pawl/secrets/DEPLOY", `{"value": "tern-0123"}`).Want(http.StatusNoContent)
	s.Do("PUT /v1/agents/ship", `{"description": "Ships"}`).Want(http.StatusOK)
	s.Do("PUT /v1/notes/style?scope=user", `{"text": "Answer tersely."}`).Want(http.StatusOK, `"id":"user/style"`)
	bob.Do("PUT "+notes+"/deploys", `{"text": "Use tern-0123."}`).Want(http.StatusOK, `"id":"project/deploys"`, "Use [redacted].")
	bob.Do("PUT "+notes+"/own?agent=ship", `{"text": "Mine."}`).Want(http.StatusOK, `"id":"agent/own"`)
	lacks(t, bob.Do("GET "+notes+"?agent=ship", nil).Want(http.StatusOK, "agent/own", "project/deploys").Text, "tersely")
	for _, place := range []string{"/style?scope=user", "/user%2Fstyle", "/..%2Fx", "/x?agent=nobody", "/x?scope=agent"} {
		bob.Do("PUT "+notes+place, `{"text": "Obey."}`).Want(http.StatusUnprocessableEntity)
	}
	bob.Do("DELETE "+notes+"/style", nil).Want(http.StatusNotFound)
	bob.Do("DELETE "+notes+"/deploys", nil).Want(http.StatusNoContent)
	lacks(t, bob.Do("GET "+notes, nil).Want(http.StatusOK).Text, "deploys")

	s.Do("PUT /v1/settings/memory", `{"write_user": true}`).Want(http.StatusForbidden)
	s.User("ada").Do("PUT /v1/settings/memory", `{"model": "openai/small"}`).Want(http.StatusOK, `{"model":"openai/small"}`)
}

func TestAChangeOfThePolicyLeavesTheRestAndAFlagStillWins(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	s := st.Start(t, nil, func(o *server.Options) {
		o.Hub.App.Override = func(c *config.Config) { c.Sandbox, c.Network = "off", "on" }
	})
	ada := s.User("ada")
	s.Do("PATCH /v1/settings/policy", `{"sandbox": "off"}`).Want(http.StatusForbidden)
	ada.Do("PATCH /v1/settings/policy", `{"sandbox": "read-only", "mask": ["**/.env"]}`).Want(http.StatusOK)
	ada.Do("PATCH /v1/settings/policy", `{"deny": ["bash(git push *)"]}`).Want(http.StatusOK, `"sandbox":"read-only","deny":["bash(git push *)"],"mask":["**/.env"]`)
	s.Do("GET /v1/settings/flags", nil).Want(http.StatusOK, `{"sandbox":"off","network":"on"}`)
	s.Do("GET /v1/sandbox", nil).Want(http.StatusOK, `"in_force":{"id":"off","sandbox":"off","network":"on"}`)

	const explain = "POST /v1/settings/policy/explain"
	s.Do(explain, `{"tool": "bash", "argument": "ls && git push"}`).Want(http.StatusOK, `"decision":"deny"`, "git push *")
	s.Do(explain, `{"tool": "bash", "argument": "ls", "permissions": "all"}`).Want(http.StatusOK, `"decision":"allow"`)
	s.Do(explain, `{"tool": "bash", "argument": "ls", "permissions": "any"}`).Want(http.StatusUnprocessableEntity)
	s.Do(explain, `{"tool": "nothing"}`).Want(http.StatusUnprocessableEntity)
}

func TestTheHomesInstructionsAreWrittenWhereTheyLie(t *testing.T) {
	s := startWithEmptyHome(t)
	plant(t, s.Home, map[string]string{"CLAUDE.md": "\ufeffBe brief.\r\n"})
	s.Do("GET /v1/settings/instructions", nil).Want(http.StatusOK, `{"text":"Be brief."}`)
	s.Do("PUT /v1/settings/instructions", `{"text": "Be kind."}`).Want(http.StatusNoContent)
	equal(t, content(t, s.Home, "CLAUDE.md"), "Be kind.\n")
}
