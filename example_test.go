package pawl_test

import (
	"context"
	"fmt"
	"log"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/model/modeltest"
	"github.com/pawl-runtime/pawl/store/sqlite"
	"github.com/pawl-runtime/pawl/tool"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// A turn stops for an approval and goes on. With a file for a store, the second
// half could run days later, in another process.
func Example() {
	ctx := context.Background()
	refund := tool.New("refund", "Refund an order.",
		func(_ context.Context, in struct{ Order string }) (string, error) {
			return "Refunded order " + in.Order, nil
		}, tool.NeedsApproval)
	scripted := modeltest.Script(
		modeltest.Reply(modeltest.Call("refund", `{"Order": "1204"}`)),
		modeltest.Reply(modeltest.Say("Your money is on its way.")))

	db := must(sqlite.Open(ctx, sqlite.Memory))
	defer db.Close()
	rt := must(pawl.Open(ctx, db, pawl.Agent{Model: scripted, Tools: []tool.Tool{refund}}))
	defer rt.Close()
	session := rt.Session("ticket-81")

	outcome := must(must(session.Prompt(ctx, "Order 1204 arrived broken.")).Wait(ctx))
	for _, request := range outcome.Requests {
		fmt.Println(outcome.Status, "to", request.Tool, string(request.Args))
		must(0, rt.Approve(ctx, request.ID))
	}

	for e, err := range must(session.Resume(ctx)).Events(ctx) {
		switch d := must(e, err).Data.(type) {
		case event.ToolFinished:
			fmt.Println(d.Text)
		case event.TextDelta:
			fmt.Print(d.Text)
		}
	}
	// Output:
	// waiting to refund {"Order":"1204"}
	// Refunded order 1204
	// Your money is on its way.
}
