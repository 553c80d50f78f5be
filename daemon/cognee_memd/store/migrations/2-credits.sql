-- The turn's answer names this memory in its credit line. By id, which may be a server's.
CREATE TABLE credits (
    turn INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE,
    memory TEXT NOT NULL,
    time REAL NOT NULL,
    PRIMARY KEY (turn, memory)
) WITHOUT ROWID;
