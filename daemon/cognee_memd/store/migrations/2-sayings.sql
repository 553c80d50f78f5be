-- What was said in a turn besides its first prompt and its answer. See domain/events.py.
CREATE TABLE sayings (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    turn INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE,
    time REAL NOT NULL,
    place INTEGER NOT NULL,  -- how many of the turn's steps come before it
    speaker TEXT NOT NULL,
    occasion TEXT NOT NULL,
    refused INTEGER NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX sayings_by_turn ON sayings (turn, time);

-- The user refused the call or cut it short. Its `ok` is 0, but it is no failure.
ALTER TABLE steps ADD COLUMN refused INTEGER NOT NULL DEFAULT 0;
-- The user rewound the chat to before this turn.
ALTER TABLE turns ADD COLUMN taken_back INTEGER NOT NULL DEFAULT 0;

-- Digests of the prompts that a session's model has scheduled. They arrive as if typed.
CREATE TABLE scheduled (
    session INTEGER NOT NULL,
    digest TEXT NOT NULL,
    PRIMARY KEY (session, digest)
) WITHOUT ROWID;
