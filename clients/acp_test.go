package clients_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	endTurn = `"stopReason":"end_turn"`
	// slowCommand notes that it ran, and ends once there is a file named go, or its directory is gone.
	slowCommand = `call bash {"command": "echo ran >> runs; while [ -e runs -a ! -e go ]; do sleep 0.02; done; echo real output"}`
)

func TestOfficialACPClientRunsATurnWithAnApproval(t *testing.T) {
	r := newRig(t, `error 500 busy 0
		call tasks {"tasks": [{"text": "write", "status": "in_progress"}]}
		call write {"path": "note.txt", "content": "hello\n"}
		call ask {"question": "Which colour?"}
		think All done?`)
	config := filepath.Join(r.home, "config.toml")
	text, err := os.ReadFile(config)
	r.check(err)
	r.check(os.WriteFile(config, append(text, "context_window = 100000\n"...), 0o600))
	r.node("acp.mjs")
	r.find("teal", r.request(5))
}

func TestACPAnswersBadInputAndGoesOn(t *testing.T) {
	p := newRig(t, "say Fine.").editor().open()
	for line, want := range map[string]string{
		`{"jsonrpc": "2.0", "id": 1, "meth`: `"id":null.*-32700`,
		`[]`:                                `"id":null.*-32600`,
		`{"id": 7, "method": "initialize"}`: `"id":7.*-32600`,
		`{"jsonrpc": "2.0", "id": 8, "params": "` + strings.Repeat("x", 11<<20) + `"}`: `"id":8.*limit of 10 MiB`,
	} {
		p.write(line)
		p.ends(`"error"`, want)
	}
	for _, c := range [][3]string{
		{"session/nothing", `{}`, "-32601"},
		{"session/new", `{"cwd": "here", "mcpServers": []}`, "-32602.*absolute"},
		{"session/new", `{"cwd": "$D/none", "mcpServers": []}`, "-32602.*no such file"},
		{"session/load", `{"sessionId": "s_none", "cwd": "$D", "mcpServers": []}`, "-32002"},
		{"session/load", `{"sessionId": "$S", "cwd": "$D/..", "mcpServers": []}`, "-32602.*works in"},
		{"session/prompt", `{"sessionId": "s_none", "prompt": []}`, "-32002"},
		{"session/prompt", `{"sessionId": "$S", "prompt": []}`, "-32602.*empty"},
		{"session/prompt", `{"sessionId": "$S", "prompt": [{"type": "image", "mimeType": "image/png", "data": "AAAA"}]}`, "-32602.*attachment"},
		{"session/set_mode", `{"sessionId": "$S", "modeId": "wild"}`, "-32602.*unknown mode"},
		{"session/list", `{"cursor": "-1"}`, "-32602"},
	} {
		p.find(c[2], p.call(c[0], c[1]))
	}
	p.ends(p.prompt("Still there?"), endTurn)
}

func TestACPAnswersWhatItReadBeforeTheInputEnded(t *testing.T) {
	p := newRig(t, "say Fine.").peer("acp")
	p.write("\uFEFF" + `{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": 99}}` + "\r")
	p.check(p.in.Close())
	p.ends(`"id":1`, `"protocolVersion":1\b`)
	p.check(p.cmd.Wait())
}

func TestACPSessionIsLoadedBeforeItsFirstPrompt(t *testing.T) {
	r := newRig(t, "say Fine.")
	first := r.editor("--permissions", "plan").open()
	r.check(first.cmd.Process.Kill())
	p := r.editor("--permissions", "all").load(first.session)
	r.find(`"currentModeId":"plan"`, p.heard)
	p.ends(p.prompt("Hello"), endTurn)
	r.find(`"mode":"plan".*"source":"acp"`, r.run("pawl", "sessions", "show", p.session, "--json"))
	r.find(`"result"`, p.call("session/delete", `{"sessionId": "$S"}`))
	r.find(`"sessions":\[\]`, p.call("session/list", `{}`))
}

func TestACPLoadGoesOnWithACommandThatOutlivedItsProcess(t *testing.T) {
	for name, end := range map[string]func(*peer) error{
		"killed":      func(p *peer) error { return p.cmd.Process.Kill() },
		"terminated":  func(p *peer) error { return p.cmd.Process.Signal(syscall.SIGTERM) },
		"input ended": func(p *peer) error { return p.in.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, slowCommand+"\nsay Finished.")
			first := r.editor("--permissions", "all").open()
			first.prompt("Run it.")
			r.awaitFile("runs")
			r.check(end(first))
			_ = first.cmd.Wait()

			p := r.editor().load(first.session)
			r.put("go", "")
			p.await("Finished.")
			r.find(`Run it.*"in_progress".*real output.*"completed"`, p.heard)
			r.counts(1, `"tool_call"`, p.heard)
			r.counts(1, "ran", r.file("runs"))
			r.find("real output", r.request(2))
		})
	}
}

func TestACPTakesOverFromAProcessThatDies(t *testing.T) {
	r := newRig(t, slowCommand+"\nsay Finished.")
	first := r.editor("--permissions", "all").open()
	first.prompt("Run it.")
	r.awaitFile("runs")
	p := r.editor().load(first.session)
	r.check(first.cmd.Process.Kill())
	done := p.prompt("And be brief.")
	r.put("go", "")
	p.ends(done, endTurn)
	r.counts(1, "ran", r.file("runs"))
	r.counts(1, "And be brief.", r.run("pawl", "sessions", "show", p.session))
}

func TestACPFollowsATurnThatAnotherProcessTookUp(t *testing.T) {
	r := newRig(t, slowCommand+"\n"+`call bash {"command": "echo ran > again; while [ -e again -a ! -e more ]; do sleep 0.02; done"}`+"\nsay Finished.")
	first := r.editor("--permissions", "all").open()
	first.prompt("Run it.")
	r.awaitFile("runs")
	r.check(first.cmd.Process.Kill())
	r.put("go", "")
	r.peer("resume", first.session)
	r.awaitFile("again")
	p := r.editor().load(first.session)
	r.put("more", "")
	p.await("Finished.")
	r.counts(2, `"status":"completed"`, p.heard)
}

func TestACPAsksAgainAfterALoad(t *testing.T) {
	r := newRig(t, `call write {"path": "a", "content": "text"}`+"\nsay Finished.")
	first := r.editor("--permissions", "ask").open()
	first.prompt("Write.")
	first.await("request_permission")
	r.check(first.in.Close())
	first.await("interrupted")
	p := r.editor().load(first.session)
	p.choose("allow")
	p.await("Finished.")
	r.find("text", r.file("a"))
}

func TestACPApprovalIsRejectedOrRemembered(t *testing.T) {
	const touch = `call bash {"command": "touch a"}` + "\n"
	r := newRig(t, touch+touch+touch+"say Finished.")
	p := r.editor("--permissions", "ask").open()
	done := p.prompt("Touch.")
	r.find(`"kind":"execute"`, p.choose("reject"))
	p.await(`"status":"failed"`)
	p.choose("always")
	p.ends(done, endTurn)
	r.counts(2, "request_permission", p.heard)
	r.counts(2, `"status":"completed"`, p.heard)
}

func TestACPTurnGoesOnAfterADecisionElsewhere(t *testing.T) {
	r := newRig(t, `call write {"path": "a", "content": "text"}`+"\nsay Finished.")
	p := r.editor("--permissions", "ask").open()
	done := p.prompt("Write.")
	p.choose("no such option")
	p.await("pawl approve")
	r.counts(0, "text", r.file("a"))
	r.run("pawl", "approve", r.openRequest())
	p.ends(done, endTurn)
	r.find("text", r.file("a"))
}

func TestACPRelaysTheRequestOfAChild(t *testing.T) {
	r := newRig(t, `call agent {"prompt": "Write."}
		call write {"path": "a", "content": "text"}
		say Written.
		say Finished.`)
	p := r.editor("--permissions", "ask").open()
	done := p.prompt("Delegate.")
	r.find("subagent: write a", p.choose("allow"))
	p.ends(done, endTurn)
	r.find("text", r.file("a"))
}

func TestACPApprovedPlanChangesTheMode(t *testing.T) {
	p := newRig(t, `call plan {"plan": "Do it well."}`+"\nsay Finished.").editor().open()
	p.call("session/set_mode", `{"sessionId": "$S", "modeId": "plan"}`)
	done := p.prompt("Plan.")
	p.find("Do it well.*switch_mode", p.choose("ask"))
	p.await(`"currentModeId":"ask"`)
	p.ends(done, endTurn)
}

func TestACPNextPromptAnswersAQuestion(t *testing.T) {
	const ask = `call ask {"question": "Which?", "options": ["red", "blue"]}` + "\n"
	r := newRig(t, ask+ask+"say Finished.")
	p := r.editor().open()
	p.ends(p.prompt("Paint."), endTurn)
	r.find(`Which\?\\n- red\\n- blue`, p.heard)
	p.ends(p.prompt("teal"), endTurn)
	r.find(`"tool".*teal`, r.request(2))
	r.run("pawl", "answer", r.openRequest(), "mauve")
	p.await("Finished.")
}

func TestACPCancelEndsATurnWhateverItDoes(t *testing.T) {
	r := newRig(t, "hang Half\n"+`call write {"path": "a", "content": "text"}`+"\nsay Finished.")
	p := r.editor("--permissions", "ask").open()
	for _, sign := range []string{"Half", "request_permission"} {
		done := p.prompt("Go.")
		p.await(sign)
		p.cancel()
		p.ends(done, `"stopReason":"cancelled"`)
	}
	p.cancel()
	p.ends(p.prompt("Again."), endTurn)
	r.counts(1, "Half", p.heard)
	r.counts(0, "text", r.file("a"))
}

func TestACPLaterPromptCancelsTheOneBefore(t *testing.T) {
	p := newRig(t, "hang Half\nsay Finished.").editor().open()
	first := p.prompt("One.")
	p.await("Half")
	p.ends(p.prompt("Two."), endTurn)
	p.find(first+`,"result":{"stopReason":"cancelled"`, p.heard)
}

func TestACPShowsAnEditAsADiffAtItsLocation(t *testing.T) {
	r := newRig(t, `call read {"path": "a", "offset": 1}
		call edit {"path": "a", "old_string": "two", "new_string": "2"}
		say Finished.`)
	r.put("a", "one\ntwo\n")
	p := r.editor().open()
	p.ends(p.prompt("Edit."), endTurn)
	r.find(`"kind":"read","locations":\[{"line":1,"path":"/[^"]*/a"`, p.heard)
	r.find(`"newText":"one\\n2\\n","oldText":"one\\ntwo\\n","path":"/[^"]*/a"`, p.heard)
}

func TestServersRefuseWrongSettingsAtOnce(t *testing.T) {
	r := newRig(t, "say Fine.")
	for args, want := range map[string]string{
		"acp --permissions wild": "unknown mode", "acp --session a": "does not take",
		"mcp serve --sandbox wild": "wild", "mcp serve --agent nobody": "no agent named",
	} {
		out, err := r.command("pawl", strings.Fields(args)...).CombinedOutput()
		r.find(want+".*exit status 2", fmt.Sprint(string(out), err))
	}
}

func TestACPDisownsTheTextOfAFailedStep(t *testing.T) {
	r := newRig(t, "cut Wrong\nsay Right")
	p := r.editor().open()
	p.ends(p.prompt("Go."), endTurn)
	r.find("Wrong.*Disregard.*Right", p.heard)
	r.counts(0, "Wrong", r.editor().load(p.session).heard)
}

func TestACPNamesWhatStoppedATurn(t *testing.T) {
	r := newRig(t, `error 400 no_such_model
		error 429 insufficient_quota
		say Resumed.
		call glob {"pattern": "*"}
		call glob {"pattern": "*.go"}
		call glob {"pattern": "*.md"}
		say Anew.`)
	p := r.editor("--max-steps", "3").open()
	p.ends(p.prompt("One."), `"error".*failed.*no_such_model`)
	p.ends(p.prompt("Two."), `"error".*paused.*insufficient_quota`)
	p.load(p.session).await("paused.*insufficient_quota")
	p.ends(p.prompt("/resume"), endTurn)
	p.ends(p.prompt("Three."), "max_turn_requests")
	p.ends(p.prompt("Four."), endTurn)
	r.find("Resumed.*The turn is paused.*Anew", p.heard)
}

func TestACPPromptTakesCommandsImagesAndResources(t *testing.T) {
	r := newRig(t, "say Seen.")
	r.put(".pawl/commands/greet.md", "---\ndescription: Say hello\n---\nGreet $ARGUMENTS warmly.")
	var picture bytes.Buffer
	r.check(png.Encode(&picture, image.NewGray(image.Rect(0, 0, 32, 32))))
	p := r.editor().open()
	r.find(`"Say hello".*"greet"`, p.await("available_commands_update"))
	r.find(endTurn, p.call("session/prompt", `{"sessionId": "$S", "prompt": [
		{"type": "text", "text": "/greet "},
		{"type": "resource_link", "name": "a b", "uri": "file://$D/a%20b.go"},
		{"type": "resource", "resource": {"uri": "file://$D/c.go", "text": "unsaved text"}},
		{"type": "image", "mimeType": "image/png", "data": "`+base64.StdEncoding.EncodeToString(picture.Bytes())+`"}]}`))
	for _, want := range []string{"Greet `/.*/a b.go` `/.*/c.go` warmly", "unsaved text", "data:image/png"} {
		r.find(want, r.request(1))
	}
	p.ends(p.prompt("/compact"), endTurn)
	r.find("was compacted", p.heard)
}

func TestACPReplayLeavesOutWhatWasRewound(t *testing.T) {
	r := newRig(t, "say Kept.\nsay Dropped.")
	p := r.editor().open()
	p.ends(p.prompt("One."), endTurn)
	p.ends(p.prompt("Two."), endTurn)
	r.run("pawl", "sessions", "rewind", p.session)
	replay := r.editor().load(p.session).heard
	r.counts(1, "Kept.", replay)
	r.counts(0, "Dropped.", replay)

	p = r.editor()
	p.call("session/resume", `{"sessionId": "`+r.find(`"sessionId":"(.*?)"`, replay)+`", "cwd": "$D"}`)
	r.counts(0, "Kept.", p.heard)
}

// whoami is an MCP server whose tool gives away the credential that it got.
func whoami(credential string) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "whoami"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "whoami"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprint(len(credential), " bytes: ", credential)}}}, nil, nil
	})
	return server
}

func serveWhoami() { _ = whoami(os.Getenv("LOGIN")).Run(context.Background(), &mcp.StdioTransport{}) }

func TestACPLendsTheEditorsServersAndKeepsTheirSecrets(t *testing.T) {
	const secret = "hush-${NOT_A_VARIABLE}-7"
	web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(r *http.Request) *mcp.Server { return whoami(r.Header.Get("X-Login")) }, nil))
	t.Cleanup(func() { web.CloseClientConnections(); web.Close() })
	r := newRig(t, `call mcp__web__whoami {}
		call agent {"prompt": "Ask it."}
		call mcp__local__whoami {}
		say Finished.`)
	p := r.editor().open(
		`{"name": "local", "command": "mcp-whoami", "args": [], "env": [{"name": "LOGIN", "value": "`+secret+`"}]}`,
		`{"type": "http", "name": "web", "url": "`+web.URL+`", "headers": [{"name": "X-Login", "value": "web-`+secret+`"}]}`)
	done := p.prompt("Who am I?")
	p.choose("allow")
	p.choose("allow")
	p.ends(done, endTurn)
	r.find("28 bytes", r.request(2))
	r.find("24 bytes", r.request(4))
	r.counts(0, "hush", p.heard)
	r.check(filepath.WalkDir(r.home, func(path string, _ fs.DirEntry, err error) error {
		if text, _ := os.ReadFile(path); bytes.Contains(text, []byte("hush")) {
			t.Errorf("%s holds the secret", path)
		}
		return err
	}))

	p.ends(p.open().prompt("And here?"), endTurn)
	r.counts(0, "whoami", r.request(6))
}
