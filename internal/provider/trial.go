package provider

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/internal/keyring"
	"github.com/pawl-runtime/pawl/model"
)

// testTimeout leaves a local server time to load a model.
const testTimeout = time.Minute

// A Cause is why a provider could not be used.
type Cause string

// The causes.
const (
	BadSettings Cause = "settings"    // nothing was sent: there is no key, say
	Unreachable Cause = "unreachable" // no connection, or no answer in time
	Refused     Cause = "denied"
	NotFound    Cause = "not_found" // no such route, or no such model
	Spent       Cause = "quota"
	Throttled   Cause = "throttled"
	ServerError Cause = "server"
	BadAnswer   Cause = "protocol" // it took the request ill, or answered as no model server does
)

// CauseOf sorts an error of this package.
func CauseOf(err error) Cause {
	failure, ok := errors.AsType[*model.Error](err)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return Unreachable
	case !ok:
		return BadSettings
	case failure.Fault == model.Denied:
		return Refused
	case failure.Fault == model.Quota:
		return Spent
	case failure.Status == http.StatusNotFound:
		return NotFound
	case failure.Status == http.StatusTooManyRequests:
		return Throttled
	case failure.Status >= http.StatusInternalServerError:
		return ServerError
	case failure.Status == 0 && (strings.HasPrefix(failure.Message, "cannot reach") || strings.HasPrefix(failure.Message, "lost the connection")):
		return Unreachable
	}
	return BadAnswer
}

// Test tries a provider, which costs nothing, or with an id one of its models, which costs a few
// tokens. It returns how long the list of models took, or the reply's first fragment.
func (s Set) Test(ctx context.Context, provider, id string) (time.Duration, error) {
	if _, err := s.named(provider); err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, testTimeout)
	defer cancel()
	try, began := s.Try, time.Now()
	if id == "" {
		try, id = s.Check, "any"
	}
	err := try(ctx, provider+"/"+id, "")
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("%s gave no answer in %v: %w", provider, time.Since(began).Round(time.Second), err)
	}
	return time.Since(began), err
}

// Endpoint is the only provider that [At] adds.
const Endpoint = "endpoint"

// At returns a set for trying a server that has no entry. It gets the given key, and nothing of the environment.
func At(api, baseURL, key string) (Set, error) {
	s := Set{Entries: map[string]Entry{Endpoint: {API: api, BaseURL: baseURL}}}
	if _, err := s.Entries[Endpoint].Validate(Endpoint); err != nil || key == "" {
		return s, err
	}
	return s.WithKey(Endpoint, "", key), keyring.CheckKey(key)
}
