-- +goose Up

-- One row for each process that may hold leases, for as long as its heartbeats go on.
CREATE TABLE holders (
    id      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name    text        NOT NULL, -- of the process: the application_name of its connections
    about   json        NOT NULL,
    boot    timestamptz NOT NULL, -- when the database server had started, as of the last heartbeat
    seen    timestamptz NOT NULL,
    expires timestamptz NOT NULL
);

-- A holder keeps an advisory lock on its connection, so one that is killed is known to be dead at once.
-- A restart of the database takes all such locks away, and then only the clock counts.
-- +goose StatementBegin
CREATE FUNCTION is_live(holder bigint) RETURNS boolean LANGUAGE sql VOLATILE AS $$
    SELECT coalesce((SELECT CASE
        WHEN expires <= clock_timestamp() THEN false
        WHEN boot <> pg_postmaster_start_time() THEN true
        ELSE NOT pg_try_advisory_xact_lock_shared(x'5061776c00000000'::bigint + id) END
    FROM holders WHERE id = holder), false)
$$;
-- +goose StatementEnd

CREATE SEQUENCE fences;

-- One row for each session, from its first lease. A fork's events up to base are those of its parent.
-- A deleted log that forks still begin with keeps its row, with no session.
-- Each append updates its row, so pages have room for new versions and no index has those columns.
CREATE TABLE logs (
    id      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    session text UNIQUE,
    head    bigint      NOT NULL DEFAULT 0,       -- seq of the last event
    updated timestamptz NOT NULL DEFAULT 'epoch', -- time of the last event
    fence   bigint      NOT NULL DEFAULT 0,       -- of the latest lease
    holder  bigint,
    parent  bigint      NOT NULL DEFAULT 0,
    base    bigint      NOT NULL DEFAULT 0
) WITH (fillfactor = 70);
CREATE INDEX logs_holder ON logs (holder) WHERE holder IS NOT NULL;
CREATE INDEX logs_parent ON logs (parent, base) WHERE parent > 0;

-- data is JSON, as bytes: jsonb would reorder a call's arguments, and refuses \u0000.
CREATE TABLE events (
    log  bigint      NOT NULL,
    seq  bigint      NOT NULL,
    time timestamptz NOT NULL,
    type text        NOT NULL,
    turn text        NOT NULL,
    data bytea       NOT NULL,
    PRIMARY KEY (log, seq)
);

-- One row for each event that changes a list, and for each deletion. Others hold its ids as cursors,
-- so they must rise in the order of commits. Writers would have to take turns for that,
-- so they leave id empty, and whoever reads next numbers what has been committed.
CREATE TABLE changes (
    written bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id      bigint,
    session text    NOT NULL,
    seq     bigint  NOT NULL,
    type    text    NOT NULL,
    owner   json    NOT NULL,
    child   boolean NOT NULL
);
CREATE UNIQUE INDEX changes_numbered ON changes (id) WHERE id IS NOT NULL;
CREATE INDEX changes_new ON changes (written) WHERE id IS NULL;

-- +goose StatementBegin
CREATE FUNCTION last_change() RETURNS bigint LANGUAGE plpgsql VOLATILE AS $$
BEGIN
    IF (SELECT min(written) FROM changes WHERE id IS NULL) IS NOT NULL THEN
        PERFORM pg_advisory_xact_lock(x'5061776c'::int, 2);
        UPDATE changes SET id = (SELECT coalesce(max(id), 0) FROM changes) + new.place
        FROM (SELECT written, row_number() OVER (ORDER BY written) AS place FROM changes WHERE id IS NULL) new
        WHERE changes.written = new.written;
    END IF;
    RETURN (SELECT coalesce(max(id), 0) FROM changes);
END
$$;
-- +goose StatementEnd

-- Users, keys, projects, schedules and the like, each as JSON.
CREATE TABLE records (
    kind    text   NOT NULL,
    id      bytea  NOT NULL,
    version bigint NOT NULL,
    data    bytea  NOT NULL,
    PRIMARY KEY (kind, id)
);

-- The tables below are readings of the events, and can be rebuilt from them.

CREATE TABLE sessions (
    log       bigint PRIMARY KEY,
    name      text CONSTRAINT sessions_name UNIQUE,
    summary   bytea       NOT NULL, -- store.Session as JSON, from which the rest comes
    active    bigint      NOT NULL, -- in Unix milliseconds
    status    text        NOT NULL,
    open      boolean     NOT NULL,
    dir       text        NOT NULL,
    shelf     text        NOT NULL, -- the parent of a child, 'archive' for an archived root, or ''
    project   text        NOT NULL,
    api_key   text        NOT NULL,
    username  text        NOT NULL,
    source    text        NOT NULL,
    unsettled boolean     NOT NULL, -- a root that a queue may have to act on
    serial    text        NOT NULL,
    begun     boolean     NOT NULL,
    priority  bigint      NOT NULL,
    prompted  timestamptz NOT NULL
);
CREATE INDEX sessions_shelf ON sessions (shelf, active, log);
CREATE INDEX sessions_status ON sessions (shelf, status, active, log);
CREATE INDEX sessions_project ON sessions (project, shelf, active, log);
CREATE INDEX sessions_key ON sessions (api_key, shelf, active, log);
CREATE INDEX sessions_unsettled ON sessions (status) WHERE unsettled;
CREATE INDEX sessions_serial ON sessions (serial, begun DESC, priority DESC, prompted, log) WHERE serial <> '';

CREATE TABLE requests (
    id       text PRIMARY KEY,
    place    bigint GENERATED ALWAYS AS IDENTITY,
    log      bigint NOT NULL,
    seq      bigint NOT NULL, -- of the request.opened
    decision text
);
CREATE INDEX requests_log ON requests (log);
CREATE INDEX requests_open ON requests (place) WHERE decision IS NULL;

-- No append writes the next two. Each is brought up to date when it is asked, from the seq that marks holds for it.
CREATE TABLE marks (
    log     bigint NOT NULL REFERENCES logs ON DELETE CASCADE,
    reading text   NOT NULL,
    seq     bigint NOT NULL,
    PRIMARY KEY (log, reading)
);

-- The words are folded already, so no dictionary is used. The index finds those of a term, and text tells their order.
CREATE TABLE words (
    log  bigint NOT NULL,
    seq  bigint NOT NULL,
    text text   NOT NULL,
    FOREIGN KEY (log, seq) REFERENCES events ON DELETE CASCADE
);
CREATE INDEX words_event ON words (log, seq);
CREATE INDEX words_text ON words USING gin (array_to_tsvector(string_to_array(text, ' ')));

CREATE TABLE spending (
    log         bigint      NOT NULL,
    seq         bigint      NOT NULL,
    time        timestamptz NOT NULL,
    model       text        NOT NULL,
    input       bigint      NOT NULL,
    output      bigint      NOT NULL,
    cache_read  bigint      NOT NULL,
    cache_write bigint      NOT NULL,
    reasoning   bigint      NOT NULL,
    cost        float8      NOT NULL,
    unpriced    boolean     NOT NULL,
    PRIMARY KEY (log, seq),
    FOREIGN KEY (log, seq) REFERENCES events ON DELETE CASCADE
);
CREATE INDEX spending_time ON spending (time);

-- The tables below are what pawl migrate has brought from SQLite. Their rows outlast what they are about,
-- so that a later run can tell what was deleted or changed here from what is new there.

CREATE TABLE moved_logs (
    log     bigint PRIMARY KEY,
    session text UNIQUE,     -- none if it came only as the beginning of a fork
    head    bigint NOT NULL,
    first   bytea  NOT NULL  -- a hash of its first own event: on SQLite a deleted log has no other name
);
CREATE INDEX moved_logs_first ON moved_logs (first);

CREATE TABLE moved_records (
    kind   text  NOT NULL,
    id     bytea NOT NULL,
    home   text  NOT NULL,
    source bytea NOT NULL, -- hashes of the record there and here, when it was last copied
    target bytea NOT NULL,
    PRIMARY KEY (kind, id)
);

-- Each row is a backend.Run. An empty one says how far the feed has been read.
CREATE TABLE moved_changes (
    feed  text   NOT NULL, -- its first change
    after bigint NOT NULL,
    last  bigint NOT NULL,
    shift bigint NOT NULL,
    PRIMARY KEY (feed, after, last)
);
