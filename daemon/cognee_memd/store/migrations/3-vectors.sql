-- Derived: one vector for a lesson's statement and reason, then one for each of its cues.
CREATE TABLE lesson_vectors (
    lesson INTEGER PRIMARY KEY REFERENCES lessons ON DELETE CASCADE,
    model TEXT NOT NULL,
    vectors BLOB NOT NULL
);
