package model

import (
	"fmt"
	"time"
)

// Fault sorts failures by what can be done about them.
type Fault string

// The faults, with what the runtime does about each. Where it gives up on a
// model, it first tries the next one of the fallback chain.
const (
	Transient    Fault = "transient"     // an outage, throttling or a broken stream: retry, then pause
	Quota        Fault = "quota"         // the credit or the day's quota is spent: pause
	Denied       Fault = "denied"        // the key is wrong or may not use the model: fail
	TooLong      Fault = "too_long"      // the conversation does not fit: fail
	BadReasoning Fault = "bad_reasoning" // replayed reasoning was refused: drop it and ask again
	BadFile      Fault = "bad_file"      // an image or a PDF was refused: drop it and ask again
	Invalid      Fault = "invalid"       // any other request that can never succeed: fail
)

// An Error is a failed attempt.
type Error struct {
	Fault      Fault
	Status     int           // the HTTP status, if there was one
	Message    string        // the provider's own words, where it gave any
	RetryAfter time.Duration // how long the provider asked to be left alone
}

func (e *Error) Error() string {
	if e.Status == 0 {
		return e.Message
	}
	return fmt.Sprintf("%s (HTTP %d)", e.Message, e.Status)
}
