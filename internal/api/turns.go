package api

import (
	"context"
	"net/http"
	"strconv"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/hub"
	"github.com/pawl-runtime/pawl/internal/resource"
)

type promptInput struct {
	Key  string `header:"Idempotency-Key" maxLength:"255" doc:"A repeat with the same key returns the same turn."`
	Body resource.Prompt
}

type steerInput struct {
	Key  string `header:"Idempotency-Key" maxLength:"255" doc:"A repeat with the same key adds nothing."`
	Body resource.Text
}

func (a *API) turnRoutes() {
	route(a, op{inSession(), "POST /v1/sessions/{id}/turns", "prompt", "Queue a turn; the answer comes once that is durable"}, http.StatusAccepted,
		func(ctx context.Context, in *promptInput) (resource.Turn, error) {
			return a.hub.Prompt(ctx, access.From(ctx), sessionOf(ctx), hub.Prompt{Prompt: in.Body, Key: in.Key})
		})

	route(a, op{inSession(), "GET /v1/sessions/{id}/turns", "listTurns", "List a session's turns, oldest first"}, http.StatusOK,
		func(ctx context.Context, in *Paging) (resource.Page[resource.Turn], error) {
			turns, err := a.hub.Turns(ctx, sessionOf(ctx).ID)
			if err != nil {
				return resource.Page[resource.Turn]{}, err
			}
			return pageOf(turns, *in)
		})

	route(a, op{inSession(), "GET /v1/sessions/{id}/turns/{turn}", "getTurn", "Get a turn, with its answer once it has one"}, http.StatusOK,
		func(ctx context.Context, _ *none) (resource.Turn, error) {
			return a.hub.Turn(ctx, sessionOf(ctx), param(ctx, "turn"))
		})

	route(a, op{inSession(), "POST /v1/sessions/{id}/turns/{turn}/retry", "retryTurn", "Have a turn go on now, or follow one that failed with another try"}, http.StatusAccepted,
		func(ctx context.Context, _ *none) (resource.Turn, error) {
			return a.hub.Retry(ctx, access.From(ctx), sessionOf(ctx), param(ctx, "turn"))
		})

	route(a, op{inSession(), "POST /v1/sessions/{id}/turns/{turn}/abandon", "abandonTurn", "Give a turn up, whether it is queued, under way or to be tried again"}, http.StatusOK,
		func(ctx context.Context, _ *none) (resource.Turn, error) {
			if err := a.hub.Abandon(ctx, sessionOf(ctx), param(ctx, "turn")); err != nil {
				return resource.Turn{}, err
			}
			return a.hub.Turn(ctx, sessionOf(ctx), param(ctx, "turn"))
		})

	route(a, op{inSession(), "GET /v1/sessions/{id}/turns/{turn}/trace", "traceTurn", "Get where a turn's time and tokens went, with its children's"}, http.StatusOK,
		func(ctx context.Context, _ *none) (*resource.Span, error) {
			return a.hub.Trace(ctx, sessionOf(ctx), param(ctx, "turn"))
		})

	route(a, op{inSession(), "GET /v1/sessions/{id}/steps/{seq}", "getStep", "Get what the model was sent at a step.started"}, http.StatusOK,
		func(ctx context.Context, _ *none) (resource.Step, error) {
			return a.hub.Step(ctx, sessionOf(ctx), param(ctx, "seq"))
		})

	a.directingRoutes()
}

// directingRoutes are for the turn under way, whichever it is. They answer with the session as it is afterwards.
func (a *API) directingRoutes() {
	direct(a, "POST /v1/sessions/{id}/steer", "steer", "Send a message to the turn under way, for its next step",
		func(ctx context.Context, in *steerInput) error {
			return a.hub.Steer(ctx, access.From(ctx), sessionOf(ctx), in.Key, in.Body.Text)
		})

	direct(a, "POST /v1/sessions/{id}/tell", "tell", "Give the model something to know at its next step, and set nothing going",
		func(ctx context.Context, in *with[resource.Text]) error {
			if err := a.hub.MayDirect(access.From(ctx), sessionOf(ctx)); err != nil {
				return err
			}
			return a.session(ctx).Tell(ctx, in.Body.Text)
		})

	direct(a, "POST /v1/sessions/{id}/cancel", "cancel", "End the turn under way and its commands; queued turns go on",
		func(ctx context.Context, _ *none) error { return a.hub.Cancel(ctx, sessionOf(ctx)) })

	direct(a, "POST /v1/sessions/{id}/pause", "pause", "Pause the turn once its model call or its tool calls have ended",
		func(ctx context.Context, _ *none) error { return a.session(ctx).Pause(ctx) })

	direct(a, "POST /v1/sessions/{id}/resume", "resume", "Have a turn go on now that is paused, or that waits to call its model again",
		func(ctx context.Context, in *maybe[resource.Resume]) error {
			return a.hub.Resume(ctx, access.From(ctx), sessionOf(ctx), in.body().Limits)
		})

	direct(a, "PATCH /v1/sessions/{id}/limits", "setLimits", "Change the limits of the turn under way; -1 lifts one",
		func(ctx context.Context, in *with[event.Limits]) error {
			return a.hub.SetLimits(ctx, access.From(ctx), sessionOf(ctx), in.Body)
		})

	route(a, op{inSession(), "GET /v1/sessions/{id}/pending", "listPending", "List the steering and the prompts that have yet to reach the model"}, http.StatusOK,
		func(ctx context.Context, _ *none) (resource.Page[resource.Pending], error) {
			pending, err := a.session(ctx).Pending(ctx)
			items := make([]resource.Pending, len(pending))
			for i, p := range pending {
				items[i] = resource.Pending(p)
			}
			return whole(items, err)
		})

	action(a, op{inSession(), "DELETE /v1/sessions/{id}/pending/{seq}", "recall", "Take a pending message back; 409 if the model has it"},
		func(ctx context.Context, _ *none) error {
			seq, err := strconv.ParseInt(param(ctx, "seq"), 10, 64)
			if err != nil {
				return resource.Invalidf("a pending message is named by its seq, which is a number")
			}
			return a.session(ctx).Recall(ctx, seq)
		})
}

func direct[I any](a *API, pattern, id, summary string, act func(context.Context, *I) error) {
	route(a, op{inSession(), pattern, id, summary}, http.StatusOK,
		func(ctx context.Context, in *I) (resource.Session, error) { return a.current(ctx, act(ctx, in)) })
}
