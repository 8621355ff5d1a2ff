package cli

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/store"
)

// boundsFlags are the flags that say where a turn works and what it may do.
type boundsFlags struct {
	settings event.Settings
	flags    *pflag.FlagSet
}

func (b *boundsFlags) register(cmd *cobra.Command) {
	s := &b.settings
	b.flags = cmd.Flags()
	b.flags.StringVarP(&s.Dir, "dir", "C", "", "work in this `directory`")
	b.flags.StringArrayVar(&s.AddDirs, "add-dir", nil, "add a `directory` to the workspace; may be repeated")
	b.flags.StringVar(&s.Mode, "permissions", "", "the `mode`: plan, ask, edit (the default) or all")
	b.flags.StringVar(&s.Sandbox, "sandbox", "", "`where` commands may write: workspace (the default), read-only or off")
	b.flags.StringVar(&s.Network, "network", "", "`what` commands may reach: off (the default in a sandbox), local, on, or hosts with commas between")
	b.flags.StringArrayVar(&s.Masked, "mask", nil, "hide a `path` or a glob from the agent; may be repeated")
	b.flags.BoolVar(&s.Unattended, "unattended", false, "deny what would have been asked")

	_ = cmd.MarkFlagDirname("dir")
	_ = cmd.MarkFlagDirname("add-dir")
	_ = cmd.RegisterFlagCompletionFunc("permissions", completeWords("plan", "ask", "edit", "all"))
	_ = cmd.RegisterFlagCompletionFunc("sandbox", completeWords("workspace", "read-only", "off"))
	_ = cmd.RegisterFlagCompletionFunc("network", completeWords("off", "local", "on"))
}

func (b *boundsFlags) dir() (string, error) {
	dir, err := filepath.Abs(b.settings.Dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return "", usagef("working directory: %w", err)
	}
	return dir, nil
}

// within returns the settings that the flags ask of a session, which is the zero value if it is new.
func (b *boundsFlags) within(session store.Session) (event.Settings, error) {
	s, before := b.settings, session.Settings
	dir, err := b.dir()
	if err != nil {
		return s, err
	}
	// A conversation is full of paths, so it stays in its directory while that exists.
	if s.Dir == "" && before.Dir != dir && isDir(before.Dir) {
		say("The session works in %s; use -C to move it.", before.Dir)
		dir = before.Dir
	}
	s.Dir = dir
	// A session keeps its sandbox. Only a flag changes that, not whatever is in the environment today.
	keep := func(flag string, value *string, was string) {
		if was != "" && *value != "" && !b.flags.Changed(flag) {
			if !strings.EqualFold(*value, was) {
				say("The session keeps its %s, %s; use --%[1]s to change it.", flag, was)
			}
			*value = ""
		}
	}
	keep("sandbox", &s.Sandbox, before.Sandbox)
	keep("network", &s.Network, before.Network)
	if s.Mode != "" && before.Mode != "" && !strings.EqualFold(s.Mode, before.Mode) && !b.flags.Changed("permissions") {
		say("PAWL_PERMISSIONS changes the session's mode from %s to %s.", before.Mode, s.Mode)
	}
	s.Unattended = s.Unattended || before.Unattended && !app.IsReview(before) && !b.flags.Changed("unattended")
	return s, nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
