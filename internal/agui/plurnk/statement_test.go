package plurnk

import (
	"fmt"
	"strings"
	"testing"
)

func (s statement) String() string {
	if s.err != nil {
		return "error"
	}
	return fmt.Sprintf("%s%s[%s](%s)%v%q", s.op, s.suffix, s.signal, s.path, s.scope, s.body)
}

func TestStatementsAreReadAmongLooseText(t *testing.T) {
	for text, want := range map[string]string{
		"a << b <<EOF <<READ(go.mod)<1,5>::READ c":           `[READ[](go.mod)[1 5]""]`,
		"<<EDIT1(a.md):x:EDIT y:EDIT1":                       `[EDIT1[](a.md)[]"x:EDIT y"]`,
		"<<EDIT(a):x:EDITOR:EDIT":                            `[EDIT[](a)[]"x:EDITOR"]`,
		"<<EXEC [node] (a%29) <2-3> :\n<<READ(a)::READ:EXEC": `[EXEC[node](a))[2 3]"\n<<READ(a)::READ"]`,
		"<<EDIT(a)<-1>:x:EDIT<<READ(a)<1,-1>::READ":          `[EDIT[](a)[-1]"x" READ[](a)[1 -1]""]`,
		"<<READ::READ <<PLAN:think:PLAN":                     `[error PLAN[]()[]"think"]`,
		"<<READ(a)<x>::READ <<READ<1>(a)::READ":              `[error error]`,
		"<<EDIT(a):never closed <<EXEC:ls:EXEC":              `[error]`,
	} {
		if got := fmt.Sprint(parseStatements(text, 10)); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func FuzzStatements(f *testing.F) {
	f.Add("<<EDIT1[a,b](a.md)<1-2>:x:EDIT y:EDIT1 <<FIND(*)<0,-1>:#a#i:FIND <<MOVE(a):b:MOVE <<READ(")
	f.Fuzz(func(t *testing.T, text string) {
		statements := parseStatements(text, 10)
		if len(statements) > 11 {
			t.Fatalf("%d statements", len(statements))
		}
		for _, s := range statements {
			if s.err == nil && !strings.Contains(text, ":"+s.body+":"+s.op+s.suffix) {
				t.Fatalf("the body of %v is not verbatim", s)
			}
			s.within([]string{"a", "b"})
		}
		scriptOf("op.parse\n" + text)
	})
}
