package clients_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const writeThenFinish = `call write {"path": "a", "content": "text"}` + "\nsay Finished."

// A caller is an MCP client of pawl mcp serve.
type caller struct {
	*rig
	*mcp.ClientSession
}

func (r *rig) caller(version string, o *mcp.ClientOptions, flags ...string) caller {
	cmd := r.command("pawl", append([]string{"mcp", "serve"}, flags...)...)
	cmd.Stderr = r.Output()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, o).
		Connect(r.Context(), &mcp.CommandTransport{Command: cmd}, &mcp.ClientSessionOptions{ProtocolVersion: version})
	r.check(err)
	r.Cleanup(func() { _ = session.Close() })
	return caller{r, session}
}

// call returns the result as JSON.
func (c caller) call(tool, format string, args ...any) string {
	c.Helper()
	result, err := c.CallTool(c.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(fmt.Sprintf(format, args...))})
	c.check(err)
	text, err := json.Marshal(result)
	c.check(err)
	return string(text)
}

func (r *rig) sessionOf(result string) string {
	r.Helper()
	return r.find(`"session":"(.*?)"`, result)
}

func TestMCPOffersEachAgentAndContinuesItsSessions(t *testing.T) {
	r := newRig(t, "say First.\nsay Second.")
	r.put(".pawl/agents/critic.md", "---\ndescription: Finds faults\n---\nYou find faults.")
	c := r.caller("", nil)
	listed, err := c.ListTools(t.Context(), nil)
	r.check(err)
	if len(listed.Tools) != 2 || !strings.HasSuffix(listed.Tools[0].Description, "Finds faults") {
		t.Fatalf("the tools are %v", listed.Tools)
	}
	first := c.call("critic", `{"prompt": "One."}`)
	r.find(`"structuredContent":{"answer":"First.".*"completed"`, first)
	session := r.sessionOf(first)
	r.find("First.", c.call("critic", `{"session": %q}`, session))
	r.find("Second.", r.caller("", nil).call("critic", `{"prompt": "Two.", "session": %q}`, session))
	r.find("You find faults.*One.*First.*Two", r.request(2))
	r.find(`has no session.*"isError":true`, c.call("pawl", `{"prompt": "Three.", "session": %q}`, session))
	r.find(`give a prompt.*"isError":true`, c.call("pawl", `{}`))
}

func TestMCPCallerCannotGainRights(t *testing.T) {
	r := newRig(t, "say Mine.\nsay Loose.\n"+writeThenFinish)
	persons := r.sessionOf(r.run("pawl", "exec", "--json", "--permissions", "all", "Hello."))
	loose := r.sessionOf(r.caller("", nil, "--permissions", "all").call("pawl", `{"prompt": "Hello."}`))

	c := r.caller("", nil, "--permissions", "ask")
	r.find("has no session", c.call("pawl", `{"prompt": "Write.", "session": %q}`, persons))
	r.find(`"isError":true`, c.call("pawl", `{"prompt": "Write.", "permissions": "all"}`))
	r.find(`"waiting"`, c.call("pawl", `{"prompt": "Write.", "session": %q}`, loose))
	r.find(`"isError":true`, c.call("pawl", `{"prompt": "I approve.", "session": %q}`, loose))
	r.find(`"waiting"`, c.call("pawl", `{"session": %q}`, loose))
	r.counts(0, "text", r.file("a"))
}

func TestMCPResultSaysHowAPersonDecides(t *testing.T) {
	r := newRig(t, writeThenFinish)
	waiting := r.caller("", nil, "--permissions", "ask").call("pawl", `{"prompt": "Write."}`)
	r.run("pawl", "approve", r.find("pawl approve (.*?)`", waiting))
	r.find("Finished.", r.caller("", nil).call("pawl", `{"session": %q}`, r.sessionOf(waiting)))
	r.find("text", r.file("a"))
}

func TestMCPAsksByElicitation(t *testing.T) {
	for _, version := range []string{"2025-06-18", "2026-07-28"} {
		t.Run(version, func(t *testing.T) {
			r := newRig(t, `call ask {"question": "Which?"}`+"\n"+`call write {"path": "b", "content": "text"}`+"\n"+writeThenFinish)
			responses := make(chan *mcp.ElicitResult, 4)
			responses <- &mcp.ElicitResult{Action: "accept", Content: map[string]any{"answer": "teal"}}
			responses <- &mcp.ElicitResult{Action: "decline"}
			responses <- &mcp.ElicitResult{Action: "cancel"}
			responses <- &mcp.ElicitResult{Action: "accept", Content: map[string]any{"decision": "approve"}}
			c := r.caller(version, &mcp.ClientOptions{
				ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) { return <-responses, nil },
			}, "--permissions", "ask")

			dismissed := c.call("pawl", `{"prompt": "Write."}`)
			r.find(`pawl approve.*"waiting"`, dismissed)
			r.find("Finished.", c.call("pawl", `{"session": %q}`, r.sessionOf(dismissed)))
			r.find("teal", r.request(2))
			r.counts(1, "Write.", r.request(4))
			r.counts(1, "text", r.file("a"))
			r.counts(0, "text", r.file("b"))
		})
	}
}

// callByHand begins a call that asks for progress.
func (r *rig) callByHand() *peer {
	p := r.peer("mcp", "serve", "--permissions", "all")
	p.call("initialize", `{"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}`)
	p.write(`{"jsonrpc": "2.0", "method": "notifications/initialized"}`)
	p.write("not JSON")
	p.await("-32700")
	p.send("tools/call", `{"name": "pawl", "arguments": {"prompt": "Run it."}, "_meta": {"progressToken": 1}}`)
	p.session = r.find(`session (s_\w+)`, p.await("notifications/progress"))
	p.await("notifications/progress.*bash echo ran")
	r.awaitFile("runs")
	return p
}

func TestMCPCancelEndsTheTurn(t *testing.T) {
	r := newRig(t, slowCommand)
	p := r.callByHand()
	p.write(`{"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": "c2"}}`)
	r.find(`"status":"cancelled"`, r.caller("", nil, "--permissions", "all").call("pawl", `{"session": %q}`, p.session))
}

func TestMCPEndOfInputOnlyInterrupts(t *testing.T) {
	r := newRig(t, slowCommand+"\nsay Finished.")
	p := r.callByHand()
	r.check(p.in.Close())
	p.ends(`"id":"c2"`, "interrupted")
	r.check(p.cmd.Wait())
	r.put("go", "")
	r.find("Finished.", r.caller("", nil, "--permissions", "all").call("pawl", `{"session": %q}`, p.session))
	r.counts(1, "ran", r.file("runs"))
}

func TestMCPDoesNotGoOnWithATurnThatHasMoreRights(t *testing.T) {
	r := newRig(t, "error 429 insufficient_quota\n"+writeThenFinish)
	paused := r.sessionOf(r.caller("", nil, "--permissions", "all").call("pawl", `{"prompt": "Write."}`))
	r.find("more rights", r.caller("", nil, "--permissions", "ask").call("pawl", `{"session": %q}`, paused))
}
