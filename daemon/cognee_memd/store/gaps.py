"""Fills a stored turn's gaps from an imported copy of it. What is stored is never added twice."""

import json
from collections import Counter
from sqlite3 import Connection

from msgspec.structs import replace

from cognee_memd.domain.export_lines import TurnLine
from cognee_memd.domain.turns import Turn, make_id
from cognee_memd.episodes.copies import is_same_text
from cognee_memd.store import captures, projects, sessions, turns


def note_refusals(db: Connection, stored: Turn, line: TurnLine) -> bool:
    """Format 1 took a refused call for one that ran."""
    refused = [(stored.seq, step.call_id, step.input) for step in line.steps if step.refused]
    query = (
        "UPDATE steps SET refused = 1, ok = 0, output = '' WHERE turn = ? AND call_id = ?"
        " AND input = ? AND NOT refused AND (call_id != '' OR NOT ok)"
    )
    return db.executemany(query, refused).rowcount > 0


def was_split(db: Connection, stored: Turn, line: TurnLine) -> bool:
    """Format 1 began a turn at each message typed mid-turn, which got the rest of the work."""
    typed = [saying.text for saying in line.sayings if saying.occasion == "prompt"]
    return is_part_forgotten(db, line) or any(began_a_turn(db, stored, text) for text in typed)


def began_a_turn(db: Connection, stored: Turn, text: str) -> bool:
    if any(saying.text == text for saying in stored.sayings):
        return False
    query = "SELECT 1 FROM turns WHERE session = ? AND prompt = ? AND time >= ? AND seq != ?"
    found = db.execute(query, (stored.session_seq, text, stored.time, stored.seq))
    return found.fetchone() is not None


def is_part_forgotten(db: Connection, line: TurnLine) -> bool:
    if not any(saying.occasion == "prompt" for saying in line.sayings):
        return False
    # An import gave the second part an id that can be worked out. Hooks bound the key to it.
    query = (
        "SELECT 1 FROM forgotten WHERE id = ?"
        " UNION ALL SELECT 1 FROM turn_keys AS k LEFT JOIN turns AS t ON t.seq = k.turn"
        " WHERE k.key = ? AND k.key != '' AND t.seq IS NULL"
    )
    found = db.execute(query, (make_id(line.session, f"{line.key}#1"), line.key))
    return found.fetchone() is not None


def fill(db: Connection, stored: Turn, line: TurnLine) -> bool:
    if is_part_forgotten(db, line):
        return False
    changed = False
    if line.key and line.memory_kind == "chat" and not was_split(db, stored, line):
        changed = add_steps(db, stored, line) | add_answer(db, stored, line)
    if changed:
        (stored,) = turns.load(db, [stored.seq])
    return add_sayings(db, stored, line) or changed


def add_answer(db: Connection, stored: Turn, line: TurnLine) -> bool:
    if stored.answer or not line.answer:
        return False
    db.execute("UPDATE turns SET answer = ? WHERE seq = ?", (line.answer, stored.seq))
    captures.drop_repeated_remarks(db, stored.seq)
    return True


def add_steps(db: Connection, stored: Turn, line: TurnLine) -> bool:
    """Each takes the time of the stored call before it, and so comes right after that."""
    query = "SELECT call_id, time FROM steps WHERE turn = ?"
    times: dict[str, float] = dict(db.execute(query, (stored.seq,)))
    ids = {step.call_id for step in line.steps}
    # A hook and a transcript may know one call by two ids.
    renamed = Counter(step.input for step in stored.steps if step.call_id not in ids)
    home = sessions.get(db, stored.session_seq).home
    time, added = stored.time, False
    for at, step in enumerate(line.steps):
        if step.call_id in times:
            time = times[step.call_id]
        elif renamed[step.input]:
            renamed[step.input] -= 1
        elif step.call_id and not session_has_call(db, stored.session_seq, step.call_id):
            step = projects.place_step(db, stored.seq, home, step, line.project, line.visited)
            later = json.dumps([saying.text for saying in line.sayings if saying.place > at])
            db.execute(
                "UPDATE sayings SET place = place + 1"
                " WHERE turn = ? AND text IN (SELECT value FROM json_each(?))",
                (stored.seq, later),
            )
            turns.add_local_step(db, stored.seq, step, time)
            added = True
    return added


def session_has_call(db: Connection, session: int, call_id: str) -> bool:
    query = (
        "SELECT 1 FROM turns AS t JOIN steps AS s ON s.turn = t.seq"
        " WHERE t.session = ? AND s.call_id = ?"
    )
    return db.execute(query, (session, call_id)).fetchone() is not None


def add_sayings(db: Connection, stored: Turn, line: TurnLine) -> bool:
    """Each takes the time of the stored saying before it, and so comes right after that."""
    query = "SELECT text, time FROM sayings WHERE turn = ?"
    times: dict[str, float] = dict(db.execute(query, (stored.seq,)))
    heard = dict.fromkeys(("user", "agent", "subagent"), "")
    for saying in stored.said:
        heard[saying.speaker] += f"\n{saying.text}\n"
    places = {step.call_id: at for at, step in enumerate(stored.steps, 1) if step.call_id}
    time, added = stored.time, False
    for saying in line.sayings:
        time = times.get(saying.text, time)
        if f"\n{saying.text}\n" in heard[saying.speaker]:
            continue
        alike = (each for each in stored.sayings if each.speaker == saying.speaker)
        if any(is_same_text(each.text, saying.text) for each in alike):
            continue
        if saying.occasion == "prompt" and began_a_turn(db, stored, saying.text):
            continue
        if saying.occasion == "report" and session_has_report(db, stored, saying.text):
            continue
        before = (places.get(step.call_id) for step in reversed(line.steps[: saying.place]))
        place = next(filter(None, before), min(saying.place, len(stored.steps)))
        turns.add_saying(db, stored.seq, replace(saying, place=place), time)
        added = True
    return added


def session_has_report(db: Connection, stored: Turn, text: str) -> bool:
    """A subagent may finish in one turn, and the chat be told in the next."""
    query = (
        "SELECT 1 FROM turns AS t JOIN sayings AS s ON s.turn = t.seq"
        " WHERE t.session = ? AND s.occasion = 'report' AND s.text = ?"
    )
    return db.execute(query, (stored.session_seq, text)).fetchone() is not None
