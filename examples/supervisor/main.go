// Command supervisor answers a question about this directory with children that work side by side.
//
//	supervisor "How do the packages here depend on each other?"
//	supervisor   # after kill -9 or a pause, goes on where it stopped
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/model/anthropic"
	"github.com/pawl-runtime/pawl/store/sqlite"
	"github.com/pawl-runtime/pawl/tool"
	"github.com/pawl-runtime/pawl/tool/agent"
	"github.com/pawl-runtime/pawl/tool/files"
)

func main() {
	ctx := context.Background()
	m := model.WithInfo(
		anthropic.New(model.Config{Model: "claude-sonnet-4-5", Key: os.Getenv("ANTHROPIC_API_KEY"), BaseURL: os.Getenv("ANTHROPIC_BASE_URL")}),
		model.Info{Window: 200_000})

	reader := pawl.Agent{
		Name: "reader", Description: "Reads files, and reports on one narrow question.",
		Model: m, Tools: []tool.Tool{files.Read(), files.Glob(), files.Grep()},
	}
	supervisor := pawl.Agent{
		Name: "supervisor", Instructions: "Split the question up, give each part to a reader, and combine what they report.",
		Model: m, Tools: agent.Tools(agent.Options{Agents: []pawl.Agent{reader}}),
		Limits: event.Limits{Steps: 100}, // for all of them together
	}

	db := must(sqlite.Open(ctx, "supervisor.db"))
	defer db.Close()
	rt := must(pawl.Open(ctx, db, pawl.Roster{supervisor, reader}))
	defer rt.Close()

	var turn *pawl.Turn
	if session := rt.Session("questions"); len(os.Args) > 1 {
		turn = must(session.Prompt(ctx, strings.Join(os.Args[1:], " ")))
	} else {
		turn = must(session.Resume(ctx))
	}
	for e, err := range turn.Events(ctx) {
		switch d := must(e, err).Data.(type) {
		case event.ChildStarted:
			log.Printf("%s starts on %q", d.Session, d.Prompt)
		case event.ChildStopped:
			log.Printf("%s is %s after %d steps", d.Session, d.Status, d.Spent.Steps)
		}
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
