package pawl

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/store"
)

const maxKey = 255 // bytes of an idempotency key or a serial key

func checkKey(key string) error {
	if len(key) > maxKey || validUTF8(key) != key {
		return invalid("a key is text of at most %d bytes", maxKey)
	}
	return nil
}

// digestOf tells the repeat of a message from another with the same key. Without a key there is none.
func digestOf(key, text string, files []event.File) string {
	if key == "" {
		return ""
	}
	sum := sha256.New()
	sum.Write([]byte(text))
	for _, f := range files {
		sum.Write(f.Data)
	}
	return fmt.Sprintf("%.8x", sum.Sum(nil))
}

// A keyReader looks for an earlier message with the same key, and reads each event once. Prompts and steering
// share their keys: by the time that a message is sent again, a turn may have begun or ended.
type keyReader struct {
	key, digest string
	seq         int64
}

// find returns the turn that has the message, if any.
func (r *keyReader) find(ctx context.Context, db store.Store, info store.Session) (turn string, _ error) {
	if r.key == "" {
		return "", nil
	}
	var digest string
	for e, err := range stored(ctx, db, info.ID, r.seq, info.Seq) {
		if err != nil {
			return "", err
		}
		switch d := e.Data.(type) {
		case event.SessionForked, event.SessionImported:
			turn = "" // which was another session's
		case event.PromptQueued:
			if d.Key == r.key {
				turn, digest = d.Turn, d.Digest
			}
		case event.TurnQueued:
			if d.Key == r.key {
				turn, digest = e.Turn, d.Digest
			}
		case event.TurnSteered:
			if d.Key == r.key {
				turn, digest = e.Turn, d.Digest
			}
		}
	}
	r.seq = info.Seq
	if turn != "" && digest != r.digest {
		return "", invalid("the key %q was used for another prompt, in turn %s: give each prompt a key of its own", r.key, turn)
	}
	return turn, nil
}
