CREATE TABLE conversations (
  key TEXT PRIMARY KEY,
  session_id TEXT NOT NULL,
  started_at REAL NOT NULL,
  -- The pass that has still to read its messages.
  due_in_pass INTEGER,
  deferral_id TEXT UNIQUE,
  record TEXT NOT NULL
) STRICT;
CREATE INDEX conversations_by_session ON conversations (session_id);
CREATE INDEX conversations_due ON conversations (due_in_pass, started_at) WHERE due_in_pass IS NOT NULL;

-- Kept apart, so that a pass over unchanged conversations never loads them.
CREATE TABLE cursors (key TEXT PRIMARY KEY, known TEXT NOT NULL) STRICT;

CREATE TABLE manifests (sequence INTEGER PRIMARY KEY, manifest TEXT NOT NULL) STRICT;
CREATE TRIGGER manifests_are_immutable BEFORE UPDATE ON manifests
BEGIN
  SELECT RAISE(ABORT, 'manifests cannot be changed');
END;

-- A row precedes its bytes in the bucket. One with no sequence was never published.
CREATE TABLE objects (
  hash TEXT PRIMARY KEY,
  staged_at INTEGER NOT NULL,
  sequence INTEGER,
  committed_at INTEGER
) STRICT;
CREATE INDEX objects_by_sequence ON objects (sequence);

CREATE TABLE gaps (id INTEGER PRIMARY KEY, record TEXT NOT NULL) STRICT;
