package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// keyCommandTimeout leaves time to unlock a password manager.
const keyCommandTimeout = 30 * time.Second

// KeyVariables returns every variable that may hold a provider's key, sorted,
// so that they can be kept out of the environment of commands. A cloud's general
// credentials count only if it has an entry or serves one of models: commands may have their own use for them.
func (s Set) KeyVariables(models ...string) []string {
	names := []string{customKeyVar}
	for _, b := range builtins() {
		names = append(names, b.keyVars...)
		entry, hasEntry := s.Entries[b.name]
		named := slices.ContainsFunc(models, func(m string) bool { return strings.HasPrefix(m, b.name+"/") })
		if b.cloud != nil && (hasEntry || named) && !entry.isGateway(entry.BaseURL) {
			names = append(names, b.cloud.secretVars...)
		}
	}
	for _, e := range s.Entries {
		if e.APIKeyEnv != "" {
			names = append(names, e.APIKeyEnv)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (s Set) key(ctx context.Context, t target) (string, error) {
	if command := t.entry.APIKeyCommand; command != "" {
		key, err := runKeyCommand(ctx, command, keyCommandTimeout)
		if err != nil {
			return "", fmt.Errorf("api_key_command of [providers.%s]: %w", t.provider, err)
		}
		return key, nil
	}
	return s.keptKey(t)
}

// keptKey returns a key that takes no command to get. A login has none: it signs each request.
func (s Set) keptKey(t target) (string, error) {
	if t.entry.OAuth != nil {
		return "", nil
	}
	if t.entry.APIKeyStored {
		key, err := s.Keyring.Key(t.provider, t.address())
		if key == "" && err == nil {
			err = fmt.Errorf("no key is stored for %s at this address, and a key goes only where it was given for; run: pawl models login %[1]s", t.provider)
		}
		return key, err
	}
	if name := t.entry.APIKeyEnv; name != "" {
		if key := s.getenv(name); key != "" {
			return key, nil
		}
		return "", fmt.Errorf("no key for %s: set %s, which api_key_env of [providers.%s] names", t.provider, name, t.provider)
	}
	key := s.usualKey(t.builtin)
	// A gateway at another address may hold the vendor's key itself.
	if key == "" && t.hosted() && t.builtin.cloud == nil && t.url == t.builtin.url {
		return "", fmt.Errorf("no key for %s: set %s, or api_key_command under [providers.%s] in config.toml",
			t.provider, t.builtin.keyVars[0], t.provider)
	}
	return key, nil
}

func (s Set) usualKey(b builtin) (key string) {
	for _, name := range b.keyVars {
		key = cmp.Or(key, s.getenv(name))
	}
	return key
}

// runKeyCommand returns the first line that command prints, which is where
// password stores put the secret.
func runKeyCommand(ctx context.Context, command string, timeout time.Duration) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no key after %v", timeout))
	defer cancel()
	var stdout, stderr head
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", command)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	cmd.WaitDelay = 200 * time.Millisecond // an agent that it started may hold the pipes open
	err := cmd.Run()
	key, _, _ := strings.Cut(strings.TrimSpace(string(stdout)), "\n")
	switch {
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		said, _, _ := strings.Cut(strings.TrimSpace(string(stderr)), "\n")
		return "", fmt.Errorf("%w: %.300s", err, cmp.Or(said, "it gave no reason"))
	case key == "":
		return "", errors.New("it printed no key")
	}
	return strings.TrimSpace(key), nil
}

// A head keeps the first 64 KiB that are written to it.
type head []byte

func (h *head) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), 64<<10-len(*h))]...)
	return len(p), nil
}
