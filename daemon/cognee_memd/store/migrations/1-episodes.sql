-- What one turn adds to its episode. It holds that turn's text alone, so it is forgotten with it.
CREATE TABLE outlines (
    turn INTEGER PRIMARY KEY REFERENCES turns ON DELETE CASCADE,
    episode INTEGER NOT NULL,  -- the turn that began it, which may have been forgotten since
    outline TEXT NOT NULL      -- JSON
);
CREATE INDEX outlines_by_episode ON outlines (episode);

-- Finds turns by a file that they changed, an error that they met or a subject that they decided.
CREATE TABLE clues (
    key INTEGER NOT NULL,  -- a hash: see store/outlines.py
    time REAL NOT NULL,
    turn INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE,
    PRIMARY KEY (key, time, turn)
) WITHOUT ROWID;
CREATE INDEX clues_by_turn ON clues (turn);
CREATE INDEX turns_pinned ON turns (dataset, time) WHERE pinned;

-- A turn's files as it left them.
CREATE TABLE fingerprints (
    turn INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE,
    path TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    PRIMARY KEY (turn, path)
) WITHOUT ROWID;

-- Each block that went to a model. It holds no text.
CREATE TABLE injections (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    session INTEGER NOT NULL,
    turn INTEGER REFERENCES turns ON DELETE SET NULL,  -- the turn under way, if it was captured
    time REAL NOT NULL,
    occasion TEXT NOT NULL,  -- prompt, brief, anchor, error or file
    characters INTEGER NOT NULL
);
CREATE INDEX injections_by_session ON injections (session);
CREATE INDEX injections_by_turn ON injections (turn);

CREATE TABLE injected (
    injection INTEGER NOT NULL REFERENCES injections ON DELETE CASCADE,
    position INTEGER NOT NULL,
    turn INTEGER REFERENCES turns ON DELETE CASCADE,  -- NULL for a server's memory
    id TEXT NOT NULL,
    score REAL NOT NULL,
    form TEXT NOT NULL,  -- full, passage or mention
    why TEXT NOT NULL,
    PRIMARY KEY (injection, position)
) WITHOUT ROWID;
CREATE INDEX injected_by_turn ON injected (turn);

-- What a session's model has in its context: a memory's id, or a hash for a file or an error.
CREATE TABLE seen (
    session INTEGER NOT NULL,
    key TEXT NOT NULL,
    form TEXT NOT NULL,
    PRIMARY KEY (session, key)
) WITHOUT ROWID;

-- When that context last began afresh. The session's turns before then can be recalled.
CREATE TABLE horizons (session INTEGER PRIMARY KEY, time REAL NOT NULL);
