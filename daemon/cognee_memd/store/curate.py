"""Writes the user's notes and marks. The record itself is never rewritten.

A mark is kept on the turn that the user named. It holds for the episode, and so does an undo.
"""

from sqlite3 import Connection
from typing import NamedTuple

from cognee_memd.domain.marks import Marks, Settlement, Verdict
from cognee_memd.domain.records import Origin
from cognee_memd.domain.rules import RuleMark
from cognee_memd.domain.turns import marks_of
from cognee_memd.store import derivations, marks, retellings, sessions, statements, turns
from cognee_memd.store.derivations import Urgency
from cognee_memd.store.episodes import as_json, outlines_with

IN_LIST = "IN (SELECT value FROM json_each(?))"
AGAINST = (
    "(turn, memory) IN (SELECT d.turn, d.memory FROM turns AS t"
    " CROSS JOIN disputes AS d ON d.memory = t.id"
    f" CROSS JOIN turns AS o ON o.seq = d.turn AND o.dataset = t.dataset WHERE t.seq {IN_LIST})"
)


class Objection(NamedTuple):
    memory: int
    turn: int
    verdict: Settlement


def in_force(db: Connection, turn: int) -> Marks:
    """For a turn that is shown or sent without its episode."""
    members = turns.load(db, marks.episode_turns(db, turn), with_steps=False)
    return marks_of(members, stands_alone(db, turn))


def stands_alone(db: Connection, turn: int) -> bool:
    outlines = (each for found in outlines_with(db, [turn]).values() for each in found.values())
    return any(outline.files or outline.decision for outline in outlines)


def pin(db: Connection, turn: int, pinned: bool) -> None:
    chosen = [turn] if pinned else marks.episode_turns(db, turn)
    db.execute(f"UPDATE turns SET pinned = ? WHERE seq {IN_LIST}", (pinned, as_json(chosen)))


def correct(db: Connection, turn: int, text: str, time: float, by_agent: bool = False) -> None:
    """With no text, take back the turn's correction, or else its episode's newest."""
    if not text:
        query = (
            f"SELECT seq FROM turns WHERE correction != '' AND seq {IN_LIST}"
            " ORDER BY seq = ? DESC, corrected DESC, time DESC"
        )
        row = db.execute(query, (as_json(marks.episode_turns(db, turn)), turn)).fetchone()
        if row is None:
            return
        turn = row[0]
    elif text == (now := marks.of_episode(db, turn)).correction and (
        by_agent or not now.corrected_by_agent
    ):
        return
    query = "UPDATE turns SET correction = ?, corrected = ?, corrected_by_agent = ? WHERE seq = ?"
    db.execute(query, (text, time if text else 0, by_agent and bool(text), turn))
    marks.publish(db, turn, time)
    derive_again(db, turn)


def derive_again(db: Connection, turn: int) -> None:
    """An open turn is closed first, or its correction could not be found."""
    for each in turns.load(db, [turn], with_steps=False):
        if db.execute("SELECT closed FROM turns WHERE seq = ?", (turn,)).fetchone()[0]:
            derivations.queue(db, turn, Urgency.FRESH)
        else:
            turns.close(db, each.session_seq, turn)


def retire(db: Connection, turn: int, by: str, time: float) -> None:
    before = marks.of_episode(db, turn)
    if before.retired and by in ("", before.replaced_by):
        return
    episode = as_json(marks.episode_turns(db, turn))
    db.execute(f"UPDATE turns SET replaced_by = '' WHERE seq {IN_LIST}", (episode,))
    db.execute("UPDATE turns SET replaced = 1, replaced_by = ? WHERE seq = ?", (by, turn))
    marks.publish(db, turn, time)


def restore(db: Connection, turn: int, time: float) -> None:
    """It holds after all, so a dispute that retired it is dismissed."""
    episode = as_json(marks.episode_turns(db, turn))
    query = f"UPDATE turns SET replaced = 0, replaced_by = '' WHERE replaced AND seq {IN_LIST}"
    if db.execute(query, (episode,)).rowcount:
        query = f"UPDATE disputes SET verdict = 'dismissed' WHERE verdict = 'upheld' AND {AGAINST}"
        db.execute(query, (episode,))
        marks.publish(db, turn, time)


def settle(db: Connection, turn: int, verdict: Verdict, time: float) -> bool:
    """Return False if nobody has objected to the turn's episode. To uphold is to retire it."""
    episode = as_json(marks.episode_turns(db, turn))
    query = f"SELECT verdict FROM disputes WHERE {AGAINST}"
    before = {each for (each,) in db.execute(query, (episode,))}
    if before - {verdict}:
        if verdict == "upheld":
            db.execute("UPDATE turns SET replaced = 1 WHERE seq = ?", (turn,))
        elif "upheld" in before:
            query = f"UPDATE turns SET replaced = 0 WHERE replaced_by = '' AND seq {IN_LIST}"
            db.execute(query, (episode,))
        db.execute(f"UPDATE disputes SET verdict = ? WHERE {AGAINST}", (verdict, episode))
        marks.publish(db, turn, time)
    return bool(before)


def answer_disputes(db: Connection, turn: int, is_corrected: bool, time: float) -> None:
    """A correction settles the open disputes of its episode, and its removal opens them again."""
    old, new = ("open", "corrected") if is_corrected else ("corrected", "open")
    query = f"UPDATE disputes SET verdict = ? WHERE verdict = ? AND {AGAINST}"
    if db.execute(query, (new, old, as_json(marks.episode_turns(db, turn)))).rowcount:
        marks.publish(db, turn, time)


def objections(db: Connection, dataset: str) -> list[Objection]:
    """The newest first."""
    rows = db.execute(
        "SELECT t.seq, o.seq, verdict FROM disputes CROSS JOIN turns AS o ON o.seq = turn"
        " CROSS JOIN turns AS t ON t.id = memory AND t.dataset = o.dataset"
        " WHERE o.dataset = ? AND NOT o.taken_back ORDER BY o.time DESC",
        (dataset,),
    )
    return [Objection(*row) for row in rows]


def link_copies(db: Connection, id: str, copies: dict[int, list[str]]) -> None:
    """Note the turns that were found to restate a memory, each with its sentences."""
    for turn, sentences in copies.items():
        if retellings.save(db, turn, {id: sentences}):
            derivations.queue(db, turn, Urgency.FRESH)


NOTE_HOST = "remember"
NOTE_SESSION = "note-"  # and its id


def add_note(
    db: Connection, id: str, text: str, origin: Origin, time: float, rule: RuleMark | None = None
) -> int:
    """Return the note's session. Alone in it, a note is never ranked by an unrelated neighbour."""
    session = sessions.find_or_add(db, NOTE_SESSION + id, origin, time, live=False)
    if turn := turns.add(db, id, session.seq, time, origin.project.branch, text, kind="note"):
        turns.close(db, session.seq, turn)
        statements.mark(db, [(turn, rule)] if rule else [])
    return session.seq
