"""What agents were handed, joined to the turns that received it and the turns that it quoted."""

from sqlite3 import Connection

from msgspec import Struct

from cognee_memd.store.browse import IN_SCOPE, Preview, Scope, iso, previews

HAS_MEMORIES = "EXISTS (SELECT 1 FROM injected WHERE injection = i.seq)"


class Quoted(Struct):
    id: str
    score: float
    form: str
    why: str
    turn: Preview | None  # None for a server's memory


class Block(Struct):
    seq: int
    time: str
    occasion: str
    characters: int
    session: str
    host: str
    project: str
    turn: Preview | None  # None at the start of a session, or when it is not stored
    memories: list[Quoted]


def latest(db: Connection, scope: Scope, before: int, limit: int) -> list[Block]:
    condition = f"{IN_SCOPE} AND i.seq < :before AND {HAS_MEMORIES}"
    return select(db, condition, scope.bind(before=before, limit=limit))


def outside_turns(db: Connection, scope: Scope, session: str, limit: int) -> list[Block]:
    condition = (
        f"i.session IN (SELECT seq FROM sessions AS s WHERE name = :name AND {IN_SCOPE})"
        f" AND +i.turn IS NULL AND {HAS_MEMORIES}"
    )
    return select(db, condition, scope.bind(name=session, limit=limit))[::-1]


def received_by(db: Connection, turn: int, limit: int) -> list[Block]:
    return select(db, "i.turn = :turn", {"turn": turn, "limit": limit})[::-1]


def quoting(db: Connection, turn: int, limit: int) -> list[Block]:
    condition = "i.seq IN (SELECT injection FROM injected WHERE turn = :turn)"
    return select(db, condition, {"turn": turn, "limit": limit})


def select(db: Connection, condition: str, values: dict[str, object]) -> list[Block]:
    rows = db.execute(
        f"SELECT i.seq, {iso('time')}, occasion, characters, name, host, project_name, turn"
        " FROM injections AS i CROSS JOIN sessions AS s ON s.seq = i.session"
        f" WHERE {condition} ORDER BY i.seq DESC LIMIT :limit",
        values,
    )
    return [
        Block(seq, time, occasion, size, name, host, project, preview(db, turn), quoted(db, seq))
        for seq, time, occasion, size, name, host, project, turn in rows.fetchall()
    ]


def quoted(db: Connection, injection: int) -> list[Quoted]:
    query = "SELECT id, score, form, why, turn FROM injected WHERE injection = ? ORDER BY position"
    return [
        Quoted(id, score, form, why, preview(db, turn))
        for id, score, form, why, turn in db.execute(query, (injection,)).fetchall()
    ]


def preview(db: Connection, turn: int | None) -> Preview | None:
    return previews(db, [turn]).get(turn) if turn else None
