// Package boot tells one boot of one machine from all others.
package boot

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
)

// ID is the same for all processes until the machine goes down. If the system
// does not say, it differs on every call, so that nothing is taken to have survived.
func ID() string {
	id, err := systemID()
	if err != nil || id == "" {
		id = rand.Text()
	}
	sum := sha256.Sum256([]byte(id))
	return hex.EncodeToString(sum[:8])
}
