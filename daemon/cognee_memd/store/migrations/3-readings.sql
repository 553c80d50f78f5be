-- The turns that a model has read for lessons, or is reading. Any other closed turn is unread.
CREATE TABLE readings (
    turn INTEGER PRIMARY KEY REFERENCES turns ON DELETE CASCADE,
    id TEXT NOT NULL,       -- shared by the turns of one request
    size INTEGER NOT NULL,  -- how many those were: fewer are left if one has been forgotten
    holder TEXT NOT NULL,   -- the run of the daemon whose reader has it; '' if it was printed
    until REAL              -- the end of the lease; NULL once it is read
);
CREATE INDEX readings_by_id ON readings (id);

CREATE TRIGGER turn_is_unread_when_its_lesson_goes AFTER DELETE ON lesson_turns BEGIN
    DELETE FROM readings WHERE turn = old.turn;
END;

CREATE TRIGGER turn_is_unread_when_its_answer_changes AFTER UPDATE OF answer ON turns
WHEN new.answer != old.answer BEGIN
    DELETE FROM readings WHERE turn = new.seq;
END;

-- The lessons that the user has yet to be told of.
CREATE TABLE untold (
    dataset TEXT NOT NULL,
    id TEXT NOT NULL,
    PRIMARY KEY (dataset, id)
) WITHOUT ROWID;
