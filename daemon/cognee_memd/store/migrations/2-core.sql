-- What a memory is: chat, note, decision (a decision record) or commit. Format 1 said it in `host`.
ALTER TABLE turns ADD COLUMN kind TEXT NOT NULL DEFAULT 'chat';
UPDATE turns SET kind = (
    SELECT CASE host WHEN 'git' THEN 'commit' WHEN 'decisions' THEN 'decision' ELSE 'note' END
    FROM sessions WHERE seq = session
) WHERE session IN (
    SELECT seq FROM sessions WHERE host IN ('remember', 'notes', 'decisions', 'git')
);
