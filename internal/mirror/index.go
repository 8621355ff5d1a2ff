package mirror

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/store"
)

const (
	// Kind is that of the records that say which index counts.
	Kind = "home"
	// BlobKind is that of indexes and of files' contents. A blob never changes, and its id is never used again.
	BlobKind = "home-blob"
)

const headID, identityID = "head", "identity"

// A head is small, since it is read before each turn.
type head struct {
	Serial int64  `json:"serial"`
	Index  string `json:"index"` // a blob
	// Key is the fingerprint of the key of the sealed files, while there are any.
	Key string `json:"key,omitempty"`
}

// A file is an entry of the index, or what a machine has found or remembers. The zero file is none.
type file struct {
	Digest string `json:"digest"`
	Form   form   `json:"form,omitempty"`
	// Blob is set in the index, unless the file is empty.
	Blob string `json:"blob,omitempty"`
	// Stamp is set on a machine, if the file need not be read while it has that.
	Stamp string `json:"stamp,omitempty"`
}

type form string

const program, link form = "program", "link"

func (f file) is(other file) bool { return f.Digest == other.Digest && f.Form == other.Form }
func (f file) exists() bool       { return f.Digest != "" }

// identity tells a database from others, whatever address it is reached by.
func identity(ctx context.Context, db backend.Records) (string, error) {
	table := backend.Table[string]{DB: db, Kind: Kind}
	id, err := table.Get(ctx, identityID)
	if errors.Is(err, store.ErrNotFound) {
		if err = table.Create(ctx, identityID, backend.NewID("db")); err == nil || errors.Is(err, backend.ErrExists) {
			id, err = table.Get(ctx, identityID)
		}
	}
	return id, err
}

func readHead(ctx context.Context, db backend.Records) (h head, version int64, _ error) {
	found, err := db.Records(ctx, Kind, headID, 1)
	if err != nil || len(found) == 0 || found[0].ID != headID {
		return h, 0, err
	}
	return h, found[0].Version, json.Unmarshal(found[0].Data, &h)
}

// readBlob returns [store.ErrConflict] if the blob is gone because h is the head no longer.
func readBlob(ctx context.Context, db backend.Records, h head, id string) ([]byte, error) {
	if id == "" {
		return nil, nil
	}
	found, err := db.Records(ctx, BlobKind, id, 1)
	if err != nil {
		return nil, err
	} else if len(found) > 0 && found[0].ID == id {
		return found[0].Data, nil
	}
	now, _, err := readHead(ctx, db)
	if err != nil {
		return nil, err
	} else if now != h {
		return nil, store.ErrConflict
	}
	return nil, errors.New("the database lacks the record " + id + ": restore it from a backup")
}

func readIndex(ctx context.Context, db backend.Records, h head) (map[string]file, error) {
	index := map[string]file{}
	data, err := readBlob(ctx, db, h, h.Index)
	if err != nil || data == nil {
		return index, err
	}
	return index, json.Unmarshal(data, &index)
}

func writeBlob(ctx context.Context, db backend.Records, data []byte) (id string, _ error) {
	if len(data) == 0 {
		return "", nil
	}
	id = backend.NewID("b")
	return id, db.PutRecord(ctx, BlobKind, backend.Record{ID: id, Data: data})
}

// dropBlobs only saves room, so it gives up at the first failure.
func dropBlobs(ctx context.Context, db backend.Records, ids []string) {
	for _, id := range ids {
		if id != "" && db.DeleteRecord(ctx, BlobKind, id) != nil {
			return
		}
	}
}

func writeHead(ctx context.Context, db backend.Records, h head, version int64) error {
	data, _ := json.Marshal(h)
	return db.PutRecord(ctx, Kind, backend.Record{ID: headID, Version: version, Data: data})
}
