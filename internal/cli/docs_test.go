package cli_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"

	"github.com/pawl-runtime/pawl/internal/cli"
	"github.com/pawl-runtime/pawl/internal/config"
	st "github.com/pawl-runtime/pawl/internal/server/servertest"
)

// eachDoc calls check with what a pattern matches in each page.
func eachDoc(t *testing.T, pattern string, check func(page string, match []string) error) {
	top, _ := filepath.Glob("../../*.md")
	docs, _ := filepath.Glob("../../docs/*.md")
	matches := 0
	for _, page := range append(top, docs...) {
		text, err := os.ReadFile(page)
		st.Check(t, err)
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(text), -1) {
			if matches++; check(page, match) != nil {
				t.Errorf("%s: %.80q: %v", filepath.Base(page), match[0], check(page, match))
			}
		}
	}
	if matches == 0 {
		t.Errorf("nothing matches %s", pattern)
	}
}

// parseCommand checks the arguments of pawl, and runs nothing.
func parseCommand(args []string) error {
	root := cli.Commands()
	root.InitDefaultCompletionCmd()
	cmd, rest, err := root.Find(args)
	if err != nil {
		return err
	}
	cmd.InitDefaultHelpFlag()
	if err := cmd.ParseFlags(rest); err != nil {
		return err
	} else if cmd == root && cmd.Flags().NArg() > 0 && !strings.Contains(cmd.Flags().Arg(0), " ") {
		return fmt.Errorf("there is no command %s", cmd.Flags().Arg(0))
	}
	return cmp.Or(cmd.ValidateArgs(cmd.Flags().Args()), cmd.ValidateFlagGroups())
}

func TestTheCommandsInTheDocsParse(t *testing.T) {
	eachDoc(t, "(?ms)^```sh\n(.*?)^```|^    (pawl [^\n\\[]*)$", func(_ string, match []string) error {
		script, err := syntax.NewParser().Parse(strings.NewReader(match[1]+match[2]), "")
		if err != nil {
			return err
		}
		syntax.Walk(script, func(n syntax.Node) bool {
			if call, ok := n.(*syntax.CallExpr); ok && len(call.Args) > 0 && call.Args[0].Lit() == "pawl" {
				var args []string
				for _, word := range call.Args[1:] {
					var text strings.Builder
					_ = syntax.NewPrinter().Print(&text, word)
					args = append(args, strings.Trim(text.String(), `"'`))
				}
				if failure := parseCommand(args); failure != nil {
					err = fmt.Errorf("%q: %w", args, failure)
				}
			}
			return true
		})
		return err
	})
}

func TestTheCommandsAndFlagsThatTheDocsNameExist(t *testing.T) {
	eachDoc(t, "`pawl((?: [a-z]+)+)([^`\n0-9]*)`", func(_ string, match []string) error {
		root := cli.Commands()
		root.InitDefaultCompletionCmd()
		cmd, rest, _ := root.Find(strings.Fields(match[1]))
		if cmd == root || cmd.HasSubCommands() && len(rest) > 0 && (!cmd.Runnable() || cmd.ValidateArgs(rest) != nil) {
			return fmt.Errorf("%s has no command %q", cmd.CommandPath(), rest)
		}
		for _, flag := range regexp.MustCompile(`--([a-z-]+)`).FindAllStringSubmatch(match[2], -1) {
			if cmd.Flag(flag[1]) == nil && flag[1] != "help" {
				return fmt.Errorf("%s has no %s", cmd.CommandPath(), flag[0])
			}
		}
		return nil
	})
}

func TestTheSettingsInTheDocsLoad(t *testing.T) {
	file := filepath.Join(t.TempDir(), "config.toml")
	eachDoc(t, "(?ms)^```toml\n(.*?)^```", func(_ string, match []string) error {
		if first, _, _ := strings.Cut(match[1], "\n"); strings.HasSuffix(first, ".toml") && !strings.HasSuffix(first, "config.toml") {
			return nil // it names itself as another file
		}
		st.Check(t, os.WriteFile(file, []byte(match[1]), 0o600))
		_, err := config.Load(file)
		return err
	})
}

func TestTheLinksInTheDocsLeadSomewhere(t *testing.T) {
	eachDoc(t, `\]\(([\w./-]*)(?:#([\w-]+))?\)`, func(page string, match []string) error {
		if match[1] != "" {
			page = filepath.Join(filepath.Dir(page), match[1])
		}
		if _, err := os.Stat(page); err != nil || match[2] == "" {
			return err
		}
		text, err := os.ReadFile(page)
		anchors := regexp.MustCompile(`(?m)^#+ .*`).FindAllString(strings.ToLower(string(text)), -1)
		if err == nil && !slices.ContainsFunc(anchors, func(heading string) bool {
			return strings.ReplaceAll(regexp.MustCompile(`^#+ |[^\w -]`).ReplaceAllString(heading, ""), " ", "-") == match[2]
		}) {
			return fmt.Errorf("%s has no such heading", filepath.Base(page))
		}
		return err
	})
}
