"""What each session has been handed, and why. Ids, positions and our own labels are kept."""

import json
from collections.abc import Sequence
from sqlite3 import Connection
from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, astuple

from cognee_memd.store.episodes import as_json

Occasion = Literal["prompt", "brief", "anchor", "error", "file", "guard"]
# A "rule" of the user's is noted only for the viewer. It is no memory of its turn.
Form = Literal["full", "passage", "mention", "rule"]
IS_MEMORY = "form != 'rule'"

JSON_COLUMNS = ("labels", "spans")


class Span(NamedTuple):
    """The part of a text that was quoted."""

    key: str
    start: int
    end: int
    label: str = ""  # whose words the agent was told that they are
    turn: int = 0  # that holds the text, if not the memory's own
    kind: Literal["words", "code", "more"] = "words"  # "more" goes on with the span before it
    after: str = ""  # punctuation


class Injected(Struct, frozen=True):
    turn: int | None  # None for a server's memory
    id: str
    score: float
    form: Form
    why: str
    labels: list[str] = []  # our own warnings about it
    spans: list[Span] | None = None  # None if an earlier release noted it


class Injection(Struct):
    seq: int
    session: int
    turn: int | None
    time: float
    occasion: Occasion
    characters: int
    memories: list[Injected]
    rules: int = 0


class Unwritten(Struct, frozen=True):
    """What has happened to a session's context, and may not be in the database yet."""

    afresh: float = 0.0  # when it began afresh, if it did
    forms: tuple[tuple[str, Form], ...] = ()  # what it has been handed since


def forms_in(memories: Sequence[Injected], seen_keys: Sequence[str]) -> list[tuple[str, Form]]:
    others: list[tuple[str, Form]] = [(key, "full") for key in seen_keys]
    return [(each.id, each.form) for each in memories if each.form != "rule"] + others


def seen_by(subagent: str, key: str) -> str:
    """A subagent has a context of its own, so what it has seen is kept apart."""
    return f"{subagent}/{key}" if subagent else key


def record(
    db: Connection, injection: Injection, seen_keys: Sequence[str], subagent: str = ""
) -> None:
    """A turn may have been forgotten since the block was made, hence the look-ups."""
    added = db.execute(
        "INSERT INTO injections (session, turn, time, occasion, characters, rules)"
        " VALUES (:session, (SELECT seq FROM turns WHERE seq = :turn), :time, :occasion,"
        " :characters, :rules)",
        asdict(injection),
    )
    db.executemany(
        "INSERT INTO injected SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9"
        " WHERE ?3 IS NULL OR EXISTS (SELECT 1 FROM turns WHERE seq = ?3)",
        [
            (added.lastrowid, position, *columns_of(each))
            for position, each in enumerate(injection.memories)
        ],
    )
    db.executemany(
        "INSERT INTO seen VALUES (?, ?, ?) ON CONFLICT (session, key)"
        " DO UPDATE SET form = excluded.form WHERE form = 'mention' OR excluded.form = 'full'",
        [
            (injection.session, seen_by(subagent, key), form)
            for key, form in forms_in(injection.memories, seen_keys)
        ],
    )


def columns_of(memory: Injected) -> tuple[object, ...]:
    *plain, labels, spans = astuple(memory)
    return (*plain, json.dumps(labels), json.dumps(spans))


def memories_in(db: Connection, injection: int) -> list[Injected]:
    rows = db.execute("SELECT * FROM injected WHERE injection = ? ORDER BY position", (injection,))
    parsed = [{**row} | {name: json.loads(row[name]) for name in JSON_COLUMNS} for row in rows]
    return msgspec.convert(parsed, list[Injected])


def retellings(db: Connection, turns: Sequence[int]) -> dict[int, int]:
    """Those of the turns that changed no file, each with the memory that it was handed first."""
    rows = db.execute(
        "SELECT i.turn, m.turn FROM json_each(?) CROSS JOIN injections AS i ON i.turn = value"
        " CROSS JOIN injected AS m ON injection = i.seq"
        f" WHERE occasion = 'prompt' AND position = 0 AND m.turn NOT NULL AND {IS_MEMORY}"
        " AND NOT EXISTS (SELECT 1 FROM steps WHERE turn = i.turn AND action = 'edit')",
        (as_json(turns),),
    )
    return dict(rows)


def seen(
    db: Connection, session: int, keys: Sequence[str], unwritten: Unwritten, subagent: str = ""
) -> dict[str, Form]:
    stored = {seen_by(subagent, key): key for key in keys}
    rows = db.execute(
        "SELECT key, form FROM seen WHERE session = ? AND key IN (SELECT value FROM json_each(?))",
        (session, as_json(list(stored))),
    )
    found: dict[str, Form] = {} if unwritten.afresh else {stored[key]: form for key, form in rows}
    for key, form in unwritten.forms:
        if key in keys and (form == "full" or found.get(key, "mention") == "mention"):
            found[key] = form
    return found


def begin_afresh(db: Connection, session: int, time: float) -> None:
    db.execute("DELETE FROM seen WHERE session = ?", (session,))
    db.execute(
        "INSERT OR REPLACE INTO horizons SELECT ?1, ?2"
        " WHERE EXISTS (SELECT 1 FROM turns WHERE session = ?1 AND time <= ?2)",
        (session, time),
    )


def horizon(db: Connection, session: int, unwritten: Unwritten) -> float:
    """The session's turns before this time have left its model's context. 0 when none have."""
    earlier = "SELECT 1 FROM turns WHERE session = ? AND time <= ?"
    if unwritten.afresh and db.execute(earlier, (session, unwritten.afresh)).fetchone():
        return unwritten.afresh
    row = db.execute("SELECT time FROM horizons WHERE session = ?", (session,)).fetchone()
    return row[0] if row else 0.0


def recalled_count(db: Connection, session: int) -> int:
    count: int = db.execute(
        "SELECT count(DISTINCT id) FROM injections CROSS JOIN injected ON injection = seq"
        " WHERE session = ? AND form IN ('full', 'passage')",
        (session,),
    ).fetchone()[0]
    return count


def in_session(db: Connection, session: int, limit: int = 1_000) -> list[Injection]:
    """The latest ones, oldest first."""
    rows = db.execute(
        "SELECT seq, session, turn, time, occasion, characters, rules FROM injections"
        " WHERE session = ? ORDER BY seq DESC LIMIT ?",
        (session, limit),
    ).fetchall()
    found = [msgspec.convert({**row, "memories": []}, Injection) for row in reversed(rows)]
    for injection in found:
        injection.memories = memories_in(db, injection.seq)
    return found


def turn_for(db: Connection, session: int, ids: Sequence[str]) -> int | None:
    """The turn with one of these ids in the session's dataset."""
    query = (
        "SELECT max(seq) FROM turns WHERE id IN (SELECT value FROM json_each(?))"
        " AND dataset = (SELECT dataset FROM sessions WHERE seq = ?)"
    )
    turn: int | None = db.execute(query, (as_json(ids), session)).fetchone()[0]
    return turn
