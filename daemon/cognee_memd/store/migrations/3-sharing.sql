-- What a server holds of each lesson. A row outlives its lesson until the server has deleted it.
CREATE TABLE lesson_copies (
    id TEXT NOT NULL,
    dataset TEXT NOT NULL,
    session INTEGER NOT NULL,            -- it goes by this session's delivery
    version INTEGER NOT NULL DEFAULT 0,  -- the lessons.seq that was last dealt with
    digest TEXT NOT NULL DEFAULT '',     -- of the words on the server; '' if it has none
    PRIMARY KEY (id, dataset)
) WITHOUT ROWID;

-- The lessons that have changed since, with version 0 for one that has been deleted.
CREATE VIEW unshared AS
SELECT l.id, l.dataset, iif(c.digest != '', c.session, l.session) AS session, l.seq AS version,
    coalesce(c.digest, '') AS digest
FROM lessons AS l LEFT JOIN lesson_copies AS c USING (id, dataset)
WHERE l.latest AND l.seq != coalesce(c.version, 0)
UNION ALL
SELECT id, dataset, session, 0, digest FROM lesson_copies AS c
WHERE NOT EXISTS (SELECT 1 FROM lessons WHERE id = c.id AND dataset = c.dataset);

-- A lesson falls with its turns, without a new version.
CREATE TRIGGER lesson_is_shared_again_when_its_turn_falls AFTER UPDATE OF replaced, taken_back ON turns
BEGIN
    UPDATE lesson_copies SET version = 0
    WHERE (id, dataset) IN (SELECT id, dataset FROM lesson_turns WHERE turn = new.seq);
END;
