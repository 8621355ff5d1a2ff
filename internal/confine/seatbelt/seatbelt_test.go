package seatbelt

import (
	"slices"
	"strings"
	"testing"

	"github.com/pawl-runtime/pawl/internal/confine/layout"
	"github.com/pawl-runtime/pawl/sandbox"
)

func split(p Profile) (params []string, rules string) {
	args := p.Args()
	return args[:len(args)-3], strings.TrimPrefix(args[len(args)-2], base)
}

func TestPathsAreParametersAndLongerOnesComeLater(t *testing.T) {
	const work = `/home/w")) (allow default) ;`
	params, rules := split(Profile{
		Policy: sandbox.Policy{Writes: sandbox.Workspace, Network: sandbox.NetworkOff},
		Rules:  []layout.Rule{{Path: "/home"}, {Path: work, Access: layout.Write}, {Path: work + "/.git/hooks", Access: layout.Read}},
		Pins:   []string{work + "/.git"},
	})
	if want := []string{"-D", "P0=/home", "-D", "P1=" + work, "-D", "P2=" + work + "/.git/hooks", "-D", "P3=" + work + "/.git"}; !slices.Equal(params, want) {
		t.Errorf("got %q", params)
	}
	const want = `(deny file-read-data file-read-xattr file-write* (subpath (param "P0")))
(allow file-read-data file-read-xattr file-write* (subpath (param "P1")))
(allow file-read-data file-read-xattr (subpath (param "P2")))
(deny file-write* (subpath (param "P2")))
(deny file-write-unlink (literal (param "P3")))
`
	if rules != want {
		t.Errorf("got\n%s", rules)
	}
}

func TestEachNetworkOpensOnlyWhatItNames(t *testing.T) {
	for network, want := range map[sandbox.Network]string{
		sandbox.NetworkOff:   "",
		sandbox.NetworkOn:    anyNetwork + "\n" + certificates + "\n",
		sandbox.NetworkLocal: localNetwork + "\n",
		sandbox.NetworkHosts: `(allow network-outbound (remote tcp "localhost:81"))` + "\n" + certificates + "\n",
	} {
		_, rules := split(Profile{Policy: sandbox.Policy{Writes: sandbox.ReadOnly, Network: network}, ProxyPort: 81})
		if text := base + rules; rules != want || strings.Count(text, "(") != strings.Count(text, ")") {
			t.Errorf("%s: got\n%s", network, rules)
		}
	}
}
