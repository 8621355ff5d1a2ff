package wechat

import (
	"bytes"
	"encoding/hex"
	"testing"
)

// The example is that of FIPS 197, appendix C.1.
func TestFilesAreInAES128ECB(t *testing.T) {
	key, _ := hex.DecodeString("000102030405060708090a0b0c0d0e0f")
	block, _ := hex.DecodeString("00112233445566778899aabbccddeeff")
	const want = "69c4e0d86a7b0430d8cdb78070b4c55a"
	if got := hex.EncodeToString(encrypt(key, bytes.Repeat(block, 2))); len(got) != 96 || got[:64] != want+want {
		t.Errorf("got %s", got)
	}
}

func FuzzAFileComesBackOrIsRefused(f *testing.F) {
	f.Add([]byte("0123456789abcdef"))
	f.Fuzz(func(t *testing.T, data []byte) {
		key := []byte("sixteen byte key")
		if got, err := decrypt(key, encrypt(key, data)); err != nil || !bytes.Equal(got, data) {
			t.Errorf("%q came back as %q, %v", data, got, err)
		}
		_, _ = decrypt(data, data)
	})
}
