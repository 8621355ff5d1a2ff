package access

import (
	"encoding/base64"
	"encoding/json"

	"github.com/pawl-runtime/pawl/internal/resource"
)

type vouched struct {
	Caller             resource.Caller
	Shown, Login, Pass string
}

// Vouch returns the caller as text for a header. It proves nothing, so it is only for a process that trusts this one.
func (c Caller) Vouch() string {
	text, _ := json.Marshal(vouched{c.Caller, c.Shown, c.login, c.pass})
	return base64.StdEncoding.EncodeToString(text)
}

// Vouched undoes [Caller.Vouch]. It returns nobody for any other text.
func Vouched(text string) Caller {
	var v vouched
	if data, err := base64.StdEncoding.DecodeString(text); err != nil || json.Unmarshal(data, &v) != nil {
		return Caller{}
	}
	return Caller{v.Caller, v.Shown, v.Login, v.Pass}
}
