-- How far one session has got on its server. The three cursors are values of entries.seq.
CREATE TABLE deliveries (
    session INTEGER PRIMARY KEY,
    server TEXT NOT NULL,
    dataset TEXT NOT NULL,
    key TEXT NOT NULL DEFAULT '',          -- a launch's key, as a fingerprint; '' for the file's
    key_refused INTEGER NOT NULL DEFAULT 0,
    account TEXT NOT NULL DEFAULT '',      -- the server's user and dataset, fixed before a write
    dataset_id TEXT NOT NULL DEFAULT '',
    -- The server's name for it is random: two machines may call their sessions the same.
    remote TEXT NOT NULL DEFAULT ('memd-' || lower(hex(randomblob(8)))),
    sent INTEGER NOT NULL DEFAULT 0,       -- in the server's session cache, or set aside
    improved INTEGER NOT NULL DEFAULT 0,   -- in the graph
    reached INTEGER NOT NULL DEFAULT 0,    -- the furthest that `sent` has ever been
    cached INTEGER NOT NULL DEFAULT 0,     -- how many entries the session cache should hold
    stale INTEGER NOT NULL DEFAULT 0,      -- that cache must be emptied and filled again
    owes_improve INTEGER NOT NULL DEFAULT 0,  -- with no sync queued to do it
    consented INTEGER                      -- of uploaded history: the last entry agreed to
);

CREATE VIEW unsent AS
SELECT e.* FROM deliveries AS d CROSS JOIN entries AS e ON e.session = d.session AND e.seq > d.sent
WHERE d.consented IS NULL OR e.seq <= d.consented;

CREATE TABLE set_aside (
    entry INTEGER PRIMARY KEY REFERENCES entries ON DELETE CASCADE,
    error TEXT NOT NULL
);

-- Forgotten turns that a server may still hold. One of ours has a session; any other has a key.
CREATE TABLE deletions (
    id TEXT NOT NULL,
    server TEXT NOT NULL,
    dataset TEXT NOT NULL,
    session INTEGER,
    key TEXT NOT NULL DEFAULT '',
    owed INTEGER NOT NULL DEFAULT 1,  -- 0 once deleted, or if it never left the queue
    PRIMARY KEY (id, server, dataset)
) WITHOUT ROWID;

-- A name that has once meant a teammate's dataset never comes to mean a private one.
CREATE TABLE shared_datasets (
    server TEXT NOT NULL,
    account TEXT NOT NULL,
    name TEXT NOT NULL,
    id TEXT NOT NULL,
    PRIMARY KEY (server, account, name)
) WITHOUT ROWID;

CREATE TABLE observer_calls (day TEXT PRIMARY KEY, calls INTEGER NOT NULL) WITHOUT ROWID;
