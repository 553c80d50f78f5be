"""The turns' outlines, and the queries that find turns by file, line, error, subject and chat."""

from collections.abc import Iterable, Sequence
from sqlite3 import Connection

import msgspec

from cognee_memd.base.project import NO_BRANCH
from cognee_memd.domain.export_lines import INDEXED
from cognee_memd.domain.turns import Turn
from cognee_memd.episodes.derivation import (
    LOOK_BACK_TURNS,
    MAX_PAUSE_SECONDS,
    Recent,
    clue,
    owner_of,
)
from cognee_memd.episodes.outlines import Outline

LATER_PER_TERM = 16
LATER_TURNS = 5
PAGE = 50


def as_json(values: Sequence[object]) -> str:
    return msgspec.json.encode(values).decode()


def outlines_with(db: Connection, seqs: Sequence[int]) -> dict[int, dict[int, Outline]]:
    """For each episode that holds one of these turns, the outlines of all its turns."""
    rows = db.execute(
        "SELECT episode, turn, outline FROM outlines WHERE episode IN (SELECT episode FROM outlines"
        " WHERE turn IN (SELECT value FROM json_each(?))) ORDER BY episode, turn",
        (as_json(seqs),),
    )
    found: dict[int, dict[int, Outline]] = {}
    for episode, turn, text in rows:
        found.setdefault(episode, {})[turn] = decode_outline(text)
    return found


def checks_of(db: Connection, seqs: Sequence[int]) -> list[tuple[int, str]]:
    """Each command that passed in these turns, without reading the rest of their outlines."""
    rows = db.execute(
        "SELECT turn, passed.value FROM json_each(?) AS wanted CROSS JOIN outlines"
        " ON turn = wanted.value, json_each(CAST(outline AS TEXT), '$.checks') AS passed"
        " ORDER BY wanted.key",
        (as_json(seqs),),
    )
    return [(turn, check) for turn, check in rows]


def later_turns(db: Connection, last: Turn, decided: list[Outline]) -> dict[int, Outline]:
    """Those that share most terms and files. The work is bounded, however common they are."""
    files = {path: owner_of(path, last) for each in decided for path in each.files}
    owners = {project for project, _ in files.values()} or {last.project}
    terms = {term for each in decided for term in each.subject}
    keys = {clue("subject", last.dataset, owner, term) for owner in owners for term in terms}
    written = (files[path] for each in decided if each.wrote for path in each.files)
    keys |= {clue("file", last.dataset, *file) for file in written}
    if not keys:
        return {}
    rows = db.execute(
        """SELECT turn, (SELECT outline FROM outlines WHERE turn = later.turn) FROM (
            SELECT found.value AS turn FROM json_each(?1) AS term, json_each((
                SELECT json_group_array(turn) FROM (
                    SELECT turn FROM clues WHERE key = term.value AND (time, turn) > (?2, ?3)
                    ORDER BY time DESC, turn DESC LIMIT ?4
                )
            )) AS found GROUP BY 1 ORDER BY count(*) DESC, 1 DESC LIMIT ?5
        ) AS later""",
        (as_json(list(keys)), last.time, last.seq, LATER_PER_TERM, LATER_TURNS),
    )
    return {turn: decode_outline(text) for turn, text in rows}


def next_in_chat(db: Connection, last: Turn, limit: int) -> dict[int, Outline]:
    """The turns that came after this one, in order, less those that were taken back."""
    rows = db.execute(
        "SELECT turn, outline FROM turns AS t CROSS JOIN outlines ON turn = t.seq WHERE session = ?"
        " AND (time, seq) > (?, ?) AND NOT taken_back ORDER BY time, seq LIMIT ?",
        (last.session_seq, last.time, last.seq, limit),
    )
    return {turn: decode_outline(text) for turn, text in rows}


def before_discards(db: Connection, dataset: str, project: str, limit: int) -> list[int]:
    """The turns whose work the project's latest discards may have thrown away."""
    query = (
        "SELECT t.seq FROM turns AS d CROSS JOIN turns AS t ON t.session = d.session"
        " WHERE d.seq = ? AND (t.time, t.seq) < (d.time, d.seq) ORDER BY t.time DESC LIMIT 3"
    )
    discards = with_clue(db, clue("discard", dataset, project), limit)
    return [seq for discard in discards for (seq,) in db.execute(query, (discard,))]


def with_clue(db: Connection, key: int, limit: int, before: float = float("inf")) -> list[int]:
    query = (
        "SELECT turn FROM clues WHERE key = ? AND time < ? ORDER BY time DESC, turn DESC LIMIT ?"
    )
    return [turn for (turn,) in db.execute(query, (key, before, limit))]


def with_clue_among(
    db: Connection, key: int, indexed: bool, limit: int, before: float = float("inf")
) -> list[int]:
    """Among the commits that were indexed unasked, or among all other turns."""
    rows = db.execute(
        "SELECT c.turn FROM clues AS c CROSS JOIN turns AS t ON t.seq = c.turn"
        " CROSS JOIN sessions AS s ON s.seq = t.session WHERE key = ? AND c.time < ?"
        " AND (host = ?) = ? ORDER BY c.time DESC, c.turn DESC LIMIT ?",
        (key, before, INDEXED, indexed, limit),
    )
    return [turn for (turn,) in rows]


def recent_decisions(db: Connection, dataset: str, project: str, limit: int) -> list[int]:
    return with_clue_among(db, clue("decision", dataset, project), False, limit)


def not_the_agents(db: Connection, seqs: Sequence[int]) -> list[int]:
    """Less the turns in which the agent decided, which are most of those that decided."""
    rows = db.execute(
        "SELECT turn FROM json_each(?) CROSS JOIN outlines ON turn = value"
        " WHERE json_extract(CAST(outline AS TEXT), '$.decided_by') IS NOT 'agent' ORDER BY key",
        (as_json(seqs),),
    )
    return [turn for (turn,) in rows]


def touching(
    db: Connection, dataset: str, project: str, path: str, limit: int, before: float = float("inf")
) -> list[int]:
    """Indexed commits come last, with a limit of their own, so that they crowd nothing out."""
    key = clue("file", dataset, project, path)
    others = with_clue_among(db, key, False, limit, before)
    return others + with_clue_among(db, key, True, limit, before)


def touching_as(
    db: Connection, dataset: str, project: str, path: str, limit: int, *, commits: bool
) -> list[int]:
    """Only the commits, or all but those, so that neither crowds out the other."""
    rows = db.execute(
        "SELECT c.turn FROM clues AS c CROSS JOIN turns AS t ON t.seq = c.turn"
        " WHERE c.key = ? AND (t.kind = 'commit') = ? ORDER BY c.time DESC, c.turn DESC LIMIT ?",
        (clue("file", dataset, project, path), commits, limit),
    )
    return [seq for (seq,) in rows]


def with_ids(db: Connection, dataset: str, ids: Sequence[str]) -> list[int]:
    query = "SELECT seq FROM turns WHERE id IN (SELECT value FROM json_each(?)) AND dataset = ?"
    return [seq for (seq,) in db.execute(query, (as_json(ids), dataset))]


def times_of(db: Connection, seqs: Sequence[int]) -> dict[int, float]:
    query = "SELECT seq, time FROM turns WHERE seq IN (SELECT value FROM json_each(?))"
    return dict(db.execute(f"{query} ORDER BY time DESC, seq DESC", (as_json(seqs),)))


def failing_with(
    db: Connection, dataset: str, within: frozenset[str] | None, signature: str, limit: int
) -> list[int]:
    key = clue("error", dataset, "", signature)
    if within is None:
        return with_clue(db, key, limit)
    rows = db.execute(
        """WITH wanted AS (SELECT value FROM json_each(?))
        SELECT c.turn FROM clues AS c CROSS JOIN turns AS t ON t.seq = c.turn
        CROSS JOIN sessions AS s ON s.seq = t.session WHERE key = ? AND (s.project IN wanted
            OR EXISTS (SELECT 1 FROM visits AS v WHERE v.turn = c.turn AND v.project IN wanted))
        ORDER BY c.time DESC, c.turn DESC LIMIT ?""",
        (as_json(list(within)), key, limit),
    )
    return [turn for (turn,) in rows]


def pinned(db: Connection, dataset: str, project: str, limit: int) -> list[int]:
    rows = db.execute(
        "SELECT t.seq FROM turns AS t INDEXED BY turns_pinned CROSS JOIN sessions AS s"
        " ON s.seq = t.session WHERE pinned AND t.dataset = ? AND project = ?"
        " ORDER BY time DESC LIMIT ?",
        (dataset, project, limit),
    )
    return [seq for (seq,) in rows]


def latest_turns(db: Connection, session: int, limit: int) -> list[int]:
    query = "SELECT seq FROM turns WHERE session = ? ORDER BY time DESC, seq DESC LIMIT ?"
    return [seq for (seq,) in db.execute(query, (session, limit))]


def latest_in_project(
    db: Connection, dataset: str, project: str, since: float, limit: int
) -> list[int]:
    rows = db.execute(
        "SELECT t.seq FROM sessions AS s CROSS JOIN turns AS t ON t.session = s.seq"
        " WHERE s.dataset = ? AND s.project = ? AND host != ? AND t.time >= ?"
        " ORDER BY t.time DESC, t.seq DESC LIMIT ?",
        (dataset, project, INDEXED, since, limit),
    )
    return [seq for (seq,) in rows]


def prompt_before(db: Connection, session: int, turn: int | None) -> str | None:
    query = (
        "SELECT prompt FROM turns WHERE session = ? AND seq IS NOT ?"
        " ORDER BY time DESC, seq DESC LIMIT 1"
    )
    return next((prompt for (prompt,) in db.execute(query, (session, turn))), None)


def fingerprints(db: Connection, seqs: Sequence[int]) -> dict[str, str]:
    rows = db.execute(
        "SELECT path, fingerprint FROM fingerprints"
        " WHERE turn IN (SELECT value FROM json_each(?)) ORDER BY turn",
        (as_json(seqs),),
    )
    return dict(rows)


def keep_fingerprints(db: Connection, turn: int, found: dict[str, str]) -> None:
    query = "INSERT OR REPLACE INTO fingerprints SELECT seq, ?, ? FROM turns WHERE seq = ?"
    db.executemany(query, [(path, fingerprint, turn) for path, fingerprint in found.items()])


decode_outline = msgspec.json.Decoder(Outline).decode


def save_outline(db: Connection, turn: int, episode: int, outline: Outline) -> bool:
    """Return whether it differs from what was there."""
    saved = db.execute(
        "INSERT INTO outlines VALUES (?1, ?2, ?3) ON CONFLICT (turn) DO UPDATE"
        " SET episode = ?2, outline = ?3 WHERE (episode, outline) != (?2, ?3)",
        (turn, episode, msgspec.json.encode(outline).decode()),
    )
    return saved.rowcount > 0


def save_blank(db: Connection, turn: int, time: float) -> None:
    """Recall hands over only turns that have an outline. One that is there already stays."""
    blank = msgspec.json.encode(Outline(ended=time)).decode()
    db.execute("INSERT OR IGNORE INTO outlines VALUES (?1, ?1, ?2)", (turn, blank))


def save_clues(db: Connection, turn: int, time: float, keys: Iterable[int]) -> None:
    db.execute("DELETE FROM clues WHERE turn = ?", (turn,))
    db.executemany("INSERT INTO clues VALUES (?, ?, ?)", [(key, time, turn) for key in keys])


def recent(db: Connection, turn: Turn) -> list[Recent]:
    """Later turns are left out, so that a turn is judged again as it was judged when new."""
    earlier = db.execute(
        "SELECT episode FROM turns AS t CROSS JOIN outlines ON turn = t.seq WHERE session = ?1"
        " AND time BETWEEN ?2 - ?4 AND ?2 AND (time, seq) < (?2, ?3)"
        " ORDER BY time DESC, seq DESC LIMIT ?5",
        (turn.session_seq, turn.time, turn.seq, MAX_PAUSE_SECONDS, LOOK_BACK_TURNS),
    ).fetchall()
    return [Recent(key, members(db, key, turn)) for key in dict.fromkeys(key for (key,) in earlier)]


def members(db: Connection, episode: int, before: Turn) -> list[Outline]:
    rows = db.execute(
        "SELECT outline FROM outlines CROSS JOIN turns ON seq = turn"
        " WHERE episode = ? AND (time, seq) < (?, ?) ORDER BY time, seq",
        (episode, before.time, before.seq),
    )
    return [decode_outline(text) for (text,) in rows]


TURNS_PER_PAIR = 6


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


SCANNED_CHATS = 300


def latest_chats(
    db: Connection, dataset: str, project: str, branch: str, limit: int, busy: bool = True
) -> list[int]:
    """Newest first, those that were on this branch or made it. A busy one did more than look."""
    rows = db.execute(
        """SELECT seq FROM (
            SELECT seq, active FROM sessions WHERE dataset = ?1 AND project = ?2 AND host != ?7
            ORDER BY active DESC, seq DESC LIMIT ?6
        ) AS s WHERE EXISTS (
            SELECT 1 FROM turns AS t WHERE session = s.seq AND kind = 'chat' AND NOT theirs AND (
                ?3 = '' OR branch IN ('', ?3, ?8) OR EXISTS (
                    SELECT 1 FROM steps WHERE turn = t.seq AND action = 'shell'
                    AND (instr(input, 'checkout -b ' || ?3) OR instr(input, 'switch -c ' || ?3))
                )
            ) AND (NOT ?5 OR EXISTS (
                SELECT 1 FROM steps WHERE turn = t.seq AND action NOT IN ('read', 'search')
            ))
        ) ORDER BY active DESC, seq DESC LIMIT ?4""",
        (dataset, project, branch, limit, busy, SCANNED_CHATS, INDEXED, NO_BRANCH),
    )
    return [seq for (seq,) in rows]


def first_turns(db: Connection, session: int, limit: int) -> list[int]:
    query = "SELECT seq FROM turns WHERE session = ? ORDER BY time, seq LIMIT ?"
    return [seq for (seq,) in db.execute(query, (session, limit))]
