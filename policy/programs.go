package policy

import (
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/internal/script"
)

// This file holds what is known about particular programs. No list here is complete,
// or needs to be: the sandbox is what bounds a command.

// listed reports whether word is among those of list, which has spaces between them.
func listed(list, word string) bool {
	return word != "" && !strings.Contains(word, " ") && strings.Contains(" "+list+" ", " "+word+" ")
}

// harmless reports whether a command needs no allow rule.
func harmless(c script.Command) bool {
	return len(c.Assigns) == 0 && len(c.Args) > 0 && listed("cd pwd true false : exit", c.Args[0].Text)
}

// widens reports whether argument i makes a program run or overwrite something of the
// caller's choosing. A rule must spell such an argument out.
func widens(c script.Command, i int) bool {
	arg := c.Args[i]
	option, _, _ := strings.Cut(arg.Text, "=")
	var risky string
	switch c.Program() {
	case "git":
		return widensGit(c.Args, i)
	case "go":
		option = "-" + strings.TrimLeft(option, "-")
		risky = "-exec -toolexec -vettool -ldflags -o"
	case "find":
		risky = "-delete -fprint -fprint0 -fprintf -fls"
	case "rg":
		risky = "--pre --hostname-bin"
	case "sort":
		risky = "-o --output --compress-program"
	case "tar":
		risky = "-I --use-compress-program --to-command --checkpoint-action"
	case "cargo":
		risky = "--config"
	case "npm":
		risky = "--script-shell --node-options"
	case "make":
		risky = "-E --eval"
	case "printf":
		risky = "-v"
	}
	return risky != "" && (arg.Kind == script.Unknown || isOption(arg.Text) && listed(risky, option))
}

func widensGit(args []script.Word, i int) bool {
	sub := gitSubcommand(args)
	arg := args[i]
	option, _, _ := strings.Cut(arg.Text, "=")
	switch {
	case i <= sub && arg.Kind != script.Literal:
		return true
	case i < sub:
		return listed("-c --config-env --exec-path --git-dir --work-tree", option)
	case i == sub:
		return listed("config difftool mergetool filter-branch instaweb", arg.Text)
	case arg.Kind == script.Unknown:
		return args[sub].Text != "commit" || !listed("-m -am --message", args[i-1].Text)
	case strings.HasPrefix(option, "--") && len(option) > 3: // Git takes any start of a long option
		risky := strings.Fields("--output --upload-pack --receive-pack --exec --open-files-in-pager --config --template")
		return slices.ContainsFunc(risky, func(long string) bool { return strings.HasPrefix(long, option) })
	}
	short := option[:min(len(option), 2)]
	return listed("rebase-x clone-c clone-u grep-O", args[sub].Text+short) || listed("bisect:run submodule:foreach", args[sub].Text+":"+option)
}

// gitSubcommand returns the index of the subcommand, or one past the last argument.
func gitSubcommand(args []script.Word) int {
	i := 1
	for ; i < len(args) && isOption(args[i].Text); i++ {
		if listed("-C -c --git-dir --work-tree --namespace --config-env --attr-source", args[i].Text) {
			i++
		}
	}
	return i
}

// changedBy returns the arguments of a command that name files which it changes.
func changedBy(c script.Command) []script.Word {
	if len(c.Args) < 2 {
		return nil
	}
	program, args := c.Program(), c.Args[1:]
	has := func(match func(text string) bool) bool {
		return slices.ContainsFunc(args, func(w script.Word) bool { return match(w.Text) })
	}
	switch {
	case listed("cp install ln rsync", program) && !has(func(s string) bool { return strings.HasPrefix(s, "-t") || strings.HasPrefix(s, "--t") }):
		return args[len(args)-1:]
	case listed("cp install ln rsync rm rmdir unlink shred mv touch mkdir tee truncate chmod chown chgrp patch ed ex sponge gzip gunzip", program),
		listed("sed perl ruby", program) && has(func(s string) bool { return isOption(s) && strings.Contains(s, "i") }),
		program == "git" && has(func(s string) bool { return listed("rm mv checkout restore clean", s) }),
		program == "find" && has(func(s string) bool { return s == "-delete" }),
		has(func(s string) bool {
			return listed("--write --fix --in-place", s) || s == "-w" && strings.HasSuffix(program, "fmt")
		}):
		return args
	}
	var changed []script.Word
	for i, arg := range args {
		afterOutput := i > 0 && listed("-o --output", args[i-1].Text) && !listed("grep rg ls", program)
		if afterOutput || strings.HasPrefix(arg.Text, "of=") || strings.HasPrefix(arg.Text, "--output=") {
			changed = append(changed, arg)
		}
	}
	return changed
}

// ruleFor returns the narrowest useful rule that allows a command, or "".
func ruleFor(c script.Command) string {
	words := slices.Concat(c.Assigns, c.Args)
	if len(c.Assigns) == 0 && len(c.Args) > 1 && isRoutine(c.Args[0].Text, c.Args[1].Text) {
		if shape := (pattern{c.Args[0].Text, c.Args[1].Text, anyWords}); shape.allows(c) {
			return "bash(" + strings.Join(shape, " ") + ")"
		}
	}
	// What is done would depend on text that the rule does not hold.
	if c.Fed && c.Program() != "cat" || readsItsProgram(c) {
		return ""
	}
	quoted := make([]string, len(words))
	for i, w := range words {
		if w.Kind != script.Literal || strings.ContainsFunc(w.Text, func(r rune) bool { return r < ' ' }) {
			return ""
		}
		quoted[i] = w.Text
		if w.Text == "" || strings.ContainsAny(w.Text, " *\\'\"|&;<>`") {
			quoted[i] = "'" + strings.ReplaceAll(w.Text, "'", `'\''`) + "'"
		}
	}
	return "bash(" + strings.Join(quoted, " ") + ")"
}

// isRoutine reports whether a subcommand is as safe with any arguments as with those that a person saw.
func isRoutine(program, subcommand string) bool {
	switch program {
	case "git":
		return listed("status diff log show blame add commit", subcommand)
	case "go":
		return listed("test build vet list doc", subcommand)
	case "cargo":
		return listed("test build check clippy", subcommand)
	case "npm", "pnpm", "yarn":
		return subcommand == "test"
	}
	return false
}

// readsItsProgram reports whether c is an interpreter that may take its program from its input.
func readsItsProgram(c script.Command) bool {
	name := strings.TrimRight(c.Program(), "0123456789.")
	if !script.IsShell(name) && !listed("python pypy node deno bun perl ruby php lua osascript psql mysql sqlite", name) {
		return false
	}
	args := c.Args[1:]
	return !slices.ContainsFunc(args, func(w script.Word) bool { return !isOption(w.Text) }) ||
		slices.ContainsFunc(args, func(w script.Word) bool { return w.Text == "-" || strings.HasPrefix(w.Text, "/dev/") })
}
