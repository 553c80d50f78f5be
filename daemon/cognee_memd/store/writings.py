"""Finds the steps that wrote a line."""

from collections.abc import Sequence
from sqlite3 import Connection

from cognee_memd.domain.events import Step
from cognee_memd.episodes.derivation import clue
from cognee_memd.store.episodes import as_json
from cognee_memd.store.turns import STEP_COLUMNS, as_steps

TURNS_PER_PAIR = 6
MAX_STEPS = 300
CHANGING = "ok AND files != '[]' AND action IN ('edit', 'shell')"


def with_pairs(
    db: Connection, dataset: str, project: str, pairs: Sequence[str], limit: int
) -> list[int]:
    """The turns that wrote these pairs of words, in any file. Those with the rarest come first."""
    # With LIMIT -1, SQLite looks each pair up once, and not again for each use of `turns`.
    rows = db.execute(
        """WITH hits AS (SELECT (
            SELECT json_group_array(turn) FROM (
                SELECT turn FROM clues WHERE key = pair.value ORDER BY time DESC LIMIT ?2
            )) AS turns FROM json_each(?1) AS pair LIMIT -1
        ) SELECT value FROM hits, json_each(turns) GROUP BY value
        ORDER BY sum(1.0 / json_array_length(turns)) DESC, value DESC LIMIT ?3""",
        (as_json([clue("wrote", dataset, project, pair) for pair in pairs]), TURNS_PER_PAIR, limit),
    )
    return [turn for (turn,) in rows]


def changes(
    db: Connection, seqs: Sequence[int], words: Sequence[str] = ()
) -> list[tuple[int, Step]]:
    """These turns' steps that changed a file and hold one of the words, the newest first."""
    rows = db.execute(
        f"SELECT {STEP_COLUMNS}, turn FROM steps"
        f" WHERE turn IN (SELECT value FROM json_each(?)) AND {CHANGING}"
        " AND EXISTS (SELECT 1 FROM json_each(?) WHERE instr(input, value))"
        " ORDER BY time DESC, seq DESC LIMIT ?",
        (as_json(seqs), as_json(words or [""]), MAX_STEPS),
    ).fetchall()
    return [(row["turn"], step) for row, step in zip(rows, as_steps(rows), strict=True)]
