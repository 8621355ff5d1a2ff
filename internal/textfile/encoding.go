// Package textfile lets a model see any text file as UTF-8 with LF line endings,
// and carries its changes back so that no other byte of the file moves.
//
// A byte that is not UTF-8 is shown as its Windows-1252 character. That needs no
// knowledge of the rest of the file, so a file reads the same whole or in part.
package textfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"unicode/utf16"
	"unicode/utf8"
)

// ErrBinary reports a file that holds no text.
var ErrBinary = errors.New("is a binary file")

// sniffSize is how much of a file tells text from binary. Git looks at as much.
const sniffSize = 8000

type encoding int

const (
	inUTF8 encoding = iota
	inWindows1252
	inUTF16LE
	inUTF16BE
)

// sniff returns the encoding that a file's start suggests, and the length of its byte order mark.
func sniff(head []byte) (enc encoding, mark int, err error) {
	head = head[:min(len(head), sniffSize)]
	switch {
	case bytes.HasPrefix(head, []byte("\xff\xfe")):
		enc, mark = inUTF16LE, 2
	case bytes.HasPrefix(head, []byte("\xfe\xff")):
		enc, mark = inUTF16BE, 2
	case bytes.IndexByte(head, 0) < 0:
		if bytes.HasPrefix(head, []byte("\ufeff")) {
			mark = 3
		}
		return inUTF8, mark, nil
	case head[0] == 0:
		enc = inUTF16BE
	default:
		enc = inUTF16LE
	}
	units, plain := len(head)/2, 0
	for i := range units {
		switch u := enc.unit(head[2*i:]); {
		case u == 0:
			return 0, 0, ErrBinary
		case u == '\t', u == '\n', u == '\r', ' ' <= u && u <= '~':
			plain++
		}
	}
	// Without a mark, only text that is nearly all ASCII can be told from data.
	if mark == 0 && (units < 2 || plain*10 < units*8) {
		return 0, 0, ErrBinary
	}
	return enc, mark, nil
}

func (e encoding) wide() bool { return e == inUTF16LE || e == inUTF16BE }

func (e encoding) unit(b []byte) rune {
	if e == inUTF16BE {
		return rune(binary.BigEndian.Uint16(b))
	}
	return rune(binary.LittleEndian.Uint16(b))
}

// windows1252 has the characters of the bytes 0x80 to 0x9F. The rest are as in Latin-1.
var windows1252 = [32]rune{
	'€', 0x81, '‚', 'ƒ', '„', '…', '†', '‡', 'ˆ', '‰', 'Š', '‹', 'Œ', 0x8d, 'Ž', 0x8f,
	0x90, '‘', '’', '“', '”', '•', '–', '—', '˜', '™', 'š', '›', 'œ', 0x9d, 'ž', 'Ÿ',
}

// decode returns the first character of b, which is not empty, and its length.
func (e encoding) decode(b []byte) (rune, int) {
	if !e.wide() {
		r, n := utf8.DecodeRune(b)
		switch {
		case r != utf8.RuneError || n > 1:
			return r, n
		case b[0] < 0xa0:
			return windows1252[b[0]-0x80], 1
		}
		return rune(b[0]), 1
	}
	if len(b) < 2 {
		return utf8.RuneError, 1
	}
	r := e.unit(b)
	if !utf16.IsSurrogate(r) {
		return r, 2
	}
	if len(b) >= 4 {
		if pair := utf16.DecodeRune(r, e.unit(b[2:])); pair != utf8.RuneError {
			return pair, 4
		}
	}
	return utf8.RuneError, 2
}

// ErrUnencodable reports a character that a file's encoding does not have.
var ErrUnencodable = errors.New("is not UTF-8, and its encoding (taken for Windows-1252) lacks a character")

// encode appends s to out.
func (e encoding) encode(out []byte, s string) ([]byte, error) {
	switch e {
	case inUTF8:
		return append(out, s...), nil
	case inWindows1252:
		for _, r := range s {
			if i := slices.Index(windows1252[:], r); i >= 0 {
				r = 0x80 + rune(i)
			} else if r > 0xff || 0x80 <= r && r < 0xa0 {
				return nil, fmt.Errorf("%w: %q", ErrUnencodable, r)
			}
			out = append(out, byte(r))
		}
		return out, nil
	}
	var order binary.AppendByteOrder = binary.LittleEndian
	if e == inUTF16BE {
		order = binary.BigEndian
	}
	for _, u := range utf16.Encode([]rune(s)) {
		out = order.AppendUint16(out, u)
	}
	return out, nil
}

// Valid returns b as valid UTF-8. That is b itself if it was valid.
func Valid(b []byte) []byte {
	if utf8.Valid(b) {
		return b
	}
	out := make([]byte, 0, len(b)+len(b)/8)
	for len(b) > 0 {
		r, n := inUTF8.decode(b)
		out, b = utf8.AppendRune(out, r), b[n:]
	}
	return out
}

// Clip returns the longest start of s that has at most n bytes and splits no character.
func Clip[S string | []byte](s S, n int) S {
	if len(s) <= n {
		return s
	}
	for i := n; i >= 0 && i > n-utf8.UTFMax; i-- {
		if utf8.RuneStart(s[i]) {
			return s[:i]
		}
	}
	return s[:n]
}
