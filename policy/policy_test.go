package policy_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/sandbox"
	"github.com/pawl-runtime/pawl/tool"
)

const (
	allow = policy.Allowed
	ask   = policy.Asked
	deny  = policy.Denied
)

type call struct {
	name   string
	traits tool.Trait
	intent tool.Intent
}

func read(paths ...string) call  { return call{"read", tool.ReadOnly, tool.Intent{Reads: paths}} }
func write(paths ...string) call { return call{"write", tool.Idempotent, tool.Intent{Writes: paths}} }
func bash(command string) call {
	return call{"bash", tool.NeedsApproval, tool.Intent{Command: command}}
}
func fetch(host string) call {
	return call{"fetch", tool.ReadOnly | tool.NeedsApproval, tool.Intent{Hosts: []string{host}}}
}

func newPolicy(mode policy.Mode, rules policy.Rules) policy.Policy {
	return policy.Policy{Mode: mode, Rules: rules, Home: "/h", Sandbox: sandbox.Policy{
		Dirs:      []string{"/w", "/added", "/state/trees/a"},
		Masked:    []string{"/state", "/w/**/*.pem"},
		Protected: []string{"/state/output", "/w/locked"},
	}}
}

// expect also holds every verdict to what its fields promise.
func expect(t *testing.T, p policy.Policy, c call, want policy.Decision) policy.Verdict {
	t.Helper()
	v := p.Judge(c.name, c.traits, c.intent)
	if want != "" && v.Decision != want {
		t.Errorf("mode %s, %+v, %s %q %q %q: got %+v, want %s", p.Mode, p.Rules, c.name, c.intent.Command, c.intent.Reads, c.intent.Writes, v, want)
	}
	if v.By == "" || (v.Reason == "") != (v.Decision == allow) || v.Remember != nil && v.Decision != ask {
		t.Errorf("%+v is malformed", v)
	}
	if v.Remember != nil {
		p.Rules.Allow = slices.Concat(p.Rules.Allow, v.Remember)
		if again := p.Judge(c.name, c.traits, c.intent); again.Decision != allow {
			t.Errorf("after remembering %q: %+v", v.Remember, again)
		}
	}
	return v
}

func TestEachModeDecidesWhatItShould(t *testing.T) {
	type row = [4]policy.Decision // plan, ask, edit, all
	never := row{deny, deny, deny, deny}
	for name, c := range map[string]struct {
		call
		want row
	}{
		"a read":                  {read("/w/a", "/added/b"), row{allow, allow, allow, allow}},
		"a read outside":          {read("/w2/a"), row{ask, ask, ask, allow}},
		"a guarded read":          {fetch("example.com"), row{ask, ask, ask, allow}},
		"a read of spilled text":  {read("/state/output/a"), row{allow, allow, allow, allow}},
		"a masked read":           {read("/state/db"), never},
		"a read masked by a glob": {read("/w/a/KEY.PEM"), never},
		"a plain tool":            {call{name: "note"}, row{deny, ask, allow, allow}},
		"a command":               {bash("ls"), row{deny, ask, ask, allow}},
		"a harmless command":      {bash("true"), row{deny, ask, ask, allow}},
		"a sandboxed command":     {call{"bash", tool.NeedsApproval, tool.Intent{Command: "ls", Sandboxed: true}}, row{allow, ask, allow, allow}},
		"leaving the sandbox":     {call{"bash", tool.NeedsApproval, tool.Intent{Command: "ls", Escapes: true}}, row{ask, ask, ask, ask}},
		"a harmless call":         {call{"job", tool.NeedsApproval, tool.Intent{Harmless: true}}, row{allow, allow, allow, allow}},
		"a plan":                  {call{"plan", tool.ReadOnly, tool.Intent{Plan: true}}, row{ask, deny, deny, deny}},
		"a write":                 {write("/w/.gitignore", "/added/hooks/config"), row{deny, ask, allow, allow}},
		"a workspace in a mask":   {write("/state/trees/a/b"), row{deny, ask, allow, allow}},
		"a write outside":         {write("/w/a", "/w2/a"), row{deny, ask, ask, allow}},
		"a protected write":       {write("/w/locked/a"), never},
		"the project's settings":  {write("/added/sub/.Pawl/config.toml"), never},
		"a git hook":              {write("/w/.git/hooks/pre-commit"), never},
		"a nested git config":     {write("/w/sub/.GIT/config"), never},
		"a submodule's hook":      {write("/w/.git/modules/m/hooks/x"), never},
		"a .git file":             {write("/w/sub/.git"), never},
		"a commondir":             {write("/w/.git/commondir"), never},
	} {
		t.Run(name, func(t *testing.T) {
			for i, mode := range []policy.Mode{policy.Plan, policy.Ask, policy.Edit, policy.All} {
				p := newPolicy(mode, policy.Rules{})
				expect(t, p, c.call, c.want[i])
				if p.Unattended = true; c.want[i] == ask {
					expect(t, p, c.call, deny)
				}
			}
		})
	}
}

func TestAWriteThatTheSandboxWouldRefuseAsksInModeAll(t *testing.T) {
	p := newPolicy(policy.All, policy.Rules{Allow: []string{"write"}})
	p.Sandbox.Writes = sandbox.Workspace
	expect(t, p, write("/w/a"), allow)
	expect(t, p, write("/else/a"), ask)
	p.Sandbox.Writes = sandbox.ReadOnly
	expect(t, p, write("/w/a"), ask)
}

func TestRulesDecideBeforeTheMode(t *testing.T) {
	type rules = policy.Rules
	one := func(rule ...string) []string { return rule }
	escape := call{"bash", tool.NeedsApproval, tool.Intent{Command: "ls", Escapes: true}}
	for name, c := range map[string]struct {
		mode  policy.Mode
		rules rules
		call
		want policy.Decision
	}{
		"deny wins":                      {policy.All, rules{Allow: one("write"), Ask: one("write"), Deny: one("WRITE(a)")}, write("/w/a"), deny},
		"ask wins over allow":            {policy.All, rules{Allow: one("write"), Ask: one("edit(*.go)")}, write("/w/a.go"), ask},
		"a name may end in a star":       {policy.All, rules{Deny: one("mcp__x__*")}, call{name: "mcp__X__drop"}, deny},
		"a subject is matched":           {policy.All, rules{Deny: one("agent(rev*)")}, call{"agent", 0, tool.Intent{Subject: "reviewer"}}, deny},
		"another tool is no way round":   {policy.All, rules{Deny: one("write")}, call{"edit", 0, write("/w/a").intent}, deny},
		"unreadable is unwritable":       {policy.All, rules{Deny: one("read(**/.env)")}, write("/w/app/.env"), deny},
		"unwritable is readable":         {policy.All, rules{Deny: one("write(go.sum)")}, read("/w/go.sum"), allow},
		"a wide glob reaches outside":    {policy.All, rules{Deny: one("read(**/.env)")}, read("/else/.ENV"), deny},
		"a directory has its contents":   {policy.All, rules{Deny: one("read(**/keys)")}, read("/w/a/keys/b/c"), deny},
		"home is expanded":               {policy.All, rules{Deny: one("read(~/.ssh/**)")}, read("/h/.ssh"), deny},
		"a broken denial stops all":      {policy.All, rules{Deny: one("read(a")}, read("/w/b"), deny},
		"an allowed glob stays inside":   {policy.Edit, rules{Allow: one("write(**/*.go)", "write")}, write("/else/a.go"), ask},
		"a path opens the outside":       {policy.Edit, rules{Allow: one("write(../else)")}, write("/else/a.go"), allow},
		"every path must be allowed":     {policy.Ask, rules{Allow: one("write(src/**)")}, write("/w/src/a", "/w/b"), ask},
		"a path approves no other tool":  {policy.Edit, rules{Allow: one("write(**)")}, call{"deploy", tool.NeedsApproval, write("/w/a").intent}, ask},
		"nothing loosens a plan":         {policy.Plan, rules{Allow: one("*", "write(**)")}, write("/w/a"), deny},
		"nothing allows an escape":       {policy.All, rules{Allow: one("bash", "bash(ls)")}, escape, ask},
		"nothing opens a protected path": {policy.All, rules{Allow: one("write(.pawl/**)")}, write("/w/.pawl/a"), deny},
		"a host is allowed":              {policy.Edit, rules{Allow: one("host(*.example.com)")}, fetch("a.example.com:443"), allow},
		"a lookalike host is not":        {policy.Edit, rules{Allow: one("host(*.example.com)")}, fetch("notexample.com"), ask},
		"a host in another spelling":     {policy.All, rules{Deny: one("host(example.com)")}, fetch("Example.COM.:8080"), deny},
	} {
		t.Run(name, func(t *testing.T) { expect(t, newPolicy(c.mode, c.rules), c.call, c.want) })
	}
}

func TestARememberedPathCoversNoOther(t *testing.T) {
	p := newPolicy(policy.Edit, policy.Rules{})
	p.Rules.Allow = expect(t, p, write("/else/[a]*{b,c} "), ask).Remember
	expect(t, p, write("/else/[a]*{b,c} "), allow)
	expect(t, p, write("/else/axb"), ask)
}

func TestLinksAndRenamedGitDirectoriesAreNoWayRound(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	must(err)
	for _, name := range []string{".git", "store/objects", "store/HEAD"} {
		must(os.MkdirAll(filepath.Join(dir, name), 0o755))
	}
	for link, target := range map[string]string{".git/hooks": "../scripts", ".pawl": "settings", "keys": "vault", "alias": "vault/a", "out": "/else"} {
		must(os.Symlink(target, filepath.Join(dir, link)))
	}
	p := policy.Policy{Sandbox: sandbox.Policy{Dirs: []string{dir}}, Rules: policy.Rules{Deny: []string{"read(keys/**)"}, Allow: []string{"write(out/**)"}}}
	for _, name := range []string{"scripts/pre-commit", "settings/config.toml", "store/config", "store/hooks/x", "vault/a"} {
		expect(t, p, write(filepath.Join(dir, name)), deny)
	}
	expect(t, p, bash("cat alias"), deny)
	expect(t, p, write("/else/a"), ask)
}

func TestSearchesHideWhatMayNotBeReadFreely(t *testing.T) {
	p := newPolicy(policy.All, policy.Rules{Deny: []string{"read(**/.env)", "write(a)"}, Ask: []string{"read(private)"}})
	hider := p.Hider()
	for path, want := range map[string]bool{"/w/x/.env": true, "/w/private/a": true, "/state/db": true, "/w/a": false, "/state/output/a": false} {
		if hider(path) != want {
			t.Errorf("%s: want hidden to be %v", path, want)
		}
	}
}

func TestCommandsGetTheDenyRulesInTheirSandbox(t *testing.T) {
	p := newPolicy(policy.Plan, policy.Rules{Deny: []string{"read(**/.env)", "read(~/.ssh)", "write(gen/*.go)", "write(/state/db)", "host(example.com)", "bash(rm *)"}})
	p.Sandbox = sandbox.Policy{Dirs: []string{"/w", "/added"}, Masked: []string{"/state"}}
	s := p.ForCommands()
	got := strings.Join(slices.Concat(s.Masked, []string{"|"}, s.Protected, s.DeniedHosts), " ")
	if want := "/state /w/**/.env /added/**/.env /h/.ssh | /w/gen/*.go example.com"; got != want || s.Writes != sandbox.ReadOnly || s.Network != sandbox.NetworkOff {
		t.Errorf("got %+v", s)
	}
}

func TestAFaultyRuleIsToldWithTheWayOut(t *testing.T) {
	for rule, want := range map[string]string{
		"Bash(go test *)": "", "mcp__x__*": "", "ask": "", "head*": "", "read(~/a/**)": "", "host(*.example.com:443)": "",
		"": "tool's name", "git push": "tool's name", "bash(ls": "end it with )", "bash()": "alone", "bsah(ls)": `"bash"`, "reed": `"read"`,
		"shell(ls)": `"bash"`, "bash(curl * | sh)": "each part", "bash(echo 'a)": "quotes", "read([a)": "glob", "read($HOME/a)": "~/",
		"host(https://example.com)": "scheme", "host": "name a host",
	} {
		if err := policy.CheckRule(rule); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", rule, err, want)
		}
	}
}

func TestModesAreParsedInAnyCase(t *testing.T) {
	for name, want := range map[string]policy.Mode{"": policy.Edit, "ASK": policy.Ask, "Plan": policy.Plan, "all": policy.All, "yolo": ""} {
		if got, err := policy.ParseMode(name); got != want || (err != nil) != (want == "") {
			t.Errorf("%q gave %q, %v", name, got, err)
		}
	}
}

func FuzzRule(f *testing.F) {
	for _, seed := range []string{"bash(git 'a b' -f *)", "read(~/{a,b}/**/[x]\\*)", "host(*.a:1)", "mcp__*(a*)"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, rule string) {
		sound := policy.CheckRule(rule) == nil
		for _, rules := range []policy.Rules{{Allow: []string{rule}}, {Deny: []string{rule}}} {
			p := newPolicy(policy.Ask, rules)
			p.ForCommands()
			for _, c := range []call{bash("git -C x push $a *.go > b"), write("/w/a/b"), fetch("a:1")} {
				if v := expect(t, p, c, ""); sound && v.By == "broken rule" {
					t.Errorf("%q passed its check: %+v", rule, v)
				}
			}
		}
	})
}

func BenchmarkJudge(b *testing.B) {
	rules := policy.Rules{Allow: []string{"bash(go test *)"}, Deny: []string{"bash(git push *)", "read(**/.env)"}}
	for name, c := range map[string]struct {
		call
		rules policy.Rules
	}{"read": {call: read("/w/a/b.go")}, "write": {call: write("/w/a/b.go")}, "command with rules": {bash("cd a && go test ./... 2>&1"), rules}} {
		b.Run(name, func(b *testing.B) {
			p := newPolicy(policy.Edit, c.rules)
			for b.Loop() {
				p.Judge(c.name, c.traits, c.intent)
			}
		})
	}
}
