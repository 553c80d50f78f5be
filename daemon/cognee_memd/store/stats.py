"""How much agents were handed, and how much of it their answers credited."""

from collections.abc import Sequence
from sqlite3 import Connection

from msgspec import Struct

from cognee_memd.store.browse import IN_SCOPE, Scope


class Tally(Struct, kw_only=True):
    blocks: int = 0
    characters: int = 0
    with_memories: int = 0  # the other blocks hold only rules or a code graph, and ask no credit
    credited: int = 0


def note_credits(db: Connection, turn: int, memories: Sequence[str], time: float) -> None:
    rows = [(turn, memory, time) for memory in memories]
    db.executemany("INSERT OR IGNORE INTO credits VALUES (?, ?, ?)", rows)


def tallies(db: Connection, scope: Scope, since: float) -> dict[tuple[str, str], Tally]:
    """By local day and occasion.

    A credit goes to the block that last handed its chat that memory. They are matched here, and not
    as the answer arrives, because the ledger may write a block later than that.
    """
    rows = db.execute(
        f"""WITH credited AS (
            SELECT max(i.seq) FROM credits AS c CROSS JOIN turns AS t ON t.seq = c.turn
            CROSS JOIN injections AS i ON i.session = t.session AND i.time <= c.time
            CROSS JOIN injected AS m ON m.injection = i.seq AND m.id = c.memory
            WHERE c.time >= :since GROUP BY c.turn, c.memory
        )
        SELECT date(i.time, 'unixepoch', 'localtime') AS day, occasion, count(*), sum(characters),
            sum(EXISTS (SELECT 1 FROM injected WHERE injection = i.seq)), sum(i.seq IN credited)
        FROM injections AS i CROSS JOIN sessions AS s ON s.seq = i.session
        WHERE i.time >= :since AND {IN_SCOPE} GROUP BY day, occasion""",
        scope.bind(since=since),
    )
    return {
        (day, occasion): Tally(blocks=blocks, characters=size, with_memories=held, credited=used)
        for day, occasion, blocks, size, held, used in rows
    }
