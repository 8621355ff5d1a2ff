// Package pawl runs LLM agents so that a crash, an outage or a long wait for a
// person loses nothing and repeats nothing.
//
// # Running a turn
//
// An [Agent] is instructions, a model and tools. A [Runtime] runs agents on a
// store. A [Session] is one conversation, and each prompt to it sets off a [Turn]:
//
//	db, err := sqlite.Open(ctx, "agents.db")
//	rt, err := pawl.Open(ctx, db, pawl.Agent{Model: m, Tools: tools})
//	turn, err := rt.Session("ticket-81").Prompt(ctx, "Order 1204 arrived broken.")
//	outcome, err := turn.Wait(ctx)
//
// # Stopping and going on
//
// A turn runs until it has finished, needs a person, or is paused by a provider or a limit.
// Then it holds no goroutine and no lease: all that it is, is in the log.
// [Session.Resume] takes it up again, in this process or any other, and is also
// how a turn is recovered after a crash. [Runtime.Approve], [Runtime.Deny] and
// [Runtime.Answer] record what a person decided, for the next resume to act on.
//
// # Long work
//
// A conversation is compacted before it fills the model's window. [Agent].Limits
// bound a turn together with the children that its tools start through [Delegate].
// Package hook lets code guard, shape and send back what a turn does.
//
// # Watching
//
// [Turn.Events] and [Session.Events] yield the log as it grows, with the live
// fragments of a reply between. Package event lists what they can hold.
//
// # What a crash costs
//
// Each model call and tool call is bracketed by two events: its intent is
// committed before it starts, and its outcome after it ends. A reply that was
// committed is not asked for again, and a tool that finished does not run again.
// For a tool that was running, its traits decide: see package tool.
package pawl
