CREATE TABLE runs (
  position INTEGER PRIMARY KEY,
  run_id TEXT NOT NULL UNIQUE,
  state TEXT NOT NULL CHECK (
    state IN ('queued', 'starting', 'running', 'completed', 'failed', 'unknown', 'idle', 'skipped')
  ),
  record TEXT NOT NULL
) STRICT;
