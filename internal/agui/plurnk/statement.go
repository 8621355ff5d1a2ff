package plurnk

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A statement is <<OP[signal](path)<scope>:body:OP. One with an error stands for text that does not parse.
type statement struct {
	op, suffix, signal, path, body string
	scope                          []int // none, one or two numbers
	err                            error
}

const wordBytes = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

// parseStatements skips loose text. It stops at one that is not closed, or when it has more than most.
func parseStatements(text string, most int) (statements []statement) {
	ops := strings.Fields("READ FIND LOOK BUFF EDIT COPY MOVE KILL EXEC SEND PLAN FOLD OPEN WORK FORK")
	for len(statements) <= most {
		var found bool
		if _, text, found = strings.Cut(text, "<<"); !found {
			break
		}
		text = strings.TrimLeft(text, "<")
		tag := text[:len(text)-len(strings.TrimLeft(text, wordBytes))]
		if len(tag) < 4 || !slices.Contains(ops, tag[:4]) {
			continue
		}
		s := statement{op: tag[:4], suffix: tag[4:]}
		rest, err := s.header(text[len(tag):])
		if s.body, text, found = cutAtTag(rest, ":"+tag); !found {
			s.err = fmt.Errorf("<<%.40s is not closed by :%.40[1]s", tag)
			return append(statements, s)
		} else if err != nil {
			s.err = fmt.Errorf("<<%.40s: %w", tag, err)
		}
		statements = append(statements, s)
	}
	return statements
}

// cutAtTag passes over a longer tag that starts alike.
func cutAtTag(text, tag string) (before, after string, found bool) {
	for from := 0; ; {
		i := strings.Index(text[from:], tag)
		if i < 0 {
			return "", "", false
		}
		if from += i + len(tag); from == len(text) || strings.IndexByte(wordBytes, text[from]) < 0 {
			return text[:from-len(tag)], text[from:], true
		}
	}
}

// header reads up to the body, and returns what is left, also with an error.
func (s *statement) header(text string) (rest string, err error) {
	var scope string
	for _, part := range []struct {
		open, shut string
		value      *string
	}{{"[", "]", &s.signal}, {"(", ")", &s.path}, {"<", ">", &scope}} {
		if inside, ok := strings.CutPrefix(strings.TrimLeft(text, " \t\r\n"), part.open); ok {
			end := strings.IndexAny(inside, part.shut+"\n<")
			if end < 0 || inside[end:end+1] != part.shut {
				return text, fmt.Errorf("its %s has no %s", part.open, part.shut)
			}
			*part.value, text = strings.TrimSpace(inside[:end]), inside[end+1:]
		}
	}
	rest, ok := strings.CutPrefix(strings.TrimLeft(text, " \t\r\n"), ":")
	s.path = strings.NewReplacer("%28", "(", "%29", ")", "%3C", "<", "%3c", "<").Replace(s.path)
	switch {
	case !ok:
		return text, errors.New("[signal], (path) and <scope> come in that order, and then a colon")
	case s.path == "" && s.op != "PLAN" && s.op != "EXEC" && s.op != "SEND":
		return rest, errors.New("it needs a (path)")
	case scope != "":
		s.scope, err = parseScope(scope)
	}
	return rest, err
}

func parseScope(text string) (scope []int, _ error) {
	parts := []string{text}
	if i := strings.IndexAny(text[1:], ",-"); i >= 0 {
		parts = []string{text[:i+1], text[i+2:]}
	}
	for _, part := range parts {
		n, err := strconv.ParseInt(strings.TrimSpace(part), 10, 32)
		if err != nil || n < -1 {
			return nil, errors.New("a scope is <N>, <N,M> or <N-M>, in whole numbers from -1 up")
		}
		scope = append(scope, int(n))
	}
	return scope, nil
}

// span returns the first and the last of the scope, which by default is everything.
func (s statement) span() (from, to int) {
	if len(s.scope) == 0 {
		return 1, -1
	}
	return s.scope[0], s.scope[len(s.scope)-1]
}

// within returns the items that the scope selects.
func (s statement) within(items []string) []string {
	from, to := s.span()
	if from == -1 {
		return []string{}
	} else if to == -1 || to > len(items) {
		to = len(items)
	}
	return append([]string{}, items[min(max(from-1, 0), to):to]...)
}
