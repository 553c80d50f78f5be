"""The commands that a project's chats keep running to test, lint and build it."""

from collections import defaultdict
from sqlite3 import Connection

from cognee_memd.actions.checks import PURPOSES
from cognee_memd.domain.lessons import Lesson, Quote
from cognee_memd.domain.turns import Turn, make_id
from cognee_memd.episodes.derivation import clue
from cognee_memd.memory.audience import Audience
from cognee_memd.store import episodes, turns

MIN_CHATS = 3
LATEST_TURNS = 200  # of those that ran one, so that a command which is given up fades


def habits(db: Connection, audience: Audience) -> list[Lesson]:
    """For each purpose, the command that passed in the most chats."""
    project = audience.project.id
    seqs = episodes.with_clue(db, clue("check", audience.dataset, project), LATEST_TURNS)
    own = {t.seq: t for t in turns.load_bare(db, seqs) if audience.sees(t) and not t.theirs}
    runs: dict[str, dict[int, Turn]] = defaultdict(dict)  # each chat's latest
    for seq, check in episodes.checks_of(db, list(own)):
        runs[check].setdefault(own[seq].session_seq, own[seq])
    found = []
    for purpose in PURPOSES:
        suited = (check for check in runs if check.startswith(purpose))
        best = max(suited, key=lambda check: (len(runs[check]), -len(check)), default="")
        if best and len(runs[best]) >= MIN_CHATS:
            command, last = best.partition(": ")[2], next(iter(runs[best].values()))
            lesson = Lesson(
                id=make_id(project, best),
                kind="procedure",
                statement=statement_of(best),
                quotes=[Quote(last.id, "tool", command)],
                weight=3,
                writer="code",
                session=last.session,
                time=last.time,
            )
            found.append(lesson)
    return found


def statement_of(check: str) -> str:
    purpose, _, command = check.partition(": ")
    return f"Chats here often {purpose} with `{command}`."
