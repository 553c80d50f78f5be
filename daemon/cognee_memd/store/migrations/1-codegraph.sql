CREATE TABLE code_repositories (
    seq INTEGER PRIMARY KEY,
    root TEXT NOT NULL UNIQUE,
    launch TEXT NOT NULL,                   -- JSON: the indexing launch's rules for paths
    layout TEXT NOT NULL DEFAULT '',        -- what the links were made for; '' while unfinished
    updated REAL NOT NULL DEFAULT 0,
    parses INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE code_files (
    seq INTEGER PRIMARY KEY,
    repository INTEGER NOT NULL REFERENCES code_repositories ON DELETE CASCADE,
    path TEXT NOT NULL,
    stamp TEXT NOT NULL,
    digest TEXT NOT NULL,
    skipped TEXT NOT NULL,                  -- why it was not parsed, or ''
    symbols TEXT NOT NULL,                  -- JSON: see codegraph/facts.py
    refs TEXT NOT NULL,
    UNIQUE (repository, path)
);

CREATE TABLE code_links (
    file INTEGER NOT NULL REFERENCES code_files ON DELETE CASCADE,
    target TEXT NOT NULL,
    repository INTEGER NOT NULL,
    calls TEXT NOT NULL,                    -- the target's symbols, joined by spaces
    uses TEXT NOT NULL,
    PRIMARY KEY (file, target)
) WITHOUT ROWID;

CREATE INDEX code_links_by_target ON code_links (repository, target);
