"""Fits what hooks hear into a turn. It may come late, and a host may report it in two ways."""

from sqlite3 import Connection

from msgspec.structs import replace

from cognee_memd.domain.events import Saying
from cognee_memd.store import turns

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
