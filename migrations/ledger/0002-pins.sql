CREATE TABLE pins (
  connector TEXT NOT NULL,
  name TEXT NOT NULL,
  -- The hash of the definition that agents are shown, and of the one last seen (null if it was not offered).
  pinned_hash TEXT NOT NULL,
  seen_hash TEXT,
  seen_at INTEGER NOT NULL,
  pinned TEXT NOT NULL,
  -- Kept only while it differs from the pinned one.
  seen TEXT CHECK ((seen IS NOT NULL) = coalesce(seen_hash <> pinned_hash, FALSE)),
  PRIMARY KEY (connector, name)
) STRICT;
CREATE INDEX pins_changed ON pins (connector, name) WHERE seen IS NOT NULL;
