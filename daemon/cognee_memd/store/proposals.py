"""The changes that wait for the user's yes."""

import time
from collections.abc import Sequence
from sqlite3 import Connection

import msgspec
from msgspec.structs import asdict

from cognee_memd.domain.lessons import CHOICE
from cognee_memd.domain.proposals import Change, Proposal
from cognee_memd.domain.turns import Turn
from cognee_memd.store import lessons, rules, statements, turns

AGENTS_SECONDS = 7 * 86_400  # a no in the chat is not read, so an agent's proposal lapses
IS_CURRENT = "(source != 'agent' OR time > :since)"


def add(db: Connection, turn: int, proposal: Proposal) -> bool:
    """Whether it is new. `turn` holds the memory that it is about."""
    return bool(
        db.execute(
            "INSERT OR IGNORE INTO proposals VALUES (:id, :turn, :dataset,"
            " :memory, :change, :text, :undo, :source, :chat, :time, :by_agent)",
            asdict(proposal) | {"id": proposal.id, "turn": turn},
        ).rowcount
    )


def renew(db: Connection, asked: Sequence[tuple[int, Proposal]]) -> None:
    """Add an agent's proposals, each with its turn, and drop those that have lapsed."""
    db.execute(f"DELETE FROM proposals WHERE NOT {IS_CURRENT}", {"since": lapsed_before()})
    remove(db, [proposal.id for _, proposal in asked])
    for turn, proposal in asked:
        if db.execute("SELECT 1 FROM turns WHERE seq = ?", (turn,)).fetchone():
            add(db, turn, proposal)


def remove(db: Connection, ids: Sequence[str]) -> None:
    db.executemany("DELETE FROM proposals WHERE id = ?", [(id,) for id in ids])


def waiting(db: Connection, dataset: str, project: str = "") -> list[tuple[Proposal, Turn]]:
    """The oldest first, which is the order in which to make them."""
    found = select(db, "dataset = :dataset", dataset=dataset)
    return [(proposal, turn) for proposal, turn in found if project in ("", turn.project)]


def named(db: Connection, id: str) -> tuple[Proposal, Turn] | None:
    return next(iter(select(db, "id = :id", id=id)), None)


def count(db: Connection, dataset: str) -> int:
    query = f"SELECT count(*) FROM proposals WHERE dataset = :dataset AND {IS_CURRENT}"
    return int(db.execute(query, {"dataset": dataset, "since": lapsed_before()}).fetchone()[0])


def asking_for(db: Connection, changes: Sequence[tuple[str, Change, bool]]) -> list[str]:
    """The ids of the proposals with one of these memories, changes and undos."""
    rows = db.execute("SELECT id, memory, change, undo FROM proposals")
    wanted = set(changes)
    return [id for id, *change in rows if tuple(change) in wanted]


def turn_holding(db: Connection, memory: str, dataset: str) -> Turn | None:
    """The turn with this id, or one that states the lesson with it."""
    seq = turns.find(db, memory, dataset) or statements.turn_stating(db, memory, dataset)
    seq = seq or lessons.turn_quoted(db, memory, dataset)
    seq = seq or turns.find(db, memory.removesuffix(CHOICE), dataset)
    if not seq and (rule := rules.named(db, memory, dataset)):  # its turn is still open
        seq = rule.turn
    return next(iter(turns.load_bare(db, [seq] if seq else [])), None)


def words_of(db: Connection, id: str, turn: Turn) -> str:
    """Those of the memory or the lesson with this id, which the turn holds."""
    if versions := lessons.history(db, id, turn.dataset):
        return versions[-1].statement
    rule = rules.named(db, id, turn.dataset)
    return rule.text if rule else turn.text


def words_at(db: Connection, id: str, dataset: str) -> str:
    turn = turn_holding(db, id, dataset) if id else None
    return words_of(db, id, turn) if turn else ""


def select(db: Connection, condition: str, **values: str) -> list[tuple[Proposal, Turn]]:
    rows = db.execute(
        f"SELECT * FROM proposals WHERE {condition} AND {IS_CURRENT} ORDER BY time, id",
        {**values, "since": lapsed_before()},
    ).fetchall()
    return [
        (msgspec.convert(dict(row), Proposal, strict=False), turn)
        for row in rows
        for turn in turns.load_bare(db, [row["turn"]])
    ]


def lapsed_before() -> float:
    return time.time() - AGENTS_SECONDS
