"""The commits that were indexed unasked. They are derived from git, and may be dropped again."""

import time
from collections.abc import Sequence
from sqlite3 import Connection
from typing import NamedTuple

from cognee_memd.base.project import Project
from cognee_memd.domain.export_lines import INDEXED, TurnLine
from cognee_memd.store import derivations, index, projects, transfer, turns
from cognee_memd.store.derivations import Urgency
from cognee_memd.store.transfer import MARKED, WRITE_SECONDS

MADE = "made "  # before a commit's key, where that leads to the chat's turn that made it


class Held(NamedTuple):
    seq: int
    id: str
    marked: bool


class Stock(NamedTuple):
    """What a dataset has of one project's commits."""

    project: str
    indexed: dict[str, Held]  # by key
    settled: set[str]  # the keys of those that were imported, forgotten or made in a chat
    said: dict[str, list[tuple[int, str]]]  # by subject, a chat's turn and its commit message


def stock(db: Connection, dataset: str, project: Project) -> Stock:
    found = Stock(projects.look_up(db, project).id, {}, set(), {})
    rows = db.execute(
        f"SELECT k.key, s.host, s.dataset, t.seq, t.id, {MARKED} FROM sessions AS s"
        " CROSS JOIN turn_keys AS k ON k.session = s.seq LEFT JOIN turns AS t ON t.seq = k.turn"
        " WHERE s.project = ? AND instr(k.key, '#')",
        (found.project,),
    )
    for key, host, its_dataset, seq, id, marked in rows:
        if seq and its_dataset == dataset and host == INDEXED:
            found.indexed[key] = Held(seq, id, bool(marked))
        elif not seq or its_dataset == dataset:
            found.settled.add(key.removeprefix(MADE))
    rows = db.execute(
        "SELECT t.seq, y.text FROM sessions AS s CROSS JOIN turns AS t ON t.session = s.seq"
        " CROSS JOIN sayings AS y ON y.turn = t.seq"
        " WHERE s.dataset = ? AND s.project = ? AND occasion = 'commit' AND NOT y.refused",
        (dataset, found.project),
    )
    for turn, text in rows:
        found.said.setdefault(text.partition("\n")[0].strip(), []).append((turn, text))
    return found


def lines_of(db: Connection, seqs: Sequence[int]) -> dict[int, TurnLine]:
    return {turn.seq: transfer.line_of(db, turn, closed=True) for turn in turns.load(db, seqs)}


def add_some(db: Connection, lines: Sequence[TurnLine]) -> int:
    """Store as many as one short write has time for. None gets an entry, so no server sees it."""
    deadline = time.monotonic() + WRITE_SECONDS
    for done, line in enumerate(lines, 1):
        add(db, line)
        if time.monotonic() > deadline:
            return done
    return len(lines)


def add(db: Connection, line: TurnLine) -> None:
    if transfer.has_turns(db, [line.id], line.dataset):
        return
    session, seconds = transfer.session_for(db, line, "commits"), line.time.timestamp()
    if turns.was_forgotten(db, line.id):  # perhaps on another machine; a rebase must not undo it
        transfer.bind_key(db, session, 0, line)
    elif turn := turns.add(db, line.id, session, seconds, "", line.prompt, line.answer, "commit"):
        transfer.bind_key(db, session, turn, line)
        for step in line.steps:
            turns.add_local_step(db, turn, step, seconds)
        db.execute("UPDATE turns SET closed = 1 WHERE seq = ?", (turn,))
        derivations.queue(db, turn, Urgency.IMPORTED)


def note_made(db: Connection, made: dict[str, int]) -> None:
    """The key outlives the chat's turn, so forgetting that does not let its commit in."""
    db.executemany(
        "INSERT OR IGNORE INTO turn_keys SELECT session, ?, seq FROM turns WHERE seq = ?",
        [(MADE + key, turn) for key, turn in made.items()],
    )


def rename(db: Connection, dataset: str, renamed: Sequence[tuple[Held, str]]) -> None:
    """After a rebase, a commit goes by its new hash and keeps what was said of it."""
    for held, id in renamed:
        query = "UPDATE OR IGNORE turns SET id = ? WHERE seq = ?"
        if not db.execute(query, (id, held.seq)).rowcount:
            continue
        for table in ("retellings", "disputes"):
            db.execute(
                f"UPDATE OR IGNORE {table} SET memory = ? WHERE memory = ?"
                " AND (SELECT dataset FROM turns WHERE seq = turn) = ?",
                (id, held.id, dataset),
            )
        db.execute(
            "UPDATE turns INDEXED BY turns_marked SET replaced_by = ? WHERE replaced_by = ?"
            " AND dataset = ? AND (pinned OR replaced OR correction != '')",
            (id, held.id, dataset),
        )


def drop(db: Connection, seqs: Sequence[int]) -> list[int]:
    """Return those that went. Unlike forgetting, it leaves no trace, so they can come again."""
    dropped = []
    for turn in seqs:
        row = db.execute(
            "SELECT session FROM turns AS t JOIN sessions AS s ON s.seq = t.session"
            f" WHERE t.seq = ? AND host = ? AND NOT {MARKED}",
            (turn, INDEXED),
        ).fetchone()
        if row:
            dropped.append(turn)
            index.unindex_turn(db, turn)
            db.execute("DELETE FROM turns WHERE seq = ?", (turn,))
            db.execute("DELETE FROM turn_keys WHERE session = ? AND turn = ?", (row[0], turn))
            db.execute(
                "DELETE FROM sessions WHERE seq = ?1"
                " AND NOT EXISTS (SELECT 1 FROM turns WHERE session = ?1)"
                " AND NOT EXISTS (SELECT 1 FROM turn_keys WHERE session = ?1)",
                (row[0],),
            )
    return dropped


def after_the_rest(db: Connection, seqs: Sequence[int]) -> list[int]:
    """The indexed commits among these turns go last. A bare subject counts only if it is all."""
    indexed = {turn.seq: turn for turn in turns.load_bare(db, seqs) if turn.host == INDEXED}
    rest = [seq for seq in seqs if seq not in indexed]
    return rest + [seq for seq, turn in indexed.items() if turn.answer] or list(indexed)
