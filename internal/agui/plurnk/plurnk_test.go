package plurnk_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/resource"
	st "github.com/pawl-runtime/pawl/internal/server/servertest"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/model/modeltest"
)

var (
	reply, call = modeltest.Reply, modeltest.Call
	done        = reply(modeltest.Say("Done."))
	touch       = reply(call("bash", `{"command":"echo x >>touched"}`))
)

const asking = "sandbox = \"off\"\n[permissions]\nmode = \"ask\"\n"

type obj = map[string]any

// A shop is a server with a workspace of that name.
type shop struct {
	*testing.T
	*st.Server
	project resource.Project
	as      st.Client
}

func open(t *testing.T, m model.Model, settings string, files ...string) shop {
	t.Parallel()
	s := st.Start(t, m)
	if settings != "" {
		st.Check(t, os.WriteFile(filepath.Join(s.Home, "config.toml"), []byte(settings), 0o600))
		s.Restart()
	}
	p := s.Project("shop")
	for file := range slices.Chunk(files, 2) {
		st.Check(t, os.MkdirAll(filepath.Dir(filepath.Join(p.Root, file[0])), 0o700))
		st.Check(t, os.WriteFile(filepath.Join(p.Root, file[0]), []byte(file[1]), 0o600))
	}
	return shop{t, s, p, s.Client}
}

func (s shop) by(c st.Client) shop {
	s.as = c
	return s
}

func input(props obj, messages ...obj) obj {
	if props["workspace"] == nil {
		props["workspace"] = "shop"
	}
	return obj{"threadId": "main", "messages": messages, "forwardedProps": obj{"plurnk": props}}
}

// A text is frames, or a file.
type text struct {
	*testing.T
	string
}

func (s shop) post(in obj) text { return text{s.T, s.as.Do("POST /agui", in).Text} }

func (s shop) prompt(words string, props obj) text {
	return s.post(input(props, obj{"role": "user", "content": words}))
}

func (s shop) answer(id, content string) text {
	return s.post(input(obj{}, obj{"role": "tool", "toolCallId": id, "content": content}))
}

func (s shop) act(kind string, parameters ...any) text {
	action := obj{"kind": kind}
	for p := range slices.Chunk(parameters, 2) {
		action[p[0].(string)] = p[1]
	}
	return s.post(input(obj{"action": action}))
}

func (s shop) file(name string) string {
	data, _ := os.ReadFile(filepath.Join(s.project.Root, name))
	return string(data)
}

func (s shop) session() string { return "/v1/sessions/" + s.project.ID + ":main" }

// has wants the parts in their order.
func (t text) has(parts ...string) text {
	t.Helper()
	rest, ok := t.string, false
	for _, part := range parts {
		if _, rest, ok = strings.Cut(rest, part); !ok {
			t.Fatalf("%s is missing, or out of order, in\n%s", part, t.string)
		}
	}
	return t
}

func (t text) lacks(parts ...string) text {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(t.string, part) {
			t.Fatalf("%s is in\n%s", part, t.string)
		}
	}
	return t
}

func (t text) result() text {
	t.Helper()
	_, t.string, _ = strings.Cut(t.has("plurnk.action.result", "RUN_FINISHED").string, "plurnk.action.result")
	return t
}

func (t text) find(pattern string) string {
	t.Helper()
	found := regexp.MustCompile(pattern).FindStringSubmatch(t.string)
	if found == nil {
		t.Fatalf("%s is not in\n%s", pattern, t.string)
	}
	return found[len(found)-1]
}

func (t text) number(name string) json.Number { return json.Number(t.find(`"` + name + `":(\d+)`)) }

func (t text) proposal() string {
	t.Helper()
	return t.has("TOOL_CALL_END", "RUN_FINISHED").lacks("outcome", "plurnk.terminated", "plurnk.action.result").find(`prop:\d+`)
}

func (t text) is(want string) {
	if t.Helper(); t.string != want {
		t.Fatalf("got %q, want %q", t.string, want)
	}
}

func TestAPromptGivesRowsAndThenTheirStandardForms(t *testing.T) {
	s := open(t, modeltest.Script(reply(event.Part{Reasoning: "Hm."}, modeltest.Say("Looking."), call("read", `{"path":"a"}`), call("bash", `{"command":"echo é"}`)), done), "", "a", "one\n")
	run := s.prompt("Look", obj{}).has("RUN_STARTED", "STATE_SNAPSHOT", `"name":"shop"`, "MESSAGES_SNAPSHOT", "Look", "STEP_STARTED",
		`"op":"PLAN"`, "REASONING_MESSAGE_START", `"signal":102`, "TEXT_MESSAGE_END", "plurnk.send", `"op":"READ"`, `"content":"one"`, "TOOL_CALL_RESULT",
		`"op":"EXEC"`, `"closeStatus":200`, "STEP_FINISHED", `"op":"SEND","suffix":"","signal":200,"scheme":null`, `"raw":"Done."`,
		"STEP_FINISHED", "/budget/contextTokens", "plurnk.terminated", `"finalStatus":200`, "RUN_FINISHED")
	s.Restart()
	s.act("entry.read", "target", run.find(`sh:///[\d/]+`), "channel", "stdout", "offset", 1).has(`"content":"\n","contentLength":2`, `"state":"closed"`)
	s.act("entry.read", "target", "sh:///9/9/9").has(`"entry":null,"status":404`)
	s.act("log.read", "limit", 2).result().has(`"SEND"`, `"EXEC"`).lacks(`"READ"`)
	s.act("log.read", "sinceId", json.Number(run.find(`"toolCallId":"(\d+)"`)), "turnSeq", 1).result().has(`"EXEC"`).lacks(`"READ"`, `"SEND"`)
	s.prompt("More", obj{}).has("MESSAGES_SNAPSHOT", "Looking.", "Done.", "More", "plurnk.row")
	s.act("run.fork", "name", "branch").has(`"workerName":"branch"`)
	s.act("run.fork", "name", "branch").has(`"ok":false`)
	s.act("workspace.workers").has(`"name":"branch"`, `"name":"main"`)
	s.act("workspace.prompts").has(`["More","Look"]`)
}

func TestFailuresComeInTheDialectsShapes(t *testing.T) {
	s := open(t, nil, "")
	s.Do("POST /agui", obj{"forwardedProps": obj{"plurnk": obj{"workspace": "shop"}}}).Want(http.StatusInternalServerError, `{"error":`)
	s.Do("POST /agui", input(obj{"workspace": ""})).Want(http.StatusInternalServerError, "workspace")
	s.prompt("Hi", obj{}).has("RUN_ERROR", `"501"`)
	s.prompt("Hi", obj{"alias": "nope"}).has("RUN_ERROR", `"501"`)
	s.post(input(obj{})).has("RUN_ERROR", `"500"`)
	s.answer("prop:7", "accept").has("RUN_ERROR")
	s.act("nope").lacks("STATE_SNAPSHOT").has(`"error":"unknown action 'nope'"`, "RUN_FINISHED")
	s.act("op.exec").has(`"error":"op.exec needs the parameter command"`, "RUN_FINISHED")
	s.act("log.read", "limit", "ten").has(`"ok":false`, "RUN_FINISHED")
	s.act("providers.list").has(`"alias":"nobody/nothing","provider":"nobody","model":"nothing","active":true`)
	s.act("op.exec", "command", "echo no model is needed").result().has(`"status":200`, "no model is needed")
}

func TestWorkspacesAreMadeAttachedToAndRenamed(t *testing.T) {
	s := open(t, modeltest.Script(done), "")
	made := s.act("workspace.create", "name", "new", "projectRoot", s.Work, "constraints", []obj{{"effect": "hide", "glob": "*.key"}})
	s.act("workspace.create", "name", "new").has(`"id":` + made.number("id").String())
	s.act("workspace.attach", "id", made.number("id")).has(`"modelWorkerId":null`, `"workerId":`+made.number("workerId").String())
	in := input(obj{"workspace": "new"}, obj{"role": "user", "content": "Hi"})
	in["threadId"] = "new"
	worker := s.post(in).number("worker_id")
	s.post(input(obj{"workspace": "new", "action": obj{"kind": "workspace.rename", "name": "shop"}})).has(`"ok":false`)
	s.post(input(obj{"workspace": "new", "action": obj{"kind": "workspace.rename", "name": "newer"}})).has(`"ok":true`)
	s.act("workspace.attach", "id", made.number("id")).has(`"modelWorkerId":` + worker.String())
	s.post(input(obj{"workspace": "newer", "action": obj{"kind": "workspace.constraints"}})).has(`[{"effect":"hide","glob":"*.key"}]`)
	s.prompt("Hi", obj{"workspace": "third"}).lacks("MESSAGES_SNAPSHOT").has(`"finalStatus":200`)
	s.act("workspace.list").has(`"newer"`, `"shop"`, `"third"`)
}

func TestAProposalEndsTheRunAndTheNextOneAnswersIt(t *testing.T) {
	m := modeltest.Script(reply(call("ask", `{"question":"Size?","options":["S"]}`)), touch, reply(call("edit", `{"path":"a","old_string":"one","new_string":"two"}`)), done)
	s := open(t, m, asking, "a", "one\n")
	question := s.prompt("Go", obj{}).has("request_user_input", `\"choices\":[\"S\"]`).proposal()
	command := s.answer(question, `{"decision":"accept","body":"Large"}`).lacks("MESSAGES_SNAPSHOT").has("Large", "request_approval", `\"op\":\"EXEC\"`).proposal()
	s.answer(question, "accept").has("RUN_ERROR")
	s.Restart()
	// An answer that a user's message follows is none.
	again := s.post(input(obj{}, obj{"role": "tool", "toolCallId": command, "content": "accept"}, obj{"role": "user", "content": "Later"}))
	text{t, again.proposal()}.is(command)
	edit := s.answer(command, `{"decision":"accept","body":"echo y >>touched"}`).has(`"id":`+command[5:], "-one", "+two").proposal()
	text{t, s.file("touched")}.is("y\n")
	s.answer(edit, `{"decision":"accept","body":"three"}`).has("RUN_ERROR")
	s.answer(edit, "reject").has(`"status_rx":403`, `"finalStatus":200`)
	text{t, s.file("a")}.is("one\n")
}

func TestFlagsHoldForOneTurn(t *testing.T) {
	s := open(t, &modeltest.Model{Answer: func(_ context.Context, req *model.Request) (model.Reply, error) {
		if req.Messages[len(req.Messages)-1].Role == model.User {
			return touch, nil
		}
		return done, nil
	}}, asking)
	s.prompt("A", obj{"flags": obj{"noProposals": true}}).lacks("prop:").has(`"status_rx":403`, `"finalStatus":200`)
	s.prompt("B", obj{"flags": obj{"mode": "ask", "yolo": true}}).lacks("prop:").has(`"finalStatus":200`)
	s.prompt("C", obj{"flags": obj{"yolo": true}}).lacks("prop:").has(`"finalStatus":200`)
	s.answer(s.prompt("D", obj{}).proposal(), "cancel").has(`"finalStatus":499`, "RUN_ERROR", `"499"`)
	text{t, s.file("touched")}.is("x\n")
	s.prompt("E", obj{"maxTurns": 1, "flags": obj{"auto": true}}).has(`"finalStatus":429,"hitMaxTurns":true`, "RUN_ERROR")
}

func TestTheModeAskEndsWithTheNextPromptWhereverThatIs(t *testing.T) {
	s := open(t, modeltest.Script(reply(call("bash", `{"command":"until [ -e go ]; do sleep 0.02; done"}`)), done), "")
	session := func() resource.Session { return s.Await(s.session(), event.Completed) }
	s.act("loop.inject", "prompt", "Slow")
	for i, flags := range []obj{{"mode": "ask"}, {}} {
		response := s.Open("POST /agui", input(obj{"flags": flags}, obj{"role": "user", "content": "Queued"}))
		defer response.Body.Close()
		st.Eventually(func() bool { return len(st.As[resource.Session](s.Do("GET "+s.session(), nil)).Queue) > i })
	}
	st.Check(t, os.WriteFile(filepath.Join(st.As[resource.Session](s.Do("GET "+s.session(), nil)).Settings.Dir, "go"), nil, 0o600))
	text{t, session().Settings.Mode}.is("all")

	s.prompt("Look", obj{"flags": obj{"mode": "ask"}})
	s.act("loop.inject", "prompt", "And more")
	text{t, session().Settings.Mode}.is("plan")
	s.act("run.fork", "name", "branch")
	fork := strings.Replace(s.session(), ":main", ":branch", 1)
	s.Do("POST /agui", strings.Replace(encoded(input(obj{}, obj{"role": "user", "content": "Act"})), `"threadId":"main"`, `"threadId":"branch"`, 1))
	text{t, s.Await(fork, event.Completed).Settings.Mode}.is("all")
}

func encoded(v any) string {
	b, _ := json.Marshal(v)
	return string(b)
}

func TestYoloApprovesNoMoreThanItsCallerCould(t *testing.T) {
	s := open(t, modeltest.Script(reply(call("bash", `{"command":"echo x >touched","unsandboxed":true}`)), done), "sandbox = \"workspace\"\n")
	s.prompt("Go", obj{"flags": obj{"yolo": true}}).lacks("prop:").has("signed-in administrator", `"finalStatus":200`)
	text{t, s.file("touched")}.is("")
}

func TestHangingUpCancelsAPromptButAServerThatStopsDoesNot(t *testing.T) {
	s := open(t, &modeltest.Model{Answer: func(ctx context.Context, _ *model.Request) (model.Reply, error) {
		<-ctx.Done()
		return model.Reply{}, ctx.Err()
	}}, "")
	s.act("loop.cancel").has(`"cancelled":false`)
	response := s.Open("POST /agui", input(obj{}, obj{"role": "user", "content": "Hi"}))
	s.Await(s.session(), event.Running)
	st.Check(t, response.Body.Close())
	s.Await(s.session(), event.Cancelled)

	response = s.Open("POST /agui", input(obj{}, obj{"role": "user", "content": "Hi"}))
	defer response.Body.Close()
	s.Await(s.session(), event.Running)
	s.Restart()
	s.Await(s.session(), event.Running)
	s.act("loop.inject", "prompt", "Also").has("injected_next_turn")
	s.act("loop.cancel").has(`"cancelled":true`)
	s.act("loop.inject", "prompt", "Anew").has("enqueued_new_loop")
}

func TestStatementsRunInOrder(t *testing.T) {
	s := open(t, nil, "", "a.txt", "x\r\nx\r\nx\r\n", "sub/b.txt", "bee")
	s.act("op.parse", "text", `loose <<EDIT(a.txt)<2>:two:EDIT <<EDIT(a.txt)<0>:top:EDIT <<EDIT(/a.txt)<-1>:end:EDIT <<READ(a.txt)<3,4>::READ
		<<EDIT(a.txt)<9>:far:EDIT <<READ::READ <<FOLD(log:///1/1/1)::FOLD <<READ(known:///a)::READ <<READ(none)::READ
		<<EDIT(new):fresh:EDIT <<COPY(new):dir/it's:COPY <<MOVE(new):moved:MOVE <<KILL(sub/b.txt)::KILL
		<<FIND(*.txt)::FIND <<READ(a.txt):#TW#i:READ <<EXEC(sub):basename $PWD; exit 3:EXEC <<EXEC:unclosed`).has("plurnk.row", `"origin":"client"`, "plurnk.ambient").
		result().has(`{"status":200,"content":"two\nx"}`, `"status":416`, `"status":400`, `"status":501`, `"status":501`, `"status":404`,
		`"results":["a.txt"]`, "a.txt:3:two", `"status":500,"content":"sub\n"`, "exit code 3", `"status":400`)
	text{t, s.file("a.txt")}.is("top\r\nx\r\ntwo\r\nx\r\nend\r\n")
	text{t, s.file("dir/it's") + s.file("moved") + s.file("new") + s.file("sub/b.txt")}.is("freshfresh")
	s.act("op.parse", "text", "<<FIND(*.none)::FIND").result().has(`"results":[]`)
	s.act("log.read").has(`"entries":[]`)
	s.act("op.look", "text", "<<KILL(a.txt)<1,2>::KILL").lacks("plurnk.row").has(`"content":"top\nx"`)
	s.act("op.look", "text", "nothing").has(`"ok":false`)
}

func TestAnOpThatNeedsApprovalAnswersOnTheResume(t *testing.T) {
	s := open(t, nil, asking, "a", "one\n")
	first := s.act("op.exec", "command", "echo begun; until [ -e go ]; do sleep 0.05; done").proposal()
	second := s.act("op.parse", "text", "<<PLAN:x:PLAN <<EDIT(a)<1>:two:EDIT").has("+two").proposal()
	s.Restart()
	s.answer(second, "accept").result().has(`"kind":"op.parse"`, `"status":501`, `"status":200`)
	stream := st.Frames[json.RawMessage](s.as, "POST /agui", input(obj{}, obj{"role": "tool", "toolCallId": first, "content": "accept"}))
	for f := range stream {
		if f := (text{t, string(f)}); strings.Contains(f.string, `"active"`) {
			s.act("entry.read", "target", f.find(`sh:///[\d/]+`)).has(`"content":"begun\n"`, `"state":"active"`)
			break
		}
	}
	st.Check(t, os.WriteFile(filepath.Join(s.project.Root, "go"), nil, 0o600))
	text{t, fmt.Sprintf("%s", slices.Collect(stream))}.result().has(`"kind":"op.exec"`, `"status":200`)
}

func TestConstraintsBindEveryFrontEnd(t *testing.T) {
	m := modeltest.Script(reply(call("read", `{"path":"keys/a"}`), call("write", `{"path":"doc.md","content":"x"}`), call("grep", `{"pattern":"her.n"}`)), done)
	s := open(t, m, "", "keys/a", "heron", "doc.md", "text", "main.go", "", ".gitignore", "out\nlib\n", "out/kept", "", "out/junk", "", "lib/x", "")
	st.Check(t, os.Symlink("keys/a", filepath.Join(s.project.Root, "link")))
	for effect, glob := range map[string]string{"hide": "keys", "view": "*.md", "pick": "out/kept", "repo": "lib"} {
		s.act("workspace.constrain", "effect", effect, "glob", glob).has(`"ok":true`)
	}
	s.act("workspace.constrain", "effect", "pick", "glob", "../*").has(`"ok":false`)
	s.act("workspace.members").has(`"hidden":["keys/a"]`, `{"effect":"view","path":"doc.md"}`, "lib/x", "main.go", "out/kept").lacks("junk")
	s.act("op.parse", "text", "<<READ(keys/a)::READ <<EDIT(doc.md):x:EDIT <<EDIT(keys/a)<1>:x:EDIT <<COPY(keys/a):b:COPY <<READ(doc.md)::READ").lacks("heron").
		result().has(`"status":404`, `"status":403`, `"status":403`, `"status":403`, `"content":"text"`)
	for _, path := range []string{"keys/a", "link", "../" + filepath.Base(s.Home) + "/config.toml"} {
		s.act("op.look", "text", "<<READ("+path+")::READ").has(`"status":404`)
	}

	session := s.Session(resource.NewSession{Project: "shop", Choices: resource.Choices{Cwd: "."}})
	s.Prompt(session, "Try")
	s.Await(session, event.Completed)
	sent, _ := json.Marshal(m.Requests()[1].Messages)
	text{t, string(sent)}.has("Denied", "Denied").lacks("heron")

	s.act("workspace.unconstrain", "effect", "hide", "glob", "keys")
	s.act("entry.read", "target", "file:///keys/a").has("heron")
}

func TestConstraintsBindAWorktreeToo(t *testing.T) {
	m := modeltest.Script(reply(call("read", `{"path":"key"}`)), done)
	s := open(t, m, "", "key", "heron")
	s.act("op.exec", "command", "git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm a").result().has(`"status":200`)
	s.act("workspace.constrain", "effect", "hide", "glob", "key")
	session := s.Session(resource.NewSession{Project: "shop", Worktree: true})
	s.Prompt(session, "Try")
	s.Await(session, event.Completed)
	sent, _ := json.Marshal(m.Requests()[1].Messages)
	text{t, string(sent)}.has("Denied").lacks("heron")
}

func TestNoActionReachesWhatIsAnothers(t *testing.T) {
	s := open(t, modeltest.Script(reply(call("bash", `{"command":"echo heron"}`)), done), asking, "heron", "heron")
	owner := s.User("owner", s.project)
	s.by(owner).answer(s.by(owner).act("op.exec", "command", "echo heron").proposal(), "accept").has(`"status":200`)
	run := s.by(owner).prompt("The heron", obj{})
	before := s.Await(s.session(), event.Waiting)
	kinds := regexp.MustCompile(`"([a-z.]+)":true`).FindAllStringSubmatch(s.act("discover").find(`"methods":\{[^}]*`), -1)
	text{t, fmt.Sprint(len(kinds))}.is("23")

	outsider, limited := s.by(s.User("outsider", s.Project("other"))), s.by(owner.Key(resource.NewKey{Agent: "pawl"}))
	outsider.as.Do("POST /agui", input(obj{"action": obj{"kind": "log.read"}})).Want(http.StatusForbidden)
	for workspace, c := range map[string]shop{"other": outsider, "shop": limited} {
		c.post(input(obj{"workspace": workspace}, obj{"role": "tool", "toolCallId": run.proposal(), "content": "accept"})).has("RUN_ERROR").lacks("heron")
		for _, kind := range kinds {
			for _, target := range []string{"sh:///1/1/1", "log:///1/0/1", "file:///heron"} {
				action := obj{
					"kind": kind[1], "id": run.number("id"), "workerId": run.number("worker_id"), "name": "shop", "target": target,
					"effect": "hide", "glob": "*", "text": "<<READ(../*/her*):#.#:READ", "command": "",
				}
				c.post(input(obj{"workspace": workspace, "action": action})).lacks(`heron"`, "heron\\n", s.project.Root+`"`)
			}
		}
	}
	for _, kind := range []string{"op.parse", "op.look"} {
		action := obj{"kind": kind, "text": "<<READ(../" + filepath.Base(s.project.Root) + "/heron)::READ"}
		outsider.post(input(obj{"workspace": "other", "action": action})).result().has(`"status":404`)
	}
	limited.act("op.exec", "command", "true").has(`"ok":false`)
	limited.act("workspace.create", "name", "shop").has(`"ok":true`)
	text{t, limited.as.Do("GET /v1/sessions", nil).Text}.lacks(`"source":"script"`)
	for _, kind := range []string{"workspace.create", "workspace.rename", "workspace.constrain", "workspace.unconstrain", "auth.authorize", "auth.authorize.poll"} {
		s.by(owner).act(kind, "name", "new", "effect", "hide", "glob", "*", "target", "x").has("administrator", `"ok":false`)
	}
	s.act("workspace.constraints").has(`"constraints":[]`)
	text{t, fmt.Sprint(s.Await(s.session(), event.Waiting).Seq)}.is(fmt.Sprint(before.Seq))
}

func TestAnMCPServerIsSignedInToByTheDeviceFlow(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		answer, ok := map[string]string{
			"/.well-known/oauth-protected-resource/mcp": `{"resource": "@/mcp", "authorization_servers": ["@"]}`,
			"/.well-known/oauth-authorization-server":   `{"issuer": "@", "token_endpoint": "@/t", "device_authorization_endpoint": "@/d", "code_challenge_methods_supported": ["S256"]}`,
			"/d": `{"device_code": "unseen", "user_code": "WXYZ", "verification_uri": "@/page", "interval": 1, "expires_in": 60}`,
			"/t": `{"access_token": "unseen-token", "expires_in": 3600}`,
		}[r.URL.Path]
		if !ok {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprint(w, strings.ReplaceAll(answer, "@", "http://"+r.Host))
	}))
	t.Cleanup(site.Close)
	s := open(t, modeltest.Script(done), fmt.Sprintf("[mcp.docs]\nurl = %q\n[mcp.docs.oauth]\nclient_id = \"c\"\n", site.URL+"/mcp"))
	s.act("auth.authorize", "target", "none").has(`"ok":false`)
	device := json.RawMessage(s.act("auth.authorize", "target", "docs").has(`"interval":1,"userCode":"WXYZ"`).lacks("unseen").find(`"device":(\{.*?\})`))
	s.Restart()
	if !st.Eventually(func() bool {
		return s.act("auth.authorize.poll", "target", "docs", "device", device).find(`"status":"(pending|authorized)"`) == "authorized"
	}) {
		t.Fatal("the login stays pending")
	}
}
