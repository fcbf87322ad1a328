CREATE TABLE pages (
  page_id TEXT PRIMARY KEY,
  revision TEXT NOT NULL,
  trashed INTEGER NOT NULL,
  withheld INTEGER NOT NULL DEFAULT 0,
  bytes INTEGER NOT NULL,
  title TEXT NOT NULL,
  metadata TEXT NOT NULL,
  front_matter TEXT,
  markdown TEXT NOT NULL
) STRICT;

-- The files of the notes folder. One without a digest is read again by every import.
CREATE TABLE notes (
  page_id TEXT PRIMARY KEY,
  path TEXT NOT NULL,
  digest TEXT,
  imported_revision TEXT,
  flaw TEXT
) STRICT, WITHOUT ROWID;

CREATE TABLE changes (
  idempotency_key TEXT PRIMARY KEY,
  change_id TEXT NOT NULL UNIQUE,
  created_at INTEGER NOT NULL,
  change TEXT NOT NULL,
  diff TEXT
) STRICT;

CREATE TABLE inbox (page_id TEXT PRIMARY KEY, change_id TEXT NOT NULL UNIQUE, draft TEXT NOT NULL) STRICT;
