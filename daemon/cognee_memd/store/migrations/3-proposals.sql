-- A change to a memory that someone other than the user asked for: see domain/proposals.py.
CREATE TABLE proposals (
    id TEXT PRIMARY KEY,
    turn INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE,  -- its text goes with that turn
    dataset TEXT NOT NULL,
    memory TEXT NOT NULL,
    change TEXT NOT NULL,
    text TEXT NOT NULL,
    undo INTEGER NOT NULL,
    source TEXT NOT NULL,
    chat TEXT NOT NULL,
    time REAL NOT NULL,
    by_agent INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX proposals_by_turn ON proposals (turn);

-- Whether an agent worded a correction or a rule that the user then accepted.
ALTER TABLE turns ADD COLUMN corrected_by_agent INTEGER NOT NULL DEFAULT 0;
ALTER TABLE rule_marks ADD COLUMN by_agent INTEGER NOT NULL DEFAULT 0;
