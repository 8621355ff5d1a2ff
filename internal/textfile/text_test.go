package textfile

import (
	"bufio"
	"bytes"
	"errors"
	"flag"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	// Defaults, which the command line overrides.
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "2000")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// A char is one character as the model sees it, and as it is on disk.
type char struct{ view, raw string }

func wide(s string) (raw string) {
	for _, u := range utf16.Encode([]rune(s)) {
		raw += string([]byte{byte(u), byte(u >> 8)})
	}
	return raw
}

func join(chars []char) (c char) {
	for _, next := range chars {
		c = char{c.view + next.view, c.raw + next.raw}
	}
	return c
}

func TestAnEditChangesOnlyItsOwnBytes(t *testing.T) {
	ascii := []char{{"a", "a"}, {"$", "$"}, {"\t", "\t"}, {"\n", "\n"}, {"\n", "\r\n"}, {"\rb", "\rb"}}
	var utf16LE []char
	for _, c := range append([]char{{"😀", "😀"}}, ascii...) {
		utf16LE = append(utf16LE, char{c.view, wide(c.raw)})
	}
	forms := []struct {
		start       char // settles the encoding
		old, usable []char
	}{
		{char{}, ascii, ascii},
		{char{"", "\ufeff"}, append([]char{{"é", "é"}, {"ÿ", "\xff"}}, ascii...), append([]char{{"è", "è"}}, ascii...)},
		{char{"é", "\xe9"}, append([]char{{"ü", "\xfc"}}, ascii...), append([]char{{"ü", "\xfc"}}, ascii...)},
		{char{"", "\xff\xfe"}, append([]char{{"\ufffd", "\x00\xdc"}}, utf16LE...), utf16LE},
	}
	rapid.Check(t, func(t *rapid.T) {
		form := rapid.SampledFrom(forms).Draw(t, "form")
		draw := func(from []char, label string) char {
			return join(rapid.SliceOfN(rapid.SampledFrom(from), 0, 12).Draw(t, label))
		}
		before := join([]char{form.start, draw(form.old, "before")})
		old, replacement, after := draw(form.old, "old"), draw(form.usable, "new"), draw(form.old, "after")
		text, err := Decode([]byte(before.raw + old.raw + after.raw))
		if err != nil || text.String() != before.view+old.view+after.view {
			t.Fatalf("decoded %v, %v", text, err)
		}
		data, err := text.Apply([]Edit{{Start: len(before.view), End: len(before.view + old.view), New: replacement.view}})
		if err != nil || !bytes.HasPrefix(data, []byte(before.raw)) || !bytes.HasSuffix(data[len(before.raw):], []byte(after.raw)) {
			t.Fatalf("the bytes around the edit changed: %q, %v", data, err)
		}
		if again, err := Decode(data); err != nil || again.String() != before.view+replacement.view+after.view {
			t.Fatalf("%q reads back wrong: %v", data, err)
		}
	})
}

func TestNewLinesEndLikeTheirNeighbours(t *testing.T) {
	text, _ := Decode([]byte(strings.Repeat("a\r\n", 3) + "a\n"))
	edits := []Edit{{Start: 0, End: 1, New: "1\n2"}, {Start: 2, End: 6, New: "x\ny\nz\n"}, {Start: 6, End: 6, New: "w\n"}}
	if data, _ := text.Apply(edits); string(data) != "1\r\n2\r\nx\r\ny\r\nz\r\nw\na\n" {
		t.Errorf("got %q", data)
	}
}

func TestDataIsNotTakenForText(t *testing.T) {
	for _, data := range []string{"\x00", "\x7fELF\x02\x01\x01\x00\x00\x00", "\xff\xfe\x00\x00a\x00\x00\x00", "words\x00more words", "\x01\x00\x02\x00\x03\x00"} {
		if _, err := Decode([]byte(data)); !errors.Is(err, ErrBinary) {
			t.Errorf("%q: %v", data, err)
		}
	}
}

func FuzzAFileReadsAlikeWholeAndStreamed(f *testing.F) {
	for _, seed := range []string{"a\r\nb", "\ufeffé\xff", "\xff\xfea\x00\x00\xd8\n", "\x00a\x00b", "\r\r\n"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		text, err := Decode(data)
		r, streamErr := NewReader(bufio.NewReaderSize(bytes.NewReader(data), BufferSize))
		if !errors.Is(err, streamErr) {
			t.Fatalf("whole: %v, streamed: %v", err, streamErr)
		}
		if err != nil {
			return
		}
		streamed, _ := io.ReadAll(r)
		if got := LF(string(Valid(streamed))); got != text.String() || !utf8.ValidString(got) {
			t.Fatalf("streamed %q, whole %q", got, text)
		}
		if same, err := text.Apply([]Edit{{End: len(text.String()), New: text.String()}}); err != nil || !slices.Equal(same, data) {
			t.Fatalf("an edit that changes nothing gave %q, %v", same, err)
		}
	})
}
