package cli

import (
	"cmp"
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/client"
	"github.com/pawl-runtime/pawl/internal/front"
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

func (b *boundsFlags) dir() (string, error) { return front.RealDir(b.settings.Dir) }

// dirAfter returns where a turn works that follows one in the directory before, if any.
// A conversation is full of paths, so it stays in its directory while that exists.
func (b *boundsFlags) dirAfter(before string) (string, error) {
	dir, err := b.dir()
	if err == nil && b.settings.Dir == "" && before != dir && isDir(before) {
		say("The session works in %s; use -C to move it.", before)
		return before, nil
	}
	return dir, err
}

// dirOn is dirAfter on a server.
func (b *boundsFlags) dirOn(ctx context.Context, server *client.Client, before string) (string, error) {
	switch asked := b.settings.Dir; {
	case before == "":
		return server.Dir(ctx, asked)
	case !server.Shares(before) || !isDir(cmp.Or(asked, ".")):
		return cmp.Or(asked, before), nil // for the server to resolve, in the session's project
	}
	return b.dirAfter(before)
}

// within returns the settings that the flags ask of a session, which is the zero value if it is new.
func (b *boundsFlags) within(session store.Session) (event.Settings, error) {
	dir, err := b.dirAfter(session.Settings.Dir)
	if err != nil {
		return b.settings, err
	}
	return b.after(session.Settings, dir), nil
}

// after is within once the directory is known.
func (b *boundsFlags) after(before event.Settings, dir string) event.Settings {
	s := b.settings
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
	return s
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
