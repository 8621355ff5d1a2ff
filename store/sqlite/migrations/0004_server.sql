-- +goose Up

-- What a server filters and orders by. The columns are computed from the summary, so
-- there is nothing to keep in step, and a damaged summary reads as an empty one.
ALTER TABLE sessions ADD COLUMN whole TEXT AS (iif(json_valid(summary), summary, '{}'));
ALTER TABLE sessions ADD COLUMN active INTEGER AS (CAST(coalesce(unixepoch(whole ->> '$.updated', 'subsec'), 0) * 1000 AS INTEGER));
ALTER TABLE sessions ADD COLUMN status TEXT AS (coalesce(whole ->> '$.status', 'failed'));
-- A shelf is a list of its own: the children of one session, the archived roots or the other roots.
ALTER TABLE sessions ADD COLUMN shelf TEXT AS (coalesce(whole ->> '$.settings.parent.session', iif(whole ->> '$.archived', 'archive', '')));
ALTER TABLE sessions ADD COLUMN project TEXT AS (whole ->> '$.settings.owner.project');
ALTER TABLE sessions ADD COLUMN api_key TEXT AS (whole ->> '$.settings.owner.key');
ALTER TABLE sessions ADD COLUMN source TEXT AS (coalesce(whole ->> '$.settings.owner.source', 'cli'));
ALTER TABLE sessions ADD COLUMN unsettled INTEGER AS (
    status IN ('queued', 'running') OR whole ->> '$.paused' = 'outage' OR whole ->> '$.queue[0].seq'
    OR open AND whole ->> '$.order.serial' != ''
    OR status = 'failed' AND whole ->> '$.order.attempts' > whole ->> '$.order.setbacks');

CREATE INDEX sessions_shelf ON sessions (shelf, active);
CREATE INDEX sessions_status ON sessions (shelf, status, active);
CREATE INDEX sessions_source ON sessions (shelf, source, active);
CREATE INDEX sessions_project ON sessions (project, shelf, active) WHERE project IS NOT NULL;
CREATE INDEX sessions_key ON sessions (api_key, shelf, active) WHERE api_key IS NOT NULL;
CREATE INDEX sessions_unsettled ON sessions (log) WHERE unsettled;

-- Its rows are in the order of their rowids, and so of the requests' opening.
CREATE INDEX requests_queue ON requests (decision) WHERE decision IS NULL;

-- One row for each event that changes a list, and for each deletion. Others hold its ids as
-- cursors, so it is never rebuilt. It has no text of a session's.
CREATE TABLE changes (
    id      INTEGER PRIMARY KEY,
    session TEXT    NOT NULL,
    seq     INTEGER NOT NULL,
    type    TEXT    NOT NULL,
    owner   TEXT    NOT NULL, -- event.Owner as JSON
    child   INTEGER NOT NULL
) STRICT;

-- Users, keys, projects, schedules and the like, each as JSON.
CREATE TABLE records (
    kind    TEXT    NOT NULL,
    id      TEXT    NOT NULL,
    version INTEGER NOT NULL,
    data    TEXT    NOT NULL,
    PRIMARY KEY (kind, id)
) STRICT, WITHOUT ROWID;

PRAGMA user_version = 4;
