package pack

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash/crc32"
)

// A Hash names an object.
type Hash [16]byte

// Keys name and seal objects. The zero value detects damage but hides nothing.
type Keys struct {
	naming []byte
	aead   cipher.AEAD
}

// NewKeys returns keys that encrypt, derived from a secret of 32 bytes.
func NewKeys(secret []byte) (Keys, error) {
	if len(secret) != 32 {
		return Keys{}, fmt.Errorf("the key has %d bytes, want 32", len(secret))
	}
	derived, err := hkdf.Key(sha256.New, secret, nil, "pawl checkpoints v1", 64)
	if err != nil {
		return Keys{}, err
	}
	block, err := aes.NewCipher(derived[32:])
	if err != nil {
		return Keys{}, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return Keys{derived[:32], aead}, err
}

// Sum hashes data. The hash is keyed, or it would confirm a guess at a short secret.
func (k Keys) Sum(data []byte) Hash {
	if k.naming == nil {
		sum := sha256.Sum256(data)
		return Hash(sum[:])
	}
	mac := hmac.New(sha256.New, k.naming)
	mac.Write(data)
	return Hash(mac.Sum(nil))
}

// Seal appends data to dst in a form that opens only intact and under the same name.
func (k Keys) Seal(dst []byte, name Hash, data []byte) []byte {
	if k.aead != nil {
		return k.aead.Seal(dst, nil, data, name[:])
	}
	return binary.LittleEndian.AppendUint32(append(dst, data...), checksum(name, data))
}

// Open undoes Seal. The result may share memory with sealed.
func (k Keys) Open(name Hash, sealed []byte) (data []byte, ok bool) {
	if k.aead != nil {
		data, err := k.aead.Open(nil, nil, sealed, name[:])
		return data, err == nil
	}
	end := len(sealed) - crc32.Size
	if end < 0 || binary.LittleEndian.Uint32(sealed[end:]) != checksum(name, sealed[:end]) {
		return nil, false
	}
	return sealed[:end], true
}

func checksum(name Hash, data []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(name[:]), crc32.IEEETable, data)
}
