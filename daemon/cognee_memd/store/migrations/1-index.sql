-- Which turns hold a term. A token is the term's code (see recall/terms.py) in hexadecimal.
CREATE VIRTUAL TABLE keywords USING fts5 (
    tokens, content = '', detail = none, columnsize = 0, tokenize = ascii
);

-- A turn's term codes in reading order, as little-endian uint32. They give counts and phrases
-- when ranking, and say what to take out of `keywords` even if the turn's text has changed.
CREATE TABLE turn_terms (
    turn INTEGER PRIMARY KEY REFERENCES turns,
    codes BLOB NOT NULL
);

-- The little that ranking keeps in memory about each turn. A changed row gets a new `change`.
CREATE TABLE indexed_turns (
    change INTEGER PRIMARY KEY AUTOINCREMENT,
    turn INTEGER NOT NULL UNIQUE REFERENCES turns,
    session INTEGER NOT NULL,
    previous INTEGER NOT NULL,       -- the session's turn before this one, or 0
    time REAL NOT NULL,
    length INTEGER NOT NULL,         -- in terms
    model TEXT NOT NULL DEFAULT '',  -- what made its vectors; '' while it waits for them
    signs BLOB                       -- a bit for each dimension of their mean
);
CREATE INDEX indexed_by_session ON indexed_turns (session, turn);
CREATE INDEX indexed_by_model ON indexed_turns (model, time);

-- One int8 vector for each of the turn's passages.
CREATE TABLE turn_vectors (
    turn INTEGER PRIMARY KEY REFERENCES turns,
    vectors BLOB NOT NULL
);

-- Has a row while `keywords` may still hold traces of removed turns.
CREATE TABLE keyword_purge (
    only INTEGER PRIMARY KEY CHECK (only = 1),
    removed INTEGER NOT NULL  -- 1 if turns were removed since the present merge began
);
