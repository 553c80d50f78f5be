-- Every version of each lesson that was written, and not derived: see domain/lessons.py.
CREATE TABLE lessons (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL,
    dataset TEXT NOT NULL,
    session INTEGER NOT NULL REFERENCES sessions,  -- gives its project and its server
    latest INTEGER NOT NULL DEFAULT 1,
    body TEXT NOT NULL  -- JSON
);
CREATE INDEX lessons_by_id ON lessons (id, dataset);

-- The turns that any version of a lesson was written from.
CREATE TABLE lesson_turns (
    turn INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE,
    id TEXT NOT NULL,
    dataset TEXT NOT NULL,
    PRIMARY KEY (turn, id)
) WITHOUT ROWID;
CREATE INDEX lesson_turns_by_id ON lesson_turns (id, dataset);

-- Forgetting a turn deletes every version of each lesson that was written from it.
CREATE TRIGGER lesson_goes_with_its_turn AFTER DELETE ON lesson_turns BEGIN
    DELETE FROM lessons WHERE id = old.id AND dataset = old.dataset;
    DELETE FROM lesson_turns WHERE id = old.id AND dataset = old.dataset;
END;
