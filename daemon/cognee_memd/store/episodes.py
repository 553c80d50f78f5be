"""Reads episodes: by turn, by file, by error, and a project's decisions."""

from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from sqlite3 import Connection, Row

import msgspec

from cognee_memd.episodes.cases import Case, case_of
from cognee_memd.episodes.outlines import Outline, adds
from cognee_memd.episodes.tracing import Episode, replaces
from cognee_memd.store import outlines, turns
from cognee_memd.store.outlines import clue

LATER_PER_TERM = 16
SUCCESSOR_CANDIDATES = 5
MAX_REVERSALS = 4  # followed from one decision to the one that stands
PAGE = 50


def as_json(values: Sequence[object]) -> str:
    return msgspec.json.encode(values).decode()


def cases(db: Connection, seqs: Sequence[int], server: str = "") -> dict[int, Case]:
    """The case of each closed turn that is visible from this server, in the order asked for."""
    rows = db.execute(
        "SELECT episode, turn, outline FROM outlines WHERE episode IN (SELECT episode FROM outlines"
        " WHERE turn IN (SELECT value FROM json_each(?))) ORDER BY episode, turn",
        (as_json(seqs),),
    ).fetchall()
    loaded = {turn.seq: turn for turn in turns.load(db, [row[1] for row in rows], False)}
    found: dict[int, Case] = {}
    for key, group in groupby(rows, lambda row: row[0]):
        parts = {seq: outlines.decode(text) for _, seq, text in group if seq in loaded}
        members = sorted((loaded[seq] for seq in parts), key=lambda turn: turn.time)
        if members and members[0].is_visible_from(server):
            case = case_of(key, members, [parts[turn.seq] for turn in members])
            if case.episode.files:
                case.fingerprints = fingerprints(db, list(parts))
            found |= dict.fromkeys(parts, case)
    return {seq: found[seq] for seq in seqs if seq in found}


def labelled(db: Connection, seqs: Sequence[int], server: str = "") -> dict[int, Case]:
    """As `cases`, each with the later decision that may have replaced it."""
    found = cases(db, seqs, server)
    for case in distinct(found):
        latest = case
        for _ in range(0 if case.episode.pinned else MAX_REVERSALS):
            if (later := successor(db, latest, server)) is None:
                break
            case.successor = latest = later
            case.episode.possibly_replaced_by = later.episode.id
    return found


def distinct(found: dict[int, Case]) -> list[Case]:
    return list({case.key: case for case in found.values()}.values())


def successor(db: Connection, case: Case, server: str) -> Case | None:
    decided = [outline for outline in case.outlines if outline.can_be_replaced]
    for seq, text in later_turns(db, case, decided):
        outline = outlines.decode(text)
        if any(replaces(outline, earlier) for earlier in decided):
            later = cases(db, [seq], server).get(seq)
            if later and not later.episode.replaced:
                return later
    return None


def later_turns(db: Connection, case: Case, decided: list[Outline]) -> list[Row]:
    """Those that share most terms and files. The work is bounded, however common they are."""
    scope, last = (case.first.dataset, case.first.project), case.turns[-1]
    keys = {clue("subject", *scope, term) for each in decided for term in each.subject}
    keys |= {clue("file", *scope, path) for each in decided if each.wrote for path in each.files}
    if not keys:
        return []
    return db.execute(
        """SELECT turn, (SELECT outline FROM outlines WHERE turn = later.turn) FROM (
            SELECT found.value AS turn FROM json_each(?1) AS term, json_each((
                SELECT json_group_array(turn) FROM (
                    SELECT turn FROM clues WHERE key = term.value AND (time, turn) > (?2, ?3)
                    ORDER BY time DESC, turn DESC LIMIT ?4
                )
            )) AS found GROUP BY 1 ORDER BY count(*) DESC, 1 DESC LIMIT ?5
        ) AS later""",
        (as_json(list(keys)), last.time, last.seq, LATER_PER_TERM, SUCCESSOR_CANDIDATES),
    ).fetchall()


def open_case(db: Connection, seq: int) -> Case | None:
    """A turn that is still under way, as an episode of its own."""
    found = turns.load(db, [seq], with_steps=False)
    if not found:
        return None
    return case_of(seq, found, [outlines.outline_turn(db, outlines.turn_row(db, seq))])


def case_holding(db: Connection, seq: int) -> Case | None:
    return labelled(db, [seq]).get(seq) or open_case(db, seq)


def with_clue(db: Connection, key: int, limit: int, before: float = float("inf")) -> list[int]:
    query = (
        "SELECT turn FROM clues WHERE key = ? AND time < ? ORDER BY time DESC, turn DESC LIMIT ?"
    )
    return [turn for (turn,) in db.execute(query, (key, before, limit))]


def decisions(db: Connection, dataset: str, project: str, server: str = "") -> Iterator[Episode]:
    """A project's decisions, newest first. Use it up inside one `store.read`."""
    seqs = iter(with_clue(db, clue("decision", dataset, project), -1))
    given: set[int] = set()
    while page := list(islice(seqs, PAGE)):
        for case in distinct(labelled(db, page, server)):
            if case.key not in given:
                given.add(case.key)
                yield case.episode


def recent_decisions(db: Connection, dataset: str, project: str, limit: int) -> list[int]:
    return with_clue(db, clue("decision", dataset, project), limit)


def touching(
    db: Connection, dataset: str, project: str, path: str, limit: int, before: float = float("inf")
) -> list[int]:
    return with_clue(db, clue("file", dataset, project, path), limit, before)


def writing(db: Connection, seqs: Sequence[int], line: str) -> set[int]:
    """Those of the turns that added this line, and did not merely carry it along."""
    rows = db.execute(
        "SELECT turn, action, input FROM steps WHERE turn IN (SELECT value FROM json_each(?))"
        " AND ok AND files != '[]' AND action IN ('edit', 'shell') AND instr(input, ?)",
        (as_json(seqs), line),
    )
    return {turn for turn, action, input in rows if action == "shell" or adds(input, line)}


def with_ids(db: Connection, dataset: str, ids: Sequence[str]) -> list[int]:
    query = "SELECT seq FROM turns WHERE id IN (SELECT value FROM json_each(?)) AND dataset = ?"
    return [seq for (seq,) in db.execute(query, (as_json(ids), dataset))]


def times_of(db: Connection, seqs: Sequence[int]) -> dict[int, float]:
    query = "SELECT seq, time FROM turns WHERE seq IN (SELECT value FROM json_each(?))"
    return dict(db.execute(f"{query} ORDER BY time DESC, seq DESC", (as_json(seqs),)))


def failing_with(db: Connection, dataset: str, signature: str, limit: int) -> list[int]:
    return with_clue(db, clue("error", dataset, "", signature), limit)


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


def last_stop(db: Connection, dataset: str, project: str, server: str) -> list[int]:
    """The last closed turn of the project's latest chat that has one."""
    rows = db.execute(
        "SELECT (SELECT seq FROM turns WHERE session = s.seq AND closed"
        "  ORDER BY time DESC, seq DESC LIMIT 1) AS turn"
        " FROM sessions AS s WHERE dataset = ?1 AND project = ?2"
        " AND (?3 = '' OR server IN ('', ?3))"
        " AND host NOT IN (SELECT value FROM json_each(?4)) AND turn NOT NULL"
        " ORDER BY active DESC LIMIT 1",
        (dataset, project, server, as_json(outlines.STANDALONE_HOSTS)),
    )
    return [seq for (seq,) in rows]


def files_of(db: Connection, turn: int) -> list[str]:
    row = db.execute("SELECT outline FROM outlines WHERE turn = ?", (turn,)).fetchone()
    return outlines.decode(row[0]).files if row else []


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


def note_missing(db: Connection, session: int) -> None:
    rows = db.execute(
        "SELECT seq FROM turns WHERE session = ? AND closed"
        " AND NOT EXISTS (SELECT 1 FROM outlines WHERE turn = seq) ORDER BY time, seq LIMIT ?",
        (session, PAGE),
    )
    for (seq,) in rows.fetchall():
        outlines.note_turn(db, seq)
