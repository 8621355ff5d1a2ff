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
	"github.com/pawl-runtime/pawl/internal/reading"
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
	if err := s.catchUp(ctx, lazyTable{"words", s.addWords}); err != nil {
		return nil, err
	}
	var found []reading.Matches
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
			} else if errors.Is(err, store.ErrNotFound) || errors.Is(err, reading.ErrDamaged) {
				err = nil
			}
		}
		return err
	})
	return hits, err
}

// match returns the matches of each term, and last those of all in one event.
func (s *Store) match(terms []words.Term) (found []reading.Matches, err error) {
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
		m := reading.Matches{}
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
func (s *Store) locate(hit *store.Hit, found []reading.Matches, first words.Term) error {
	own, err := s.log(hit.ID)
	var lineage []reading.Stretch
	for l, top := own, own.head; err == nil; l, err = s.logByID(l.parent) {
		lineage = slices.Insert(lineage, 0, reading.Stretch{Log: l.id, Top: top})
		top = l.base
		if l.parent == 0 {
			break
		}
	}
	if err != nil {
		return err
	}
	if hit.Event = reading.Locate(found, lineage); hit.Event == 0 {
		return store.ErrNotFound
	}
	e, err := reading.Only(s.read(hit.ID, own, hit.Event-1, 1))
	hit.Snippet = first.Snippet(words.Of(e.Data))
	return err
}
