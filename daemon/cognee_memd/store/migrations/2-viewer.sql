-- What a block said, without its words, so that forgetting a turn leaves nothing of it here.
ALTER TABLE injections ADD COLUMN rules INTEGER NOT NULL DEFAULT 0;  -- how many it gave
ALTER TABLE injected ADD COLUMN labels TEXT NOT NULL DEFAULT '[]';   -- JSON: our own words
ALTER TABLE injected ADD COLUMN spans TEXT NOT NULL DEFAULT 'null';  -- JSON: see injections.Span

CREATE INDEX injections_by_time ON injections (time);
CREATE INDEX sessions_by_time ON sessions (dataset, active);
CREATE INDEX syncs_finished ON syncs (finished) WHERE finished NOT NULL;
