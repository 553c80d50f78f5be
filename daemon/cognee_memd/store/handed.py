"""What agents were handed, for a person to read: each block, and the sums of many."""

from collections.abc import Sequence
from sqlite3 import Connection

from msgspec import Struct

from cognee_memd.store import injections, turns
from cognee_memd.store.browse import IN_SCOPE, Preview, Scope, iso, previews
from cognee_memd.store.injections import IS_MEMORY, Injected

ALL = -1
HAS_MEMORIES = "(i.rules OR EXISTS (SELECT 1 FROM injected WHERE injection = i.seq))"

# The credit `c` of the turn `t` goes to the block that last handed its chat that memory. They are
# matched when read, because the ledger may write a block after the answer has arrived.
CREDITED_BLOCK = """(
    SELECT max(given.seq) FROM injections AS given CROSS JOIN injected AS m
    ON m.injection = given.seq AND m.id = c.memory
    WHERE given.session = t.session AND given.time <= c.time
)"""


class Quotation(Struct):
    speaker: str  # as the agent was told
    text: str
    is_code: bool  # a command, a line or a path


class Quoted(Struct):
    given: Injected
    turn: Preview | None  # None for a server's memory
    credited: bool
    is_lesson: bool
    quotations: list[Quotation] = []  # see recall/quotations.py
    lost: int = 0  # how many others the store no longer holds
    shared_words: list[str] = []  # of the prompt, that those have too


class Block(Struct):
    seq: int
    time: str
    occasion: str
    characters: int
    rules: int
    session: str
    host: str
    project: str
    project_id: str
    turn: Preview | None  # None at the start of a session, or when it is not stored
    memories: list[Quoted]


def latest(db: Connection, scope: Scope, before: int, limit: int) -> list[Block]:
    condition = f"{IN_SCOPE} AND i.seq < :before AND {HAS_MEMORIES}"
    return select(db, condition, scope.bind(before=before, limit=limit))


def outside_turns(db: Connection, scope: Scope, session: str) -> list[Block]:
    condition = (
        f"i.session IN (SELECT seq FROM sessions AS s WHERE name = :name AND {IN_SCOPE})"
        f" AND +i.turn IS NULL AND {HAS_MEMORIES}"
    )
    return select(db, condition, scope.bind(name=session, limit=ALL))[::-1]


def received_by(db: Connection, turn: int) -> list[Block]:
    return select(db, "i.turn = :turn", {"turn": turn, "limit": ALL})[::-1]


def quoting(db: Connection, turn: int, limit: int) -> list[Block]:
    condition = "i.seq IN (SELECT injection FROM injected WHERE turn = :turn)"
    return select(db, condition, {"turn": turn, "limit": limit})


def select(db: Connection, condition: str, values: dict[str, object]) -> list[Block]:
    rows = db.execute(
        f"SELECT i.seq, {iso('time')}, turn, occasion, characters, rules, name, host, project_name,"
        " project FROM injections AS i CROSS JOIN sessions AS s ON s.seq = i.session"
        f" WHERE {condition} ORDER BY i.seq DESC LIMIT :limit",
        values,
    )
    return [
        Block(
            seq,
            time,
            occasion,
            size,
            rules,
            name,
            host,
            project,
            id,
            preview(db, turn),
            quoted(db, seq),
        )
        for seq, time, turn, occasion, size, rules, name, host, project, id in rows.fetchall()
    ]


def quoted(db: Connection, injection: int) -> list[Quoted]:
    used, found = credited(db, injection), []
    for memory in injections.memories_in(db, injection):
        turn = preview(db, memory.turn)
        is_lesson = memory.form == "rule" or bool(turn and turn.id != memory.id)
        # A turn's rows go with it. A lesson's, or a server's memory's, are left behind.
        if (turn and not is_lesson) or not turns.was_forgotten(db, memory.id):
            found.append(Quoted(memory, turn, memory.id in used, is_lesson))
    return found


def credited(db: Connection, injection: int) -> set[str]:
    rows = db.execute(
        f"""SELECT c.memory FROM injections AS b CROSS JOIN turns AS t ON t.session = b.session
        CROSS JOIN credits AS c ON c.turn = t.seq WHERE b.seq = ? AND b.seq = {CREDITED_BLOCK}""",
        (injection,),
    )
    return {memory for (memory,) in rows}


def preview(db: Connection, turn: int | None) -> Preview | None:
    return previews(db, [turn]).get(turn) if turn else None


class Tally(Struct, kw_only=True):
    blocks: int = 0
    characters: int = 0
    with_memories: int = 0  # the other blocks hold only rules or a code graph, and ask no credit
    credited: int = 0


def note_credits(db: Connection, turn: int, memories: Sequence[str], time: float) -> None:
    rows = [(turn, memory, time) for memory in memories]
    db.executemany("INSERT OR IGNORE INTO credits VALUES (?, ?, ?)", rows)


def tallies(db: Connection, scope: Scope, since: float) -> dict[tuple[str, str], Tally]:
    """By local day and occasion."""
    rows = db.execute(
        f"""WITH credited AS (
            SELECT {CREDITED_BLOCK} AS block
            FROM credits AS c CROSS JOIN turns AS t ON t.seq = c.turn
            WHERE c.time >= :since AND block NOT NULL
        )
        SELECT date(i.time, 'unixepoch', 'localtime') AS day, occasion, count(*), sum(characters),
            sum(EXISTS (SELECT 1 FROM injected WHERE injection = i.seq AND {IS_MEMORY})),
            sum(i.seq IN credited)
        FROM injections AS i CROSS JOIN sessions AS s ON s.seq = i.session
        WHERE i.time >= :since AND {IN_SCOPE} GROUP BY day, occasion""",
        scope.bind(since=since),
    )
    return {
        (day, occasion): Tally(blocks=blocks, characters=size, with_memories=held, credited=used)
        for day, occasion, blocks, size, held, used in rows
    }
