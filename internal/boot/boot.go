// Package boot tells one boot of one machine from all others.
package boot

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
)

// ID is the same for all processes that give the same salt, until the machine
// goes down. If the system does not say which boot this is, it differs on every
// call, so that nothing is taken to have survived.
func ID(salt string) string {
	id, err := systemID()
	if err != nil || id == "" {
		id = rand.Text()
	}
	sum := sha256.Sum256([]byte(id + salt))
	return hex.EncodeToString(sum[:8])
}
