"""Ties a line that a turn wrote to the sentence that says why. It quotes; it never rewrites."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from cognee_memd.actions import code_lines
from cognee_memd.actions.edits import Edit
from cognee_memd.domain.events import Passage
from cognee_memd.episodes.tracing import TEST_FILE
from cognee_memd.language import prose
from cognee_memd.language.reasons import CODE_SPAN, COMMONPLACE, is_first_hand
from cognee_memd.language.terms import terms

SMALL_CHANGE_LINES = 6  # whatever reason is given for so few lines is about them
MAX_SENTENCE_CHARS = 450
MAX_NAMED_LINES = 8  # a name that more of a turn's lines have does not single one out

COMPOUND = re.compile(r"[^\W_]_[^\W_]|[a-z][A-Z]")
SETTING = re.compile(r"""[=:] *(?:\d|["']\w|(?i:true|false)\b)""")
COMMENT = re.compile(r"//|/?\*+ |# |<!--|-- ")


class Said(NamedTuple):
    turn: int
    passage: Passage

    @property
    def text(self) -> str:
        return f"{self.passage.lead} {self.passage.text}".strip()


def reasons_among(turn: int, passages: Sequence[Passage]) -> list[Said]:
    found = (
        Said(turn, replace(each, text=prose.with_list(passages, at)))
        for at, each in enumerate(passages)
        if each.explains and is_first_hand(each)
    )
    return [each for each in found if len(each.text) <= MAX_SENTENCE_CHARS]


def best(
    lines: Sequence[str], edits: Sequence[Edit], reasons: Sequence[Said]
) -> tuple[str, Said] | None:
    """The best explained of some lines that these edits, all of one turn, added, and its reason."""
    written = list(dict.fromkeys(each for edit in edits for each in edit.added))
    tested = {each for edit in edits if not TEST_FILE.search(edit.path) for each in edit.added}
    own = [line for line in written if line in tested] or written
    scored = []
    is_small = len(own) <= SMALL_CHANGE_LINES
    # A comment speaks for itself, and a test that came with a change is not what was decided.
    for line in (line for line in lines if line in own and (is_small or not COMMENT.match(line))):
        for said in reasons:
            if tie := loose_tie(said, line, own) if is_small else close_tie(said, line, own):
                scored.append(((tie, said.passage.reason), line, said))
    return max(scored, key=lambda each: each[0])[1:] if scored else None


def loose_tie(said: Said, line: str, written: list[str]) -> float:
    """A reason is about every line of a small change, unless it speaks more of another."""
    spoken = set(terms(said.text)) - COMMONPLACE
    shared = {each: spoken.intersection(terms(each)) for each in written}
    if any(own > shared[line] for own in shared.values()):
        return 0
    if said.passage.speaker == "user":
        return 2 + bool(shared[line])
    return 1 + bool(shared[line]) if shared[line] or said.passage.occasion != "remark" else 0


def close_tie(said: Said, line: str, written: list[str]) -> float:
    """In a larger change, it must name something that few of the lines have."""
    quoted = code_lines.words(" ".join(CODE_SPAN.findall(said.text)))
    names = {word for word in code_lines.words(said.text) if COMPOUND.search(word)}
    names.update(word for word in quoted if len(word) > 3)
    named = names.intersection(code_lines.words(line)) - code_lines.KEYWORDS
    counts = [sum(name in each for each in written) for name in named]
    if tie := sum(1 / count for count in counts if count <= MAX_NAMED_LINES):
        return tie
    # People write "the retry limit" for `RETRY_LIMIT = 2`.
    if not SETTING.search(line):
        return 0
    own = {
        term for word in code_lines.words(line) for part in word.split("_") for term in terms(part)
    }
    shared = own.intersection(terms(said.text))
    return 0.5 if shared and 2 * len(shared) >= len(own) else 0
