package feishu

import (
	"reflect"
	"testing"
)

// The SDK's own codec wrote the first, and reads the second as the same frame.
const (
	theirs = "\b\xac\x02\x10\a\x18! \x01*\r\n\x04type\x12\x05event2\x04json:\x00B\x02{}J\x01L"
	ours   = "\b\xac\x02\x10\a\x18! \x01*\r\n\x04type\x12\x05eventB\x02{}J\x01L"
)

func TestFramesAreThoseOfTheSDK(t *testing.T) {
	want := frame{seq: 300, log: 7, service: 33, method: data, headers: [][2]string{{"type", "event"}}, payload: []byte("{}"), logID: []byte("L")}
	if got, err := decode([]byte(theirs)); err != nil || !reflect.DeepEqual(got, want) || string(got.encode()) != ours {
		t.Errorf("got %+v, %v, which encodes as %q", got, err, got.encode())
	}
}

func FuzzAFrameIsRefusedOrCanBeSentBack(f *testing.F) {
	f.Add([]byte(theirs))
	f.Add([]byte(theirs[:20]))
	f.Add([]byte("*\b\n\x03sum\x12\x012*\t\n\x03seq\x12\x02-1"))
	f.Fuzz(func(t *testing.T, raw []byte) {
		if first, err := decode(raw); err == nil {
			pieces{}.add(first)
			if second, err := decode(first.encode()); err != nil || string(second.encode()) != string(first.encode()) {
				t.Errorf("%q does not come back: %v", raw, err)
			}
		}
	})
}
