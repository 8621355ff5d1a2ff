-- +goose Up

-- A fork's events up to base are those of its parent. A deleted log that forks
-- still begin with keeps its row, under a session of 'deleted:' and its id.
ALTER TABLE logs ADD COLUMN parent INTEGER NOT NULL DEFAULT 0;
ALTER TABLE logs ADD COLUMN base INTEGER NOT NULL DEFAULT 0;
CREATE INDEX logs_parent ON logs (parent, base) WHERE parent > 0;

PRAGMA user_version = 2;
