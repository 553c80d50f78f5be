-- When the correction was made; 0 for one from format 1.
ALTER TABLE turns ADD COLUMN corrected REAL NOT NULL DEFAULT 0;
-- With `replaced`: the id of the memory that holds instead, if the user named one.
ALTER TABLE turns ADD COLUMN replaced_by TEXT NOT NULL DEFAULT '';
-- When a mark last changed what a server should say of the turn, in whole seconds; 0 if never.
ALTER TABLE turns ADD COLUMN revised INTEGER NOT NULL DEFAULT 0;

-- These two name a memory by its id, so an import may bring it before or after the turn.

-- The turn's answer restates an earlier memory.
CREATE TABLE retellings (
    turn INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE,
    memory TEXT NOT NULL,
    sentences TEXT NOT NULL DEFAULT '[]',  -- a JSON list: the turn's own words that do so
    PRIMARY KEY (turn, memory)
) WITHOUT ROWID;
CREATE INDEX retellings_by_memory ON retellings (memory);

-- The turn's prompt objects to a memory. The words stay in that turn, and are forgotten with it.
CREATE TABLE disputes (
    turn INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE,
    memory TEXT NOT NULL,
    verdict TEXT NOT NULL DEFAULT 'open',  -- open, upheld or dismissed
    PRIMARY KEY (turn, memory)
) WITHOUT ROWID;
CREATE INDEX disputes_by_memory ON disputes (memory);
