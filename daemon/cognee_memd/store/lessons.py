"""The lessons that were written, in all their versions."""

from sqlite3 import Connection

import msgspec

from cognee_memd.domain.lessons import Lesson
from cognee_memd.store.episodes import as_json

CHANGED = ("INSERT ON lessons", "DELETE ON lessons")
# Whatever else can change whether a lesson holds, and where.
GROUNDS_CHANGED = (
    "UPDATE OF replaced, taken_back, session ON turns",
    "UPDATE OF name, project, server ON sessions",
)

decode = msgspec.json.Decoder(Lesson).decode


def save(db: Connection, dataset: str, lesson: Lesson) -> bool:
    """As its newest version. False if a turn that it quotes is not here, or was forgotten."""
    turns = db.execute(
        "SELECT seq, session FROM turns WHERE id IN (SELECT value FROM json_each(?))"
        " AND dataset = ? ORDER BY time, seq",
        (as_json(lesson.turns), dataset),
    ).fetchall()
    if not turns or len(turns) < len(lesson.turns):
        return False
    key = lesson.id, dataset
    db.execute("UPDATE lessons SET latest = 0 WHERE id = ? AND dataset = ?", key)
    db.execute(
        "INSERT INTO lessons (id, dataset, session, body) VALUES (?, ?, ?, ?)",
        (*key, turns[-1]["session"], msgspec.json.encode(lesson).decode()),
    )
    rows = [(turn, *key) for turn, _ in turns]
    db.executemany("INSERT OR IGNORE INTO lesson_turns VALUES (?, ?, ?)", rows)
    return True


def history(db: Connection, id: str, dataset: str) -> list[Lesson]:
    """Oldest first, and empty if no written lesson has this id."""
    query = "SELECT body FROM lessons WHERE id = ? AND dataset = ? ORDER BY seq"
    return [decode(body) for (body,) in db.execute(query, (id, dataset))]


def reaching(db: Connection, dataset: str, project: str, server: str = "") -> list[Lesson]:
    """The project's, whatever their state, and the rules for everywhere. Oldest first."""
    rows = db.execute(
        "SELECT body FROM lessons AS l CROSS JOIN sessions AS s ON s.seq = l.session"
        " WHERE latest AND l.dataset = ? AND is_visible(s.server, ?) AND (s.project = ?"
        " OR json_extract(body, '$.scope') = 'everywhere'"
        " AND json_extract(body, '$.state') = 'in force') ORDER BY l.seq",
        (dataset, server, project),
    )
    return [decode(body) for (body,) in rows]


def fallen_turns(db: Connection, dataset: str) -> set[str]:
    """The ids of the quoted turns that the user has taken back or retired."""
    rows = db.execute(
        "SELECT t.id FROM lesson_turns AS l CROSS JOIN turns AS t ON t.seq = l.turn"
        " WHERE l.dataset = ? AND (t.taken_back OR t.replaced)",
        (dataset,),
    )
    return {id for (id,) in rows}
