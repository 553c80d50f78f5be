"""Which lessons a server is to hold, and what it holds of them."""

from collections.abc import Sequence
from sqlite3 import Connection

from msgspec import Struct
from msgspec.structs import replace

from cognee_memd.domain.lessons import Lesson, has_fallen
from cognee_memd.domain.turns import Turn
from cognee_memd.store import lessons, turns
from cognee_memd.store.episodes import as_json

IN_DOUBT = "?"  # the digest while a write is under way


class Change(Struct):
    """A row of the view `unshared`."""

    id: str
    dataset: str
    session: int
    version: int
    digest: str


def changes(db: Connection, session: int) -> list[Change]:
    """Deletions come last: they need a permission that a writer may lack."""
    query = "SELECT * FROM unshared WHERE session = ? ORDER BY version = 0, version"
    return [Change(*row) for row in db.execute(query, (session,))]


def to_hold(db: Connection, change: Change, server: str) -> tuple[Lesson, Turn] | None:
    """The lesson and its last turn, if the server is to have it."""
    row = db.execute("SELECT body FROM lessons WHERE seq = ?", (change.version,)).fetchone()
    if row is None:
        return None
    lesson = lessons.decode(row["body"])
    if lesson.author or lesson.scope in ("task", "everywhere") or lesson.state == "suggested":
        return None
    if has_fallen(lesson, lessons.fallen_turns(db, change.dataset)):
        lesson = replace(lesson, state="retired")
    if lesson.state != "in force" and not change.digest:  # nobody there has heard of it
        return None
    sources = db.execute(
        "SELECT t.seq, s.server = ?1 OR d.server = ?1"
        "  AND d.consented >= (SELECT min(seq) FROM entries WHERE turn = t.seq) AS went"
        " FROM lesson_turns AS l JOIN turns AS t ON t.seq = l.turn"
        " JOIN sessions AS s ON s.seq = t.session LEFT JOIN deliveries AS d ON d.session = s.seq"
        " WHERE l.id = ?2 AND l.dataset = ?3 ORDER BY t.time",
        (server, change.id, change.dataset),
    ).fetchall()
    # Its words may come from any of its turns, so one that stayed here keeps it here.
    if not sources or not all(source["went"] for source in sources):
        return None
    return next(((lesson, turn) for turn in turns.load_bare(db, [sources[-1]["seq"]])), None)


def begin(db: Connection, change: Change) -> None:
    """From here on the server may hold it, whatever becomes of the write."""
    settle(db, Change(change.id, change.dataset, change.session, -1, ""), IN_DOUBT)


def settle(db: Connection, change: Change, digest: str) -> None:
    key = change.id, change.dataset
    if change.version:
        query = "INSERT OR REPLACE INTO lesson_copies VALUES (?, ?, ?, ?, ?)"
        db.execute(query, (*key, change.session, change.version, digest))
    else:
        db.execute("DELETE FROM lesson_copies WHERE id = ? AND dataset = ?", key)


def note_erased(db: Connection, dataset: str, turn_ids: Sequence[str]) -> None:
    """The server has lost these turns' lessons. Those that are still here go again."""
    db.execute(
        "UPDATE lesson_copies SET version = 0, digest = ?3 WHERE dataset = ?1 AND digest != ''"
        " AND id IN (SELECT l.id FROM turns AS t JOIN lesson_turns AS l ON l.turn = t.seq"
        "  WHERE t.dataset = ?1 AND t.id IN (SELECT value FROM json_each(?2)))",
        (dataset, as_json(turn_ids), IN_DOUBT),
    )
