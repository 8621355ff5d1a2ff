package api

import (
	"context"
	"net/http"

	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/chat"
	"github.com/pawl-runtime/pawl/internal/resource"
)

func (a *API) chatRoutes() {
	bots := chat.Of(a.hub)

	route(a, op{admins(), "GET /v1/chat-bots", "listChatBots", "List chat bots, with their states and last errors"}, http.StatusOK,
		func(ctx context.Context, _ *none) (resource.Page[resource.ChatBot], error) {
			return whole(bots.List(ctx))
		})

	route(a, op{admins(), "POST /v1/chat-bots", "createChatBot", "Bind a bot account to a session; it acts with the caller's rights"}, http.StatusCreated,
		func(ctx context.Context, in *with[resource.NewChatBot]) (resource.ChatBot, error) {
			return bots.Add(ctx, access.From(ctx), in.Body)
		})

	route(a, op{admins(), "POST /v1/chat-sign-ins", "signInChatBot", "Take one step of a bot's sign-in by QR code; it may wait 20 seconds"}, http.StatusOK,
		func(ctx context.Context, in *with[resource.ChatSignInStep]) (resource.ChatSignIn, error) {
			return bots.SignIn(ctx, in.Body)
		})

	route(a, op{admins(), "GET /v1/chat-bots/{id}", "getChatBot", "Get a chat bot, with the people whom it hears"}, http.StatusOK,
		func(ctx context.Context, _ *none) (resource.ChatBot, error) { return bots.Get(ctx, param(ctx, "id")) })

	route(a, op{admins(), "PATCH /v1/chat-bots/{id}", "changeChatBot", "Change a chat bot, which then acts with the caller's rights"}, http.StatusOK,
		func(ctx context.Context, in *with[resource.ChatBotChange]) (resource.ChatBot, error) {
			return bots.Change(ctx, access.From(ctx), param(ctx, "id"), in.Body)
		})

	action(a, op{admins(), "DELETE /v1/chat-bots/{id}", "deleteChatBot", "Delete a chat bot; its session stays"},
		func(ctx context.Context, _ *none) error { return bots.Delete(ctx, param(ctx, "id")) })

	route(a, op{admins(), "POST /v1/chat-bots/{id}/pairing", "pairChatBot", "Make a code that pairs whoever sends it to the bot"}, http.StatusCreated,
		func(ctx context.Context, _ *none) (resource.ChatPairing, error) {
			return bots.Pair(ctx, param(ctx, "id"))
		})

	action(a, op{admins(), "DELETE /v1/chat-bots/{id}/senders/{sender}", "unpairChatBot", "Have a bot no longer hear someone"},
		func(ctx context.Context, _ *none) error {
			return bots.Unpair(ctx, param(ctx, "id"), param(ctx, "sender"))
		})

	route(a, op{admins(), "POST /v1/chat-bots/{id}/check", "checkChatBot", "Ask the platform whether the credentials work"}, http.StatusOK,
		func(ctx context.Context, _ *none) (resource.ChatTrial, error) {
			return bots.Check(ctx, param(ctx, "id"))
		})

	route(a, op{admins(), "POST /v1/chat-bots/{id}/test", "testChatBot", "Send a test message to all who are paired"}, http.StatusOK,
		func(ctx context.Context, _ *none) (resource.ChatTrial, error) {
			return bots.Test(ctx, param(ctx, "id"))
		})
}
