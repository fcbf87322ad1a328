CREATE VIRTUAL TABLE chunks USING fts5(
  text, generation UNINDEXED, chunk_id UNINDEXED, page_id UNINDEXED, revision UNINDEXED, classification UNINDEXED,
  tokenize = 'porter unicode61 remove_diacritics 2'
);
