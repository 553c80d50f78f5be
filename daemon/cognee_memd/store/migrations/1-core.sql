-- Times are seconds since the epoch. A `seq` is never reused, so it can serve as a cursor.

-- One chat in one dataset. A chat that switches dataset or server goes on in a new row.
CREATE TABLE sessions (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    dataset TEXT NOT NULL,
    server TEXT NOT NULL,            -- the URL that it was captured for; '' in embedded mode
    host TEXT NOT NULL,
    project TEXT NOT NULL,           -- identity: worktrees share it, equal folder names do not
    project_name TEXT NOT NULL,
    root TEXT NOT NULL,              -- the working tree, or ''
    started REAL NOT NULL,
    active REAL NOT NULL,
    ended REAL,                      -- NULL while it is live
    run INTEGER NOT NULL DEFAULT 1,  -- a resume starts the next run, with a final sync of its own
    agent_pid INTEGER,
    agent_created REAL,
    idle_limit REAL,                 -- set when the process alone cannot tell that the chat is over
    sync_every INTEGER NOT NULL DEFAULT 0,
    entries INTEGER NOT NULL DEFAULT 0,          -- stored tool calls and answers
    entries_at_sync INTEGER NOT NULL DEFAULT 0,  -- that count when a sync was last queued
    last_auto_sync REAL,
    UNIQUE (name, dataset, server)
);
CREATE INDEX sessions_live ON sessions (seq) WHERE ended IS NULL;
CREATE INDEX sessions_by_project ON sessions (dataset, project, active);

CREATE TABLE turns (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL,
    dataset TEXT NOT NULL,
    session INTEGER NOT NULL REFERENCES sessions,
    time REAL NOT NULL,
    branch TEXT NOT NULL DEFAULT '',
    closed INTEGER NOT NULL DEFAULT 0,     -- answered or interrupted, and so searchable
    pinned INTEGER NOT NULL DEFAULT 0,
    replaced INTEGER NOT NULL DEFAULT 0,   -- the user said that it no longer holds
    correction TEXT NOT NULL DEFAULT '',   -- the user's own words, shown before the record
    prompt TEXT NOT NULL DEFAULT '',
    answer TEXT NOT NULL DEFAULT '',
    UNIQUE (id, dataset)
);
CREATE INDEX turns_by_session ON turns (session, time);
CREATE INDEX turns_open ON turns (session) WHERE NOT closed;

-- The host's keys for a turn. A subagent's report comes under a new key but joins the same turn.
-- The key of a forgotten turn stays, so that the turn's late events are dropped too.
CREATE TABLE turn_keys (
    session INTEGER NOT NULL,
    key TEXT NOT NULL,
    turn INTEGER NOT NULL,
    PRIMARY KEY (session, key)
) WITHOUT ROWID;

CREATE TABLE steps (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    turn INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE,
    time REAL NOT NULL,
    call_id TEXT NOT NULL,
    tool TEXT NOT NULL,
    action TEXT NOT NULL,
    ok INTEGER NOT NULL,
    files TEXT NOT NULL,  -- a JSON list
    input TEXT NOT NULL,
    output TEXT NOT NULL
);
CREATE INDEX steps_by_turn ON steps (turn, call_id);

-- What there is to sync, in the order stored: a step, or (step IS NULL) a closed turn's prompt
-- and answer. It holds no text: the outbox is a cursor over these rows.
CREATE TABLE entries (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    session INTEGER NOT NULL,
    turn INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE,
    step INTEGER
);
CREATE INDEX entries_by_session ON entries (session);
CREATE INDEX entries_by_turn ON entries (turn);

-- Ids of the events already stored, which make a retry harmless.
CREATE TABLE events (id TEXT PRIMARY KEY, time REAL NOT NULL) WITHOUT ROWID;

CREATE TABLE syncs (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    session INTEGER NOT NULL REFERENCES sessions,
    trigger TEXT NOT NULL,   -- final, auto or manual
    marker INTEGER,          -- a final sync's run: SessionEnd and the watcher both claim it
    requests INTEGER NOT NULL DEFAULT 1,  -- 0 when done; late events raise it again
    queued REAL NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    error TEXT NOT NULL DEFAULT '',
    finished REAL,
    UNIQUE (session, marker)
);
CREATE INDEX syncs_due ON syncs (seq) WHERE requests > 0;

-- A chat's dataset, when the user switched it away from its launch's.
CREATE TABLE dataset_switches (name TEXT PRIMARY KEY, dataset TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE forgotten (
    id TEXT NOT NULL,
    dataset TEXT NOT NULL,
    time REAL NOT NULL,
    PRIMARY KEY (id, dataset)
) WITHOUT ROWID;
