package provider

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// ErrUnknown means that a provider is neither built in nor has an entry.
var ErrUnknown = errors.New("unknown provider")

// A Credential is where a provider's key comes from.
type Credential string

// The sources of a key.
const (
	NoKey       Credential = "none"
	Stored      Credential = "stored"
	FromEnv     Credential = "env"
	FromCommand Credential = "command"
	FromOAuth   Credential = "oauth"
	FromAccount Credential = "account" // a cloud's own chain of credentials
)

// Ambient reports whether the key is one that the machine has, and so goes to whatever address the entry names.
func (c Credential) Ambient() bool { return c == FromEnv || c == FromCommand || c == FromAccount }

// Readiness says whether a provider can be used, as far as that shows without a request.
type Readiness string

// The states of a provider.
const (
	Ready      Readiness = "ready"
	NeedsKey   Readiness = "needs_key"
	NeedsLogin Readiness = "needs_login"
	// Untested is a local server or a cloud account that no entry names. Only a test tells whether it is there.
	Untested Readiness = "untested"
)

// A Status is a provider's settings, worked out.
type Status struct {
	Name, API string
	// Address is where its requests go. It may hold a password: see [Shown].
	Address    string
	Builtin    bool
	Credential Credential
	// Variable is the one that the key is read from, with [FromEnv].
	Variable  string
	Readiness Readiness
}

// address is what a stored key or a login is for.
func (t target) address() string {
	if t.entry.Resource != "" && t.url == "" {
		return "https://" + t.entry.Resource + ".openai.azure.com"
	} else if t.entry.Resource != "" {
		return t.url + "#" + t.entry.Resource
	}
	return t.url
}

func (s Set) named(provider string) (target, error) {
	if !slices.Contains(s.names(), provider) {
		return target{}, fmt.Errorf("%w %q: use one of %s", ErrUnknown, provider, strings.Join(s.names(), ", "))
	}
	return s.target(provider, "", "")
}

// Status returns that of one provider. It makes no request and runs no command.
func (s Set) Status(provider string) (Status, error) {
	t, err := s.named(provider)
	if err != nil {
		return Status{}, err
	}
	e, b := t.entry, t.builtin
	st := Status{Name: provider, API: t.api, Address: t.address(), Builtin: b.name != "", Credential: NoKey, Readiness: Ready}
	switch {
	case e.OAuth != nil:
		if st.Credential = FromOAuth; !s.login(t).SignedIn() {
			st.Readiness = NeedsLogin
		}
		return st, nil
	case e.APIKeyCommand != "":
		st.Credential = FromCommand
		return st, nil
	case e.APIKeyStored:
		st.Credential = Stored
	case e.APIKeyEnv != "":
		st.Credential, st.Variable = FromEnv, e.APIKeyEnv
	case b.cloud != nil && s.usualKey(b) == "":
		st.Credential = FromAccount
	case len(b.keyVars) > 0:
		set := slices.IndexFunc(b.keyVars, func(name string) bool { return s.getenv(name) != "" })
		st.Credential, st.Variable = FromEnv, b.keyVars[max(set, 0)]
	}
	_, hasEntry := s.Entries[provider]
	if key, err := s.keptKey(t); err != nil {
		st.Readiness = NeedsKey
	} else if !hasEntry && (b.local || b.cloud != nil && key == "") {
		st.Readiness = Untested
	}
	return st, nil
}

// Statuses returns those of all providers, by name, but for one whose address in the environment is no URL.
func (s Set) Statuses() (all []Status) {
	for _, name := range s.names() {
		if st, err := s.Status(name); err == nil {
			all = append(all, st)
		}
	}
	return all
}

// Shown returns an address without its user, its password and its query, any of which may
// be a key. It goes by the text, since an MCP server's may hold ${NAME} and be no URL yet.
func Shown(address string) string {
	address, query, _ := strings.Cut(address, "?")
	if scheme, rest, ok := strings.Cut(address, "://"); ok {
		authority, _, _ := strings.Cut(rest, "/")
		if at := strings.LastIndexByte(authority, '@'); at >= 0 {
			address = scheme + "://hidden" + rest[at:]
		}
	}
	if query != "" {
		address += "?hidden"
	}
	return address
}

// Restored returns the address that one from an answer stands for. One that was changed but
// still has what [Shown] put in is refused, since saving that would lose the secret.
func Restored(given, old string) (string, error) {
	switch {
	case given == Shown(old):
		return old, nil
	case Shown(old) != old && (strings.Contains(given, "://hidden@") || strings.Contains(given, "?hidden")):
		return "", errors.New("the address changes, and a part of it is hidden: give all of it anew")
	}
	return given, nil
}

// Knows reports whether a model's name is one of a provider in the set. The model itself may not exist.
func (s Set) Knows(name string) error {
	provider, id, _ := strings.Cut(name, "/")
	if id == "" || len(id) > maxID || strings.ContainsFunc(id, unicode.IsControl) {
		return fmt.Errorf("%.100q is no model's name: write provider/model", name)
	}
	_, err := s.named(provider)
	return err
}

// NeedsEntry reports whether a provider has no address but its entry's.
func NeedsEntry(name string) bool {
	_, ok := builtinNamed(name)
	return !ok
}
