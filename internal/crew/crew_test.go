package crew_test

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/pawl-runtime/pawl/internal/crew"
	"github.com/pawl-runtime/pawl/store/sqlite"
)

func example(t testing.TB) crew.Chart {
	t.Helper()
	c, err := crew.Parse(crew.Example)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestAFileFromWindowsReadsLikeAnyOther(t *testing.T) {
	got, err := crew.Parse("\ufeff" + strings.NewReplacer("\n", "\r\n", `"lead"`, `"Lead"`, `"general"`, `"#General"`).Replace(crew.Example))
	if err != nil || !reflect.DeepEqual(got, example(t)) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAFileThatIsWrongSaysWhereAndHow(t *testing.T) {
	for _, c := range [][3]string{
		{`role = "Writes`, `roll = "Writes`, `line 18: a team's file has no key "agents.roll"`},
		{`name = "shop"`, `name = shop`, "line 1:"},
		{`name = "dev"`, `name = "lead"`, "two agents have the name lead"},
		{`name = "dev"`, `name = "the dev"`, "letters and digits"},
		{`name = "lead"`, "name = \"lead\"\nmanager = \"dev\"", "circle"},
		{`manager = "lead"`, `manager = "boss"`, `its manager "boss" is not among`},
		{`20_000_000`, `-1`, "above 0"},
		{`0 9 * * mon-fri`, `0 9 30 2 *`, "never due"},
		{`zone = "UTC"`, `zone = "Moon"`, "Moon"},
		{`Keep tickets small.`, strings.Repeat("x", crew.MaxFile), "at most 128 KiB"},
	} {
		if _, err := crew.Parse(strings.Replace(crew.Example, c[0], c[1], 1)); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("with %.40q: got %v, want %q", c[1], err, c[2])
		}
	}
}

func TestMentionsAreWholeNamesAfterAnAt(t *testing.T) {
	c := example(t)
	for text, want := range map[string]string{
		"@Dev, and _@lead_. @dev!": "dev lead", "请@dev看看": "dev", "(@reviewer)": "reviewer",
		"me@dev.example": "", "@developer @dev-ops": "", "dev @": "",
	} {
		if got := strings.Join(c.Mentions(text), " "); got != want {
			t.Errorf("%q mentions %q, want %q", text, got, want)
		}
	}
}

func FuzzAChartThatParsesHasATopAndOnlyItsOwnAreMentioned(f *testing.F) {
	f.Add(crew.Example, "@dev a@lead")
	f.Fuzz(func(t *testing.T, file, text string) {
		c, err := crew.Parse(file)
		if err != nil {
			return
		}
		for _, name := range append(c.Mentions(text), c.Members[0].Name) {
			if chain := c.Above(name); chain == nil || chain[len(chain)-1].Manager != "" {
				t.Errorf("above %q are %v", name, chain)
			}
		}
	})
}

func TestProcessesThatWriteAtOnceLoseNothingAndAKeyWritesOnce(t *testing.T) {
	db, err := sqlite.Open(t.Context(), sqlite.Memory)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	first, err := crew.In(db.Backend()).Create(t.Context(), crew.Author{User: "ada"}, crew.Definition{Chart: example(t)})
	if err != nil {
		t.Fatal(err)
	}
	var writers sync.WaitGroup
	for title := range strings.FieldsSeq("a b c d a b c d") {
		writers.Go(func() {
			own, err := crew.In(db.Backend()).Get(t.Context(), first.ID)
			if err == nil {
				_, err = own.Append(t.Context(), title, func(s *crew.State) (crew.Entry, error) { return s.Open(crew.Edit{Title: title}) })
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	titles, _ := crew.Read(t.Context(), first, func(s *crew.State) (titles []string, _ error) {
		for _, ticket := range s.Tickets {
			titles = append(titles, ticket.Title)
		}
		return titles, nil
	})
	if slices.Sort(titles); strings.Join(titles, "") != "abcd" {
		t.Errorf("the tickets are %q", titles)
	}

	nest := func(ticket, parent int) error {
		_, err := first.Append(t.Context(), "", func(s *crew.State) (crew.Entry, error) { return s.Change(ticket, crew.Edit{Parent: parent}) })
		return err
	}
	if err := errors.Join(nest(2, 1), nest(3, 2)); err != nil || !errors.Is(nest(1, 3), crew.ErrRefused) {
		t.Errorf("a ticket can be part of itself (%v)", err)
	}
}
