package webhook

import (
	"encoding/json"
	"reflect"
	"slices"

	"github.com/pawl-runtime/pawl/internal/backend"
)

// A span is the changes with ids above After and up to Last.
type span struct {
	After int64 `json:"after"`
	Last  int64 `json:"last"`
}

func (r *record) skips(id int64) bool {
	return slices.ContainsFunc(r.Skip, func(s span) bool { return s.After < id && id <= s.Last })
}

// Readers is how webhooks move to another store, so that each event is sent from just one of the two.
func Readers() backend.Readers { return backend.Readers{Kind: kind, Move: move} }

func move(m backend.Reader) ([]byte, error) {
	base := m.Source
	if m.Advanced {
		base = m.Target
	}
	var source, target, was record
	for r, data := range map[*record][]byte{&source: m.Source, &target: m.Target, &was: base} {
		if err := json.Unmarshal(data, r); data != nil && err != nil {
			return nil, err
		}
	}
	r := was
	r.Cursor, r.Skip = target.Cursor, slices.Clone(target.Skip)
	skip := func(s span) {
		if s.After <= r.Cursor && !m.Advanced {
			r.Cursor = max(r.Cursor, s.Last)
		} else if s.Last > max(s.After, r.Cursor) && !slices.Contains(r.Skip, s) {
			r.Skip = append(r.Skip, s)
		}
	}
	switch {
	case m.Source == nil: // it never watched the source
		skip(span{m.Before, m.Last})
	case m.Target == nil:
		r.Cursor = m.Last
		if i := slices.IndexFunc(m.Runs, func(run backend.Run) bool { return run.Last > source.Cursor }); i >= 0 {
			r.Cursor = max(source.Cursor, m.Runs[i].After) + m.Runs[i].Shift
		}
	default:
		for _, run := range m.Runs {
			if source.Cursor > run.After {
				skip(span{run.After + run.Shift, min(source.Cursor, run.Last) + run.Shift})
			}
		}
	}
	if reflect.DeepEqual(r, was) {
		return base, nil
	}
	return json.Marshal(r)
}
