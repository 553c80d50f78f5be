"""Someone else's export: its turns are added as theirs, and all else that it asks for waits."""

import time
from collections.abc import Iterator
from sqlite3 import Connection

from msgspec.structs import replace

from cognee_memd.domain.export_lines import TurnLine
from cognee_memd.domain.proposals import Change, Proposal
from cognee_memd.domain.turns import Turn
from cognee_memd.episodes.copies import is_same_text
from cognee_memd.store import proposals, statements, turns

Asked = tuple[int, Proposal]  # with the turn that it is about


def proposal(dataset: str, memory: str, change: Change, text: str = "") -> Proposal:
    return Proposal(
        dataset=dataset, memory=memory, change=change, text=text, source="import", time=time.time()
    )


def harmless(db: Connection, line: TurnLine) -> TurnLine:
    """A new turn without the marks that wait for a yes.

    A pin would put it in every brief. A retirement or a correction would pass for the user's, and
    holds for a whole episode, which may include the user's own turns.
    """
    return replace(
        line,
        theirs=True,
        pinned=False,
        replaced=False,
        replaced_by="",
        correction="",
        corrected=None,
        rules=[replace(m, state="suggested") if m.state == "in force" else m for m in line.rules],
        disputes=[each for each in line.disputes if not own(db, each.memory, line.dataset)],
    )


def own(db: Connection, id: str, dataset: str) -> list[int]:
    query = "SELECT seq FROM turns WHERE id = ? AND dataset = ? AND NOT theirs"
    return [seq for (seq,) in db.execute(query, (id, dataset))]


def propose(db: Connection, turn: int, line: TurnLine) -> int:
    """Return how many of the line's marks wait for the user."""
    found = asked(db, turn, line)
    for about, each in found:
        proposals.add(db, about, each)
    return len(found)


def withdraw(db: Connection, turn: int, line: TurnLine) -> None:
    """The line has turned out to be the user's own, so its marks need no yes."""
    proposals.remove(db, [each.id for _, each in asked(db, turn, line)])


def asked(db: Connection, turn: int, line: TurnLine) -> list[Asked]:
    is_marked = line.pinned or line.replaced or line.taken_back or line.correction
    if not (is_marked or line.rules or line.disputes):
        return []
    (stored,) = turns.load_bare(db, [turn])
    found = [(turn, each) for each in (*of_turn(stored, line), *of_rules(db, stored, line))]
    query = (
        "SELECT 1 FROM disputes WHERE turn = ? AND memory = ?"
        " AND verdict IN (?, 'dismissed', 'corrected')"
    )
    for dispute in line.disputes:
        is_known = db.execute(query, (turn, dispute.memory, dispute.verdict)).fetchone()
        if dispute.verdict in ("open", "upheld") and not is_known:
            retire = proposal(line.dataset, dispute.memory, "retire")
            disputed = turns.load_bare(db, own(db, dispute.memory, line.dataset))
            found += [(each.seq, retire) for each in disputed if not each.replaced]
    return found


def of_turn(stored: Turn, line: TurnLine) -> Iterator[Proposal]:
    if line.pinned and not stored.pinned:
        yield proposal(stored.dataset, stored.id, "pin")
    if (line.replaced or line.taken_back > stored.taken_back) and not stored.replaced:
        yield proposal(stored.dataset, stored.id, "retire", line.replaced_by)
    is_older = bool(line.corrected and line.corrected.timestamp() < stored.corrected)
    if line.correction and not (is_older or is_same_text(line.correction, stored.correction)):
        correct = proposal(stored.dataset, stored.id, "correct", line.correction)
        yield replace(correct, by_agent=line.corrected_by_agent)


def of_rules(db: Connection, stored: Turn, line: TurnLine) -> Iterator[Proposal]:
    marks = {mark.id: mark for mark in statements.marks_of(db, stored.seq)}
    texts = {each.id: each.text for each in statements.of_turn(db, stored.seq)}
    texts |= {id: mark.text for id, mark in marks.items()}
    for mark in line.rules:
        state = marks[mark.id].state if mark.id in marks else None
        if mark.id not in texts or mark.state not in ("in force", "retired"):
            continue
        if mark.state == "retired":
            if state != "retired":
                yield proposal(stored.dataset, mark.id, "retire")
        elif not is_same_text(mark.text, texts[mark.id]):
            correct = proposal(stored.dataset, mark.id, "correct", mark.text)
            yield replace(correct, by_agent=mark.by_agent)
        elif state != "in force" and not stored.theirs:  # or it is a suggestion already
            yield proposal(stored.dataset, mark.id, "pin")


def disown(db: Connection, turn: int) -> None:
    """Take out all that someone else's copy of a turn brought, for the user's own to go in."""
    for table in ("entries", "steps", "sayings", "retellings", "disputes"):
        db.execute(f"DELETE FROM {table} WHERE turn = ?", (turn,))
    db.execute(
        "DELETE FROM lesson_turns WHERE turn = ? AND EXISTS (SELECT 1 FROM lessons AS l"
        " WHERE l.id = lesson_turns.id AND l.dataset = lesson_turns.dataset"
        " AND json_extract(body, '$.author') != '')",
        (turn,),
    )
    db.execute("DELETE FROM rule_marks WHERE turn = ? AND state = 'suggested'", (turn,))
    db.execute("UPDATE turns SET theirs = 0, taken_back = 0, scripted = 0 WHERE seq = ?", (turn,))
    db.execute(  # `revised` tells of a mark that was made here
        "UPDATE turns SET replaced = 0, replaced_by = '', correction = '', corrected = 0,"
        " corrected_by_agent = 0"
        " WHERE seq = ? AND NOT revised",
        (turn,),
    )


def drop_disputes(db: Connection, id: str, dataset: str) -> None:
    """They were imported before the turn that they object to was known to be the user's."""
    db.execute(
        "DELETE FROM disputes WHERE memory = ?"
        " AND (SELECT theirs AND dataset = ? FROM turns WHERE seq = turn)",
        (id, dataset),
    )
