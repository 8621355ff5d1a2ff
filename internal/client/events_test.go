package client

import (
	"slices"
	"strings"
	"testing"
)

func FuzzAStreamThatIsCutYieldsOnlyWholeFrames(f *testing.F) {
	f.Add("id: 1\ndata: {}\n\n: hb\n\ndata:a\r\ndata: b\r\n\r\n", uint(12))
	f.Fuzz(func(t *testing.T, stream string, at uint) {
		read := func(text string) (all []string) {
			for data, err := range frames(strings.NewReader(text), func() {}) {
				if err != nil {
					t.Fatal(err)
				}
				all = append(all, string(data))
			}
			return all
		}
		// A cut after a carriage return cannot be told from the end of a line.
		whole, part := read(stream), read(strings.TrimRight(stream[:at%uint(len(stream)+1)], "\r"))
		if len(part) > len(whole) || !slices.Equal(part, whole[:len(part)]) {
			t.Fatalf("a part gave %q, and the whole %q", part, whole)
		}
	})
}
