CREATE TABLE notices (
  id INTEGER PRIMARY KEY,
  key TEXT NOT NULL UNIQUE,
  source TEXT NOT NULL,
  kind TEXT NOT NULL CHECK (kind IN ('notice', 'workload', 'prompt', 'outcome', 'reply')),
  approval_id TEXT,
  heading TEXT NOT NULL,
  body TEXT NOT NULL,
  brief TEXT NOT NULL,
  -- A reply's route, as JSON. Everything else goes to whoever the owner is when it is sent.
  reply_route TEXT,
  created_at INTEGER NOT NULL,
  useless_at INTEGER NOT NULL
) STRICT;
CREATE INDEX notices_by_approval ON notices (approval_id) WHERE approval_id IS NOT NULL;
CREATE INDEX notices_by_age ON notices (created_at);

CREATE TABLE deliveries (
  notice_id INTEGER NOT NULL,
  route TEXT NOT NULL CHECK (route IN ('signal', 'webhook', 'email')),
  state TEXT NOT NULL DEFAULT 'waiting' CHECK (state IN ('waiting', 'sent', 'failed', 'dropped')),
  attempts INTEGER NOT NULL DEFAULT 0,
  parts_sent INTEGER NOT NULL DEFAULT 0,
  reason TEXT,
  changed_at INTEGER NOT NULL,
  PRIMARY KEY (notice_id, route)
) STRICT, WITHOUT ROWID;
CREATE INDEX waiting_deliveries ON deliveries (route, notice_id) WHERE state = 'waiting';
