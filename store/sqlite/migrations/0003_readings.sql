-- +goose Up

-- These are readings of the events too, but no append writes them: each is
-- brought up to date when it is asked, from the seq that marks holds for it.
CREATE TABLE marks (
    log     INTEGER NOT NULL,
    reading TEXT    NOT NULL, -- the name of a table below
    seq     INTEGER NOT NULL,
    PRIMARY KEY (log, reading)
) STRICT, WITHOUT ROWID;

-- rowid is events.id. It keeps no text, and gets words that are already folded.
CREATE VIRTUAL TABLE words USING fts5(text, content = '', contentless_delete = 1, tokenize = 'ascii');

CREATE TABLE spending (
    event       INTEGER PRIMARY KEY,
    time        INTEGER NOT NULL,
    model       TEXT    NOT NULL,
    input       INTEGER NOT NULL,
    output      INTEGER NOT NULL,
    cache_read  INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    reasoning   INTEGER NOT NULL,
    cost        REAL    NOT NULL,
    unpriced    INTEGER NOT NULL
) STRICT;

PRAGMA user_version = 3;
