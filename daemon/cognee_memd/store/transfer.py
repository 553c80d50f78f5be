"""Whole turns in and out, for `import` and `export`."""

import time
from collections.abc import Sequence
from sqlite3 import Connection
from typing import NamedTuple

from msgspec.structs import replace

from cognee_memd.base.project import Project
from cognee_memd.domain.events import Step
from cognee_memd.domain.export_lines import (
    DOCUMENTS,
    INDEXED,
    Kind,
    LessonLine,
    Line,
    Outcome,
    Tombstone,
    TurnLine,
    moment,
)
from cognee_memd.domain.lessons import CHOICE
from cognee_memd.domain.records import Origin
from cognee_memd.domain.turns import Turn
from cognee_memd.episodes.copies import contradicts, is_copy, is_same_text, leads_to
from cognee_memd.store import (
    derivations,
    forgotten_commits,
    gaps,
    lessons,
    projects,
    proposals,
    readings,
    retellings,
    sessions,
    statements,
    theirs,
    turns,
)
from cognee_memd.store.derivations import Urgency

WRITE_SECONDS = 0.003  # hooks queue behind a write
PAGE_ROWS = 200
PAGE_CHARS = 500_000
# Their ids are chosen by whoever wrote the file. Any other id is derived from the thing itself.
FREE_IDS: tuple[Kind, ...] = ("export", "sessions")
REVIVE_ALL = "all"
# The user has said something of the turn `t`.
MARKED = (
    "(t.pinned OR t.replaced OR t.correction != ''"
    " OR EXISTS (SELECT 1 FROM rule_marks WHERE turn = t.seq)"
    " OR EXISTS (SELECT 1 FROM disputes WHERE memory = t.id)"
    " OR EXISTS (SELECT 1 FROM lesson_turns WHERE turn = t.seq))"
)


class Terms(NamedTuple):
    """What an import holds, and what the user has said of it."""

    kind: Kind
    into: str  # a dataset to use instead of each turn's own
    mine: bool
    deletes: bool  # its tombstones have the user's yes
    revive: Sequence[str]  # the forgotten turns that the user wants back


class Arrival(NamedTuple):
    line: TurnLine  # screened
    original: TurnLine  # as its file has it: only ever compared, never stored


def add_some(db: Connection, arrivals: Sequence[Arrival], terms: Terms) -> list[Outcome]:
    """Store as many of the first turns as one short write has time for."""
    deadline = time.monotonic() + WRITE_SECONDS
    outcomes = []
    for arrival in arrivals:
        outcomes.append(add(db, arrival, terms))
        if time.monotonic() > deadline:
            break
    return outcomes


def add(db: Connection, arrival: Arrival, terms: Terms) -> Outcome:
    line, kind = arrival.line, terms.kind
    dataset = terms.into or line.dataset
    if line.id in terms.revive or REVIVE_ALL in terms.revive:
        query = "DELETE FROM forgotten WHERE id = ? AND dataset IN (?, ?)"
        db.execute(query, (line.id, line.dataset, dataset))
    query = "SELECT 1 FROM forgotten WHERE id IN (?, ?) AND (dataset IN (?, ?) OR ?)"
    ids = line.id, line.original
    if db.execute(query, (*ids, line.dataset, dataset, kind not in FREE_IDS)).fetchone():
        return "forgotten"
    line = replace(line, dataset=dataset)
    query = "SELECT seq, closed FROM turns WHERE id = ? AND dataset = ?"
    if row := db.execute(query, (line.id, line.dataset)).fetchone():
        (stored,) = turns.load(db, [row["seq"]])
        outcome = meet(db, stored, row["closed"], arrival._replace(line=line), terms)
        return adopt(db, stored, outcome) if terms.mine else outcome
    if line.original and db.execute(query, (line.original, line.dataset)).fetchone():
        return "known"
    if line.key and (held := held_elsewhere(db, line, kind)):
        return held
    if not (line.prompt or line.answer or line.steps or line.sayings or line.correction):
        return "empty"
    session = session_for(db, line, kind)
    seconds = line.time.timestamp()
    said = line.prompt, line.answer
    turn = turns.add(db, line.id, session, seconds, line.project.branch, *said, line.memory_kind)
    assert turn is not None
    fill_in(db, session, turn, line if terms.mine else theirs.harmless(db, line))
    if not terms.mine:
        theirs.propose(db, turn, line)
    return "added"


def adopt(db: Connection, stored: Turn, outcome: Outcome) -> Outcome:
    """A commit that was indexed unasked becomes an imported one, once the user imports it."""
    if stored.host != INDEXED or outcome == "refused":
        return outcome
    db.execute("UPDATE sessions SET host = 'git' WHERE seq = ?", (stored.session_seq,))
    query = "INSERT INTO entries SELECT NULL, ?, turn, seq FROM steps WHERE turn = ?"
    db.execute(query, (stored.session_seq, stored.seq))
    turns.close(db, stored.session_seq, stored.seq, Urgency.IMPORTED)
    return "added"


def fill_in(db: Connection, session: int, turn: int, line: TurnLine) -> None:
    seconds = line.time.timestamp()
    if line.theirs:
        db.execute("UPDATE turns SET theirs = 1 WHERE seq = ?", (turn,))
    else:
        theirs.drop_disputes(db, line.id, line.dataset)
    if line.scripted:
        turns.mark_scripted(db, turn)
    bind_key(db, session, turn, line)
    for step in placed_steps(db, line, session, turn):
        turns.add_step(db, session, turn, step, seconds)
    for saying in line.sayings:
        turns.add_saying(db, turn, saying, seconds)
    add_marks(db, turn, line)
    note_read(db, turn, line)
    if not line.open:
        turns.close(db, session, turn, Urgency.IMPORTED)


def meet(db: Connection, stored: Turn, closed: bool, arrival: Arrival, terms: Terms) -> Outcome:
    """The dataset has a turn with this id."""
    line, kind = arrival.line, terms.kind
    if terms.mine and kind == "export" and stored.theirs and not line.theirs:
        return claim(db, stored, closed, line)
    agrees = is_copy(stored, line) if kind in FREE_IDS else not contradicts(stored, line)
    # Today's screening may take out what the stored turn has, and then the file's own words tell.
    if not agrees and not (kind in FREE_IDS and is_copy(stored, arrival.original)):
        return "refused"
    if not terms.mine or (line.theirs and not stored.theirs):
        outcome: Outcome = "known"
        if stored.theirs and agrees:
            outcome = merge(db, stored, closed, unmarked(line), kind)
        return "proposed" if theirs.propose(db, stored.seq, line) else outcome
    if kind in FREE_IDS and corrections_clash(stored, line):
        return "refused"
    theirs.withdraw(db, stored.seq, line)
    return merge(db, stored, closed, line, kind) if agrees else complete(db, stored, closed, line)


def unmarked(line: TurnLine) -> TurnLine:
    line = replace(line, pinned=False, replaced=False, taken_back=False, correction="")
    return replace(line, rules=[], disputes=[])


def claim(db: Connection, stored: Turn, closed: bool, line: TurnLine) -> Outcome:
    """The user's own turn takes the place of the copy that came as someone else's."""
    theirs.withdraw(db, stored.seq, line)
    theirs.disown(db, stored.seq)
    query = "UPDATE turns SET prompt = ?, answer = ? WHERE seq = ?"
    db.execute(query, (line.prompt, line.answer, stored.seq))
    fill_in(db, stored.session_seq, stored.seq, replace(line, open=line.open and not closed))
    return "updated"


def bind_key(db: Connection, session: int, turn: int, line: TurnLine) -> None:
    """An export has no keys, but a commit's can be worked out."""
    if key := line.key or (line.commit_key() if line.memory_kind == "commit" else ""):
        db.execute("INSERT OR IGNORE INTO turn_keys VALUES (?, ?, ?)", (session, key, turn))


def placed_steps(db: Connection, line: TurnLine, session: int, turn: int) -> list[Step]:
    home = sessions.get(db, session).home
    return [projects.place_step(db, turn, home, s, line.project, line.visited) for s in line.steps]


def session_for(db: Connection, line: TurnLine, kind: Kind) -> int:
    origin = Origin(host=line.host, dataset=line.dataset, project=line.project)
    seconds = line.time.timestamp()
    session = sessions.find_or_add(db, line.session, origin, seconds, live=False)
    if kind in FREE_IDS and session.project_name != line.project.name:  # two projects' "s1"
        name = f"{line.session}@{line.project.name}"
        session = sessions.find_or_add(db, name, origin, seconds, live=False)
    if session.host == INDEXED != line.host:  # left by a forgotten commit, which is being revived
        db.execute("UPDATE sessions SET host = ? WHERE seq = ?", (line.host, session.seq))
    if not session.started <= seconds <= session.active:
        db.execute(
            "UPDATE sessions SET started = min(started, ?1), active = max(active, ?1),"
            " ended = max(ended, ?1) WHERE seq = ?2 AND ended NOT NULL",
            (seconds, session.seq),
        )
    return session.seq


def held_elsewhere(db: Connection, line: TurnLine, kind: Kind) -> Outcome | None:
    """Whether it came before under another id: from hooks, another transcript, or a rebase."""
    project = projects.look_up(db, line.project).id if kind == "commits" else ""
    rows = db.execute(
        "SELECT t.seq, t.closed, s.dataset = ? AND (s.entries OR s.name != ?) AS known"
        " FROM turn_keys AS k JOIN sessions AS s ON s.seq = k.session"
        " LEFT JOIN turns AS t ON t.seq = k.turn WHERE k.key = ? AND (? OR s.project = ?)",
        (line.dataset, line.session, line.key, kind != "commits", project),
    ).fetchall()
    if any(row["seq"] is None for row in rows):
        return "forgotten"
    for row in rows:
        if row["known"]:
            (stored,) = turns.load(db, [row["seq"]])
            if contradicts(stored, line):
                return "refused"
            return adopt(db, stored, complete(db, stored, row["closed"], line))
    if kind == "commits" and forgotten_commits.is_repeated_in(db, line, project):
        return "forgotten"
    return None


def merge(db: Connection, stored: Turn, closed: bool, line: TurnLine, kind: Kind) -> Outcome:
    """A turn may have grown since it was imported or exported, and a document may be edited."""
    behind, ahead = leads_to(stored, line), leads_to(line, stored)
    edited = (stored.prompt, stored.answer) != (line.prompt, line.answer)
    if kind in DOCUMENTS:
        newer = edited and stored.project == projects.look_up(db, line.project).id
    elif kind == "commits":  # an earlier release kept the trailers, and no key
        newer = edited
        bind_key(db, stored.session_seq, stored.seq, line)
    else:
        newer = behind and not (ahead and (closed or line.open))
        newer = newer and not gaps.was_split(db, stored, line)
    # What hooks have stored is theirs to finish, and may be on its way to a server.
    session = sessions.get(db, stored.session_seq)
    if not newer or session.ended is None or session.entries or session.server:
        return complete(db, stored, closed, line)
    if kind in DOCUMENTS:  # its text holds its correction; any other is this user's own
        is_own = stored.correction not in stored.answer
        stored.correction = stored.correction if is_own else line.correction
    query = "UPDATE turns SET prompt = ?, answer = ?, correction = ? WHERE seq = ?"
    db.execute(query, (line.prompt, line.answer, stored.correction, stored.seq))
    for step in placed_steps(db, line, session.seq, stored.seq)[len(stored.steps) :]:
        turns.add_step(db, session.seq, stored.seq, step, stored.time)
    stored = replace(stored, prompt=line.prompt, answer=line.answer, steps=line.steps)
    complete(db, stored, closed, line)
    if not line.open:
        turns.close(db, session.seq, stored.seq, Urgency.IMPORTED)
    elif closed:
        derivations.queue(db, stored.seq, Urgency.IMPORTED)
    return "updated"


def corrections_clash(stored: Turn, line: TurnLine) -> bool:
    """They differ, and neither is known to be the newer."""
    if stored.corrected and line.corrected and line.corrected != moment(stored.corrected):
        return False
    both = bool(stored.correction and line.correction)
    return both and not is_same_text(stored.correction, line.correction)


def complete(db: Connection, stored: Turn, closed: bool, line: TurnLine) -> Outcome:
    """Give a stored turn what it lacks. Nothing is queued for a server."""
    changed = add_marks(db, stored.seq, line) | gaps.note_refusals(db, stored, line)
    # While the turn goes on, hooks may yet bring the same words.
    if closed or sessions.get(db, stored.session_seq).ended is not None:
        changed |= gaps.fill(db, stored, line)
    if stored.answer == line.answer:
        note_read(db, stored.seq, line)
    if changed and closed:
        derivations.queue(db, stored.seq, Urgency.IMPORTED)
    return "updated" if changed else "known"


def note_read(db: Connection, turn: int, line: TurnLine) -> None:
    """Its lessons come with it, so no model need be paid to read it again."""
    if line.read and not db.execute("SELECT 1 FROM readings WHERE turn = ?", (turn,)).fetchone():
        readings.lease(db, f"import {turn}", [turn], readings.PRINTED, until=None)


def was_read(db: Connection, turn: int) -> bool:
    query = "SELECT 1 FROM readings WHERE turn = ? AND until IS NULL"
    return db.execute(query, (turn,)).fetchone() is not None


def add_marks(db: Connection, turn: int, line: TurnLine) -> bool:
    """An import adds marks and never takes one away. Of two corrections, the newer stays."""
    changed = int(statements.add_marks(db, turn, line.rules))
    if line.pinned or line.replaced or line.taken_back:
        changed += db.execute(
            "UPDATE turns SET pinned = max(pinned, ?1), replaced = max(replaced, ?2),"
            " taken_back = max(taken_back, ?3),"
            " replaced_by = iif(replaced_by = '', ?4, replaced_by)"
            " WHERE seq = ?5 AND (pinned < ?1 OR replaced < ?2 OR taken_back < ?3"
            "  OR (replaced_by = '' AND ?4 != ''))",
            (line.pinned, line.replaced, line.taken_back, line.replaced_by * line.replaced, turn),
        ).rowcount
    if line.correction:
        changed += db.execute(
            "UPDATE turns SET correction = ?1, corrected = ?2, corrected_by_agent = ?4"
            " WHERE seq = ?3"
            " AND (correction = '' OR (correction != ?1 AND corrected > 0 AND corrected < ?2))",
            (
                line.correction,
                line.corrected.timestamp() if line.corrected else 0,
                turn,
                line.corrected_by_agent,
            ),
        ).rowcount
    if line.retold or line.disputes:
        changed += retellings.save(db, turn, line.retold)
        changed += retellings.add_disputes(db, turn, line.disputes)
    return changed > 0


def add_tombstones(db: Connection, tombstones: Sequence[Tombstone], terms: Terms) -> list[Outcome]:
    """Where the outcome is "deleted", the caller has still to forget the stored turn."""
    outcomes: list[Outcome] = []
    for tombstone in tombstones:
        key = (tombstone.id, tombstone.dataset)
        stored = db.execute("SELECT seq FROM turns WHERE id = ? AND dataset = ?", key).fetchone()
        if stored and not terms.deletes:
            forget = theirs.proposal(tombstone.dataset, tombstone.id, "forget")
            proposals.add(db, stored["seq"], forget)
            outcomes.append("proposed")
            continue
        if terms.mine:  # someone else's would keep the user from restoring that turn
            query = "INSERT OR IGNORE INTO forgotten (id, dataset, time) VALUES (?, ?, ?)"
            db.execute(query, (*key, tombstone.time.timestamp()))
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
        "SELECT t.seq, closed FROM turns AS t CROSS JOIN sessions AS s ON s.seq = t.session"
        f" WHERE t.seq > ? AND ? IN ('', t.dataset) AND (host != '{INDEXED}' OR {MARKED})"
        " ORDER BY t.seq LIMIT ?"
    )
    page: list[Line] = []
    size = 0
    for seq, closed in db.execute(query, (after, dataset, PAGE_ROWS)).fetchall():
        for turn in turns.load(db, [seq]):
            page.append(line_of(db, turn, closed))
            size += len(turn.text) + sum(len(step.input) + len(step.output) for step in turn.steps)
            size += sum(len(saying.text) for saying in turn.sayings)
        after = seq
        if size > PAGE_CHARS:
            break
    return page, after


def lessons_after(db: Connection, after: int, dataset: str, by: str) -> tuple[list[Line], int]:
    """One page in the order of their last changes, and where the next begins."""
    rows = db.execute(
        "SELECT seq, id, dataset FROM lessons WHERE latest AND seq > ? AND ? IN ('', dataset)"
        " ORDER BY seq LIMIT ?",
        (after, dataset, PAGE_ROWS),
    ).fetchall()
    page: list[Line] = [
        LessonLine(id=id, dataset=name, exported_by=by, versions=versions)
        for _, id, name in rows
        if (versions := lessons.history(db, id, name))
    ]
    return page, rows[-1]["seq"] if rows else after


def line_of(db: Connection, turn: Turn, closed: bool) -> TurnLine:
    project = Project(turn.project, turn.project_name, turn.root, turn.branch)
    return TurnLine(
        id=turn.id,
        dataset=turn.dataset,
        session=turn.session,
        host="git" if turn.host == INDEXED else turn.host,
        kind=turn.kind,
        project=projects.with_traits(db, project),
        visited=[projects.with_traits(db, tree) for tree in turn.visited],
        time=moment(turn.time),
        prompt=turn.prompt,
        answer=turn.answer,
        steps=turn.steps,
        sayings=turn.sayings,
        taken_back=turn.taken_back,
        theirs=turn.theirs,
        scripted=turn.scripted,
        read=was_read(db, turn.seq),
        open=not closed,
        pinned=turn.pinned,
        replaced=turn.replaced,
        correction=turn.correction,
        corrected=moment(turn.corrected) if turn.corrected else None,
        corrected_by_agent=turn.corrected_by_agent,
        replaced_by=turn.replaced_by,
        retold=turn.retold,
        rules=statements.marks_of(db, turn.seq),
        disputes=retellings.disputes_in(db, turn.seq),
    )


def known_ids(db: Connection, ids: Sequence[str], dataset: str, project: str) -> list[str]:
    """Those that this project holds, or that the dataset has forgotten."""
    query = (
        "SELECT 1 FROM forgotten WHERE id = ?1 AND dataset = ?2 UNION ALL"
        " SELECT 1 FROM turns AS t JOIN sessions AS s ON s.seq = t.session"
        " WHERE t.id = ?1 AND t.dataset = ?2 AND s.project = ?3"
    )
    return [id for id in ids if db.execute(query, (id, dataset, project)).fetchone()]


def any_forgotten(db: Connection, ids: Sequence[str], dataset: str) -> bool:
    query = "SELECT 1 FROM forgotten WHERE id = ? AND dataset = ?"
    return any(db.execute(query, (id, dataset)).fetchone() for id in ids)


def has_turns(db: Connection, ids: Sequence[str], dataset: str) -> bool:
    query = "SELECT 1 FROM turns WHERE id = ? AND dataset = ?"
    return bool(ids) and all(db.execute(query, (id, dataset)).fetchone() for id in ids)


def names_a_memory(db: Connection, id: str, dataset: str) -> bool:
    """Whether the id is that of a turn, or of a choice or a rule in one."""
    query = (
        "SELECT 1 FROM turns WHERE dataset = ?3 AND (id IN (?1, ?2) OR seq IN ("
        " SELECT turn FROM statements WHERE id = ?1"
        " UNION SELECT turn FROM rule_marks WHERE id = ?1))"
    )
    return db.execute(query, (id, id.removesuffix(CHOICE), dataset)).fetchone() is not None
