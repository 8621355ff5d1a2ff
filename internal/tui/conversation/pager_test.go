package conversation_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/tui/conversation"
	"github.com/pawl-runtime/pawl/internal/tui/look"
)

type pager struct{ *conversation.Pager }

// newPager has a thought and a read for each of so many files.
func newPager(files int) pager {
	p := pager{conversation.NewPager(look.Theme{}, "title")}
	for i := range files {
		p.add(ran("read", fmt.Sprint("file", i), event.ToolFinished{Text: fmt.Sprint("Text ", i, ".")})...)
	}
	return p
}

func (p pager) add(all ...event.Data) {
	for _, d := range all {
		p.Add(event.Event{Time: epoch, Data: d})
	}
}

// press returns the four rows between the title and the hints.
func (p pager) press(keys string) string {
	for key := range strings.FieldsSeq(keys) {
		p.View(epoch, 60, 6)
		p.Key(key)
	}
	return bare(p.View(epoch, 60, 6)[1:5])
}

func TestThePagerFollowsTheEndUntilItIsScrolled(t *testing.T) {
	p := newPager(9)
	same(t, p.press(""), "  ∴ Plan\n  ✓ read file7 · 1 line\n  ∴ Plan\n  ✓ read file8 · 1 line")
	p.add(event.StepStarted{}, event.TextDelta{Text: "one\ntw"})
	same(t, p.press(""), "  ✓ read file8 · 1 line\n\n  one\n  tw")
	still := p.press("up")
	p.add(event.TextDelta{Text: "o\nthree"})
	same(t, p.press(""), still)
	same(t, p.press("home up"), "  ∴ Plan\n  ✓ read file0 · 1 line\n  ∴ Plan")
	p.press("end")
	p.add(says("one\ntwo\nthree\nfour"))
	same(t, p.press("down"), "  one\n  two\n  three\n  four")
}

func TestACallOpensToItsArgumentsAndOutput(t *testing.T) {
	p := newPager(9)
	same(t, p.press("p p p enter"), "  ∴ Plan\n▌ ✓ read file7 · 1 line\n▌   what: file7\n▌   │ Text 7.")
	same(t, p.press("enter n enter"), "  ∴ Plan\n  ✓ read file7 · 1 line\n▌ ∴ Plan\n▌   in detail")
	same(t, p.press("a home down"), "  ∴ Plan\n    in detail\n  ✓ read file0 · 1 line\n    what: file0")
}

func TestARunningCallStaysOpenWhenItEnds(t *testing.T) {
	p := newPager(0)
	p.add(step("c", "bash", "make")...)
	p.press("enter")
	p.add(event.ToolFinished{Call: "c", Name: "bash", Text: "[exit code 0]"})
	same(t, p.press("end"), "  ∴ Plan\n▌ ✓ bash make\n▌   what: make\n▌   │ [exit code 0]")
}

func TestSearchOpensWhatIsFoldedAndGoesRound(t *testing.T) {
	p := newPager(30)
	for _, c := range [][2]string{{"/ t e x t space 2 x backspace enter", "Text 29."}, {"p", "Text 28."}, {"n n", "Text 2."}} {
		if got := p.press(c[0]); !strings.Contains(got, c[1]) {
			t.Errorf("after %q there is no %q in\n%s", c[0], c[1], got)
		}
	}
	p.press("/ q enter")
	same(t, bare(p.View(epoch, 60, 1)), "Not found: q")
	if p.Key("esc") || !p.Key("esc") {
		t.Error("esc should end the search, and then close the pager")
	}
}

func TestTheCostOfAScreenDoesNotGrowWithTheSession(t *testing.T) {
	cost := func(files int) float64 {
		p := newPager(files)
		p.press("")
		width := 60
		return testing.AllocsPerRun(5, func() {
			width++
			p.Key("pgup")
			p.View(epoch, width, 10)
		})
	}
	if short, long := cost(100), cost(10_000); long > 2*short {
		t.Errorf("%v allocations in a long session, and %v in a short one", long, short)
	}
}
