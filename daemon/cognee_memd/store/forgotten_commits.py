"""Knows a forgotten commit's sentences in another message, by digests among the turns' keys."""

import re
from sqlite3 import Connection

from cognee_memd.domain.export_lines import TurnLine
from cognee_memd.domain.turns import make_id
from cognee_memd.language.terms import terms, words

# A message may be wrapped, indented or made a list item anew, so a line's end is no boundary.
BOUNDARY = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n\s*\n|\n\s*[-*]\s")
MIN_SUBJECT_TERMS, MIN_SENTENCE_TERMS = 3, 2  # "Fix typo" is written again by chance
MAX_TAG_WORDS = 6


def key_of(said: list[str]) -> str:
    return make_id("said", " ".join(said).casefold()) + "#said"


def note(db: Connection, turn: int) -> None:
    """Before the turn goes: a commit, or a chat's turn that wrote commit messages."""
    messages = db.execute(
        "SELECT prompt || char(10) || answer FROM turns WHERE seq = ?1 AND kind = 'commit'"
        " UNION SELECT text FROM sayings WHERE turn = ?1 AND occasion = 'commit'",
        (turn,),
    ).fetchall()
    for (message,) in messages:
        subject, _, body = message.partition("\n")
        telling = [each for each in BOUNDARY.split(body) if len(terms(each)) >= MIN_SENTENCE_TERMS]
        telling += [subject] if len(terms(subject)) >= MIN_SUBJECT_TERMS else []
        # What an earlier commit says too is a stock phrase, or that commit's to keep.
        db.executemany(
            "INSERT OR IGNORE INTO turn_keys SELECT session, ?, seq FROM turns AS t WHERE seq = ?"
            " AND NOT EXISTS (SELECT 1 FROM turns WHERE kind = 'commit' AND dataset = t.dataset"
            " AND time < t.time AND instr(prompt || answer, ?))",
            [(key_of(words(each)), turn, each.strip()) for each in telling],
        )


def keys_in(commit: TurnLine) -> set[str]:
    """A subject may have gained a ticket before it, or a pull request's number after it."""
    subject, tags = words(commit.prompt), range(MAX_TAG_WORDS + 1)
    bare = [subject[start:][: -end or None] for start in tags for end in tags]
    return set(map(key_of, [*bare, *map(words, BOUNDARY.split(commit.answer))]))


def is_repeated_in(db: Connection, commit: TurnLine, project: str) -> bool:
    query = (
        "SELECT 1 FROM turn_keys AS k CROSS JOIN sessions AS s ON s.seq = k.session"
        " WHERE k.key = ? AND s.project = ?"
    )
    return any(db.execute(query, (key, project)).fetchone() for key in keys_in(commit))
