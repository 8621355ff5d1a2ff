package plugin

import (
	"strings"
	"testing"
)

func FuzzNoSourceIsAnOptionOrAProgramToGit(f *testing.F) {
	for _, seed := range []string{"git@example.com:a/b", "ssh://git@example.com/a", "ext::a", "ssh::a", "-a:b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, location string) {
		s, err := ParseSource(location, "", "")
		helper, _, named := strings.Cut(s.Location, "::")
		if err == nil && (s.Location[0] == '-' || named && !strings.ContainsAny(helper, "/:")) {
			t.Errorf("%q is taken as %+v", location, s)
		}
	})
}
