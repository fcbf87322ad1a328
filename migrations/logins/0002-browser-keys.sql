-- For a session: the hash of the key that its browser keeps, once the console's script has shown one.
ALTER TABLE passes ADD COLUMN browser_key_hash TEXT;
