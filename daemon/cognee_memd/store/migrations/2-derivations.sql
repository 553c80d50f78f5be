-- For each closed turn: what made its derived data, and whether that must be made again.
CREATE TABLE derivations (
    turn INTEGER PRIMARY KEY REFERENCES turns ON DELETE CASCADE,
    session INTEGER NOT NULL,
    time REAL NOT NULL,
    urgency INTEGER NOT NULL,             -- 0 when there is nothing to do; see store/derivations.py
    revision INTEGER NOT NULL DEFAULT 0,  -- counts the turn's changes
    version INTEGER NOT NULL DEFAULT 0    -- of the rules; 0 if they have not run, or have failed
);
INSERT INTO derivations (turn, session, time, urgency, version)
SELECT seq, session, time, 1, 1 FROM turns WHERE closed;
CREATE INDEX derivations_by_session ON derivations (session, time, turn, urgency);
CREATE INDEX derivations_due ON derivations (urgency, time) WHERE urgency > 0;
CREATE INDEX derivations_done ON derivations (version) WHERE urgency = 0;

-- Its vectors are of an earlier text. They serve until the new ones are made.
ALTER TABLE indexed_turns ADD COLUMN outdated INTEGER NOT NULL DEFAULT 0;
CREATE INDEX indexed_outdated ON indexed_turns (time) WHERE outdated;
