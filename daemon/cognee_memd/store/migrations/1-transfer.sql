-- A transcript's turn may be here under another session's name, or as a later prompt of one key.
CREATE INDEX turn_keys_by_key ON turn_keys (key);
