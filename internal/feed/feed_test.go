package feed_test

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/feed"
)

func TestFragmentsComeOutAsTheyWentInWhateverTheirSizeAndTime(t *testing.T) {
	dice, at, f := rand.New(rand.NewPCG(1, 2)), time.Unix(0, 0).UTC(), feed.New(0)
	var sent []event.Event
	for range 3000 {
		text, gap := strings.Repeat("é", dice.IntN(2000)), time.Duration(dice.IntN(1000))*time.Microsecond
		if dice.IntN(50) == 0 {
			text = []string{"", strings.Repeat("x", 70_000)}[dice.IntN(2)]
		} else if dice.IntN(50) == 0 {
			gap = []time.Duration{-time.Second, time.Nanosecond, 2 * time.Hour}[dice.IntN(3)]
		}
		at = at.Add(gap)
		e := event.Event{Turn: "t", Time: at, Data: event.TextDelta{Text: text}}
		if len(sent)%100 > 80 {
			e.Data = event.ReasoningDelta{Text: text}
		}
		sent = append(sent, e)
		f.Publish(e)
	}
	if got, err := f.Next(t.Context(), 0); err != nil || !reflect.DeepEqual(got.Events, sent) {
		t.Errorf("%d events of %d came out, or not as they were (%v)", len(got.Events), len(sent), err)
	}
}
