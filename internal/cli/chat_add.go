package cli

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/pawl-runtime/pawl/internal/chat"
	"github.com/pawl-runtime/pawl/internal/chat/connector"
	"github.com/pawl-runtime/pawl/internal/client"
	"github.com/pawl-runtime/pawl/internal/progress"
	"github.com/pawl-runtime/pawl/internal/resource"
)

const repliesUsage = "`what` is sent: final, a turn's answer, or steps, also what the model says on the way"

func addChatCommand() *cobra.Command {
	var wish resource.NewChatBot
	var choices choiceFlags
	cmd := onChatBot("add PLATFORM", 1, "Bind a bot account to a session, and print the bot's id", func(ctx context.Context, r routes, args []string) error {
		p, err := chat.PlatformNamed(args[0])
		if err != nil {
			return err
		}
		if wish.Choices, err = choices.choices(r); err != nil {
			return err
		} else if wish.Session != "" && choices.settings.Dir == "" {
			wish.Cwd = ""
		}
		wish.Platform, wish.Project = p.Name, choices.project
		if wish.Credentials, wish.SignIn, err = obtain(ctx, r, p, wish.BaseURL); err != nil {
			return err
		}
		b, err := client.Call[resource.ChatBot](ctx, r.Client, http.MethodPost, chatBots, wish)
		if err != nil {
			return err
		}
		fmt.Println(b.ID)
		say("%s is bound to session %s. It hears nobody until you pair them: pawl chat pair %s", b.Name, b.Session, b.ID)
		return nil
	})
	cmd.Long = cmd.Short + `.

Credentials are asked for unseen, or read from standard input, one to a line:

  telegram           the bot's token
  slack              the bot token, then the app-level token
  feishu, lark, qq   the app's id, then its secret
  wechat             none: it shows a QR code to scan`
	cmd.Flags().StringVar(&wish.Session, "session", "", "bind the session of this `name` or id, in place of a new one")
	cmd.Flags().StringVar(&wish.Replies, "replies", "", repliesUsage)
	cmd.Flags().StringVar(&wish.BaseURL, "base-url", "", "reach the platform at this `URL`, in place of its own")
	choices.register(cmd)
	return cmd
}

func setChatCommand() *cobra.Command {
	var change resource.ChatBotChange
	var credentials bool
	cmd := onChatBot("set BOT", 1, "Give a bot another session, way of replying or credentials", func(ctx context.Context, r routes, args []string) error {
		path := client.Path(chatBots, args[0])
		if !credentials && reflect.ValueOf(change).IsZero() {
			return usagef("say what to change: --session, --replies or --credentials")
		} else if credentials {
			b, err := client.Call[resource.ChatBot](ctx, r.Client, http.MethodGet, path, nil)
			if err != nil {
				return err
			}
			p, err := chat.PlatformNamed(b.Platform)
			if err != nil {
				return err
			} else if change.Credentials, change.SignIn, err = obtain(ctx, r, p, b.BaseURL); err != nil {
				return err
			}
		}
		return r.Do(ctx, http.MethodPatch, path, change)
	})
	cmd.Flags().StringVar(&change.Session, "session", "", "bind the session of this `name` or id")
	cmd.Flags().StringVar(&change.Replies, "replies", "", repliesUsage)
	cmd.Flags().BoolVar(&credentials, "credentials", false, "read new credentials, as add does")
	return cmd
}

// readCredentials takes no flags, which other users of the machine and the shell's history would see.
func readCredentials(p connector.Platform) (c resource.ChatCredentials, _ error) {
	fields := slices.DeleteFunc(chat.Fields(&c), func(f chat.Credential) bool { return !slices.Contains(p.Needs, f.Name) })
	if progress.IsTerminal(os.Stdin) {
		for _, f := range fields {
			fmt.Fprintf(os.Stderr, "%s's %s (not shown): ", p.Title, strings.ReplaceAll(f.Name, "_", " "))
			value, err := term.ReadPassword(int(os.Stdin.Fd()))
			if fmt.Fprintln(os.Stderr); err != nil {
				return c, err
			}
			*f.Value = string(value)
		}
		return c, nil
	}
	text, err := readText(io.LimitReader(os.Stdin, 16<<10))
	values := strings.Fields(text)
	if err != nil {
		return c, usagef("standard input %w", err)
	} else if len(values) != len(fields) {
		return c, usagef("standard input must hold %s's %s, one to a line", p.Title, strings.Join(p.Needs, " and "))
	}
	for i, f := range fields {
		*f.Value = values[i]
	}
	return c, nil
}
