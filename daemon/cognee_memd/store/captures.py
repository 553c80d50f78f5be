"""Applies one record: a prompt is staged, tool calls are its steps, the answer completes it.

Records can come late, out of order or twice: the host's turn key and their times place them. Two
things depend on arrival: the order of one turn's several answers, and the turn of a record with no
key that comes before its prompt.
"""

import hashlib
import time
from sqlite3 import Connection, Row

from msgspec import Struct
from msgspec.structs import replace

from cognee_memd.domain.events import Saying, Step
from cognee_memd.domain.records import Origin, Record
from cognee_memd.domain.turns import make_id
from cognee_memd.store import (
    derivations,
    handed,
    projects,
    reader,
    retellings,
    sessions,
    syncs,
    turns,
)
from cognee_memd.store.derivations import Urgency
from cognee_memd.store.sessions import Session

MAX_ANSWER_CHARS = 200_000  # of all the answers that one turn gathers
CLOCK_SLACK_SECONDS = 0.5
SCHEDULED_PREFIX_CHARS = 500  # a host may shorten a long prompt in its list


class Stored(Struct):
    session: Session
    turn: int | None = None
    scheduled: bool = False  # it is a prompt that the model set for later, not the user's


def current_origin(db: Connection, record: Record) -> Origin:
    switched = sessions.switched_dataset(db, record.event.session)
    return replace(record.origin, dataset=switched) if switched else record.origin


def session_of(db: Connection, record: Record) -> Session | None:
    return sessions.find(db, record.event.session, current_origin(db, record))


def store_record(db: Connection, record: Record) -> Stored:
    event = record.event
    origin = current_origin(db, record)
    added = db.execute("INSERT OR IGNORE INTO events VALUES (?, ?)", (record.id, record.time))
    new = bool(added.rowcount)
    # A second copy may name another dataset, if the settings have changed. Nothing would end that.
    session = sessions.find_or_add(db, event.session, origin, record.time, live=new)
    if not new:
        seen = turn_of(db, session, record) if record.captured else None
        return Stored(session, seen["seq"] if seen else None, is_scheduled(db, session, record))

    if session.active > time.time() + CLOCK_SLACK_SECONDS:
        # The clock has been set back. The session's order matters more than its dates.
        record = replace(record, time=session.active + 0.001)
    stored = Stored(session, scheduled=is_scheduled(db, session, record))
    was_over = session.ended is not None
    reader.follow(db, session.seq, record)
    sessions.follow(db, session, record)
    if record.captured and event.kind == "prompt":
        stored.turn = stage_prompt(db, session, record, event.notice or stored.scheduled)
        if stored.turn and record.scripted:
            turns.mark_scripted(db, stored.turn)
    elif record.captured and (event.step or event.text):
        stored.turn = add_entry(db, session, record)
    elif event.kind in ("answer", "interrupt"):
        turns.close_open(db, session.seq, record.time)
    if record.captured and (event.sayings or event.refusals):
        stored.turn = add_words(db, session, record)
    if event.kind == "answer":
        note_scheduled(db, session, event.scheduled)

    if was_over and session.ended is not None and stored.turn:
        # It missed the final sync, which goes round again and still counts as one.
        turns.close_open(db, session.seq)
        syncs.queue(db, session.seq, "final", record.time, marker=session.run)
    return stored


def is_scheduled(db: Connection, session: Session, record: Record) -> bool:
    if record.event.kind != "prompt":
        return False
    query = "SELECT 1 FROM scheduled WHERE session = ? AND digest = ?"
    return db.execute(query, (session.seq, digest(record.event.text))).fetchone() is not None


def note_scheduled(db: Connection, session: Session, prompts: list[str]) -> None:
    db.execute("DELETE FROM scheduled WHERE session = ?", (session.seq,))
    for prompt in set(prompts):
        db.execute("INSERT INTO scheduled VALUES (?, ?)", (session.seq, digest(prompt)))


def digest(prompt: str) -> str:
    return hashlib.sha256(prompt[:SCHEDULED_PREFIX_CHARS].encode()).hexdigest()[:16]


def turn_of(db: Connection, session: Session, record: Record) -> Row | None:
    """The event's turn, if it has one yet. Its `seq` is NULL if that turn has been forgotten."""
    row: Row | None = db.execute(
        "SELECT t.seq, t.closed, t.prompt = '' AS unprompted FROM turn_keys AS k"
        " LEFT JOIN turns AS t ON t.seq = k.turn WHERE k.session = ? AND k.key = ?",
        (session.seq, record.event.turn),
    ).fetchone()
    if record.event.turn or (row and row["seq"] is None):
        return row
    return turn_at(db, session, record.time)


def turn_at(db: Connection, session: Session, time: float) -> Row | None:
    row: Row | None = db.execute(
        "SELECT seq, closed, prompt = '' AS unprompted FROM turns"
        " WHERE session = ? AND time <= ? ORDER BY time DESC, seq DESC LIMIT 1",
        (session.seq, time),
    ).fetchone()
    return row


def begin_turn(db: Connection, session: Session, record: Record, prompt: str) -> int | None:
    """The host's key names the turn, unless an earlier prompt has used it."""
    for key in filter(None, (record.event.turn, record.id)):
        id = make_id(session.name, key)
        if turn := turns.add(
            db, id, session.seq, record.time, record.origin.project.branch, prompt
        ):
            bind_key(db, session, record, turn)
            return turn
    return None


def bind_key(db: Connection, session: Session, record: Record, turn: int) -> None:
    """The empty key follows the latest turn, for events that name none."""
    for key in {record.event.turn, ""}:
        db.execute("INSERT OR REPLACE INTO turn_keys VALUES (?, ?, ?)", (session.seq, key, turn))


def stage_prompt(db: Connection, session: Session, record: Record, notice: bool) -> int | None:
    event = record.event
    if notice:
        if before := turn_at(db, session, record.time):
            bind_key(db, session, record, before["seq"])
        return None
    begun = turn_of(db, session, record) if event.turn else None
    if begun and begun["seq"] is None:
        return None
    if begun and not begun["unprompted"] and not begun["closed"]:  # typed while the agent works
        if event.text:
            add(db, begun["seq"], Saying("user", "prompt", event.text), record.time)
        return int(begun["seq"])
    if not (begun and begun["unprompted"]):
        turns.close_open(db, session.seq, record.time)
        return begin_turn(db, session, record, event.text) if event.text else None
    # Its steps got here first.
    turn: int = begun["seq"]
    query = "UPDATE turns SET prompt = ?, time = min(time, ?) WHERE seq = ?"
    db.execute(query, (event.text, record.time, turn))
    if begun["closed"]:
        turns.close(db, session.seq, turn)
    return turn


def add_entry(db: Connection, session: Session, record: Record) -> int | None:
    event = record.event
    begun = turn_of(db, session, record)
    turn: int | None = begun["seq"] if begun else begin_turn(db, session, record, "")
    if turn is None:
        return None
    if event.step:
        add_step(db, session, turn, event.step, record)
        if begun and begun["closed"]:
            derivations.queue(db, turn, Urgency.LATE)
    else:
        db.execute(
            "UPDATE turns SET answer = substr(iif(answer = '', '', answer || char(10, 10)) || ?, ?)"
            " WHERE seq = ?",
            (event.text, -MAX_ANSWER_CHARS, turn),
        )
        drop_repeated_remarks(db, turn)
        retellings.save(db, turn, {id: [] for id in event.credits})
        handed.note_credits(db, turn, event.credits, record.time)
        turns.close(db, session.seq, turn)
    session.entries += 1
    db.execute("UPDATE sessions SET entries = entries + 1 WHERE seq = ?", (session.seq,))
    if auto_sync_is_due(session, record):
        syncs.queue(db, session.seq, "auto", record.time)
    return turn


def add_step(db: Connection, session: Session, turn: int, step: Step, record: Record) -> None:
    step = projects.place_step(db, turn, session.home, step, record.origin.project, record.visited)
    turns.add_step(db, session.seq, turn, step, record.time)
    make_room_for_step(db, turn, record.time)


def add_words(db: Connection, session: Session, record: Record) -> int | None:
    """Sayings and refused calls. Neither counts toward an automatic sync."""
    event, begun = record.event, turn_of(db, session, record)
    turn: int | None = begun["seq"] if begun else begin_turn(db, session, record, "")
    if turn is None:
        return None
    added = [add(db, turn, saying, record.time) for saying in event.sayings]
    for refusal in event.refusals:
        # A call that was cut short has an event of its own too.
        if refusal.step and not turns.has_call(db, turn, refusal.step.call_id):
            add_step(db, session, turn, refusal.step, record)
            added.append(True)
        added += [add(db, turn, saying, record.time) for saying in refusal.sayings]
    if begun and begun["closed"] and any(added):
        turns.close(db, session.seq, turn)
    return turn


def auto_sync_is_due(session: Session, record: Record) -> bool:
    if not 0 < record.sync_every <= session.entries - session.entries_at_sync:
        return False
    # abs: a clock that was once far ahead must not hold syncs back for good.
    last = session.last_auto_sync
    return last is None or abs(record.time - last) >= record.sync_cooldown


MAX_REMARKS = 2_000  # in one turn


def add(db: Connection, turn: int, saying: Saying, time: float) -> bool:
    """Place it after the steps that came before it. Return False if the turn holds it already."""
    if saying.occasion == "remark" and is_surplus_remark(db, turn, saying.text):
        return False
    query = "SELECT 1 FROM sayings WHERE turn = ? AND occasion = 'report' AND text = ?"
    if saying.occasion == "report" and db.execute(query, (turn, saying.text)).fetchone():
        return False
    query = "SELECT count(*) FROM steps WHERE turn = ? AND time <= ?"
    (place,) = db.execute(query, (turn, time)).fetchone()
    turns.add_saying(db, turn, replace(saying, place=place), time)
    return True


def make_room_for_step(db: Connection, turn: int, time: float) -> None:
    db.execute("UPDATE sayings SET place = place + 1 WHERE turn = ? AND time > ?", (turn, time))


def is_surplus_remark(db: Connection, turn: int, text: str) -> bool:
    (count,) = db.execute("SELECT count(*) FROM sayings WHERE turn = ?", (turn,)).fetchone()
    return count >= MAX_REMARKS or repeats(answer_of(db, turn), text)


def drop_repeated_remarks(db: Connection, turn: int) -> None:
    """A host shows the answer as it shows any remark, and only then says that it was the last."""
    query = "SELECT seq, text FROM sayings WHERE turn = ? AND occasion = 'remark'"
    answer = answer_of(db, turn)
    repeated = [(seq,) for seq, text in db.execute(query, (turn,)) if repeats(answer, text)]
    db.executemany("DELETE FROM sayings WHERE seq = ?", repeated)


def answer_of(db: Connection, turn: int) -> str:
    return str(db.execute("SELECT answer FROM turns WHERE seq = ?", (turn,)).fetchone()[0])


def repeats(answer: str, remark: str) -> bool:
    """Whether the remark is in the answer, from a line's start. Its end may have been lost."""
    return f"\n{remark}" in f"\n{answer.strip()}"
