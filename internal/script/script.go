// Package script tells what a shell command would run, without running it.
//
// [Parse] flattens pipelines, lists, functions, loops and substitutions into simple
// commands, and looks inside the programs that run another, such as env and sh -c.
// It does not follow the flow of control: whatever is written counts as run. Where
// the text does not tell, it says so in [Script.Doubt] and does not guess.
package script

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	maxText     = 128 << 10 // of a command, together with the texts in it that are run
	maxDepth    = 400       // of the syntax tree, in which each link of a list is two levels
	maxWrappers = 16        // around one command
	maxWords    = 5000      // of all the commands
)

// A Script is a command, taken apart.
type Script struct {
	// Commands has a wrapper, such as "env ls", and then what it runs.
	Commands  []Command
	Redirects []Redirect
	// Doubt, unless empty, says why the script may run more than Commands.
	Doubt string
	// Computes says that variables are set or evaluated inside an expression, which
	// can change what a command means.
	Computes bool
}

// A Command is a simple command.
type Command struct {
	Assigns []Word // NAME=value
	Args    []Word // the program first; none if the command only assigns
	Fed     bool   // a here-document or a here-string is its input
	input   Word   // if Fed
}

// Program returns the name of the program without its directory, in lower case,
// as some file systems ignore case. It is empty if there is none.
func (c Command) Program() string {
	if len(c.Args) == 0 {
		return ""
	}
	return strings.ToLower(path.Base(c.Args[0].Text))
}

// String returns the command's words, without their quotes.
func (c Command) String() string {
	return strings.TrimSpace(join(c.Assigns).Text + " " + join(c.Args).Text)
}

// A Redirect is a file that the shell itself opens.
type Redirect struct {
	Path   Word
	Writes bool
}

// Parse takes apart a command in the syntax of bash, in bounded time and memory.
func Parse(text string) *Script {
	var p parser
	p.parse(text)
	return &p.Script
}

type parser struct {
	Script
	size, depth, wrappers, words int // to hold against the limits
}

func (p *parser) doubt(why string) { p.Doubt = cmp.Or(p.Doubt, why) }

func (p *parser) parse(text string) {
	p.size += len(text)
	if p.size > maxText {
		p.doubt("it is too long")
		return
	}
	// The parser and the shells disagree about these, so they would see different commands.
	if strings.ContainsAny(text, "\x00\r") {
		p.doubt("it holds a NUL or a carriage return")
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		p.doubt("it does not parse (" + err.Error() + ")")
	}
	if file != nil { // the shell runs the lines before an error
		syntax.Walk(file, p.visit)
	}
}

// visit is called with nil after the children of each node for which it returned true.
func (p *parser) visit(node syntax.Node) bool {
	if node == nil {
		p.depth--
		return true
	}
	if p.depth >= maxDepth {
		p.doubt("it is nested too deeply")
		return false
	}
	p.depth++
	switch n := node.(type) {
	case *syntax.Stmt:
		p.statement(n)
	case *syntax.DeclClause:
		c := Command{Args: []Word{{Text: n.Variant.Value}}}
		for _, a := range n.Args {
			c.Args = append(c.Args, assignment(a))
		}
		p.add(c)
	case *syntax.WordIter:
		// Names in lower case are the script's own, by convention; PATH is not.
		p.Computes = p.Computes || n.Name.Value != strings.ToLower(n.Name.Value)
	case *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.LetClause, *syntax.CStyleLoop, *syntax.TestClause, *syntax.CoprocClause:
		p.Computes = true
	case *syntax.ParamExp:
		p.parameter(n)
	case *syntax.ExtGlob:
		p.hidesCode(n.Pattern.Value, "$(", "`", "<(", ">(")
	}
	return true
}

func (p *parser) hidesCode(text string, marks ...string) {
	for _, mark := range marks {
		if strings.Contains(text, mark) {
			p.doubt("it holds text that the shell may run")
		}
	}
}

func (p *parser) parameter(n *syntax.ParamExp) {
	assigns := n.Exp != nil && (n.Exp.Op == syntax.AssignUnset || n.Exp.Op == syntax.AssignUnsetOrNull)
	p.Computes = p.Computes || assigns || n.Excl || n.Index != nil || n.Slice != nil
	if n.Exp != nil && n.Exp.Op == syntax.OtherParamOps { // ${x@P} expands the value as a prompt
		p.doubt("it transforms a variable")
	}
	if n.Exp != nil && n.Exp.Word != nil {
		for _, part := range n.Exp.Word.Parts {
			if quoted, ok := part.(*syntax.SglQuoted); ok { // in "${x:-'…'}" the single quotes are plain text
				p.hidesCode(quoted.Value, "$(", "`")
			}
		}
	}
}

func (p *parser) statement(s *syntax.Stmt) {
	var c Command
	for _, r := range s.Redirs {
		p.redirect(r, &c)
	}
	call, ok := s.Cmd.(*syntax.CallExpr)
	if !ok {
		return
	}
	for _, a := range call.Assigns {
		c.Assigns = append(c.Assigns, assignment(a))
	}
	for _, w := range call.Args {
		c.Args = append(c.Args, wordOf(w))
	}
	p.add(c)
}

func (p *parser) redirect(r *syntax.Redirect, c *Command) {
	target := wordOf(r.Word)
	if r.N != nil && strings.HasPrefix(r.N.Value, "{") { // {name}> sets a variable
		p.Computes = true
	}
	switch r.Op {
	case syntax.Hdoc, syntax.DashHdoc, syntax.WordHdoc:
		if r.Op != syntax.WordHdoc {
			if endsEarly(r.Hdoc, target.Text) {
				p.doubt("the end of a here-document is unclear")
			}
			target = document(r)
		}
		if c.Fed || r.N != nil { // which of them reaches the program is not worked out
			target.Kind = Unknown
		}
		c.Fed, c.input = true, target
	case syntax.DplIn, syntax.DplOut:
		if target.Kind != Literal || strings.Trim(target.Text, "0123456789-") != "" {
			p.Redirects = append(p.Redirects, Redirect{target, r.Op == syntax.DplOut})
		}
	case syntax.RdrIn:
		c.input.Kind = Unknown
		fallthrough
	default:
		p.Redirects = append(p.Redirects, Redirect{target, r.Op != syntax.RdrIn})
	}
}

// add records a command, and those that it would run.
func (p *parser) add(c Command) {
	p.words += len(c.Assigns) + len(c.Args)
	if p.words > maxWords || p.wrappers > maxWrappers {
		p.doubt("it has too many parts")
		return
	}
	p.Commands = append(p.Commands, c)
	for _, w := range slices.Concat(c.Assigns, c.Args) {
		if w.Kind != Unknown { // bash runs a substitution in an array's subscript, even one that was quoted
			p.hidesCode(w.Text, "[$(", "[`")
		}
		if name, _, ok := strings.Cut(w.Text, "="); ok && slices.Contains([]string{"PS4", "BASH_ENV", "PROMPT_COMMAND"}, name) {
			p.doubt("it sets " + name + ", which the shell runs")
		}
	}
	if len(c.Args) == 0 {
		return
	}
	if c.Args[0].Kind != Literal {
		p.doubt("the name of a program is worked out as it runs")
	}
	p.wrappers++
	p.unwrap(c)
	p.wrappers--
}

// run takes apart text that a command hands to a shell.
func (p *parser) run(text Word) {
	if text.Kind != Literal {
		p.doubt("it runs text that is worked out as it runs")
		return
	}
	p.parse(text.Text)
}
