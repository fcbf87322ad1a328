CREATE TABLE sessions (
  id TEXT PRIMARY KEY,
  state TEXT NOT NULL CHECK (state IN ('pending', 'active', 'completed', 'revoked', 'failed', 'rejected')),
  changed_at INTEGER NOT NULL,
  record TEXT NOT NULL
) STRICT;

CREATE INDEX sessions_by_state ON sessions (state);
CREATE UNIQUE INDEX one_active_session ON sessions (state) WHERE state = 'active';

-- A call is entered before it reaches the forge. Until it has an answer, it may or may not have taken effect.
CREATE TABLE session_calls (
  call_id TEXT PRIMARY KEY,
  session_id TEXT NOT NULL,
  answer TEXT
) STRICT;

-- What each file was when the branch began, and how the branch has changed it.
CREATE TABLE session_changes (
  session_id TEXT NOT NULL,
  path TEXT NOT NULL,
  original TEXT,
  patch TEXT NOT NULL,
  PRIMARY KEY (session_id, path)
) STRICT;
