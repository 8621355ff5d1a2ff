package clients_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// A peer speaks lines of JSON-RPC to a process, and so can say what no SDK would.
type peer struct {
	*rig
	cmd     *exec.Cmd
	in      io.WriteCloser
	out     *bufio.Reader
	heard   string // all lines so far
	lastID  int
	session string
}

func (r *rig) peer(args ...string) *peer {
	p := &peer{rig: r, cmd: r.command("pawl", args...)}
	out, err := p.cmd.StdoutPipe()
	r.check(err)
	p.in, err = p.cmd.StdinPipe()
	r.check(err)
	p.out, p.cmd.Stderr = bufio.NewReader(out), r.Output()
	r.check(p.cmd.Start())
	r.Cleanup(func() { _ = p.cmd.Wait() })
	return p
}

// editor starts pawl acp, as an editor with no optional capability.
func (r *rig) editor(flags ...string) *peer {
	p := r.peer(append([]string{"acp"}, flags...)...)
	p.call("initialize", `{"protocolVersion": 1}`)
	return p
}

func (p *peer) write(line string) {
	_, err := io.WriteString(p.in, line+"\n")
	p.check(err)
}

// send returns a pattern for the response. In params, $S is the session and $D the directory.
func (p *peer) send(method, params string) (response string) {
	p.lastID++
	params = strings.NewReplacer("$S", p.session, "$D", p.dir, "\n", " ").Replace(params)
	p.write(fmt.Sprintf(`{"jsonrpc": "2.0", "id": "c%d", "method": %q, "params": %s}`, p.lastID, method, params))
	return fmt.Sprintf(`"id":"c%d"`, p.lastID)
}

func (p *peer) call(method, params string) string {
	p.Helper()
	return p.await(p.send(method, params))
}

// await reads up to a line that matches, and returns that.
func (p *peer) await(pattern string) string {
	p.Helper()
	for {
		line, err := p.out.ReadString('\n')
		if p.heard += line; err != nil || !json.Valid([]byte(line)) {
			p.Fatalf("waiting for %s: %v\n%s", pattern, err, p.heard)
		}
		if regexp.MustCompile(pattern).MatchString(line) {
			return line
		}
	}
}

func (p *peer) open(servers ...string) *peer {
	p.Helper()
	p.session = p.find(`"sessionId":"(.*?)"`, p.call("session/new", `{"cwd": "$D", "mcpServers": [`+strings.Join(servers, ",")+`]}`))
	return p
}

func (p *peer) load(session string) *peer {
	p.Helper()
	p.session = session
	p.find(`"result"`, p.call("session/load", `{"sessionId": "$S", "cwd": "$D", "mcpServers": []}`))
	return p
}

func (p *peer) prompt(text string) (response string) {
	return p.send("session/prompt", fmt.Sprintf(`{"sessionId": "$S", "prompt": [{"type": "text", "text": %q}]}`, text))
}

func (p *peer) cancel() {
	p.write(fmt.Sprintf(`{"jsonrpc": "2.0", "method": "session/cancel", "params": {"sessionId": %q}}`, p.session))
}

// choose answers the next request for permission, and returns it.
func (p *peer) choose(option string) string {
	p.Helper()
	request := p.await("session/request_permission")
	p.write(fmt.Sprintf(`{"jsonrpc": "2.0", "id": %s, "result": {"outcome": {"outcome": "selected", "optionId": %q}}}`, p.find(`"id":(\d+)`, request), option))
	return request
}

func (p *peer) ends(response, pattern string) {
	p.Helper()
	p.find(pattern, p.await(response))
}

// find returns the last group of a pattern that must match.
func (r *rig) find(pattern, text string) string {
	r.Helper()
	match := regexp.MustCompile("(?s)" + pattern).FindStringSubmatch(text)
	if match == nil {
		r.Fatalf("no match for %s in:\n%s", pattern, text)
	}
	return match[len(match)-1]
}

func (r *rig) counts(want int, part, text string) {
	r.Helper()
	if got := strings.Count(text, part); got != want {
		r.Fatalf("%q is there %d times, not %d:\n%s", part, got, want, text)
	}
}

// file returns the text of one in the working directory, which is empty if there is none.
func (r *rig) file(name string) string {
	text, _ := os.ReadFile(filepath.Join(r.dir, name))
	return string(text)
}

func (r *rig) put(name, text string) {
	r.check(os.MkdirAll(filepath.Dir(filepath.Join(r.dir, name)), 0o700))
	r.check(os.WriteFile(filepath.Join(r.dir, name), []byte(text), 0o600))
}

// request returns the nth that the model got.
func (r *rig) request(n int) string {
	text, _ := os.ReadFile(filepath.Join(r.home, fmt.Sprint("request", n)))
	return string(text)
}

func (r *rig) awaitFile(name string) {
	r.Helper()
	for deadline := time.Now().Add(30 * time.Second); r.file(name) == ""; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("%s was never written", name)
		}
	}
}

func (r *rig) openRequest() string {
	r.Helper()
	return r.find(`"id": ?"(.*?)"`, r.run("pawl", "requests", "--json"))
}
