CREATE TABLE pins (
  connector TEXT NOT NULL,
  name TEXT NOT NULL,
  -- The definition that agents are shown, and the one last seen upstream (null if it was not offered).
  pinned TEXT NOT NULL,
  seen TEXT,
  PRIMARY KEY (connector, name)
) STRICT;
