-- Runs of records, in the order they arrived. Every record has a position, counted from 1 across all streams.
CREATE TABLE segments (
  last INTEGER PRIMARY KEY,
  first INTEGER NOT NULL,
  archived_at INTEGER NOT NULL,
  -- A segment's records are in the bucket under this hash or, until it is sealed, in `lines`.
  hash TEXT,
  heads TEXT NOT NULL,
  -- What a search or a trace needs to tell that it can skip the segment.
  facets TEXT NOT NULL,
  ids BLOB NOT NULL,
  lines TEXT,
  CHECK ((hash IS NULL) <> (lines IS NULL))
) STRICT;
CREATE INDEX segments_unsealed ON segments (last) WHERE hash IS NULL;

-- The latest record of each call that has not ended.
CREATE TABLE open_calls (
  call_id TEXT PRIMARY KEY,
  position INTEGER NOT NULL,
  status TEXT NOT NULL,
  line TEXT NOT NULL
) STRICT;

CREATE TABLE activity (
  minute INTEGER NOT NULL,
  workload TEXT NOT NULL,
  tool TEXT NOT NULL,
  measure TEXT NOT NULL,
  count INTEGER NOT NULL,
  PRIMARY KEY (minute, workload, tool, measure)
) STRICT, WITHOUT ROWID;
