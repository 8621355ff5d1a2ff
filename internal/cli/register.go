package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/progress"
	"github.com/pawl-runtime/pawl/internal/resource"
)

// These commands write to the home itself, whether or not a server is running. Whoever
// can do that needs no sign-in, which is also the way back in for a lost password.

func withRegister(run func(ctx context.Context, r *access.Register, args []string) error) func(*cobra.Command, []string) error {
	return withApp(func(ctx context.Context, a *app.App, args []string) error {
		return wrongUsage(run(ctx, registerOf(a), args))
	})
}

func registerOf(a *app.App) *access.Register {
	return access.New(a.Store.Backend(), "", a.Paths.Workspaces())
}

// wrongUsage makes exit code 2 of what a server would answer with a 4xx.
func wrongUsage(err error) error {
	if err != nil && resource.ProblemOf(err).Status < 500 {
		return usagef("%v", err)
	}
	return err
}

// tableCommand makes one that lists, as a table or as JSON.
func tableCommand[T any](short, header string, list func(context.Context, *access.Register) ([]T, error), row func(T) []string) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: short, Args: cobra.NoArgs}
	return asTable(cmd, withRegister, header, func(ctx context.Context, r *access.Register, _ []string) ([]T, error) { return list(ctx, r) }, row)
}

func usersCommand() *cobra.Command {
	var admin, disabled, password bool
	add := &cobra.Command{
		Use: "add NAME", Short: "Add a user, with a password that is typed unseen or piped in", Args: cobra.ExactArgs(1),
		RunE: withRegister(func(ctx context.Context, r *access.Register, args []string) error {
			secret, err := readPassword()
			if err == nil {
				_, err = r.AddUser(ctx, resource.Credentials{Name: args[0], Password: secret}, admin)
			}
			return err
		}),
	}
	add.Flags().BoolVar(&admin, "admin", false, "make them an administrator")

	set := &cobra.Command{Use: "set NAME", Short: "Reset a password, or make a user an administrator or disabled", Args: cobra.ExactArgs(1)}
	set.RunE = withRegister(func(ctx context.Context, r *access.Register, args []string) (err error) {
		var change resource.UserChange
		if set.Flags().Changed("admin") {
			change.Admin = &admin
		}
		if set.Flags().Changed("disabled") {
			change.Disabled = &disabled
		}
		if password {
			change.Password, err = readPassword()
		}
		if err == nil {
			_, err = r.ChangeUser(ctx, args[0], change)
		}
		return err
	})
	set.Flags().BoolVar(&password, "password", false, "read a new password, typed unseen or piped in")
	set.Flags().BoolVar(&admin, "admin", false, "make them an administrator, or with --admin=false no longer")
	set.Flags().BoolVar(&disabled, "disabled", false, "shut them and their keys out, or with --disabled=false let them in")
	set.MarkFlagsOneRequired("password", "admin", "disabled")

	list := tableCommand("List the users", "NAME ROLE PROJECTS",
		func(ctx context.Context, r *access.Register) ([]resource.User, error) { return r.Users(ctx) },
		func(u resource.User) []string {
			role := "member"
			if u.Disabled {
				role = "disabled"
			} else if u.Admin {
				role = "administrator"
			}
			return []string{u.ID, role, strings.Join(u.Projects, ",")}
		})
	return group("users", "Say who can sign in to this home's server", add, list, set, &cobra.Command{
		Use: "delete NAME", Short: "Delete a user and their keys", Args: cobra.ExactArgs(1),
		RunE: withRegister(func(ctx context.Context, r *access.Register, args []string) error { return r.DeleteUser(ctx, args[0]) }),
	})
}

func readPassword() (password string, err error) {
	if progress.IsTerminal(os.Stdin) {
		fmt.Fprint(os.Stderr, "Password (not shown): ")
		typed, failure := term.ReadPassword(int(os.Stdin.Fd()))
		fmt.Fprintln(os.Stderr)
		password, err = string(typed), failure
	} else {
		password, err = readText(io.LimitReader(os.Stdin, 8<<10))
	}
	if password = strings.TrimRight(password, "\r\n"); err != nil || password == "" {
		return "", usagef("give the password on standard input")
	}
	return password, nil
}

func projectsCommand() *cobra.Command {
	inProject := func(use, short string, n int, run func(context.Context, *access.Register, resource.Project, []string) error) *cobra.Command {
		return &cobra.Command{
			Use: use, Short: short, Args: cobra.ExactArgs(n),
			RunE: withRegister(func(ctx context.Context, r *access.Register, args []string) error {
				p, err := r.Project(ctx, access.Owner(), args[0])
				if err != nil {
					return err
				}
				return run(ctx, r, p, args[1:])
			}),
		}
	}
	member := func(is bool) func(context.Context, *access.Register, resource.Project, []string) error {
		return func(ctx context.Context, r *access.Register, p resource.Project, args []string) error {
			return r.SetMember(ctx, p.ID, args[0], is)
		}
	}
	var pool string
	set := inProject("set PROJECT --pool POOL", "Have another pool of workers run a project's turns, also those that are queued", 1,
		func(ctx context.Context, r *access.Register, p resource.Project, _ []string) error {
			_, err := r.ChangeProject(ctx, p.ID, resource.ProjectChange{Pool: cmp.Or(pool, backend.DefaultPool)})
			return err
		})
	set.Flags().StringVar(&pool, "pool", "", "the `name` of the pool; that of projects with none is default")
	set.MarkFlagsOneRequired("pool")
	return group("projects", "Give a server's users directories to share",
		addProjectCommand(), set,
		tableCommand("List the projects", "ID NAME ROOT POOL",
			func(ctx context.Context, r *access.Register) ([]resource.Project, error) {
				return r.Projects(ctx, access.Owner())
			},
			func(p resource.Project) []string {
				return []string{p.ID, p.Name, p.Root, cmp.Or(p.Pool, backend.DefaultPool)}
			}),
		inProject("join PROJECT USER", "Make a user a member", 2, member(true)),
		inProject("leave PROJECT USER", "Take a member out", 2, member(false)),
		inProject("delete PROJECT", "Delete a project and its keys; its files and sessions stay", 1,
			func(ctx context.Context, r *access.Register, p resource.Project, _ []string) error {
				return r.DeleteProject(ctx, p.ID)
			}))
}

func addProjectCommand() *cobra.Command {
	var wish resource.NewProject
	cmd := &cobra.Command{
		Use: "add NAME [DIR]", Short: "Make a project of a directory, or of a new and empty one, and print its id", Args: cobra.RangeArgs(1, 2),
		RunE: withDesk(func(ctx context.Context, d desk, args []string) (err error) {
			wish.Name, wish.Root = args[0], optional(args, 1)
			if wish.Root != "" {
				if wish.Root, err = filepath.Abs(wish.Root); err != nil {
					return err
				}
			}
			p, err := d.hub.AddProject(ctx, access.Owner(), wish)
			if err == nil {
				fmt.Println(p.ID)
			}
			return err
		}),
	}
	cmd.Flags().StringVar(&wish.Pool, "pool", "", "with PostgreSQL, the `pool` of workers that has the directory, and runs its turns")
	return cmd
}

func keysCommand() *cobra.Command {
	var wish resource.NewKey
	var user string
	var lasts time.Duration
	add := &cobra.Command{
		Use: "add NAME", Short: "Make an API key, and print its token, which is shown only now", Args: cobra.ExactArgs(1),
		RunE: withDesk(func(ctx context.Context, d desk, args []string) error {
			wish.Name = args[0]
			if lasts != 0 {
				wish.Expires = time.Now().Add(lasts).UTC().Truncate(time.Second)
			}
			c, err := d.hub.Access.Actor(ctx, strings.ToLower(user), "")
			if err != nil {
				return err
			}
			k, err := d.hub.AddKey(ctx, c, wish)
			if err == nil {
				fmt.Println(k.Token)
			}
			return err
		}),
	}
	add.Flags().StringVar(&user, "user", access.LocalUser, "the `user` that it acts for")
	add.Flags().StringVar(&wish.Project, "project", "", "keep it to this `project`")
	add.Flags().StringVar(&wish.Agent, "agent", "", "limit it to this `agent` (pawl is the built-in one) and the sessions that it began")
	add.Flags().DurationVar(&lasts, "expires-in", 0, "have it end after this `long`, such as 720h")

	list := tableCommand("List the keys", "ID NAME USER PROJECT AGENT EXPIRES",
		func(ctx context.Context, r *access.Register) ([]resource.Key, error) { return r.Keys(ctx, "") },
		func(k resource.Key) []string {
			expires := ""
			if !k.Expires.IsZero() {
				expires = k.Expires.Local().Format(time.DateTime)
			}
			return []string{k.ID, k.Name, k.User, k.Project, k.Agent, expires}
		})
	return group("keys", "Make and revoke API keys", add, list, &cobra.Command{
		Use: "revoke ID", Short: "Revoke a key", Args: cobra.ExactArgs(1),
		RunE: withRegister(func(ctx context.Context, r *access.Register, args []string) error {
			return r.RevokeKey(ctx, access.Owner(), args[0])
		}),
	})
}
