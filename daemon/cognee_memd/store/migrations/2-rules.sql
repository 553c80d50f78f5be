-- The words of a turn that read as rules. They are derived, and forgotten with the turn.
CREATE TABLE statements (
    turn INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE,
    id TEXT NOT NULL,
    text TEXT NOT NULL,
    scope TEXT NOT NULL,
    source TEXT NOT NULL,
    odds REAL NOT NULL,
    PRIMARY KEY (turn, id)
) WITHOUT ROWID;
CREATE INDEX statements_by_id ON statements (id);

-- What the user has said of a rule: see domain/rules.py.
CREATE TABLE rule_marks (
    turn INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE,
    id TEXT NOT NULL,
    text TEXT NOT NULL,
    scope TEXT NOT NULL,
    state TEXT NOT NULL,
    PRIMARY KEY (turn, id)
) WITHOUT ROWID;
