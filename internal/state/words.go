package state

import (
	"strings"

	"github.com/pawl-runtime/pawl/policy"
)

// What the runtime says to a model.
const (
	sayNothing   = "(empty)"
	sayCancelled = "[The user cancelled the work above. Do not go on with it unless asked to.]"
	sayEmpty     = "[Your reply was empty. Go on with the task, or give your final answer.]"
	sayCut       = "[Your reply was cut off by the output limit. Go on from exactly where it stopped.]"
	sayCutCall   = "Not run: your reply was cut off by the output limit, so its calls may be incomplete. " +
		"Call again with less in one reply, for example by writing a large file in parts."
	sayRefusedCall = "Not run: the provider refused the reply that held this call."
	sayForked      = "The outcome is unknown: the conversation was forked before this call had a result. Check before you repeat it."
	sayNotRun      = "Not run: the user cancelled the turn."
	sayLost        = "The outcome is unknown: the runtime was stopped while this call was running, and it was not run again. " +
		"It may have done all, some or none of its work. Check before you repeat it."
	sayDenied = "The user denied this call, and it was not run. Do not try to reach the same end by other means."
	sayRepeat = "\n\n[Warning: you have made this identical call before, with the same result. " +
		"Repeating it will not help: try something else, or say what blocks you.]"
)

func sayBroken(args string) string {
	return "Not run: the arguments are not a valid JSON object. Call again with valid JSON. You sent:\n" + args
}

func sayFileDropped(name string) string {
	return "\n[" + name + " was left out, because the provider refused it.]"
}

func sayMode(mode string) string {
	if mode == string(policy.Plan) {
		return "[Plan mode is on: you can read and search, and change nothing. " +
			"When you know what to do, present it with the plan tool. Once the user approves it, carry it out.]"
	}
	return "[The permission mode is now " + mode + ".]"
}

func sayFilesRewound(paths []string) string {
	return "[The user put files back to an earlier state, so they no longer hold some of the changes above. " +
		"Read them again before you rely on them. Among them: " + strings.Join(paths, ", ") + "]"
}
