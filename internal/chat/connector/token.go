package connector

import (
	"sync"
	"time"
)

// renewBefore is within the last minute of a token's life, in which QQ gives a new one.
const renewBefore = 45 * time.Second

// A Token is one that a platform issues for a while, in exchange for an app's secret. The zero Token is ready for use.
type Token struct {
	mu    sync.Mutex
	value string
	until time.Time
}

// Get returns one that is still good, from issue if need be.
func (t *Token) Get(issue func() (token string, lasts time.Duration, _ error)) (string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Now().After(t.until) {
		value, lasts, err := issue()
		if err != nil {
			return "", err
		}
		t.value, t.until = value, time.Now().Round(0).Add(lasts-renewBefore) // by the wall clock, which goes on while a machine sleeps
	}
	return t.value, nil
}

// Drop is for when the platform has refused it.
func (t *Token) Drop() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.until = time.Time{}
}
