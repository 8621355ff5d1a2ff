package cli

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/client"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/webhook"
)

func webhooksCommand() *cobra.Command {
	list := deskTable("List the webhooks, with their backlogs and last errors", "ID URL EVENTS PROJECT STATE BACKLOG DROPPED ERROR",
		func(ctx context.Context, d desk) ([]resource.Webhook, error) {
			if d.server != nil {
				return client.List[resource.Webhook](ctx, d.server, "/v1/webhooks")
			}
			return webhook.Of(d.hub).List(ctx)
		},
		func(w resource.Webhook) []string {
			if w.Delivered.After(w.Failed) {
				w.LastError = ""
			}
			return []string{w.ID, w.URL, strings.Join(w.Events, ","), w.Project, w.State, fmt.Sprint(w.Backlog), fmt.Sprint(w.Dropped), w.LastError}
		})

	return group("webhooks", "Have a server tell other programs when a turn waits or ends", addWebhookCommand(), list,
		oneOnDesk("test WEBHOOK", "Send a test event; if it is taken, a webhook that waits or is disabled goes on", testWebhook),
		oneOnDesk("delete WEBHOOK", "Delete a webhook, with its backlog", func(ctx context.Context, d desk, id string) error {
			if d.server != nil {
				return d.server.Do(ctx, http.MethodDelete, client.Path("/v1/webhooks", id), nil)
			}
			return webhook.Of(d.hub).Delete(ctx, id)
		}))
}

func addWebhookCommand() *cobra.Command {
	var wish resource.NewWebhook
	var asJSON bool
	cmd := oneOnDesk("add URL", "Add a webhook, and print the secret that signs its events", func(ctx context.Context, d desk, url string) (err error) {
		var w resource.Webhook
		wish.URL = url
		if d.server != nil {
			w, err = client.Call[resource.Webhook](ctx, d.server, http.MethodPost, "/v1/webhooks", wish)
		} else {
			w, err = webhook.Of(d.hub).Add(ctx, d.caller, wish)
		}
		if err != nil {
			return err
		}
		defer d.sayIfUnserved(ctx, "events are sent")
		if asJSON {
			return printLine(w)
		}
		say("The webhook is %s. Its secret is not shown again:", w.ID)
		fmt.Println(w.Secret)
		return nil
	})
	cmd.Flags().StringSliceVar(&wish.Events, "event", nil, "only these `types`: "+strings.Join(webhook.Types(), ", "))
	cmd.Flags().StringVar(&wish.Project, "project", "", "only the sessions of the project of this `name`")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print it as JSON")
	return cmd
}

func testWebhook(ctx context.Context, d desk, id string) (err error) {
	var trial resource.WebhookTrial
	if d.server != nil {
		trial, err = client.Call[resource.WebhookTrial](ctx, d.server, http.MethodPost, client.Path("/v1/webhooks", id, "test"), nil)
	} else {
		trial, err = webhook.Of(d.hub).Test(ctx, access.Owner(), id)
	}
	if err != nil {
		return err
	}
	if !trial.Delivered {
		return fmt.Errorf("it was not delivered: %s", trial.Error)
	}
	say("Delivered: the receiver answered %d.", trial.Status)
	return nil
}
