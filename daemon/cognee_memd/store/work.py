"""The queries behind "where did we leave off?"."""

from collections.abc import Sequence
from sqlite3 import Connection

from cognee_memd.domain.events import Step
from cognee_memd.store.episodes import as_json
from cognee_memd.store.turns import STEP_COLUMNS, as_steps

SCANNED_CHATS = 300


def latest_chats(
    db: Connection, dataset: str, project: str, branch: str, limit: int, busy: bool = True
) -> list[int]:
    """Newest first, those that were on this branch or made it. A busy one did more than look."""
    rows = db.execute(
        """SELECT seq FROM (
            SELECT seq, active FROM sessions WHERE dataset = ?1 AND project = ?2
            ORDER BY active DESC, seq DESC LIMIT ?6
        ) AS s WHERE EXISTS (
            SELECT 1 FROM turns AS t WHERE session = s.seq AND kind = 'chat' AND NOT theirs AND (
                ?3 = '' OR branch IN ('', ?3) OR EXISTS (
                    SELECT 1 FROM steps WHERE turn = t.seq AND action = 'shell'
                    AND (instr(input, 'checkout -b ' || ?3) OR instr(input, 'switch -c ' || ?3))
                )
            ) AND (NOT ?5 OR EXISTS (
                SELECT 1 FROM steps WHERE turn = t.seq AND action NOT IN ('read', 'search')
            ))
        ) ORDER BY active DESC, seq DESC LIMIT ?4""",
        (dataset, project, branch, limit, busy, SCANNED_CHATS),
    )
    return [seq for (seq,) in rows]


def first_turns(db: Connection, session: int, limit: int) -> list[int]:
    query = "SELECT seq FROM turns WHERE session = ? ORDER BY time, seq LIMIT ?"
    return [seq for (seq,) in db.execute(query, (session, limit))]


def milestones(db: Connection, turn: int, tools: Sequence[str]) -> list[Step]:
    """A turn's successful calls of these tools, and of gh."""
    return as_steps(
        db.execute(
            f"SELECT {STEP_COLUMNS} FROM steps WHERE turn = ? AND ok AND ("
            " tool IN (SELECT value FROM json_each(?))"
            " OR action = 'shell' AND instr(input, 'gh ')"
            ") ORDER BY time, seq",
            (turn, as_json(tools)),
        )
    )
