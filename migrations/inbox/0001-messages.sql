CREATE TABLE messages (
  id INTEGER PRIMARY KEY,
  key TEXT NOT NULL UNIQUE,
  lane TEXT NOT NULL CHECK (lane IN ('command', 'chat')),
  -- JSON. It is emptied once the message has been dealt with, and the key stays to catch repeats.
  message TEXT,
  received_at INTEGER NOT NULL
) STRICT;
CREATE INDEX waiting_messages ON messages (lane, id) WHERE message IS NOT NULL;
