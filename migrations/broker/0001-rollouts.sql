CREATE TABLE rollouts (
  id TEXT PRIMARY KEY,
  component TEXT NOT NULL,
  state TEXT NOT NULL CHECK (state IN (
    'awaiting-approval', 'superseded', 'deploying', 'rolling-back',
    'succeeded', 'rolled-back', 'failed', 'needs-owner'
  )),
  call_id TEXT UNIQUE,
  changed_at INTEGER NOT NULL,
  record TEXT NOT NULL
) STRICT;

CREATE INDEX rollouts_by_component ON rollouts (component, state);

-- The lock: at most one rollout runs.
CREATE UNIQUE INDEX one_running_rollout ON rollouts (state IN ('deploying', 'rolling-back'))
WHERE state IN ('deploying', 'rolling-back');
