package policy_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/pawl-runtime/pawl/policy"
)

// The commands in these tests are only judged, never run.

func expectAll(t *testing.T, p policy.Policy, commands map[policy.Decision][]string) {
	t.Helper()
	for want, list := range commands {
		for _, command := range list {
			expect(t, p, bash(command), want)
		}
	}
}

func TestADenyRuleSeesEveryPartOfACommand(t *testing.T) {
	p := newPolicy(policy.All, policy.Rules{Deny: []string{"bash(touch *)", "bash(git push *)", "bash(rm -rf *)"}})
	expectAll(t, p, map[policy.Decision][]string{
		deny: {
			"touch", "true && touch b", "echo $(touch c)", "echo `touch c`", "X=1 touch d", "(true; touch e) | cat", "ls\ntouch a &",
			"f() { touch a; }", "for i in 1; do touch a; done", "cat <(touch a)", "cat <<E\n$(touch a)\nE", "echo > $(touch a)",
			"X=$(touch a)", "export X=$(touch a)", "echo ${x:-$(touch a)}", "echo ${x:$(touch a)}", "echo ${x/a/$(touch a)}", "echo $(( $(touch a) ))",
			"[[ $(touch a) ]]", "case $(touch a) in x) ;; esac", "time touch a", "! touch a", "coproc touch a",
			`t"ou"'ch' a`, `\tou\ch a`, "tou\\\nch a", `$'\x74ouch' a`, "/usr/bin/touch a", "TOUCH a",
			"env -u X A=1 touch a", "sudo -u root -- touch a", "command touch a", "exec -a x touch a", "nohup nice -n 5 touch a",
			"timeout --sig KILL 5 touch a", "ls | xargs -n 1 touch", `find . -exec ls {} \; -exec touch {} +`, "busybox touch a",
			"sh -c 'touch a'", `bash -o pipefail -ec "eval 'touch a'"`, "bash <<E\ntouch a\nE", "sh <<< 'touch a'", "trap 'touch a' EXIT",
			"git push", "git -C x push origin", "git --no-pager -c a=b push", "rm -fr a", "rm -r a -f", "touch a\n)",
		},
		ask: {
			"$X a", "$(echo touch) a", "/usr/bin/tou?h a", "{touch,a}", "echo (", `eval "$X"`, `sh -c "$X"`, "echo touch a | sh", "source <(ls)",
			"git $X", "rm $X a", "ls | xargs git", "xargs -I@ sh -c @", "env -S '-i touch a'", "alias t=touch", "git -c alias.p=push p",
			"cat <<E\nE\\\n\ntouch a\nE", `echo "${x:-'$(touch a)'}"`, "PS4='$(touch a)'; set -x; ls", "mapfile -C 'touch a' < b",
			"echo ${x@P}", "x='a[$(touch a)]'; echo $((x))", strings.Repeat("(", 500) + " ls" + strings.Repeat(" )", 500),
			strings.Repeat("env ", 50) + "ls", "ls " + strings.Repeat("a", 200_000),
		},
		allow: {
			"echo touch > fine", "echo 'touch a' # touch", "cat <<'E'\n$(touch a)\nE", "command -v touch", "touchy", "git commit -m push", "git stash push",
			`git commit -m "$X"`, "rm -r a", "rm *.o", "echo $((6*7))", "[ -f a ]", "sh build.sh", "timeout 5 grep touch a", "",
		},
	})
}

func TestACommandThatNamesADeniedPathIsDenied(t *testing.T) {
	p := newPolicy(policy.All, policy.Rules{Deny: []string{"read(**/.env)", "read(~/.ssh)", "write(gen/**)"}})
	expectAll(t, p, map[policy.Decision][]string{
		deny: {
			"cat .env", "cat < a/.env", `cat .e"nv"`, "tool --file=.env", "git show HEAD:.env", "cat $HOME/.ssh/id", "cd && cat .ssh/id", "F=.env; cat $F",
			"echo > gen/a", "echo >& gen/a", "cd gen; tee a", "sed -i s/a/b/ gen/a", "cp a gen/", "rm -r gen", "dd of=gen/a", "sh -c 'cat .env'",
		},
		allow: {"cat .env.example", "cat gen/a", "cp gen/a b", "go test ./gen/...", "$X"},
	})
}

func TestAnAllowRuleCoversOnlyWhatItNames(t *testing.T) {
	p := newPolicy(policy.Ask, policy.Rules{Allow: []string{
		"bash(git *)", "bash(go test*)", "bash(find *)", "bash(env *)", "bash(rm build/*)", "bash(CI=* make)", "write(logs/**)",
	}})
	expectAll(t, p, map[policy.Decision][]string{
		allow: {
			"git", "git status && git -C a log 2>&1 >/dev/null", "cd a && go test -run 'A|B' ./... || true", "git log > logs/a", "git apply < a.diff",
			`git commit -m "$(git log)"`, "git log -c", "git add *.go", "rm build/*.o", "CI=1 make", "env git log", "find . -name '*.go'",
		},
		ask: {
			"git status; rm -r x", "git log | sh", "git log $(rm x)", "git -c core.pager=x log", "git --exec-path=x log", "git $X log", "git log $X",
			"GIT_PAGER=x git log", "env GIT_PAGER=x git log", "PATH=.; git log", "export PATH=.; git log", "for PATH in .; do git log; done", "git log -m ${PATH:=.}",
			"git log > ~/.profile", "git log > a", "git log > $X", "git log > logs/../a", "cd /; git log > logs/a", "git apply < /else/a", "git log --output=a",
			"git config core.pager x", "git rebase -x x", "./git log", "gitk", "sudo git log", "git() { rm x; }; git", "go test -exec x", "go vet",
			`find . -exec rm {} \;`, "find . -delete", "env rm x", "rm build/../a", "rm build/a b", "CI=1 X=2 make", "git log (",
		},
	})
}

func TestWhatIsRememberedIsNarrow(t *testing.T) {
	for command, want := range map[string][]string{
		"go test ./a":             {"bash(go test *)"},
		"go test -exec x ./a":     {"bash(go test -exec x ./a)"},
		"cd a && rm -r b; ls > c": nil,
		"cd a && rm -r b; ls":     {"bash(rm -r b)", "bash(ls)"},
		`rm '*' "it's"`:           {`bash(rm '*' 'it'\''s')`},
		"X=1 python3 a.py > out":  {"bash(X=1 python3 a.py)", "write(/w/out)"},
		"rm *":                    nil,
		"rm $X":                   nil,
		"echo 1 | python3":        nil,
		"python3 - <<E\nprint\nE": nil,
		"$X":                      nil,
		"ls > .git/hooks/x":       nil,
	} {
		if got := expect(t, newPolicy(policy.Ask, policy.Rules{}), bash(command), ask).Remember; !slices.Equal(got, want) {
			t.Errorf("%q is remembered as %q, want %q", command, got, want)
		}
	}
	expect(t, newPolicy(policy.Ask, policy.Rules{Allow: []string{`bash(rm '*')`}}), bash("rm *"), ask)
}

func FuzzCommand(f *testing.F) {
	for _, seed := range []string{"git -C a log $(ls) > b", "env A=1 xargs -I@ sh -c 'a @' <<E\nx\nE", `find . -exec a {} \; ${x:1} $'\n' {a,b}`} {
		f.Add(seed)
	}
	rules := policy.Rules{Allow: []string{"bash(git *)"}, Deny: []string{"bash(touch *)", "bash(rm -rf *)", "write(gen)"}}
	f.Fuzz(func(t *testing.T, command string) {
		expect(t, newPolicy(policy.Ask, rules), bash(command), "")
		if v := expect(t, newPolicy(policy.All, rules), bash("touch a\n"+command), ""); v.Decision == allow {
			t.Errorf("%q hid the line before it", command)
		}
	})
}
