package reach

import (
	"net/netip"
	"strings"
	"testing"
)

func TestOnlyAddressesBeyondTheLocalNetworksArePublic(t *testing.T) {
	for want, addrs := range map[bool]string{
		true: "93.184.216.34 2606:2800:220:1::1 ::ffff:93.184.216.34 64:ff9b::5db8:d822",
		false: "127.0.0.1 127.9.9.9 0.0.0.0 0.1.2.3 10.1.2.3 172.16.0.1 192.168.1.1 169.254.169.254 100.100.100.200 192.0.0.192 168.63.129.16 " +
			"224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 fe80::1%eth0 fd00:ec2::254 fec0::1 ff02::1 ::ffff:127.0.0.1 ::ffff:0:7f00:1 ::7f00:1 " +
			"64:ff9b::7f00:1 64:ff9b::a9fe:a9fe 64:ff9b::a00:1%eth0 64:ff9b:1::1 2002:7f00:1:: 2001::1",
	} {
		for addr := range strings.FieldsSeq(addrs) {
			if IsPublic(netip.MustParseAddr(addr)) != want {
				t.Errorf("%s: want %v", addr, want)
			}
		}
	}
}

func TestAListCoversEverySpellingOfItsHosts(t *testing.T) {
	list := List{"Wiki.Example.", "*.corp.example", "localhost:3000", "10.0.0.0/8", "[fd00::1]:80"}
	if err := list.Check(); err != nil {
		t.Error(err)
	}
	for host, want := range map[string]bool{
		"wiki.example:1": true, "A.corp.example.:1": true, "corp.example:1": false, "xcorp.example:1": false,
		"localhost:3000": true, "[::1]:3000": true, "localhost:3001": false,
		"[::ffff:10.2.3.4]:1": true, "11.0.0.1:1": false, "[fd00:0::1]:80": true,
	} {
		if list.Has(Split(host)) != want {
			t.Errorf("%s: want %v", host, want)
		}
	}
	for _, entry := range []string{"", "http://a.example", "a.example/x", "10.0.0.0/33", "a b", "0x7f.1", "2130706433"} {
		if (List{entry}).Check() == nil {
			t.Errorf("%q passes", entry)
		}
	}
}

func FuzzAWellFormedHostIsOnAListThatNamesIt(f *testing.F) {
	f.Add("0::0.")
	f.Add("Example.COM.:443")
	f.Add("[::ffff:192.0.2.1%a]:1")
	f.Fuzz(func(t *testing.T, entry string) {
		name, port := Split(entry)
		if list := (List{entry}); list.Check() == nil && IsWellFormed(name) && !list.Has(name, port) {
			t.Errorf("%q lacks %q, port %q", entry, name, port)
		}
	})
}
