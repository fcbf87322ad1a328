CREATE TABLE calls (
  id TEXT PRIMARY KEY,
  state TEXT NOT NULL CHECK (state IN
    ('pending', 'approved', 'running', 'succeeded', 'failed', 'unknown', 'denied', 'expired', 'cancelled')),
  -- Null for an allowed read, which is never absorbed and so need not be found this way.
  intent_key TEXT,
  approval_id TEXT,
  created_at INTEGER NOT NULL,
  call TEXT NOT NULL
) STRICT;
CREATE INDEX calls_by_intent ON calls (intent_key) WHERE intent_key IS NOT NULL;
CREATE UNIQUE INDEX calls_by_approval ON calls (approval_id) WHERE approval_id IS NOT NULL;
CREATE INDEX calls_unfinished ON calls (state) WHERE state IN ('pending', 'approved', 'running', 'unknown');

-- In parts, because a row holds at most 2 MB.
CREATE TABLE bodies (
  call_id TEXT NOT NULL,
  kind TEXT NOT NULL CHECK (kind IN ('arguments', 'prepared', 'result')),
  part INTEGER NOT NULL,
  bytes BLOB NOT NULL,
  PRIMARY KEY (call_id, kind, part)
) STRICT;

CREATE TABLE requests (
  request_id TEXT PRIMARY KEY,
  request_hash TEXT NOT NULL,
  call_id TEXT NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE keys (
  key_id TEXT PRIMARY KEY,
  kind TEXT NOT NULL CHECK (kind IN ('signing', 'token')),
  certificate TEXT,
  created_at INTEGER NOT NULL,
  last_used_at INTEGER,
  expires_at INTEGER,
  revoked_at INTEGER
) STRICT, WITHOUT ROWID;

-- A signature fixes its expiry, so leading with that finds a replay and keeps the table in time order.
CREATE TABLE nonces (
  expires_at INTEGER NOT NULL,
  nonce TEXT NOT NULL,
  PRIMARY KEY (expires_at, nonce)
) STRICT, WITHOUT ROWID;
