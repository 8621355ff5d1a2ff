package api_test

import (
	"testing"

	"github.com/pawl-runtime/pawl/model/modeltest"
)

var (
	say, call, reply = modeltest.Say, modeltest.Call, modeltest.Reply
	done             = reply(say("Done."))
)

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("\n got %v\nwant %v", got, want)
	}
}
