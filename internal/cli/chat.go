package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/pawl-runtime/pawl/internal/client"
	"github.com/pawl-runtime/pawl/internal/resource"
)

const chatBots = "/v1/chat-bots"

func chatCommand() *cobra.Command {
	list := routesTable("list", "List the bots, with their states and last errors", "ID PLATFORM NAME SESSION STATE PAIRED WAITING ERROR",
		func([]string) string { return chatBots },
		func(b resource.ChatBot) []string {
			waiting := 0
			for _, s := range b.Senders {
				waiting += s.Waiting
			}
			if b.State != "failing" {
				b.LastError = ""
			}
			return []string{b.ID, b.Platform, b.Name, b.Session, b.State, fmt.Sprint(len(b.Senders)), fmt.Sprint(waiting), b.LastError}
		})
	pausing := func(paused bool) func(context.Context, routes, []string) error {
		return func(ctx context.Context, r routes, args []string) error {
			return r.Do(ctx, http.MethodPatch, client.Path(chatBots, args[0]), resource.ChatBotChange{Paused: &paused})
		}
	}
	return group("chat", "Talk to a session from Telegram, Slack, Feishu, Lark, QQ or WeChat", addChatCommand(), list, showChatCommand(), setChatCommand(),
		onChatBot("pair BOT", 1, "Print a code that pairs whoever sends it to the bot", func(ctx context.Context, r routes, args []string) error {
			return printPairing(ctx, r, args[0])
		}),
		onChatBot("unpair BOT SENDER", 2, "Have the bot no longer hear someone", func(ctx context.Context, r routes, args []string) error {
			return r.Do(ctx, http.MethodDelete, client.Path(chatBots, args[0], "senders", args[1]), nil)
		}),
		onChatBot("check BOT", 1, "Ask the platform whether the credentials work", tryChatBot("check")),
		onChatBot("test BOT", 1, "Send a test message to all who are paired", tryChatBot("test")),
		onChatBot("pause BOT", 1, "Disconnect a bot; its replies wait", pausing(true)),
		onChatBot("resume BOT", 1, "Connect a bot again", pausing(false)),
		onChatBot("delete BOT", 1, "Delete a bot and its credentials; its session stays", func(ctx context.Context, r routes, args []string) error {
			return r.Do(ctx, http.MethodDelete, client.Path(chatBots, args[0]), nil)
		}))
}

func onChatBot(use string, args int, short string, run func(context.Context, routes, []string) error) *cobra.Command {
	return onServer(&cobra.Command{Use: use, Short: short, Args: cobra.ExactArgs(args), ValidArgsFunction: cobra.NoFileCompletions, RunE: withRoutes(run)})
}

func printPairing(ctx context.Context, r routes, id string) error {
	p, err := client.Call[resource.ChatPairing](ctx, r.Client, http.MethodPost, client.Path(chatBots, id, "pairing"), nil)
	if err != nil {
		return err
	}
	say("Send this code to the bot in a direct message, within an hour. It pairs one person, who can then direct the session:")
	fmt.Println(p.Code)
	r.desk.sayIfUnserved(ctx, "bots listen")
	return nil
}

func tryChatBot(test string) func(context.Context, routes, []string) error {
	return func(ctx context.Context, r routes, args []string) error {
		trial, err := client.Call[resource.ChatTrial](ctx, r.Client, http.MethodPost, client.Path(chatBots, args[0], test), nil)
		if err != nil {
			return err
		} else if !trial.OK {
			return errors.New(trial.Detail)
		}
		say("%s", trial.Detail)
		return nil
	}
}

func showChatCommand() *cobra.Command {
	var asJSON bool
	cmd := onChatBot("show BOT", 1, "Show a bot's state, its last error and the people whom it hears", func(ctx context.Context, r routes, args []string) error {
		b, err := client.Call[resource.ChatBot](ctx, r.Client, http.MethodGet, client.Path(chatBots, args[0]), nil)
		if err != nil {
			return err
		} else if asJSON {
			return printLine(b)
		}
		when := func(t time.Time) string {
			if t.IsZero() {
				return ""
			}
			return t.Local().Format(time.DateTime)
		}
		facts := [][]string{
			{"account", b.Name + " on " + b.Platform}, {"state", b.State}, {"session", b.Session}, {"replies", b.Replies}, {"acts for", b.Owner.User},
			{"last error", when(b.Failed) + " " + b.LastError},
		}
		if err := printRows("bot "+b.ID, facts, func(fact []string) []string { return fact }); err != nil || len(b.Senders) == 0 {
			return err
		}
		fmt.Println()
		return printRows("SENDER NAME HEARD DELIVERED WAITING", b.Senders, func(s resource.ChatSender) []string {
			waiting := fmt.Sprint(s.Waiting)
			if s.Held {
				waiting += ", until they write"
			}
			return []string{s.ID, s.Name, when(s.Heard), when(s.Delivered), waiting}
		})
	})
	cmd.Flags().BoolVar(&asJSON, "json", false, "print it as JSON")
	return cmd
}
