-- One revision of one page, chunked. Generations share these, so an unchanged page is chunked once.
CREATE TABLE sources (
  id INTEGER PRIMARY KEY,
  page_id TEXT NOT NULL,
  revision TEXT NOT NULL,
  versions TEXT NOT NULL,
  classification TEXT NOT NULL CHECK (classification IN ('general', 'private', 'sensitive')),
  hash TEXT NOT NULL,
  chunk_count INTEGER NOT NULL,
  UNIQUE (page_id, revision, versions)
) STRICT;

CREATE TABLE chunks (
  id INTEGER PRIMARY KEY,
  source_id INTEGER NOT NULL,
  chunk_id TEXT NOT NULL,
  content_hash TEXT NOT NULL,
  text TEXT NOT NULL
) STRICT;
CREATE INDEX chunks_by_source ON chunks (source_id, chunk_id);
CREATE INDEX chunks_by_chunk_id ON chunks (chunk_id);

-- Where each chunk was last stored and read back: a Mem0 generation, or the embedded index.
CREATE TABLE stored (id INTEGER PRIMARY KEY, place TEXT NOT NULL) STRICT;

CREATE TABLE generations (
  sequence INTEGER PRIMARY KEY,
  generation_id TEXT NOT NULL UNIQUE,
  back_end TEXT NOT NULL,
  status TEXT NOT NULL CHECK (status IN ('staged', 'kept', 'failed', 'retired')),
  record TEXT NOT NULL,
  -- The ids of its sources, in the order of their pages' ids. Null once it has been removed.
  members TEXT
) STRICT;

-- What the running build has seen of the pages, in its first pass and in the one that confirms it.
CREATE TABLE survey (part INTEGER PRIMARY KEY, pass TEXT NOT NULL, entries TEXT NOT NULL) STRICT;

-- The embedded index. Its FTS tables hold nothing that cannot be rebuilt from `chunk_terms`.
CREATE TABLE chunk_terms (id INTEGER PRIMARY KEY, length INTEGER NOT NULL, terms TEXT NOT NULL) STRICT;
CREATE VIRTUAL TABLE fts USING fts5(terms, content = chunk_terms, content_rowid = id, columnsize = 0, tokenize = ascii);
CREATE VIRTUAL TABLE occurrences USING fts5vocab(fts, instance);
