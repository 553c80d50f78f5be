"""What each server has been sent. The outbox is a cursor over `entries`, never a copy of them."""

from sqlite3 import Connection
from typing import Literal

from msgspec import Struct

from cognee_memd.domain.export_lines import INDEXED

Action = Literal["send", "improve", "erase", "share"]
LAST_QUEUED = "coalesce(consented, (SELECT max(seq) FROM entries), 0)"
# What may leave a server with something to be sent. In embedded mode none of it happens.
CHANGED = (
    "INSERT ON entries WHEN (SELECT server != '' FROM sessions WHERE seq = new.session)",
    "INSERT ON deliveries",
    "UPDATE OF key, consented, stale, owes_improve ON deliveries",
    "INSERT ON deletions",
    "UPDATE ON deletions",
    "DELETE ON deletions",
    "INSERT ON lessons WHEN EXISTS (SELECT 1 FROM deliveries)",
    "DELETE ON lessons WHEN EXISTS (SELECT 1 FROM deliveries)",
    "UPDATE ON lesson_copies",
)


class Route(Struct, frozen=True):
    server: str
    key: str
    dataset: str


class Delivery(Struct):
    session: int
    server: str
    key: str
    dataset: str
    account: str
    dataset_id: str
    remote: str
    sent: int
    improved: int
    cached: int
    stale: bool

    @property
    def route(self) -> Route:
        return Route(self.server, self.key, self.dataset)


class Backlog(Struct):
    server: str
    entries: int
    oldest: float


class SetAside(Struct):
    turn: str
    server: str
    dataset: str
    error: str


class Dropped(Struct):
    dropped: int  # writes
    deletions: int


class History(Struct):
    """What a dataset holds that was never meant for a server."""

    sessions: int
    turns: int
    entries: int
    characters: int
    through: int


def select(db: Connection, condition: str, *values: object) -> list[Delivery]:
    query = f"SELECT {', '.join(Delivery.__struct_fields__)} FROM deliveries AS d {condition}"
    return [Delivery(*row) for row in db.execute(query, values)]


def delivery(db: Connection, session: int) -> Delivery | None:
    return next(iter(select(db, "WHERE session = ?", session)), None)


def unregistered(db: Connection) -> list[int]:
    """Sessions from the spool, which no launch has vouched for."""
    query = "SELECT seq FROM sessions WHERE server != '' EXCEPT SELECT session FROM deliveries"
    return [seq for (seq,) in db.execute(query)]


def register(db: Connection, sessions: list[int]) -> None:
    db.executemany(
        "INSERT OR IGNORE INTO deliveries (session, server, dataset)"
        " SELECT seq, server, dataset FROM sessions WHERE seq = ? AND server != ''",
        [(session,) for session in sessions],
    )


def assign_key(db: Connection, session: int, server: str, key: str) -> None:
    register(db, [session])
    db.execute(
        "UPDATE deliveries SET key = ?3, key_refused = 0"
        " WHERE session = ?1 AND server = ?2 AND key != ?3",
        (session, server, key),
    )


def note_key_refused(db: Connection, route: Route) -> None:
    query = "UPDATE deliveries SET key_refused = 1 WHERE server = ? AND key = ? AND key != ''"
    db.execute(query, (route.server, route.key))


def replace_refused_keys(db: Connection, server: str, key: str) -> None:
    query = "UPDATE deliveries SET key = ?, key_refused = 0 WHERE server = ? AND key_refused"
    db.execute(query, (key, server))


def bind(db: Connection, session: int, account: str, dataset_id: str) -> None:
    query = "UPDATE deliveries SET account = ?, dataset_id = ? WHERE session = ?"
    db.execute(query, (account, dataset_id, session))


def due(db: Connection) -> dict[tuple[Action, Route], list[int]]:
    """The sessions that need each action. Other people's turns to erase come with no session."""
    rows = db.execute(
        """
        SELECT 'send', server, key, dataset, session FROM deliveries AS d
        WHERE stale OR EXISTS (SELECT 1 FROM unsent WHERE session = d.session)
        UNION SELECT 'improve', server, key, dataset, session FROM deliveries AS d
        WHERE owes_improve
        AND NOT EXISTS (SELECT 1 FROM deletions WHERE session = d.session AND owed)
        UNION SELECT 'erase', x.server, coalesce(d.key, x.key), x.dataset, session
        FROM deletions AS x LEFT JOIN deliveries AS d USING (session) WHERE owed
        UNION SELECT 'share', d.server, d.key, d.dataset, d.session
        FROM unshared AS u JOIN deliveries AS d ON d.session = u.session
        ORDER BY 5
        """
    )
    found: dict[tuple[Action, Route], list[int]] = {}
    for action, server, key, dataset, session in rows:
        sessions = found.setdefault((action, Route(server, key, dataset)), [])
        sessions += [session] if session else []
    return found


def count_unsent(db: Connection, session: int) -> int:
    query = "SELECT count(*) FROM unsent WHERE session = ?"
    return int(db.execute(query, (session,)).fetchone()[0])


def advance(db: Connection, session: int, entry: int, refusal: str = "") -> None:
    db.execute(
        "UPDATE deliveries SET sent = ?2, reached = max(reached, ?2), cached = cached + ?3"
        " WHERE session = ?1",
        (session, entry, not refusal),
    )
    if refusal:
        query = "INSERT OR REPLACE INTO set_aside SELECT seq, ? FROM entries WHERE seq = ?"
        db.execute(query, (refusal, entry))


def note_improved(db: Connection, session: int, entry: int) -> None:
    query = "UPDATE deliveries SET improved = ?, owes_improve = 0 WHERE session = ?"
    db.execute(query, (entry, session))


def set_stale(db: Connection, session: int) -> None:
    db.execute("UPDATE deliveries SET stale = 1 WHERE session = ?", (session,))


def rename(db: Connection, session: int) -> str:
    """Leave behind a session cache that cannot be emptied. Return the next one's name."""
    query = "SELECT remote FROM deliveries WHERE session = ?"
    first, _, number = db.execute(query, (session,)).fetchone()[0].partition("_")
    name = f"{first}_{int(number or 1) + 1}"
    db.execute("UPDATE deliveries SET remote = ? WHERE session = ?", (name, session))
    return name


def rewind(db: Connection, session: int) -> None:
    """The session cache is empty: queue again whatever had not reached the graph."""
    query = "UPDATE deliveries SET sent = improved, cached = 0, stale = 0 WHERE session = ?"
    db.execute(query, (session,))
    query = "DELETE FROM set_aside WHERE entry IN (SELECT seq FROM unsent WHERE session = ?)"
    db.execute(query, (session,))


def start_over(db: Connection, session: int, improve: bool, held: set[tuple[str, bool]]) -> None:
    """The graph is about to lose the session too. `held` is its records: turn id and `is_step`.

    What should be in the graph and is not was forgotten elsewhere or dropped, and stays out.
    """
    built = db.execute(
        "SELECT e.seq, t.id, e.step NOT NULL FROM deliveries AS d"
        " JOIN entries AS e ON e.session = d.session AND e.seq <= d.improved"
        " JOIN turns AS t ON t.seq = e.turn"
        " WHERE d.session = ? AND e.seq NOT IN (SELECT entry FROM set_aside)",
        (session,),
    ).fetchall()
    gone = [(seq,) for seq, id, is_step in built if not held & {(id, False), (id, bool(is_step))}]
    db.executemany("DELETE FROM entries WHERE seq = ?", gone)
    db.execute(
        "UPDATE deliveries SET owes_improve = owes_improve OR improved OR ?, improved = 0"
        " WHERE session = ?",
        (improve, session),
    )
    rewind(db, session)


def backlog(db: Connection) -> list[Backlog]:
    rows = db.execute(
        "SELECT s.server, count(*), min(t.time) FROM sessions AS s"
        " CROSS JOIN entries AS e ON e.session = s.seq JOIN turns AS t ON t.seq = e.turn"
        " WHERE s.server != '' AND s.seq NOT IN (SELECT session FROM deliveries) GROUP BY 1"
        " UNION ALL SELECT d.server, count(*), min(t.time) FROM unsent AS e"
        " JOIN deliveries AS d USING (session) JOIN turns AS t ON t.seq = e.turn GROUP BY 1"
    )
    return [Backlog(*row) for row in rows]


def set_aside(db: Connection) -> list[SetAside]:
    rows = db.execute(
        "SELECT t.id, d.server, d.dataset, a.error FROM set_aside AS a"
        " CROSS JOIN entries AS e ON e.seq = a.entry JOIN turns AS t ON t.seq = e.turn"
        " JOIN deliveries AS d ON d.session = e.session ORDER BY a.entry"
    )
    return [SetAside(*row) for row in rows]


def requeue_set_aside(db: Connection) -> int:
    """Move them to the back of the queue."""
    chosen = "FROM entries WHERE seq IN (SELECT entry FROM set_aside)"
    moved = db.execute(f"SELECT seq, session, turn, step {chosen} ORDER BY seq").fetchall()
    for seq, session, turn, step in moved:
        query = "INSERT INTO entries (session, turn, step) VALUES (?, ?, ?)"
        db.execute(query, (session, turn, step))
        db.execute("DELETE FROM entries WHERE seq = ?", (seq,))
        admit_newest(db, session)
    return len(moved)


def admit_newest(db: Connection, session: int) -> None:
    """Let the session's newest entry go. History that nobody agreed to upload moves behind it."""
    query = (
        "SELECT consented, (SELECT max(seq) FROM entries WHERE session = ?1)"
        " FROM deliveries WHERE session = ?1"
    )
    consented, newest = db.execute(query, (session,)).fetchone()
    db.execute("UPDATE deliveries SET owes_improve = 1 WHERE session = ?", (session,))
    if consented is None:
        return
    held = "FROM entries WHERE session = ? AND seq > ? AND seq < ?"
    span = session, consented, newest
    db.execute(
        f"INSERT INTO entries (session, turn, step) SELECT session, turn, step {held} ORDER BY seq",
        span,
    )
    db.execute(f"DELETE {held}", span)
    db.execute("UPDATE deliveries SET consented = ? WHERE session = ?", (newest, session))


def was_uploaded(db: Connection, session: int, turn: int) -> bool:
    """Whether the turn is local history, and the user agreed to send all that it holds."""
    query = (
        "SELECT 1 FROM deliveries WHERE session = ?"
        " AND consented >= (SELECT max(seq) FROM entries WHERE turn = ?)"
    )
    return db.execute(query, (session, turn)).fetchone() is not None


def hand_over(db: Connection, session: int, key: str, account: str, datasets: list[str]) -> None:
    """Send the session's rest with this key: as a new session, if its old one is out of reach."""
    query = "UPDATE deliveries SET key = ?, key_refused = 0 WHERE session = ?"
    db.execute(query, (key, session))
    old = delivery(db, session)
    if old and old.account and (old.account != account or old.dataset_id not in datasets):
        bind(db, session, "", "")
        set_stale(db, session)


def unfinished(db: Connection, server: str) -> list[Delivery]:
    condition = (
        "WHERE server = ? AND (sent > improved"
        " OR EXISTS (SELECT 1 FROM unsent WHERE session = d.session)"
        " OR session IN (SELECT session FROM unshared)"
        " OR session IN (SELECT session FROM deletions WHERE owed))"
    )
    return select(db, condition, server)


def abandon(db: Connection, server: str) -> Dropped | None:
    """Give up on all that waits for a server, if there is one. The local store keeps it."""
    register(db, unregistered(db))
    query = "SELECT server FROM deliveries UNION SELECT server FROM deletions"
    if server not in {known for (known,) in db.execute(query)}:
        return None
    dropped = sum(queue.entries for queue in backlog(db) if queue.server == server)
    query = "SELECT owed FROM deletions WHERE server = ?"
    deletions = sum(owed for (owed,) in db.execute(query, (server,)))
    db.execute("DELETE FROM deletions WHERE server = ?", (server,))
    db.execute(
        "DELETE FROM set_aside WHERE entry IN (SELECT e.seq FROM deliveries AS d"
        " JOIN entries AS e USING (session) WHERE d.server = ?)",
        (server,),
    )
    db.execute(
        f"UPDATE deliveries SET sent = {LAST_QUEUED}, improved = {LAST_QUEUED}, stale = 0,"
        " owes_improve = 0 WHERE server = ?",
        (server,),
    )
    waiting = "FROM unshared WHERE session IN (SELECT session FROM deliveries WHERE server = ?)"
    db.execute(f"INSERT OR REPLACE INTO lesson_copies SELECT * {waiting}", (server,))
    db.execute(
        f"DELETE FROM lesson_copies WHERE (id, dataset) IN (SELECT id, dataset {waiting})",
        (server,),
    )
    return Dropped(dropped, deletions)


LOCAL_ONLY = f"""
    FROM sessions AS s LEFT JOIN deliveries AS d ON d.session = s.seq
    CROSS JOIN entries AS e ON e.session = s.seq AND e.seq > coalesce(d.consented, 0)
    WHERE s.server = '' AND s.dataset = :dataset AND coalesce(d.server, :server) = :server
    AND s.host != '{INDEXED}'
"""


def count_local_only(db: Connection, server: str, dataset: str) -> int:
    target = {"server": server, "dataset": dataset}
    return int(db.execute(f"SELECT count(*) {LOCAL_ONLY}", target).fetchone()[0])


def local_history(db: Connection, server: str, dataset: str) -> History:
    row = db.execute(
        "SELECT count(DISTINCT s.seq), count(DISTINCT e.turn), count(*), total(iif(e.step IS NULL,"
        " (SELECT length(prompt) + length(answer) FROM turns WHERE seq = e.turn)"
        " + (SELECT total(length(text)) FROM sayings WHERE turn = e.turn),"
        " (SELECT length(input) + length(output) FROM steps WHERE seq = e.step))),"
        f" coalesce(max(e.seq), 0) {LOCAL_ONLY}",
        {"server": server, "dataset": dataset},
    ).fetchone()
    return History(*map(int, row))


def consent(db: Connection, route: Route, through: int) -> None:
    db.execute("DELETE FROM lesson_copies WHERE digest = ''")  # these turns may have held them back
    db.execute(
        "INSERT INTO deliveries (session, server, dataset, key, consented, owes_improve)"
        f" SELECT s.seq, :server, :dataset, :key, :through, 1 {LOCAL_ONLY} AND e.seq <= :through"
        " GROUP BY s.seq ON CONFLICT (session)"
        " DO UPDATE SET consented = :through, owes_improve = 1",
        {"server": route.server, "dataset": route.dataset, "key": route.key, "through": through},
    )


def note_forgotten(db: Connection, turn: int) -> None:
    """Call this in the transaction that deletes the turn or cuts its text, and before that."""
    query = (
        "SELECT session, (SELECT min(seq) FROM entries WHERE turn = ?1) FROM turns WHERE seq = ?1"
    )
    session, first = db.execute(query, (turn,)).fetchone()
    register(db, [session])
    # The entry next in line may be on its way at this moment, so it counts as sent.
    row = db.execute(
        "SELECT account != '' AND ?2 NOT NULL AND NOT EXISTS (SELECT 1 FROM entries"
        " WHERE session = ?1 AND seq > reached AND seq < ?2) FROM deliveries WHERE session = ?1",
        (session, first),
    ).fetchone()
    if row is None:
        return
    db.execute(
        "INSERT OR REPLACE INTO deletions (id, server, dataset, session, owed)"
        " SELECT t.id, d.server, d.dataset, d.session, ? FROM turns AS t"
        " JOIN deliveries AS d USING (session) WHERE t.seq = ?",
        (row[0], turn),
    )
    if row[0]:
        set_stale(db, session)
