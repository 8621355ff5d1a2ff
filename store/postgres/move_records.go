package postgres

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/pawl-runtime/pawl/internal/backend"
)

// A pairing is a record in both stores, either of which may lack it.
type pairing struct {
	kind, id       string
	source, target []byte
	version        int64 // the source's
	// wasSource and wasTarget are the hashes of when it was last copied, if ever.
	wasSource, wasTarget []byte
}

func hashRecord(data []byte) []byte {
	if data == nil {
		return nil
	}
	sum := sha256.Sum256(data)
	return sum[:]
}

func (p pairing) changedThere() bool { return !bytes.Equal(hashRecord(p.source), p.wasSource) }
func (p pairing) changedHere() bool  { return !bytes.Equal(hashRecord(p.target), p.wasTarget) }

// bellKind is that of a [backend.Bell]. One that rang at the source rings here, last, for the servers that are listening.
const bellKind = "bell"

// isUpkeep holds for the kinds that every server writes for itself.
func isUpkeep(kind string) bool { return kind == bellKind || kind == "setup" || kind == "ceiling" }

// kinds has those too of which the source has deleted the last record.
func (m *move) kinds(ctx context.Context) ([]string, error) {
	there, err := m.from.Kinds(ctx)
	if err != nil {
		return nil, err
	}
	here, err := collect(ctx, m.conn, pgx.RowTo[string], "SELECT DISTINCT kind FROM moved_records")
	return slices.Compact(slices.Sorted(slices.Values(append(there, here...)))), err
}

// eachPairing visits the source's records of a kind, and then those that came from it and that it no longer has.
// Within a transaction it locks them.
func (m *move) eachPairing(ctx context.Context, kind string, f func(pairing) error) error {
	const page = 32 // a record may have megabytes
	visit := func(p pairing) error {
		if err := m.complete(ctx, &p); err != nil {
			return err
		}
		return f(p)
	}
	for from, more := "", true; more; {
		found, err := m.from.Records(ctx, kind, from, page)
		for i := 0; err == nil && i < len(found); i++ {
			r := found[i]
			from, err = r.ID+"\x00", visit(pairing{kind: kind, id: r.ID, source: append([]byte{}, r.Data...), version: r.Version})
		}
		if more = len(found) == page; err != nil {
			return err
		}
	}
	for from, more := "", true; more; {
		ids, err := collect(ctx, m.conn, pgx.RowTo[[]byte], "SELECT id FROM moved_records WHERE kind = $1 AND id >= $2 AND home = $3 ORDER BY id LIMIT $4",
			kind, []byte(from), text(m.from.Home()), page)
		for i := 0; err == nil && i < len(ids); i++ {
			var found []backend.Record
			id := string(ids[i])
			if found, err = m.from.Records(ctx, kind, id, 1); err == nil && (found == nil || found[0].ID != id) {
				err = visit(pairing{kind: kind, id: id})
			}
			from = id + "\x00"
		}
		if more = len(ids) == page; err != nil {
			return err
		}
	}
	return nil
}

func (m *move) complete(ctx context.Context, p *pairing) error {
	return m.conn.QueryRow(ctx, `SELECT (SELECT data FROM records WHERE kind = $1 AND id = $2 FOR UPDATE), source, target
		FROM (SELECT) one LEFT JOIN moved_records ON kind = $1 AND id = $2`, p.kind, []byte(p.id)).Scan(&p.target, &p.wasSource, &p.wasTarget)
}

func (m *move) copyKinds(ctx context.Context, kinds []string) error {
	for _, kind := range kinds {
		err := pgx.BeginFunc(ctx, m.conn, func(tx pgx.Tx) error {
			return m.eachPairing(ctx, kind, func(p pairing) error {
				if !p.changedThere() || p.changedHere() && !bytes.Equal(p.source, p.target) && kind != bellKind {
					return nil
				}
				return m.put(ctx, tx, p, p.source, hashRecord(p.source))
			})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// put stores data, or deletes the record if that is nil. As long as the record has the hash own, a later move may replace it.
func (m *move) put(ctx context.Context, tx pgx.Tx, p pairing, data, own []byte) error {
	b, id := &pgx.Batch{}, []byte(p.id)
	switch {
	case bytes.Equal(data, p.target):
	case data == nil:
		m.Deleted.Records++
		b.Queue("DELETE FROM records WHERE kind = $1 AND id = $2", p.kind, id)
	case p.target == nil:
		m.Copied.Records++
		b.Queue("INSERT INTO records VALUES ($1, $2, $3, $4)", p.kind, id, p.version, data)
	default:
		m.Copied.Records++
		b.Queue("UPDATE records SET version = greatest(version + 1, $3), data = $4 WHERE kind = $1 AND id = $2", p.kind, id, p.version, data)
	}
	if p.source == nil {
		b.Queue("DELETE FROM moved_records WHERE kind = $1 AND id = $2", p.kind, id)
	} else {
		b.Queue("INSERT INTO moved_records VALUES ($1, $2, $3, $4, $5) ON CONFLICT (kind, id) DO UPDATE SET (home, source, target) = ($3, $4, $5)",
			p.kind, id, text(m.from.Home()), hashRecord(p.source), append([]byte{}, own...))
	}
	return tx.SendBatch(ctx, b).Close()
}

// copyReaders has each cursor, also those that were made here, take account of the changes that have arrived.
func (m *move) copyReaders(ctx context.Context, tx pgx.Tx, r backend.Reader) error {
	kind, seen := m.readers.Kind, map[string]bool{}
	visit := func(p pairing) error {
		seen[p.id] = true
		r.Source, r.Target, r.Advanced = p.source, p.target, p.changedHere()
		switch {
		case p.target == nil && p.wasSource != nil:
			return nil
		case p.source == nil && p.wasSource != nil: // a cursor that has advanced is no reason to go on sending
			return m.put(ctx, tx, p, nil, nil)
		}
		data, err := m.readers.Move(r)
		if err != nil {
			m.Left = append(m.Left, fmt.Errorf("%s %q: %w", kind, p.id, err))
			return nil
		} else if r.Advanced {
			return m.put(ctx, tx, p, data, p.wasTarget)
		}
		return m.put(ctx, tx, p, data, hashRecord(data))
	}
	if err := m.eachPairing(ctx, kind, visit); err != nil {
		return err
	}
	type other struct{ ID, Data []byte }
	others, err := collect(ctx, tx, pgx.RowToStructByPos[other], "SELECT id, data FROM records WHERE kind = $1 FOR UPDATE", kind)
	for _, o := range others {
		if r.Source, r.Target, r.Advanced = nil, o.Data, true; err != nil || seen[string(o.ID)] {
			continue
		} else if data, damage := m.readers.Move(r); damage == nil && !bytes.Equal(data, o.Data) {
			_, err = tx.Exec(ctx, "UPDATE records SET version = version + 1, data = $3 WHERE kind = $1 AND id = $2", kind, o.ID, data)
		}
	}
	return err
}

func (m *move) verifyRecords(ctx context.Context, kinds []string) error {
	for _, kind := range kinds {
		err := m.eachPairing(ctx, kind, func(p pairing) error {
			switch {
			case p.source == nil && p.target == nil:
			case bytes.Equal(p.source, p.target), !p.changedThere() && !p.changedHere(): // a reader has its new cursor
				m.Equal.Records++
			case !p.changedThere(), isUpkeep(kind):
				m.Later.Records++
			case kind != m.readers.Kind:
				m.Left = append(m.Left, fmt.Errorf("%s %q: each store has its own version, and PostgreSQL's stands; make the change there if you need it", kind, p.id))
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
