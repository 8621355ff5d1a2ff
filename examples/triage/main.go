// Command triage gets a typed value from a model.
//
//	triage "The app crashes when I upload a photo, and I have a demo in an hour."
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
)

// A Ticket is what the answer must be. One that is not goes back to the model.
type Ticket struct {
	Title  string   `json:"title"`
	Urgent bool     `json:"urgent"`
	Labels []string `json:"labels" jsonschema:"Any of bug, billing and question."`
}

func main() {
	ctx := context.Background()
	m := anthropic.New(model.Config{Model: "claude-sonnet-4-5", Key: os.Getenv("ANTHROPIC_API_KEY"), BaseURL: os.Getenv("ANTHROPIC_BASE_URL")})

	db := must(sqlite.Open(ctx, sqlite.Memory))
	defer db.Close()
	rt := must(pawl.Open(ctx, db, pawl.Agent{Model: m, Instructions: "Turn a customer's message into a ticket."}))
	defer rt.Close()

	turn := must(rt.NewSession().Prompt(ctx, strings.Join(os.Args[1:], " "), pawl.WithSchemaOf[Ticket]()))
	var ticket Ticket
	must(0, must(turn.Wait(ctx)).Decode(&ticket))
	fmt.Printf("%q, urgent: %v, labels: %q\n", ticket.Title, ticket.Urgent, ticket.Labels)
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
