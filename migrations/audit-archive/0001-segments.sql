CREATE TABLE segments (
  id INTEGER PRIMARY KEY,
  stream TEXT NOT NULL,
  last_sequence INTEGER NOT NULL,
  lines TEXT NOT NULL,
  UNIQUE (stream, last_sequence)
) STRICT;
