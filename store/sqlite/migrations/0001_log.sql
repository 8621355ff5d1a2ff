-- +goose Up

-- One row for each session. It exists from the first lease, when head is still 0.
CREATE TABLE logs (
    id      INTEGER PRIMARY KEY,
    session TEXT    NOT NULL UNIQUE,
    head    INTEGER NOT NULL DEFAULT 0, -- seq of the last event
    fence   INTEGER NOT NULL DEFAULT 0, -- of the latest lease
    updated INTEGER NOT NULL DEFAULT 0  -- time of the last event
) STRICT;

-- id is logs.id << 32 | seq. A session's events lie side by side in one b-tree,
-- so an append touches one page and needs no index. Times are Unix microseconds.
CREATE TABLE events (
    id   INTEGER PRIMARY KEY,
    type TEXT    NOT NULL,
    turn TEXT    NOT NULL,
    time INTEGER NOT NULL,
    data TEXT    NOT NULL
) STRICT;

-- The tables below are readings of the events, and can be rebuilt from them.

CREATE TABLE sessions (
    log     INTEGER PRIMARY KEY,
    name    TEXT UNIQUE,
    open    INTEGER NOT NULL,
    dir     TEXT    NOT NULL,
    summary TEXT    NOT NULL -- store.Session as JSON
) STRICT;
CREATE INDEX sessions_open ON sessions (log) WHERE open;

CREATE TABLE requests (
    id       TEXT PRIMARY KEY,
    event    INTEGER NOT NULL UNIQUE, -- the request.opened
    decision TEXT
) STRICT;
CREATE INDEX requests_open ON requests (event) WHERE decision IS NULL;

PRAGMA application_id = 0x5061776c; -- "Pawl"
PRAGMA user_version = 1;
