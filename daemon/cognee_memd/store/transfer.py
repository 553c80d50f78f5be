"""Whole turns in and out, for `import` and `export`."""

import time
from collections.abc import Sequence
from sqlite3 import Connection

from cognee_memd.capture.records import Origin
from cognee_memd.project import Project
from cognee_memd.store import sessions, turns
from cognee_memd.store.turns import Turn
from cognee_memd.transfer.format import Kind, Line, Outcome, Tombstone, TurnLine, moment

WRITE_SECONDS = 0.003  # hooks queue behind a write
PAGE_ROWS = 200
PAGE_CHARS = 500_000
# Their ids are chosen by whoever wrote the file. Any other id is derived from the thing itself.
FREE_IDS: tuple[Kind, ...] = ("export", "sessions")
EDITABLE: tuple[Kind, ...] = ("notes", "decisions")


def add_some(db: Connection, lines: Sequence[TurnLine], kind: Kind) -> list[Outcome]:
    """Store as many of the first turns as one short write has time for."""
    deadline = time.monotonic() + WRITE_SECONDS
    outcomes = []
    for line in lines:
        outcomes.append(add(db, line, kind))
        if time.monotonic() > deadline:
            break
    return outcomes


def add(db: Connection, line: TurnLine, kind: Kind) -> Outcome:
    query = "SELECT 1 FROM forgotten WHERE id = ? AND (dataset = ? OR ?)"
    if db.execute(query, (line.id, line.dataset, kind not in FREE_IDS)).fetchone():
        return "forgotten"
    query = "SELECT seq, closed FROM turns WHERE id = ? AND dataset = ?"
    if row := db.execute(query, (line.id, line.dataset)).fetchone():
        return merge(db, turns.load(db, [row["seq"]])[0], row["closed"], line, kind)
    if not (line.prompt or line.answer or line.steps or line.correction):
        return "empty"
    session = session_for(db, line, kind)
    seconds = line.time.timestamp()
    turn = turns.add(db, line.id, session, seconds, line.project.branch, line.prompt, line.answer)
    assert turn is not None
    for step in line.steps:
        turns.add_step(db, session, turn, step, seconds)
    if line.pinned or line.replaced or line.correction:
        add_marks(db, turn, line)
    if not line.open:
        turns.close(db, session, turn)
    return "added"


def session_for(db: Connection, line: TurnLine, kind: Kind) -> int:
    origin = Origin(host=line.host, dataset=line.dataset, project=line.project)
    seconds = line.time.timestamp()
    session = sessions.find_or_add(db, line.session, origin, seconds, live=False)
    if kind in FREE_IDS and session.project_name != line.project.name:  # two projects' "s1"
        name = f"{line.session}@{line.project.name}"
        session = sessions.find_or_add(db, name, origin, seconds, live=False)
    if not session.started <= seconds <= session.active:
        db.execute(
            "UPDATE sessions SET started = min(started, ?1), active = max(active, ?1),"
            " ended = max(ended, ?1) WHERE seq = ?2 AND ended NOT NULL",
            (seconds, session.seq),
        )
    return session.seq


def merge(db: Connection, stored: Turn, closed: bool, line: TurnLine, kind: Kind) -> Outcome:
    """A turn may have grown since it was imported, or since it was exported."""
    behind, ahead = leads_to(stored, line), leads_to(line, stored)
    rewritten = not (behind and ahead) and kind in EDITABLE
    corrections = {stored.correction, line.correction} - {""}
    if not (behind or ahead or rewritten) or len(corrections) > 1:
        return "refused" if kind in FREE_IDS else "known"
    grown = behind and not (ahead and (closed or line.open))
    # The hooks of a live chat have yet to deliver the rest, and would then store it twice.
    grown = grown and sessions.get(db, stored.session_seq).ended is not None
    marked = add_marks(db, stored.seq, line)
    if grown or rewritten:
        query = "UPDATE turns SET prompt = ?, answer = ? WHERE seq = ?"
        db.execute(query, (line.prompt, line.answer, stored.seq))
        query = "SELECT coalesce(max(time), ?) FROM steps WHERE turn = ?"
        (last,) = db.execute(query, (stored.time, stored.seq)).fetchone()
        for step in line.steps[len(stored.steps) :]:
            turns.add_step(db, stored.session_seq, stored.seq, step, last)
        if closed or not line.open:
            turns.close(db, stored.session_seq, stored.seq)
    elif marked and closed:
        turns.reindex(db, stored.seq)
    return "updated" if grown or rewritten or marked else "known"


def leads_to(earlier: Turn | TurnLine, later: Turn | TurnLine) -> bool:
    return (
        earlier.prompt == later.prompt
        and later.answer.startswith(earlier.answer)
        and later.steps[: len(earlier.steps)] == earlier.steps
    )


def add_marks(db: Connection, turn: int, line: TurnLine) -> bool:
    """An import adds marks and never takes one away."""
    changed = db.execute(
        "UPDATE turns SET pinned = max(pinned, ?1), replaced = max(replaced, ?2),"
        " correction = max(correction, ?3)"
        " WHERE seq = ?4 AND (pinned < ?1 OR replaced < ?2 OR correction < ?3)",
        (line.pinned, line.replaced, line.correction, turn),
    )
    return changed.rowcount > 0


def add_tombstones(db: Connection, tombstones: Sequence[Tombstone]) -> list[Outcome]:
    """Where the outcome is "deleted", the caller has still to forget the stored turn."""
    outcomes: list[Outcome] = []
    for tombstone in tombstones:
        key = (tombstone.id, tombstone.dataset)
        query = "INSERT OR IGNORE INTO forgotten (id, dataset, time) VALUES (?, ?, ?)"
        db.execute(query, (*key, tombstone.time.timestamp()))
        stored = db.execute("SELECT 1 FROM turns WHERE id = ? AND dataset = ?", key).fetchone()
        outcomes.append("deleted" if stored else "forgotten")
    return outcomes


def tombstones_after(db: Connection, after: tuple[str, str], dataset: str) -> list[Tombstone]:
    rows = db.execute(
        "SELECT id, dataset, time FROM forgotten WHERE (id, dataset) > (?1, ?2)"
        " AND ?3 IN ('', dataset) ORDER BY id, dataset LIMIT ?4",
        (*after, dataset, PAGE_ROWS),
    )
    return [Tombstone(id, dataset, moment(seconds)) for id, dataset, seconds in rows]


def turns_after(db: Connection, after: int, dataset: str) -> tuple[list[Line], int]:
    """One page in the order stored, and where the next begins."""
    query = (
        "SELECT seq, closed FROM turns WHERE seq > ? AND ? IN ('', dataset) ORDER BY seq LIMIT ?"
    )
    page: list[Line] = []
    size = 0
    for seq, closed in db.execute(query, (after, dataset, PAGE_ROWS)).fetchall():
        for turn in turns.load(db, [seq]):
            page.append(line_of(turn, closed))
            size += len(turn.text) + sum(len(step.input) + len(step.output) for step in turn.steps)
        after = seq
        if size > PAGE_CHARS:
            break
    return page, after


def line_of(turn: Turn, closed: bool) -> TurnLine:
    return TurnLine(
        id=turn.id,
        dataset=turn.dataset,
        session=turn.session,
        host=turn.host,
        project=Project(turn.project, turn.project_name, turn.root, turn.branch),
        time=moment(turn.time),
        prompt=turn.prompt,
        answer=turn.answer,
        steps=turn.steps,
        open=not closed,
        pinned=turn.pinned,
        replaced=turn.replaced,
        correction=turn.correction,
    )
