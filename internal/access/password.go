package access

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/crypto/argon2"

	"github.com/pawl-runtime/pawl/internal/resource"
)

const minPassword, maxPassword = 10, 1024

// A cost is part of each hash, so that a later release can raise it.
type cost struct {
	memory, passes uint32 // the memory in KiB
	threads        uint8
}

const (
	memory, passes, threads = 19 << 10, 2, 1
	costFormat              = "$argon2id$v=19$m=%d,t=%d,p=%d$"
)

// hash returns a password's argon2id hash, in the PHC string format.
func (r *Register) hash(ctx context.Context, password string) (string, error) {
	if utf8.RuneCountInString(password) < minPassword || len(password) > maxPassword {
		return "", resource.Invalidf("a password has at least %d characters, and at most %d bytes", minPassword, maxPassword)
	}
	salt := make([]byte, 16)
	rand.Read(salt)
	return r.derive(ctx, password, salt, cost{memory, passes, threads})
}

// verify takes as long for a hash that is missing, so that the time does not tell who is a user.
func (r *Register) verify(ctx context.Context, password, hash string) (bool, error) {
	c, salt := cost{memory, passes, threads}, make([]byte, 16)
	if fields := strings.Split(hash, "$"); len(fields) == 6 {
		_, _ = fmt.Sscanf(hash, costFormat, &c.memory, &c.passes, &c.threads)
		salt, _ = base64.RawStdEncoding.DecodeString(fields[4])
	}
	derived, err := r.derive(ctx, password, salt, c)
	return err == nil && same(derived, hash), err
}

func (r *Register) derive(ctx context.Context, password string, salt []byte, c cost) (string, error) {
	select {
	case r.hashing <- struct{}{}:
		defer func() { <-r.hashing }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	key := argon2.IDKey([]byte(password), salt, c.passes, c.memory, c.threads, 32)
	text := base64.RawStdEncoding
	return fmt.Sprintf(costFormat, c.memory, c.passes, c.threads) + text.EncodeToString(salt) + "$" + text.EncodeToString(key), nil
}
