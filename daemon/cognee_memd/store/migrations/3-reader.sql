-- The chats that a background reader may read: those that had it from their first turn.
CREATE TABLE reader_sessions (
    session INTEGER PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    recipient TEXT NOT NULL,             -- '' once a part of the chat was captured without it
    launch TEXT NOT NULL,                -- JSON: the launch's own reader variables, never its key
    barred INTEGER NOT NULL DEFAULT 0,   -- a repository opted out, so `learn` skips it too
    due INTEGER NOT NULL DEFAULT 0,      -- the syncs that no reading has followed yet
    attempts INTEGER NOT NULL DEFAULT 0  -- calls begun since one last succeeded
);
CREATE INDEX reader_sessions_due ON reader_sessions (session) WHERE due;

CREATE TABLE reader_calls (
    day TEXT PRIMARY KEY,
    calls INTEGER NOT NULL DEFAULT 0,
    input_tokens INTEGER NOT NULL DEFAULT 0,
    output_tokens INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;
