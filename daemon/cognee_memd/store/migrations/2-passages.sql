-- What was said in a turn, cut into passages. It is derived, and forgotten with the turn.
CREATE TABLE turn_passages (
    turn INTEGER PRIMARY KEY REFERENCES turns ON DELETE CASCADE,
    digest BLOB NOT NULL,    -- of the text that is embedded
    passages BLOB NOT NULL,  -- MessagePack: see domain/passages.py
    codes BLOB NOT NULL      -- their terms, as in turn_terms
);

-- One int8 vector for each passage. They serve only while the two digests are equal.
CREATE TABLE passage_vectors (
    turn INTEGER PRIMARY KEY REFERENCES turns ON DELETE CASCADE,
    digest BLOB NOT NULL,
    model TEXT NOT NULL,
    vectors BLOB NOT NULL
);
