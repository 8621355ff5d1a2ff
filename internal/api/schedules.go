package api

import (
	"context"
	"net/http"

	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/schedule"
	"github.com/pawl-runtime/pawl/internal/webhook"
)

func (a *API) scheduleRoutes() {
	schedules := schedule.Of(a.hub)
	seers := guard{"those who can see the schedule", func(ctx context.Context, _ *API, c access.Caller) (context.Context, error) {
		return ctx, schedules.Check(ctx, c, param(ctx, "id"))
	}}
	one := func(pattern, id, summary string, status int, do func(context.Context, access.Caller, string) (resource.Schedule, error)) {
		route(a, op{seers, pattern, id, summary}, status, func(ctx context.Context, _ *none) (resource.Schedule, error) {
			return do(ctx, access.From(ctx), param(ctx, "id"))
		})
	}

	route(a, op{callers(), "GET /v1/schedules", "listSchedules", "List schedules, oldest first"}, http.StatusOK,
		func(ctx context.Context, in *Paging) (resource.Page[resource.Schedule], error) {
			list, err := schedules.List(ctx, access.From(ctx))
			if err != nil {
				return resource.Page[resource.Schedule]{}, err
			}
			return pageOf(list, *in)
		})

	route(a, op{callers(), "POST /v1/schedules", "createSchedule", "Make a schedule, which acts with the caller's rights"}, http.StatusCreated,
		func(ctx context.Context, in *with[resource.NewSchedule]) (resource.Schedule, error) {
			return schedules.Add(ctx, access.From(ctx), in.Body)
		})

	route(a, op{seers, "PUT /v1/schedules/{id}", "replaceSchedule", "Change a schedule, which then acts with the caller's rights"}, http.StatusOK,
		func(ctx context.Context, in *with[resource.NewSchedule]) (resource.Schedule, error) {
			return schedules.Replace(ctx, access.From(ctx), param(ctx, "id"), in.Body)
		})

	one("GET /v1/schedules/{id}", "getSchedule", "Get a schedule, with its next due time and its last runs", http.StatusOK, schedules.Get)
	one("POST /v1/schedules/{id}/pause", "pauseSchedule", "Keep a schedule from firing", http.StatusOK, schedules.Pause)
	one("POST /v1/schedules/{id}/resume", "resumeSchedule", "Have a schedule go on from now, with the caller's rights", http.StatusOK, schedules.Resume)
	one("POST /v1/schedules/{id}/run", "runSchedule", "Ask for one more run, with the caller's rights; it shows in runs within a second", http.StatusAccepted, schedules.RunNow)

	action(a, op{seers, "DELETE /v1/schedules/{id}", "deleteSchedule", "Delete a schedule; its sessions stay"},
		func(ctx context.Context, _ *none) error {
			return schedules.Delete(ctx, access.From(ctx), param(ctx, "id"))
		})
}

func (a *API) webhookRoutes() {
	webhooks := webhook.Of(a.hub)

	route(a, op{admins(), "GET /v1/webhooks", "listWebhooks", "List webhooks, with their backlogs and last errors"}, http.StatusOK,
		func(ctx context.Context, _ *none) (resource.Page[resource.Webhook], error) {
			return whole(webhooks.List(ctx))
		})

	route(a, op{admins(), "POST /v1/webhooks", "createWebhook", "Make a webhook; only this answer has its secret"}, http.StatusCreated,
		func(ctx context.Context, in *with[resource.NewWebhook]) (resource.Webhook, error) {
			return webhooks.Add(ctx, access.From(ctx), in.Body)
		})

	route(a, op{admins(), "GET /v1/webhooks/{id}", "getWebhook", "Get a webhook"}, http.StatusOK,
		func(ctx context.Context, _ *none) (resource.Webhook, error) {
			return webhooks.Get(ctx, param(ctx, "id"))
		})

	route(a, op{admins(), "POST /v1/webhooks/{id}/test", "testWebhook", "Send a test event; if it is taken, a webhook that waits or is disabled goes on"}, http.StatusOK,
		func(ctx context.Context, _ *none) (resource.WebhookTrial, error) {
			return webhooks.Test(ctx, access.From(ctx), param(ctx, "id"))
		})

	action(a, op{admins(), "DELETE /v1/webhooks/{id}", "deleteWebhook", "Delete a webhook, with its backlog"},
		func(ctx context.Context, _ *none) error { return webhooks.Delete(ctx, param(ctx, "id")) })
}
