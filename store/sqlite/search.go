package sqlite

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/words"
	"github.com/pawl-runtime/pawl/store"
)

var _ store.Searcher = (*Store)(nil)

func (s *Store) addWords(log int64, e event.Event) error {
	all := words.Split(words.Of(e.Data))
	if len(all) == 0 {
		return nil
	}
	return s.exec("INSERT INTO words (rowid, text) VALUES (?, ?)", eventID(log, e.Seq), strings.Join(all, " "))
}

// Search implements [store.Searcher].
func (s *Store) Search(ctx context.Context, query string, f store.Filter) (hits []store.Hit, err error) {
	terms := words.Terms(query)
	if len(terms) == 0 {
		return nil, nil
	}
	if err := s.catchUp(ctx, reading{"words", s.addWords}); err != nil {
		return nil, err
	}
	var found []matches
	if err := s.use(ctx, func() (err error) { found, err = s.match(terms); return err }); err != nil {
		return nil, err
	}
	limit := f.Limit
	f.Limit = 0
	logs, _ := json.Marshal(slices.Collect(maps.Keys(found[0])))
	// A fork may have the words from its parent.
	sessions, err := s.filtered(ctx, f, "log IN (SELECT value FROM json_each(?4) UNION SELECT id FROM logs WHERE parent > 0)", string(logs))
	if err != nil {
		return nil, err
	}
	err = s.use(ctx, func() (err error) {
		for i := 0; err == nil && i < len(sessions) && (limit <= 0 || len(hits) < limit); i++ {
			hit := store.Hit{Session: sessions[i]}
			if err = s.locate(&hit, found, terms[0]); err == nil {
				hits = append(hits, hit)
			} else if errors.Is(err, store.ErrNotFound) || errors.Is(err, errDamaged) {
				err = nil
			}
		}
		return err
	})
	return hits, err
}

// matches holds the seq of each log's first event that matches.
type matches map[int64]int64

// in returns the first match among the events of a log and its ancestors, oldest first, or 0.
func (m matches) in(lineage []logRow) int64 {
	for _, l := range lineage {
		if seq := m[l.id]; seq > 0 && seq <= l.head {
			return seq
		}
	}
	return 0
}

// match returns the matches of each term, and last those of all in one event.
func (s *Store) match(terms []words.Term) (found []matches, err error) {
	var phrases []string
	for _, term := range terms {
		phrase := `"` + strings.Join(term, " ") + `"` // no word holds a quote
		if term.IsPrefix() {
			phrase += "*"
		}
		phrases = append(phrases, phrase)
	}
	if len(phrases) > 1 {
		phrases = append(phrases, strings.Join(phrases, " "))
	}
	for _, phrase := range phrases {
		m := matches{}
		err := s.each("SELECT min(rowid) FROM words WHERE words MATCH ? GROUP BY rowid >> 32", []any{phrase}, func(r *sql.Rows) error {
			var id int64
			err := r.Scan(&id)
			m[id>>32] = id & maxSeq
			return err
		})
		if err != nil {
			return nil, err
		}
		found = append(found, m)
	}
	return found, nil
}

// locate completes a hit, or returns store.ErrNotFound if its session lacks a term.
func (s *Store) locate(hit *store.Hit, found []matches, first words.Term) error {
	own, err := s.log(hit.ID)
	lineage := []logRow{own}
	for err == nil && lineage[0].parent > 0 {
		var parent logRow
		parent, err = s.logByID(lineage[0].parent)
		parent.head = lineage[0].base
		lineage = slices.Insert(lineage, 0, parent)
	}
	if err != nil {
		return err
	}
	if hit.Event = found[len(found)-1].in(lineage); hit.Event == 0 {
		hit.Event = found[0].in(lineage)
		if hit.Event == 0 || slices.ContainsFunc(found[:len(found)-1], func(m matches) bool { return m.in(lineage) == 0 }) {
			return store.ErrNotFound
		}
	}
	e, err := only(s.read(hit.ID, own, hit.Event-1, 1))
	hit.Snippet = first.Snippet(words.Of(e.Data))
	return err
}
