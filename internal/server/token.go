package server

import (
	"os"
	"strings"

	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/private"
)

// Token returns the home's own bearer token: PAWL_TOKEN, or else the one in its file, which is made if need be.
func Token(paths config.Paths) (token string, err error) {
	if token = strings.TrimSpace(os.Getenv("PAWL_TOKEN")); token != "" {
		return token, nil
	}
	err = private.Update(paths.Token(), func(old []byte) ([]byte, error) {
		if token = strings.Trim(string(old), "\ufeff \t\r\n"); token == "" {
			token = "pawl_" + access.Secret()
		}
		return []byte(token + "\n"), nil
	})
	return token, err
}
