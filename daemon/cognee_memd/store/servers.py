"""What we keep about servers beside the outbox: deletions owed, shared datasets, observer use."""

from sqlite3 import Connection

from msgspec import Struct

from cognee_memd.domain.events import Step
from cognee_memd.domain.export_lines import INDEXED
from cognee_memd.domain.marks import Marks
from cognee_memd.domain.turns import Turn
from cognee_memd.store import curate, turns
from cognee_memd.store.outbox import Route


class Deletion(Struct):
    id: str
    server: str
    key: str
    dataset: str
    session: int | None

    @property
    def route(self) -> Route:
        return Route(self.server, self.key, self.dataset)


class Outgoing(Struct):
    seq: int
    turn: Turn
    step: Step | None
    marks: Marks | None = None


def next_outgoing(db: Connection, session: int) -> Outgoing | None:
    query = "SELECT seq, turn, step FROM unsent WHERE session = ? ORDER BY seq LIMIT 1"
    # The turn may be forgotten between the two reads; its entries then go with it.
    while entry := db.execute(query, (session,)).fetchone():
        seq, turn, step = entry
        if found := turns.load(db, [turn], with_steps=step is None):
            marks = curate.in_force(db, turn) if step is None else None
            return Outgoing(seq, found[0], load_step(db, step), marks)
    return None


def load_step(db: Connection, seq: int | None) -> Step | None:
    query = "SELECT tool, action, input, output, ok, refused FROM steps WHERE seq = ?"
    row = db.execute(query, (seq,)).fetchone()
    return Step(**{**row, "ok": bool(row["ok"]), "refused": bool(row["refused"])}) if row else None


def deletions(db: Connection) -> list[Deletion]:
    query = (
        "SELECT id, x.server, coalesce(d.key, x.key), x.dataset, session"
        " FROM deletions AS x LEFT JOIN deliveries AS d USING (session) WHERE owed"
    )
    return [Deletion(*row) for row in db.execute(query)]


def deleted_from(db: Connection, server: str, dataset: str) -> set[str]:
    """The ids of our own turns that this server was to delete."""
    query = "SELECT id FROM deletions WHERE server = ? AND dataset = ? AND session NOT NULL"
    return {id for (id,) in db.execute(query, (server, dataset))}


def queue_deletions(db: Connection, route: Route, ids: list[str], time: float) -> None:
    for id in ids:
        db.execute(
            "INSERT OR REPLACE INTO deletions (id, server, dataset, key) VALUES (?, ?, ?, ?)",
            (id, route.server, route.dataset, route.key),
        )
        db.execute("INSERT OR IGNORE INTO forgotten VALUES (?, ?, ?)", (id, route.dataset, time))


def rekey_deletions(db: Connection, old: Route, key: str) -> None:
    query = "UPDATE deletions SET key = ? WHERE server = ? AND key = ?"
    db.execute(query, (key, old.server, old.key))


def finish_deletions(db: Connection, done: list[Deletion]) -> None:
    db.executemany(
        "UPDATE deletions SET owed = 0 WHERE id = ? AND server = ? AND dataset = ?",
        [(deletion.id, deletion.server, deletion.dataset) for deletion in done],
    )


def known_here(db: Connection, dataset: str, ids: list[str]) -> set[str]:
    """The ids on which the local store has the last word: it holds them, or has forgotten them."""
    query = (
        "SELECT 1 FROM forgotten WHERE id = ?1 AND dataset = ?2"
        " UNION ALL SELECT 1 FROM turns WHERE id = ?1 AND dataset = ?2"
        " UNION ALL SELECT 1 FROM lessons WHERE id = ?1 AND dataset = ?2"
        " UNION ALL SELECT 1 FROM lesson_copies WHERE id = ?1 AND dataset = ?2"
    )
    return {id for id in ids if db.execute(query, (id, dataset)).fetchone()}


def sessions_being_erased(db: Connection) -> set[str]:
    query = "SELECT remote FROM deletions JOIN deliveries USING (session) WHERE owed"
    return {remote for (remote,) in db.execute(query)}


def shared_dataset(db: Connection, server: str, account: str, name: str) -> str | None:
    query = "SELECT id FROM shared_datasets WHERE server = ? AND account = ? AND name = ?"
    row = db.execute(query, (server, account, name)).fetchone()
    return row[0] if row else None


def note_shared(db: Connection, server: str, account: str, name: str, id: str) -> None:
    query = "INSERT OR REPLACE INTO shared_datasets VALUES (?, ?, ?, ?)"
    db.execute(query, (server, account, name, id))


def turns_by_dataset(db: Connection) -> dict[str, int]:
    query = (
        "SELECT s.dataset, count(*) FROM sessions AS s CROSS JOIN turns ON session = s.seq"
        " WHERE host != ? GROUP BY 1"
    )
    return dict(db.execute(query, (INDEXED,)).fetchall())


def observer_calls(db: Connection, day: str) -> int:
    row = db.execute("SELECT calls FROM observer_calls WHERE day = ?", (day,)).fetchone()
    return row[0] if row else 0


def spend_observer_call(db: Connection, day: str, cap: int) -> bool:
    if observer_calls(db, day) >= cap:
        return False
    query = (
        "INSERT INTO observer_calls VALUES (?, 1) ON CONFLICT (day) DO UPDATE SET calls = calls + 1"
    )
    db.execute(query, (day,))
    return True


def never_held(db: Connection, ids: list[str]) -> list[str]:
    return [id for id in ids if not turns.was_forgotten(db, id)]
