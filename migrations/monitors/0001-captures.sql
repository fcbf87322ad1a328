-- A row is both a capture and its event, so there is never one without the other.
CREATE TABLE captures (
  sequence INTEGER PRIMARY KEY,
  capture_id TEXT NOT NULL UNIQUE,
  event_id TEXT NOT NULL UNIQUE,
  monitor_id TEXT NOT NULL,
  source TEXT NOT NULL,
  captured_at TEXT NOT NULL,
  media_type TEXT NOT NULL,
  content_hash TEXT NOT NULL,
  raw_hash TEXT NOT NULL,
  raw_bytes INTEGER NOT NULL,
  prior_capture_id TEXT UNIQUE,
  prior_capture_hash TEXT,
  capture_hash TEXT NOT NULL
) STRICT;
CREATE INDEX captures_by_monitor ON captures (monitor_id, sequence);
CREATE TRIGGER captures_are_immutable BEFORE UPDATE ON captures
BEGIN
  SELECT RAISE(ABORT, 'captures cannot be changed');
END;

-- A workload has no row until it pulls the event. The webhook has one from the start.
CREATE TABLE deliveries (
  sequence INTEGER NOT NULL,
  consumer TEXT NOT NULL,
  state TEXT NOT NULL CHECK (state IN ('waiting', 'pulled', 'read', 'pushed')),
  PRIMARY KEY (sequence, consumer)
) STRICT, WITHOUT ROWID;
CREATE INDEX deliveries_waiting ON deliveries (sequence) WHERE state = 'waiting';

-- Which request made which capture.
CREATE TABLE runs (idempotency_key TEXT PRIMARY KEY, sequence INTEGER NOT NULL) STRICT, WITHOUT ROWID;
CREATE INDEX runs_by_capture ON runs (sequence);

CREATE TABLE checks (id INTEGER PRIMARY KEY, monitor_id TEXT NOT NULL, record TEXT NOT NULL) STRICT;
CREATE INDEX checks_by_monitor ON checks (monitor_id, id);
