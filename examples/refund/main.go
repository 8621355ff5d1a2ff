// Command refund is an agent whose refunds wait for a person, for as long as it takes.
//
//	refund "Order 1204 arrived broken."   # stops at the approval
//	refund approve                        # any time later
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/model/anthropic"
	"github.com/pawl-runtime/pawl/store/sqlite"
	"github.com/pawl-runtime/pawl/tool"
)

func main() {
	ctx := context.Background()
	refund := tool.New("refund", "Refund an order.", func(ctx context.Context, in struct{ Order string }) (string, error) {
		return "Refunded " + in.Order + " as payment " + tool.IdempotencyKey(ctx), nil
	}, tool.NeedsApproval, tool.Idempotent)
	m := anthropic.New(model.Config{Model: "claude-sonnet-4-5", Key: os.Getenv("ANTHROPIC_API_KEY"), BaseURL: os.Getenv("ANTHROPIC_BASE_URL")})

	db := must(sqlite.Open(ctx, "support.db"))
	defer db.Close()
	rt := must(pawl.Open(ctx, db, pawl.Agent{Name: "support", Model: m, Tools: []tool.Tool{refund}}))
	defer rt.Close()

	var turn *pawl.Turn
	if session, text := rt.Session("ticket-81"), strings.Join(os.Args[1:], " "); text != "approve" {
		turn = must(session.Prompt(ctx, text))
	} else {
		for _, request := range must(rt.Requests(ctx)) {
			must(0, rt.Approve(ctx, request.ID))
		}
		turn = must(session.Resume(ctx))
	}
	outcome := must(turn.Wait(ctx))
	fmt.Println(outcome.Status, outcome.Text, outcome.Reason)
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
