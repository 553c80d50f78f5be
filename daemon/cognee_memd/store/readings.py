"""Which turns have been read for lessons, which are being read, and what the user has not heard."""

from collections.abc import Sequence
from sqlite3 import Connection
from typing import NamedTuple

from cognee_memd.domain.lessons import Lesson
from cognee_memd.domain.turns import Turn
from cognee_memd.store import lessons, turns
from cognee_memd.store.episodes import as_json

PRINTED = ""  # the holder of a request that a person or an agent took, which outlives the daemon
IN_LIST = "IN (SELECT value FROM json_each(?))"
# A chat that is being read waits whole, so that its next request knows the last one's lessons.
UNREAD = (
    "FROM sessions AS s CROSS JOIN turns AS t ON t.session = s.seq"
    " WHERE s.dataset = :dataset AND is_visible(s.server, :server)"
    " AND :project IN ('', s.project) AND :session IN (0, s.seq)"
    " AND t.closed AND t.kind = 'chat' AND NOT t.taken_back"
    " AND NOT EXISTS (SELECT 1 FROM readings WHERE turn = t.seq AND until IS NULL)"
    " AND s.seq NOT IN (SELECT session FROM reader_sessions WHERE barred)"
    " AND s.seq NOT IN (SELECT session FROM readings CROSS JOIN turns ON seq = turn"
    " WHERE until > :now AND holder IN ('', :holder))"
)


class Wanted(NamedTuple):
    dataset: str
    server: str
    project: str  # any, if empty
    session: int  # any, if 0
    holder: str  # this run of the daemon: a lease of an earlier run has lapsed
    now: float


def next_unread(db: Connection, wanted: Wanted, limit: int) -> list[Turn]:
    """Of the oldest chat that has any, in order."""
    query = f"SELECT t.seq, s.seq {UNREAD} ORDER BY t.time, t.seq LIMIT :limit"
    first = db.execute(query, wanted._asdict() | {"limit": 1}).fetchone()
    if first is None:
        return []
    rows = db.execute(query, wanted._asdict() | {"session": first[1], "limit": limit})
    return turns.load(db, [seq for seq, _ in rows])


def backlog(db: Connection, wanted: Wanted, most_of_a_turn: int) -> tuple[int, int]:
    """The unread chats, and about how many characters their digests have."""
    query = (
        f"SELECT count(DISTINCT s.seq), total(min(length(prompt) + length(answer), :most)) {UNREAD}"
    )
    chats, characters = db.execute(query, wanted._asdict() | {"most": most_of_a_turn}).fetchone()
    return chats, int(characters)


def before(db: Connection, turn: Turn) -> Turn | None:
    rows = db.execute(
        "SELECT seq FROM turns WHERE session = ? AND (time, seq) < (?, ?) AND NOT taken_back"
        " ORDER BY time DESC, seq DESC LIMIT 1",
        (turn.session_seq, turn.time, turn.seq),
    )
    return next(iter(turns.load(db, [seq for (seq,) in rows], with_steps=False)), None)


def lease(db: Connection, id: str, seqs: Sequence[int], holder: str, until: float | None) -> bool:
    """With no end, they count as read. False if one has been forgotten meanwhile."""
    rows = db.execute(f"SELECT seq FROM turns WHERE seq {IN_LIST}", (as_json(seqs),)).fetchall()
    if len(rows) < len(seqs):
        return False
    leases = [(seq, id, len(seqs), holder, until) for seq in seqs]
    db.executemany("INSERT OR REPLACE INTO readings VALUES (?, ?, ?, ?, ?)", leases)
    return True


def finish(db: Connection, id: str) -> bool:
    """False if it has lost a turn. What is left of it is then unread again."""
    left, size = db.execute("SELECT count(*), size FROM readings WHERE id = ?", (id,)).fetchone()
    if left != size:
        release(db, id)
        return False
    db.execute("UPDATE readings SET until = NULL WHERE id = ?", (id,))
    return True


def release(db: Connection, id: str) -> None:
    db.execute("DELETE FROM readings WHERE id = ? AND until IS NOT NULL", (id,))


def printed(db: Connection, dataset: str, project: str, quoted: Sequence[str]) -> str:
    """The open request that holds a quoted turn. For a reply that quotes none, the latest."""
    row = db.execute(
        "SELECT r.id FROM readings AS r CROSS JOIN turns AS t ON t.seq = r.turn"
        " JOIN sessions AS s ON s.seq = t.session"
        " WHERE holder = '' AND until IS NOT NULL AND t.dataset = ?1"
        " AND (t.id IN (SELECT value FROM json_each(?3)) OR ?3 = '[]' AND s.project = ?2)"
        " ORDER BY until DESC LIMIT 1",
        (dataset, project, as_json(quoted)),
    ).fetchone()
    return row[0] if row else ""


def chats_holding(db: Connection, dataset: str, server: str, ids: Sequence[str]) -> list[int]:
    rows = db.execute(
        "SELECT DISTINCT s.seq FROM turns AS t JOIN sessions AS s ON s.seq = t.session"
        f" WHERE t.id {IN_LIST} AND t.dataset = ? AND is_visible(s.server, ?)",
        (as_json(ids), dataset, server),
    )
    return [seq for (seq,) in rows]


def latest_chats(
    db: Connection, dataset: str, server: str, project: str, first: str, limit: int
) -> list[int]:
    rows = db.execute(
        "SELECT seq FROM sessions AS s WHERE dataset = ?1 AND is_visible(server, ?2)"
        " AND (project = ?3 OR name = ?4)"
        " AND EXISTS (SELECT 1 FROM turns WHERE session = s.seq AND kind = 'chat')"
        " ORDER BY name = ?4 DESC, active DESC LIMIT ?5",
        (dataset, server, project, first, limit),
    )
    return [seq for (seq,) in rows]


def whole_chat(db: Connection, session: int) -> list[Turn]:
    return [turn for turn in turns.load(db, turns.in_session(db, session)) if not turn.taken_back]


def forgotten_among(db: Connection, dataset: str, ids: Sequence[str]) -> set[str]:
    query = f"SELECT id FROM forgotten WHERE id {IN_LIST} AND dataset = ?"
    return {id for (id,) in db.execute(query, (as_json(ids), dataset))}


def announce(db: Connection, dataset: str, id: str) -> None:
    db.execute("INSERT OR IGNORE INTO untold VALUES (?, ?)", (dataset, id))


def untold(db: Connection, dataset: str, project: str, server: str) -> list[Lesson]:
    rows = db.execute(
        "SELECT body FROM untold AS u CROSS JOIN lessons AS l USING (id, dataset)"
        " CROSS JOIN sessions AS s ON s.seq = l.session"
        " WHERE u.dataset = ? AND latest AND s.project = ? AND is_visible(s.server, ?)"
        " ORDER BY l.seq",
        (dataset, project, server),
    )
    return [lessons.decode(body) for (body,) in rows]


def told(db: Connection, dataset: str, ids: Sequence[str]) -> None:
    db.execute(f"DELETE FROM untold WHERE id {IN_LIST} AND dataset = ?", (as_json(ids), dataset))
