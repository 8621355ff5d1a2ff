package script

import (
	"slices"
	"strings"
)

// A wrapper is a program whose last arguments are another command.
type wrapper struct {
	short    string // the letters of the options that take a value
	long     string // and their long names, with spaces between
	operands int    // how many words lie between the options and the command
}

func wrapperOf(program string) (wrapper, bool) {
	switch program {
	case "command", "builtin", "nohup", "setsid", "busybox", "toybox", "unbuffer":
		return wrapper{}, true
	case "exec":
		return wrapper{short: "a"}, true
	case "env":
		return wrapper{short: "uCPa", long: "unset chdir argv0"}, true
	case "sudo", "doas":
		return wrapper{short: "ughpCDRrtTU", long: "user group host prompt close-from chdir chroot role type command-timeout other-user"}, true
	case "timeout", "gtimeout":
		return wrapper{short: "ks", long: "kill-after signal", operands: 1}, true
	case "nice":
		return wrapper{short: "n", long: "adjustment"}, true
	case "ionice":
		return wrapper{short: "cn", long: "class classdata"}, true
	case "stdbuf":
		return wrapper{short: "ioe", long: "input output error"}, true
	case "time":
		return wrapper{short: "fo", long: "format output"}, true
	case "caffeinate":
		return wrapper{short: "tw"}, true
	case "strace", "ltrace":
		return wrapper{short: "abeEIoOpPsSuX", long: "output"}, true
	case "watch":
		return wrapper{short: "nq", long: "interval"}, true
	case "flock":
		return wrapper{short: "wE", long: "wait timeout conflict-exit-code", operands: 1}, true
	case "chroot", "taskset", "chrt":
		return wrapper{long: "userspec groups", operands: 1}, true
	case "xargs":
		return wrapper{short: "adEIJLnPRsS", long: "arg-file delimiter max-args max-procs max-chars process-slot-var"}, true
	}
	return wrapper{}, false
}

// split returns the wrapper's own words, and the command.
func (w wrapper) split(args []Word) (own, command []Word) {
	i := 0
	for ; i < len(args) && strings.HasPrefix(args[i].Text, "-"); i++ {
		if args[i].Text == "--" {
			i++
			break
		}
		if w.takesNext(args[i].Text) {
			i++
		}
	}
	i = min(i+w.operands, len(args))
	return args[:i], args[i:]
}

func (w wrapper) takesNext(option string) bool {
	if name, long := strings.CutPrefix(option, "--"); long {
		return strings.Contains(" "+w.long, " "+name) // a long name may be cut short
	}
	return strings.IndexAny(option, w.short) == len(option)-1
}

// IsShell reports whether program reads commands in the syntax that [Parse] does.
func IsShell(program string) bool {
	return slices.Contains([]string{"sh", "bash", "dash", "ash", "ksh", "mksh", "zsh", "rbash"}, program)
}

// unwrap adds the commands that c would run.
func (p *parser) unwrap(c Command) {
	program, args := c.Program(), c.Args[1:]
	if w, ok := wrapperOf(program); ok {
		p.wrapped(c, w)
		return
	}
	if IsShell(program) {
		p.shell(c)
		return
	}
	if len(args) > 0 && args[0].Text == "--" {
		args = args[1:]
	}
	switch program {
	case "eval":
		p.run(join(args))
	case "trap":
		if len(args) > 1 && !strings.HasPrefix(args[0].Text, "-") {
			p.run(args[0])
		}
	case "source", ".":
		if len(args) > 0 && isStream(args[0]) {
			p.doubt("it runs text that is worked out as it runs")
		}
	case "find":
		p.find(args)
	case "alias", "hash", "enable":
		if len(args) > 0 && args[0].Text != "-r" {
			p.doubt("it gives a command another name")
		}
	case "git":
		if slices.ContainsFunc(args, func(w Word) bool { return strings.HasPrefix(strings.ToLower(w.Text), "alias.") }) {
			p.doubt("it gives a command another name")
		}
	case "mapfile", "readarray", "compgen":
		if hasOption(args, "CW", "") {
			p.doubt("it holds text that the shell may run")
		}
	case "su", "runuser", "script", "parallel", "fish", "csh", "tcsh":
		p.doubt(program + " runs commands in a way of its own")
	}
}

func (p *parser) wrapped(outer Command, w wrapper) {
	own, args := w.split(outer.Args[1:])
	if join(own).Kind != Literal {
		p.doubt("where the command of " + outer.Program() + " begins is worked out as it runs")
	}
	inner := Command{Fed: outer.Fed, input: outer.input}
	switch outer.Program() {
	case "command":
		if hasOption(own, "vV", "") { // it only says what the name stands for
			return
		}
	case "env", "sudo", "doas":
		if outer.Program() == "env" && hasOption(own, "S", "split-string") || outer.Program() != "env" && hasOption(own, "si", "shell login") {
			p.doubt(outer.Program() + " is told to split or interpret its command")
		}
		for len(args) > 0 && strings.Contains(args[0].Text, "=") && !strings.HasPrefix(args[0].Text, "$") {
			inner.Assigns, args = append(inner.Assigns, args[0]), args[1:]
		}
	case "watch":
		p.run(join(args))
		return
	case "flock":
		if len(args) > 1 && strings.HasPrefix(args[0].Text, "-") { // -c
			p.run(args[1])
			return
		}
	case "xargs":
		if len(args) > 0 {
			inner, args = Command{}, append(fill(args, placeholder(own)), Word{"…", Unknown})
		}
	}
	inner.Args = args
	if len(args) > 0 {
		p.add(inner)
	}
}

// hasOption reports whether words have one of the short or long options.
func hasOption(words []Word, short, long string) bool {
	return slices.ContainsFunc(words, func(w Word) bool {
		if name, ok := strings.CutPrefix(w.Text, "--"); ok {
			name, _, _ = strings.Cut(name, "=")
			return name != "" && strings.Contains(" "+long, " "+name)
		}
		return strings.HasPrefix(w.Text, "-") && strings.ContainsAny(w.Text, short)
	})
}

// placeholder returns the text that xargs replaces with its input.
func placeholder(options []Word) string {
	for i, w := range options {
		value, ok := strings.CutPrefix(w.Text, "--replace=")
		if at := strings.IndexAny(w.Text, "IJi"); at > 0 && w.Text[0] == '-' && w.Text[1] != '-' {
			value, ok = w.Text[at+1:], true
			if value == "" && w.Text[at] != 'i' && i+1 < len(options) {
				value = options[i+1].Text
			}
		}
		if ok && value != "" {
			return value
		}
	}
	return "{}"
}

// fill returns args with those that hold the placeholder marked as unknown.
func fill(args []Word, placeholder string) []Word {
	args = slices.Clone(args)
	for i, w := range args {
		if strings.Contains(w.Text, placeholder) {
			args[i].Kind = Unknown
		}
	}
	return args
}

func (p *parser) find(args []Word) {
	for i := 0; i < len(args); i++ {
		if !slices.Contains([]string{"-exec", "-execdir", "-ok", "-okdir"}, args[i].Text) {
			continue
		}
		start := i + 1
		for i = start; i < len(args) && args[i].Text != ";" && (args[i].Text != "+" || args[i-1].Text != "{}"); {
			i++
		}
		if i > start {
			p.add(Command{Args: fill(args[start:i], "{}")})
		}
	}
}

// shell adds what a shell is given with -c or as a here-document. A script in a file
// is a program like any other, and is not looked into.
func (p *parser) shell(c Command) {
	var options []Word
	args := c.Args[1:]
	for len(args) > 0 && args[0].Kind == Literal && strings.IndexAny(args[0].Text, "-+") == 0 {
		option := args[0].Text
		options, args = append(options, args[0]), args[1:]
		takesValue := option == "--rcfile" || option == "--init-file" || !strings.HasPrefix(option, "--") && strings.ContainsAny(option, "oO")
		if takesValue && len(args) > 0 {
			args = args[1:]
		}
	}
	switch {
	case hasOption(options, "", "version help"):
	case hasOption(options, "c", "") && len(args) > 0:
		p.run(args[0])
	case len(args) > 0 && !hasOption(options, "s", "") && !isStream(args[0]):
	case c.Fed && (len(args) == 0 || args[0].Kind == Literal):
		p.run(c.input)
	default:
		p.doubt("a shell runs what it reads from its input")
	}
}

// isStream reports whether a script's path may be a pipe, whose text comes from the same command.
func isStream(w Word) bool {
	return w.Kind != Literal || strings.Contains(w.Text, "/dev/") || strings.Contains(w.Text, "/proc/")
}
