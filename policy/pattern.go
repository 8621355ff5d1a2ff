package policy

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/internal/script"
)

// A pattern is the words of a bash rule. A word that is * alone stands for any number
// of arguments; any other is matched with one argument, by [wildcard].
type pattern []string

const (
	anyWords        = "*"
	maxPatternWords = 64
)

// parsePattern splits text at blanks. Quotes and \ make blanks and * plain, as in a shell.
func parsePattern(text string) (pattern, error) {
	var (
		words  pattern
		word   []byte
		quote  byte
		inWord bool
	)
	text += " "
	for i := 0; i < len(text); i++ {
		switch b := text[i]; {
		case b == '\\' && quote != '\'' && i+2 < len(text):
			i++
			word = appendPlain(word, text[i])
		case quote != 0 && b == quote:
			quote = 0
		case quote != 0:
			word = appendPlain(word, b)
		case b == '\'', b == '"':
			quote = b
		case strings.IndexByte("|&;<>`\n", b) >= 0:
			return nil, errors.New("each part of a command is judged alone: write a rule for each, and write(PATH) for a redirection")
		case b == ' ', b == '\t':
			if inWord {
				words, word, inWord = append(words, string(word)), nil, false
			}
			continue
		case b == '*':
			word = append(word, b)
		default:
			word = appendPlain(word, b)
		}
		inWord = true
	}
	if quote != 0 || len(words) == 0 || len(words) > maxPatternWords {
		return nil, errors.New("write a short command with its quotes closed, such as bash(go test *)")
	}
	// "go test*" is meant to take arguments, but "rm build/*" is not meant to take other paths.
	if last := words[len(words)-1]; last != anyWords && strings.HasSuffix(last, "*") && isWild(last) && !strings.Contains(last, "/") {
		words = append(words, anyWords)
	}
	return words, nil
}

func appendPlain(word []byte, b byte) []byte {
	if b == '*' || b == '\\' {
		word = append(word, '\\')
	}
	return append(word, b)
}

func isWild(word string) bool {
	for i := 0; i < len(word); i++ {
		if word[i] == '*' {
			return true
		}
		if word[i] == '\\' {
			i++
		}
	}
	return false
}

// A step says where a match can go from word i of a pattern and argument j, by calling next.
type step func(i, j int, next func(i, j int))

// completes reports whether steps lead from the start of both to the end of both.
// No step goes back and each place is left once, so no pattern takes exponential time.
func completes(words, args int, from step) bool {
	reached := make([]bool, (words+1)*(args+1))
	reached[0] = true
	next := func(i, j int) {
		if i <= words && j <= args {
			reached[i*(args+1)+j] = true
		}
	}
	for at := range reached {
		if reached[at] {
			from(at/(args+1), at%(args+1), next)
		}
	}
	return reached[len(reached)-1]
}

// allows is the narrow reading: word for word, with the program named as in the
// rule, and no wildcard standing for an assignment or for a way to run something else.
func (p pattern) allows(c script.Command) bool {
	args := slices.Concat(c.Assigns, c.Args)
	program := len(c.Assigns)
	return completes(len(p), len(args), func(i, j int, next func(i, j int)) {
		if i < len(p) && p[i] == anyWords {
			next(i+1, j)
		}
		if i == len(p) || j == len(args) {
			return
		}
		switch arg := args[j]; {
		case !isWild(p[i]):
			if arg.Kind == script.Literal && wildcard(p[i], arg.Text) {
				next(i+1, j+1)
			}
		case j < program:
			if name, _, ok := strings.Cut(p[i], "="); ok && !isWild(name) && wildcard(p[i], arg.Text) {
				next(i+1, j+1)
			}
		case j > program && widens(c, j-program):
		case p[i] == anyWords:
			next(i, j+1)
		case arg.Kind != script.Unknown && wildcard(p[i], arg.Text) && !slices.Contains(strings.Split(arg.Text, "/"), ".."):
			next(i+1, j+1)
		}
	})
}

// catches is the wide reading: the program under any path, the rule's options in any
// place and grouping, and other options passed over. With guess, a word that is not
// known until the command runs is taken to be whatever would match.
func (p pattern) catches(c script.Command, guess bool) bool {
	if len(c.Args) == 0 {
		return false
	}
	line := strings.Join(p, " ")
	if wildcard(line, c.String()) {
		return true
	}
	if !wildcard(strings.ToLower(path.Base(p[0])), c.Program()) {
		return false
	}
	args := c.Args[1:]
	var operands pattern
	if p[0] == anyWords {
		operands = pattern{anyWords}
	}
	for _, word := range p[1:] {
		if !isOption(word) {
			operands = append(operands, word)
		} else if !hasOption(args, word, guess) {
			return false
		}
	}
	return completes(len(operands), len(args), func(i, j int, next func(i, j int)) {
		if i < len(operands) && operands[i] == anyWords {
			next(i+1, j)
			next(i, j+1)
		}
		if j == len(args) {
			return
		}
		arg := args[j]
		if isOption(arg.Text) || arg.Text == "--" || strings.HasPrefix(arg.Text, "+") {
			next(i, j+1)
			if i < len(operands) && !strings.Contains(arg.Text, "=") {
				next(i, j+2) // the next word may be its value
			}
		}
		if i < len(operands) && (wildcard(operands[i], arg.Text) || arg.Text != "" && wildcard(operands[i], path.Clean(arg.Text))) {
			next(i+1, j+1)
		}
		if guess && arg.Kind == script.Unknown {
			next(i, j+1)
			next(i+1, j)
		} else if guess && i < len(operands) && mayExpandTo(arg, operands[i]) {
			next(i+1, j+1)
		}
	})
}

func mayExpandTo(arg script.Word, word string) bool {
	if arg.Kind != script.Glob {
		return false
	}
	ok, err := path.Match(arg.Text, word)
	return ok || err != nil
}

func isOption(word string) bool { return len(word) > 1 && word[0] == '-' && word != "--" }

// hasOption finds --name also with a value, and -rf also as -fr or -r -f.
func hasOption(args []script.Word, option string, guess bool) bool {
	var letters []byte
	for _, arg := range args {
		name, _, _ := strings.Cut(arg.Text, "=")
		if wildcard(option, arg.Text) || wildcard(option, name) || guess && arg.Kind == script.Unknown {
			return true
		}
		if isOption(name) && name[1] != '-' {
			letters = append(letters, name[1:]...)
		}
	}
	return option[1] != '-' && strings.Trim(strings.TrimSuffix(option[1:], "*"), string(letters)) == "" && len(letters) > 0
}
