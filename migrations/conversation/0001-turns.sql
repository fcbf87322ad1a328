CREATE TABLE conversations (
  session_id TEXT PRIMARY KEY,
  channel TEXT NOT NULL CHECK (channel IN ('signal', 'webui', 'email', 'affine')),
  effective_session_id TEXT NOT NULL,
  bookmark TEXT
) STRICT, WITHOUT ROWID;
CREATE INDEX conversations_by_bookmark ON conversations (bookmark) WHERE bookmark IS NOT NULL;

CREATE TABLE turns (
  id INTEGER PRIMARY KEY,
  message_id TEXT NOT NULL UNIQUE,
  session_id TEXT NOT NULL,
  state TEXT NOT NULL CHECK (state IN ('queued', 'running', 'answered', 'failed', 'cancelled')),
  started_at INTEGER,
  ended_at INTEGER,
  -- Set while an answer is owed to a browser. Equal requests have equal fingerprints.
  owed_fingerprint TEXT,
  turn TEXT NOT NULL
) STRICT;
CREATE INDEX open_turns ON turns (session_id, id) WHERE ended_at IS NULL;
CREATE INDEX owed_turns ON turns (session_id, id) WHERE owed_fingerprint IS NOT NULL;
CREATE INDEX turns_by_fingerprint ON turns (owed_fingerprint) WHERE owed_fingerprint IS NOT NULL;
CREATE INDEX turns_by_end ON turns (ended_at);

-- The requests that a conversation is waiting for.
CREATE TABLE approvals (
  approval_id TEXT PRIMARY KEY,
  session_id TEXT NOT NULL,
  open_until INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
