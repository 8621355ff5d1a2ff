// Command refund is an agent whose refunds wait for a person, for as long as it takes.
//
//	refund "Order 1204 arrived broken."   # stops at the approval
//	refund approve REQUEST                # any time later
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
	if session := rt.Session("ticket-81"); len(os.Args) == 3 && os.Args[1] == "approve" {
		must(0, rt.Approve(ctx, os.Args[2]))
		turn = must(session.Resume(ctx))
	} else {
		turn = must(session.Prompt(ctx, strings.Join(os.Args[1:], " ")))
	}
	outcome := must(turn.Wait(ctx))
	fmt.Println(outcome.Status, outcome.Text, outcome.Reason)
	for _, request := range outcome.Requests {
		fmt.Printf("%s %s: to allow it, run: refund approve %s\n", request.Tool, request.Args, request.ID)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
